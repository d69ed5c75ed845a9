"""Polynomial rings, and the integer types that stand for their elements while MLIR has the program.

No MLIR that we can load knows the `polynomial` dialect. So each of its types becomes an integer of a width
that no program uses, which upstream's passes carry through tensors, loops and calls like any other scalar.
"""

import itertools
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hwgen.errors import HwgenError, Location
from hwgen.ir.signature import Element

Form = Literal["coefficients", "values", "residue"]

FIRST_WIDTH = 1001
PRIMITIVE = "polynomial."
_MENTION = re.compile(r"^(?:(?!//).)*?[!#]_?polynomial\.", re.MULTILINE)


def is_polynomial(text: str) -> bool:
    return "polynomial." in text and _MENTION.search(text) is not None


@dataclass(frozen=True)
class Ring:
    """Polynomials modulo `modulus` and x^degree + 1. `fault` is why we cannot compute in it, if we cannot.

    With `limbs`, `modulus` is their product, and the user gives and gets a residue for each.
    """

    degree: int
    modulus: int
    root: int | None = None
    fault: str | None = None
    limbs: tuple[int, ...] = ()

    @property
    def element(self) -> Element:
        largest = max(self.limbs, default=self.modulus)
        return Element("residue", (largest - 1).bit_length(), modulus=largest, limbs=self.limbs)

    @property
    def coefficients(self) -> "Ring":
        return Ring(0, self.modulus, limbs=self.limbs)

    def is_residue_width(self, width: int) -> bool:
        return not self.limbs and width == self.element.width

    def __str__(self) -> str:
        return " * ".join(map(str, self.limbs or [self.modulus]))

    def residue(self, word: int, width: int) -> int:
        """An integer is signed, but for one that has just the width of a residue and holds one."""
        if self.is_residue_width(width) and word < self.modulus:
            return word
        return (word - (word >> (width - 1) << width)) % self.modulus


class StandIn(NamedTuple):
    """What an integer type stands for. A residue's ring has only a modulus."""

    form: Form
    ring: Ring


@dataclass
class StandIns:
    """By width. The other fields are filled in once it is known which ring the entry function uses."""

    types: dict[int, StandIn] = field(default_factory=dict)
    ring: Ring | None = None
    root: int | None = None
    location: Location = field(default_factory=lambda: Location(""))

    def width(self, form: Form, ring: Ring) -> int:
        wanted = StandIn(form, ring.coefficients if form == "residue" else ring)
        known = (width for width, stand_in in self.types.items() if stand_in == wanted)
        # A constant of the type holds any residue, and a sign.
        free = (
            each
            for each in itertools.count(max(FIRST_WIDTH, ring.modulus.bit_length() + 1))
            if each not in self.types
        )
        self.types[width := next(known, None) or next(free)] = wanted
        return width

    def form(self, width: int) -> Form | None:
        return self.types[width].form if width in self.types else None

    def explain(self, error: HwgenError) -> HwgenError:
        """The error with the user's types in place of ours."""

        def name(match: re.Match[str]) -> str:
            if (stand_in := self.types.get(int(match[1]))) is None:
                return match[0]
            form, ring = stand_in
            if form == "residue":
                return f"{'!rns.rns' if ring.limbs else '!mod_arith.int'}<{ring}>"
            return f"!polynomial<{ring}, 1 + x**{ring.degree}{', eval' * (form == 'values')}>"

        return type(error)(re.sub(r"i(\d{4})\b", name, error.message), error.location, error.hint)
