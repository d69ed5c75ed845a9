"""Floats taken apart into whole numbers, and put together again."""

from collections.abc import Sequence
from typing import NamedTuple

from hwgen.dataflow.builder import Word
from hwgen.dataflow.floats import Floats
from hwgen.dataflow.functions.whole import Number, Whole, normalised, shifted_down


class Unrounded(NamedTuple):
    """The size significand / 2^point * 2^exponent. The quotient is from 1 to 2, or less if subnormal."""

    significand: Whole
    point: int
    exponent: Whole

    def fixed(self, point: int, below: int) -> Whole:
        """The size times 2^point, rounded down, provided that the exponent is less than `below`."""
        highest = self.significand << (below - 1 + point - self.point)
        return shifted_down(highest, (below - 1 - self.exponent).at_least(0), below + point)


def unrounded(number: Whole, point: int, exponent: Number, bits: int, most: int) -> Unrounded:
    """number / 2^point * 2^exponent, where the number has up to `most` leading zeros among its bits."""
    significand, places = normalised(number.low(bits), bits, most)
    return Unrounded(significand, bits - 1, number.like(exponent) + (bits - 1 - point) - places)


class Parts:
    """One float. The flags are 0 or 1, and `digits` counts the significand's bits, the hidden one too."""

    def __init__(self, floats: Floats, word: Word) -> None:
        self.floats, self.word = floats, word
        self.digits, self.bias = floats.fraction + 1, (1 << floats.exponent - 1) - 1
        self.infinity, self.nan, self.one = floats.infinity, floats.nan, self.bias << floats.fraction
        self.bits = Whole(floats.builder, 4 * floats.width + 16, 0).widened(word, floats.width)
        self.negative, self.magnitude = self.bits.bit(floats.width - 1), self.bits.low(floats.width - 1)
        self.biased = self.magnitude >> floats.fraction
        self.is_nan = self.bits.widened(floats.is_nan(word), 1)
        self.is_zero = self.magnitude.equals(0)
        # An infinity or a NaN.
        self.is_endless = self.magnitude >= floats.infinity
        subnormal = self.biased.equals(0)
        significand = self.bits.low(floats.fraction) | (subnormal ^ 1) << floats.fraction
        self.size = Unrounded(significand, floats.fraction, (self.biased | subnormal) - self.bias)

    def reaches(self, power: int) -> Whole:
        """Whether the size is 2^power or more."""
        return self.biased >= min(self.bias + power, 2 * self.bias + 1)

    def normal(self) -> Unrounded:
        """The size, with a leading one even if it is subnormal."""
        significand, point, exponent = self.size
        return unrounded(significand, point, exponent, self.digits, point)

    def rounded(self, size: Unrounded) -> Whole:
        """The nearest magnitude. The leading one and a carry out of the rounding add into the exponent."""
        digits, biased = self.digits, size.exponent + self.bias
        halves = shifted_down(size.significand >> (size.point - digits), (1 - biased).at_least(0), digits + 2)
        return ((((biased - 1).at_least(0) << digits) + halves + 1) >> 1).at_most(self.infinity)

    def result(
        self, negative: Number, magnitude: Whole, cases: Sequence[tuple[Whole, Number]], invalid: Whole
    ) -> Word:
        """NaN if invalid; else the magnitude of the first case that holds, or failing those the one given."""
        special, applies = magnitude.like(0), invalid
        for holds, value in reversed(cases):
            special, applies = holds.choose(value, special), applies | holds
        magnitude = applies.choose(invalid.choose(self.nan, special), magnitude)
        sign = magnitude.like(negative) & (invalid ^ 1)
        return (magnitude.low(self.floats.width - 1) | sign << (self.floats.width - 1)).narrowed(
            self.floats.width
        )
