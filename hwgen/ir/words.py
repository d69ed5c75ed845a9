"""The word graph: a program with its loops run and its memory resolved, as operations on bit vectors."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from hwgen.errors import Location
from hwgen.ir.signature import Signature


class Op(IntEnum):
    """Operands have the result's width unless a comment says otherwise. Every operation is total."""

    INPUT = auto()  # attr: the element's position, counted over all inputs
    CONST = auto()  # attr: the value, unsigned
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIVU = auto()  # x / 0 is all ones and x % 0 is x, signed or not
    DIVS = auto()  # towards zero; MIN / -1 is MIN
    REMU = auto()
    REMS = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()  # the amount is unsigned; the width or more shifts everything out
    SHRU = auto()
    SHRS = auto()
    MINU = auto()
    MINS = auto()
    MAXU = auto()
    MAXS = auto()
    CLZ = auto()  # the width, for 0
    CTZ = auto()
    POPCOUNT = auto()
    ZEXT = auto()  # these three change the width
    SEXT = auto()
    TRUNC = auto()
    EQ = auto()  # these three give one bit
    LTU = auto()
    LTS = auto()
    SELECT = auto()  # (one bit, if set, if clear)
    TABLE = auto()  # (index); attr: a tuple of 2^(index width) unsigned entries
    DOT = auto()  # (x0, x1...); attr: (c, w0, w1...), all signed; gives c + w0 x0 + w1 x1...

    # IEEE 754, to nearest even; a NaN result is the positive quiet one. attr: the exponent's width.
    FADD = auto()
    FMUL = auto()
    FDIV = auto()
    FEQ = auto()  # these three give one bit; FEQ and FLT are false on NaN
    FLT = auto()
    FUNORDERED = auto()
    FROUND = auto()  # to a whole float; attr: (exponent width, "even" | "away" | "floor" | "ceil" | "trunc")
    FCONVERT = auto()  # attr: (operand's exponent width, result's)
    FTOS = auto()  # towards zero, saturating; NaN gives 0
    FTOU = auto()
    STOF = auto()
    UTOF = auto()


Attr = int | tuple[int | str, ...] | None


class Node(NamedTuple):
    op: Op
    width: int
    args: tuple[int, ...] = ()
    attr: Attr = None


class Source(NamedTuple):
    """The operator that the user wrote, such as `tosa.conv2d`, and where."""

    operator: str
    location: Location


@dataclass
class WordGraph:
    """Nodes follow their operands. `outputs` has a node for each result element, then each assertion."""

    signature: Signature
    nodes: list[Node] = field(default_factory=list)
    node_source: list[int] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    # If set, one of so many cycles. The last output is the next cycle's last input, which starts at 0.
    cycles: int | None = None
