"""What a core's words are: residues modulo several primes side by side, or modulo one prime after another.

Both kinds have `moduli`, of which a frame's *limb* picks one. Their multipliers give `a * b / radix`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from hwgen.arch.field import Field
from hwgen.arch.field_tiles import Dsp, Tile, sum_latency, tile_rows


def recombine(residues: Sequence[int], primes: tuple[int, ...]) -> int:
    """The number below the primes' product that has these residues, by the Chinese remainder theorem."""
    return sum(r * unit for r, unit in zip(residues, _units(primes), strict=True)) % math.prod(primes)


@cache
def _units(primes: tuple[int, ...]) -> list[int]:
    """Each is 1 modulo its own prime, and 0 modulo the others."""
    whole = math.prod(primes)
    return [whole // prime * pow(whole // prime, -1, prime) for prime in primes]


@dataclass(frozen=True)
class SideBySide:
    """One modulus, the product of `primes`. A word has a residue for each, the first lowest.

    Most cores have one prime, and then a word is just a residue.
    """

    primes: tuple[int, ...]
    dsp: Dsp

    @cached_property
    def fields(self) -> list[Field]:
        return [Field(prime, self.dsp) for prime in self.primes]

    @cached_property
    def moduli(self) -> tuple[int, ...]:
        return (math.prod(self.primes),)

    @cached_property
    def radixes(self) -> tuple[int, ...]:
        return (recombine([field.radix for field in self.fields], self.primes),)

    @cached_property
    def width(self) -> int:
        return sum(field.width for field in self.fields)

    @property
    def reduction(self) -> str:
        return "+".join(dict.fromkeys(field.reduction for field in self.fields))

    @cached_property
    def dsps(self) -> int:
        return sum(field.dsps for field in self.fields)

    @cached_property
    def multiply_latency(self) -> int:
        return max(field.multiply_latency for field in self.fields)

    def word(self, value: int) -> int:
        word = 0
        for prime in reversed(self.primes):
            word = word << prime.bit_length() | value % prime
        return word

    def factor(self, constant: int, limb: int) -> int:
        """What to give a multiplier so that it multiplies by `constant`."""
        return self.word(constant * self.radixes[limb])


@dataclass(frozen=True)
class MontgomeryStep:
    """Clears the low `bits` of x, and leaves `width` bits: `rows` tile their product with k."""

    bits: int
    width: int
    rows: list[list[Tile]]

    @property
    def latency(self) -> int:
        return 1 + sum_latency(len(self.rows) + 1)


@dataclass(frozen=True)
class InTurn:
    """One multiplier serves all `moduli`, by word-level Montgomery reduction (Mert, Ozturk, Savas, 2019).

    Each prime is k 2^zeros + 1. For z <= zeros, taking (x mod 2^z) q from x clears z bits, and needs only
    a product with k. Steps clear `width` bits in all, so an x below 2^width q lands in (-q, q).
    """

    moduli: tuple[int, ...]
    dsp: Dsp

    reduction = "word-level montgomery"

    @property
    def width(self) -> int:
        return max(self.moduli).bit_length()

    @cached_property
    def zeros(self) -> int:
        return min(Field(prime).two_adicity for prime in self.moduli)

    @cached_property
    def radixes(self) -> tuple[int, ...]:
        return tuple((1 << self.width) % prime for prime in self.moduli)

    @cached_property
    def product_rows(self) -> list[list[Tile]]:
        return tile_rows(self.width, self.width, self.dsp)

    @cached_property
    def steps(self) -> list[MontgomeryStep]:
        """As long as the primes allow, or as a DSP's operand if that takes fewer tiles."""

        def cut(stride: int) -> list[MontgomeryStep]:
            w, spans = (
                self.width,
                [(low, min(stride, self.width - low)) for low in range(0, self.width, stride)],
            )
            return [
                MontgomeryStep(bits, 2 * w + 1 - low - bits, tile_rows(bits, w - self.zeros, self.dsp))
                for low, bits in spans
            ]

        return min((cut(min(self.zeros, most)) for most in (self.zeros, *self.dsp)), key=_tiles)

    @property
    def dsps(self) -> int:
        return sum(map(len, self.product_rows)) + _tiles(self.steps)

    @cached_property
    def product_latency(self) -> int:
        return 1 + sum_latency(len(self.product_rows))

    @cached_property
    def multiply_latency(self) -> int:
        return self.product_latency + sum(step.latency for step in self.steps) + 1

    def word(self, value: int) -> int:
        return value

    def factor(self, constant: int, limb: int) -> int:
        """What to give a multiplier so that it multiplies by `constant`."""
        return constant * self.radixes[limb] % self.moduli[limb]


def _tiles(steps: list[MontgomeryStep]) -> int:
    return sum(len(row) for step in steps for row in step.rows)


Arithmetic = SideBySide | InTurn
