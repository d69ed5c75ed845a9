"""Helper primes, for a modulus Q that has no transform: which ones, and the ways into them and back.

A coefficient is *lifted* to the integer nearest zero that it stands for. Modulo M, the product of the helper
primes, such integers add and multiply exactly while they stay within 7/16 M. They are *recombined* by the
explicit Chinese remainder theorem (Bernstein and Sorenson, 2007): with y_i = x (M/p_i)^-1 mod p_i,

    x = sum(y_i M/p_i) - v M,  where v is sum(y_i / p_i), rounded.

That is taken modulo Q term by term, so nothing is ever as wide as M. The sum for v is within 7/16 of an
integer, so its estimate may be wrong by anything under 1/16.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from functools import cached_property

from hwgen.arch.field import Field
from hwgen.arch.field_tiles import Dsp, Tile, signed_digits, sum_latency, tile_rows
from hwgen.arch.poly.arithmetic import SideBySide
from hwgen.arch.poly.ring import is_prime

_CANDIDATES = 256


def centred(residue: int, modulus: int) -> int:
    """The integer nearest zero, or the negative one of two."""
    return residue - modulus if 2 * residue >= modulus else residue


def exact_bound(primes: tuple[int, ...]) -> int:
    """The largest magnitude that is recombined rightly."""
    return 7 * math.prod(primes) // 16


def product_bound(degree: int, modulus: int) -> int:
    """Of a coefficient in the product of two lifted polynomials."""
    return degree * (modulus // 2) ** 2


@functools.cache
def choose_helpers(degree: int, bound: int, dsp: Dsp) -> tuple[int, ...]:
    """Enough primes for `bound`, from those that fill one DSP or two abreast, by most bits for a DSP."""
    fields = []
    for width in (min(dsp), 2 * min(dsp)):
        # With half their bits zero, the primes have Proth's reduction.
        step = max(2 * degree, 1 << -(-width // 2))
        primes = filter(is_prime, range((1 << width) - step + 1, 1, -step))
        fields += [Field(prime, dsp) for prime in itertools.islice(primes, _CANDIDATES)]
    fields = sorted(set(fields), key=lambda field: field.dsps / math.log2(field.modulus))
    chosen: tuple[int, ...] = ()
    while exact_bound((*chosen, fields[0].modulus)) < bound:
        chosen += (fields.pop(0).modulus,)
    enough = (field for field in fields if exact_bound((*chosen, field.modulus)) >= bound)
    return (*chosen, min(enough, key=lambda field: (field.dsps, field.width)).modulus)


@dataclass(frozen=True)
class WeightedSum:
    """An offset plus each operand times its weight, modulo 2^width. The operands have so many `bits`."""

    bits: tuple[int, ...]
    weights: tuple[int, ...]
    width: int
    dsp: Dsp

    @cached_property
    def rows(self) -> list[list[list[Tile]]]:
        """For each operand."""
        pairs = zip(self.bits, self.weights, strict=True)
        return [tile_rows(bits, weight.bit_length(), self.dsp, self.width) for bits, weight in pairs]

    @property
    def dsps(self) -> int:
        return sum(len(row) for rows in self.rows for row in rows)

    @property
    def latency(self) -> int:
        return 1 + sum_latency(sum(map(len, self.rows)) + 1)


@dataclass(frozen=True)
class Conversion:
    """Between one residue modulo `modulus` and one word of `helpers`."""

    modulus: int
    helpers: SideBySide

    @property
    def width(self) -> int:
        return (self.modulus - 1).bit_length()

    @cached_property
    def lifts(self) -> list[WeightedSum]:
        """For each prime, a residue's pieces times their places: so few that the sum is below 2^w p."""
        sums = []
        for field in self.helpers.fields:
            piece = max(
                bits
                for bits in range(1, field.width + 1)
                if -(-self.width // bits) << bits <= 1 << field.width
            )
            lows = range(0, self.width, piece)
            bits = tuple(min(piece, self.width - low) for low in lows)
            sums.append(
                WeightedSum(bits, tuple(field.factor(1 << low) for low in lows), 2 * field.width, field.dsp)
            )
        return sums

    @cached_property
    def lift_latency(self) -> int:
        pairs = zip(self.lifts, self.helpers.fields, strict=True)
        return max(lift.latency + field.reduce_latency for lift, field in pairs)

    @property
    def cofactors(self) -> list[int]:
        return [self.helpers.moduli[0] // prime for prime in self.helpers.primes]

    @property
    def estimate_bits(self) -> int:
        """v is estimated from so many top bits, t, of each y_i, with 2t - 1 bits after the point.

        Cutting y_i loses under 2^(1 - t), and rounding 1/p_i under 2^-t: 3/64 at most, over all the primes.
        """
        return 6 + (len(self.helpers.primes) - 1).bit_length()

    @cached_property
    def estimate_terms(self) -> list[tuple[int, list[tuple[int, bool]]]]:
        """For each y_i, the low bits that are dropped, and the signed digits of what multiplies the rest."""
        t, terms = self.estimate_bits, []
        for field in self.helpers.fields:
            dropped = max(0, field.width - t)
            terms.append((dropped, signed_digits(((1 << 2 * t + dropped) // field.modulus + 1) // 2)))
        return terms

    @property
    def estimate_latency(self) -> int:
        return sum_latency(1 + sum(len(digits) for _, digits in self.estimate_terms))

    @cached_property
    def barrett(self) -> Field | None:
        """Reduces the last sum, unless Q is a power of two. A short Q is shifted up, with the sum, to fit."""
        if self.modulus.bit_count() == 1:
            return None
        shift = max(0, sum(self.helpers.primes).bit_length() - self.width)
        return Field(self.modulus << shift, self.helpers.dsp, "general")

    @cached_property
    def total(self) -> WeightedSum:
        bits = tuple(field.width for field in self.helpers.fields)
        width = (sum(self.helpers.primes) * self.modulus).bit_length() if self.barrett else self.width
        return WeightedSum(
            bits, tuple(each % self.modulus for each in self.cofactors), width, self.helpers.dsp
        )

    @cached_property
    def recombine_latency(self) -> int:
        last = self.barrett.reduce_latency if self.barrett else 0
        return self.helpers.multiply_latency + self.estimate_latency + self.total.latency + last

    @cached_property
    def dsps(self) -> int:
        reductions = [*self.helpers.fields, *filter(None, [self.barrett])]
        sums = sum(each.dsps for each in (*self.lifts, self.total))
        return (
            sums + self.helpers.dsps + sum(scaling.dsps for field in reductions for scaling in field.scalings)
        )
