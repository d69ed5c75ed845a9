"""A smooth function of a fixed-point number, as a table of polynomials.

The number's top bits pick a segment. Its polynomial interpolates the function at Chebyshev's nodes, and is
evaluated on the other bits by Horner's rule. Muller, "Elementary Functions", describes the method.
The segments and the degree are those that take the fewest rotations. Coefficients come from mpmath, not the
C library, so that every machine builds the same circuit.
"""

import heapq
from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple, TypeAlias

from mpmath import mp

from hwgen.dataflow.functions.whole import ROW, Whole, product, span, staircase

# To a type checker mpmath's numbers are floats, which have the same operators.
Real: TypeAlias = float

_MOST_INDEX_BITS, _MOST_DEGREE = 10, 12
# Plans are priced on this many segments, and only the cheapest are worked out in full.
_SAMPLED = 8
# The rotations of a table's entry and of each bit in it, where a partial product takes one.
_ENTRY, _ENTRY_BIT = 0.4, 0.005
# An interpolation's error peaks at the segment's ends, but for the next term of its series.
_MARGIN = 1.1


class Curve(NamedTuple):
    """`function(x, *parameters)`, for x from 0 to 1. It may jump where x has few bits, as at one half."""

    function: Callable[..., Real]
    parameters: tuple[Hashable, ...] = ()


class _Plan(NamedTuple):
    """`columns[j]` has each segment's coefficient of t^j, and `partial[j]` the span of Horner's step j."""

    index_bits: int
    point: int
    columns: list[list[int]]
    partial: list[tuple[int, bool]]


def approximate(curve: Curve, x: Whole, bits: int, accuracy: int) -> tuple[Whole, int]:
    """The curve at x / 2^bits, to within 2^-accuracy, and how many of the result's bits are a fraction."""
    index_bits, point, columns, partial = _plan(curve, bits, accuracy)
    rest = bits - index_bits
    *coefficients, total = (x >> rest).look_up(index_bits, columns)
    for power in reversed(range(len(coefficients))):
        total = product(total, partial[power + 1][0], x.low(rest), rest, rest, coefficients[power])
        total = total.low(*partial[power])
    return total, point


def scaled(constant: Callable[[], Real], point: int) -> int:
    """The nearest whole number to the constant times 2^point."""
    with mp.workprec(abs(point) + 64):
        return _nearest(constant(), point)


def _nearest(value: Real, point: int) -> int:
    return int(mp.nint(mp.ldexp(value, point)))


@cache
def _plan(curve: Curve, bits: int, accuracy: int) -> _Plan:
    """Tries the cheapest candidate in full. If it fails, the next degree takes its place."""
    candidates: list[tuple[float, int, int]] = []

    def propose(index_bits: int, least: int) -> int:
        rest, count = bits - index_bits, 1 << index_bits
        for degree in range(least, _MOST_DEGREE + 1 if rest else 1):
            if plan := _fit(
                curve, bits, accuracy, index_bits, degree, range(0, count, count // _SAMPLED | 1)
            ):
                rows = [
                    size - skip for size, _ in plan.partial[1:] for _, skip in staircase(size, rest, rest)
                ]
                stored = sum(span(column)[0] for column in plan.columns)
                heapq.heappush(
                    candidates, (count * (_ENTRY + _ENTRY_BIT * stored) + ROW * sum(rows), index_bits, degree)
                )
                return degree
        return _MOST_DEGREE

    with mp.workprec(2 * accuracy + 64):
        degree = 0
        for index_bits in range(min(bits, _MOST_INDEX_BITS), 0, -1):
            degree = propose(index_bits, degree)
        while True:
            _, index_bits, degree = heapq.heappop(candidates)
            if plan := _fit(curve, bits, accuracy, index_bits, degree, range(1 << index_bits)):
                return plan
            propose(index_bits, degree + 1)


def _fit(
    curve: Curve, bits: int, accuracy: int, index_bits: int, degree: int, segments: range
) -> _Plan | None:
    """Each step of Horner's rule may be one unit out, and each coefficient a half. The rest is the fit's."""
    point = accuracy + (2 * degree + 1).bit_length()
    allowed = (mp.ldexp(1, -accuracy) - mp.ldexp(3 * degree + 1, -point - 1)) / _MARGIN
    last = 1 - mp.ldexp(1, index_bits - bits)
    nodes = [last * (1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * degree + 2))) / 2 for i in range(degree + 1)]
    inverse = mp.inverse(mp.matrix([[node**j for j in range(degree + 1)] for node in nodes])).tolist()
    # Just inside the segment, so that a quotient such as tanh(x) / x is never taken at 0.
    inside = mp.ldexp(1, -accuracy - 32)

    def value(segment: int, t: Real) -> Real:
        return curve.function(mp.ldexp(segment + t + inside, -index_bits), *curve.parameters)

    rows = []
    for segment in segments:
        values = [value(segment, node) for node in nodes]
        row = [mp.fdot(weights, values) for weights in inverse]
        if any(
            abs(mp.fdot(row, [t**j for j in range(degree + 1)]) - value(segment, t)) > allowed
            for t in (0, last)
        ):
            return None
        rows.append([_nearest(coefficient, point) for coefficient in row])
    partial = [span([end for row in rows for end in _ends(row[power:])]) for power in range(degree + 1)]
    return _Plan(index_bits, point, [list(column) for column in zip(*rows, strict=True)], partial)


def _ends(coefficients: list[int]) -> tuple[int, int]:
    """Bounds on the polynomial, as it is computed, for t from 0 to 1."""
    first, *others = coefficients
    return first + sum(min(c, 0) - 1 for c in others), first + sum(max(c, 0) + 1 for c in others)
