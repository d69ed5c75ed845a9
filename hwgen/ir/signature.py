"""What a program takes and gives.

As bits, ports follow each other, elements are row-major, and an element's lowest bit is first.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hwgen.errors import Location

Kind = Literal["int", "unsigned", "float", "residue"]


@dataclass(frozen=True)
class Element:
    """`int` is signless and prints as signed. A `residue` lies below `modulus`."""

    kind: Kind
    width: int
    exponent: int = 0
    modulus: int = 0

    def __str__(self) -> str:
        if self.kind == "residue":
            return f"mod{self.modulus}"
        prefix = {"int": "i", "unsigned": "ui", "float": "bf" if self == BF16 else "f"}[self.kind]
        return f"{prefix}{self.width}"


F16 = Element("float", 16, exponent=5)
BF16 = Element("float", 16, exponent=8)
F32 = Element("float", 32, exponent=8)


@dataclass(frozen=True)
class Port:
    """One argument or result. A scalar has the shape `()`; a polynomial's coefficients are the last axis.

    `bounds` is an integer argument's declared range, inclusive, in the values that users type.
    """

    name: str
    element: Element
    shape: tuple[int, ...] = ()
    secret: bool = True
    bounds: tuple[int, int] | None = None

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
