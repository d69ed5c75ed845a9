"""A prime field as hardware sees it: the reduction that suits the prime, and what each unit costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from hwgen.arch.field_tiles import (
    DSP_SHAPES,
    MAX_SHIFTS,
    Dsp,
    Scaling,
    Tile,
    signed_digits,
    sum_latency,
    tile_rows,
)

Reduction = Literal["proth", "solinas", "general"]

MAX_RECIPROCAL_SHIFTS = 7


@dataclass(frozen=True)
class Field:
    """Arithmetic modulo an odd prime. A multiplier gives `a * b / radix`: see `factor`.

    `forced` picks a reduction other than the cheapest, to compare or prove it.
    """

    modulus: int
    dsp: Dsp = DSP_SHAPES["ecp5"]
    forced: Reduction | None = None

    add_latency = 1

    @property
    def width(self) -> int:
        return self.modulus.bit_length()

    @property
    def two_adicity(self) -> int:
        """The m of q = k 2^m + 1 with k odd."""
        return ((self.modulus - 1) & (1 - self.modulus)).bit_length() - 1

    @property
    def reciprocal(self) -> int:
        """2^(2 width + 1) / q, rounded up: a quotient made with it is too large by less than 1/2."""
        return -(-(2 << 2 * self.width) // self.modulus)

    @cached_property
    def reduction(self) -> Reduction:
        if self.forced:
            return self.forced
        if 2 * self.two_adicity >= self.width:
            return "proth"
        sparse = len(signed_digits(self.modulus)) <= MAX_SHIFTS
        return (
            "solinas"
            if sparse and len(signed_digits(self.reciprocal)) <= MAX_RECIPROCAL_SHIFTS
            else "general"
        )

    @property
    def is_trinomial(self) -> bool:
        return self.modulus == (1 << self.width) - (1 << self.two_adicity) + 1

    @property
    def radix(self) -> int:
        """Montgomery's R modulo q for a Proth prime, and 1 for the others."""
        return (1 << self.width) % self.modulus if self.reduction == "proth" else 1

    def factor(self, constant: int) -> int:
        """What to give a multiplier so that it multiplies by `constant`."""
        return constant * self.radix % self.modulus

    def multiply(self, a: int, b: int) -> int:
        """What a multiplier computes."""
        return a * b * pow(self.radix, -1, self.modulus) % self.modulus

    @cached_property
    def product_rows(self) -> list[list[Tile]]:
        return tile_rows(self.width, self.width, self.dsp)

    @cached_property
    def scalings(self) -> tuple[Scaling, ...]:
        """The reduction's products with constants, in order."""
        q, w, m = self.modulus, self.width, self.two_adicity
        if self.reduction == "proth":
            if self.is_trinomial:
                return ()
            return Scaling(m, q >> m, 2 * w - m + 1, self.dsp), Scaling(
                w - m, q >> m, 2 * (w - m) + 1, self.dsp
            )
        remainder = Scaling(w + 1, q, w + 1, self.dsp)
        if self.reduction == "solinas":
            return (remainder,)
        return Scaling(w + 2, self.reciprocal, 2 * w + 4, self.dsp), remainder

    @property
    def dsps(self) -> int:
        """Hard multipliers in one modular multiplier. Synthesis may find a few of them trivial."""
        return sum(map(len, self.product_rows)) + sum(scaling.dsps for scaling in self.scalings)

    @property
    def reduce_latency(self) -> int:
        if not self.scalings:
            return 2
        quotient = sum_latency(len(signed_digits(self.reciprocal)) + 1) if self.reduction == "solinas" else 0
        return quotient + sum(scaling.latency for scaling in self.scalings) + 1

    @property
    def multiply_latency(self) -> int:
        rows = len(self.product_rows)
        return 1 + (sum_latency(rows) if rows > 1 else 0) + self.reduce_latency

    def dot_latency(self, terms: int) -> int:
        """Of a sum of so many products, which share one reduction."""
        halvings = (terms - 1).bit_length()
        return 1 + sum_latency(terms * len(self.product_rows)) + halvings + self.reduce_latency

    @property
    def butterfly_latency(self) -> int:
        return self.multiply_latency + self.add_latency
