"""What a program takes and gives.

As bits, ports follow each other, elements are row-major, and an element's lowest bit is first.
"""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hwgen.errors import Location
from hwgen.ir.coding import Step

Kind = Literal["int", "unsigned", "float", "residue", "text"]


@dataclass(frozen=True)
class Element:
    """`int` is signless and prints as signed. A `residue` lies below `modulus`. Only a coding has `text`.

    A residue with `limbs` is one of several: its port's last axis has a place for each of these moduli,
    of which `modulus` is the largest.
    """

    kind: Kind
    width: int
    exponent: int = 0
    modulus: int = 0
    limbs: tuple[int, ...] = ()

    def __str__(self) -> str:
        if self.kind == "residue":
            return "mod" + ",".join(map(str, self.limbs or [self.modulus]))
        if self.kind == "text":
            return "text"
        prefix = {"int": "i", "unsigned": "ui", "float": "bf" if self == BF16 else "f"}[self.kind]
        return f"{prefix}{self.width}"


F16 = Element("float", 16, exponent=5)
BF16 = Element("float", 16, exponent=8)
F32 = Element("float", 32, exponent=8)
F64 = Element("float", 64, exponent=11)
TEXT = Element("text", 0)


@dataclass(frozen=True)
class Coding:
    """A port whose users see other values than those that are encrypted: these have `element` and `shape`.

    An argument's `steps` lead from users' values to the port's, and a result's lead back. A result may be off
    by `tolerance`, as a share of its greatest magnitude or of 1, where its model leaves the rounding open.
    """

    element: Element
    shape: tuple[int, ...]
    steps: tuple[Step, ...]
    tolerance: float = 0.0


@dataclass(frozen=True)
class Port:
    """One argument or result. A scalar has the shape `()`; a polynomial's coefficients are the last axis.

    `bounds` is an integer argument's declared range, inclusive, in the values that users type. `alias` is
    what the source calls an argument whose name is positional; ciphertexts are matched by it. `columns`
    are the names of an argument's elements in the table that its model was made from.
    """

    name: str
    element: Element
    shape: tuple[int, ...] = ()
    secret: bool = True
    bounds: tuple[int, int] | None = None
    coding: Coding | None = None
    alias: str = field(default="", compare=False)
    columns: tuple[str, ...] = field(default=(), compare=False)

    @property
    def seen(self) -> "Port":
        """The port as its users see it."""
        return Port(self.name, self.coding.element, self.coding.shape, self.secret) if self.coding else self

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bits(self) -> int:
        return self.size * self.element.width

    @property
    def type(self) -> str:
        return "x".join([*map(str, self.shape), str(self.element)])


class Assertion(NamedTuple):
    """A check that depends on data. It has one output bit, after all the ports, which is 1 if it failed."""

    message: str
    location: Location


@dataclass(frozen=True)
class Signature:
    """Arguments fixed at compile time are not among `inputs`. Written memrefs come last in `outputs`."""

    entry: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    assertions: tuple[Assertion, ...] = ()

    @property
    def input_bits(self) -> int:
        return sum(port.bits for port in self.inputs)

    @property
    def output_bits(self) -> int:
        return sum(port.bits for port in self.outputs) + len(self.assertions)
