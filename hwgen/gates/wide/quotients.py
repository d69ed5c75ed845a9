"""Which digits of a wide sum to read, and the ordinary gates that clamp them to a result.

The quotient is t 2^K + its K low bits, where t has few enough values for the chain's last gate to give any
function of it. That gate gives the high bits already clamped. The low bits are compared with each bound that
does not fall on a multiple of 2^K, and replaced by the bound's where the quotient passes it.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwgen.gates import bitwise, compare
from hwgen.gates.builder import FALSE, TRUE, Builder, Function, binary
from hwgen.gates.wide import chains
from hwgen.gates.wide.chains import Chain, Columns, Gate
from hwgen.gates.wide.folding import SLOPE_BITS, Ints, Line, prove
from hwgen.gates.wide.styles import Style
from hwgen.ir.ranges import Range
from hwgen.ir.wide import LARGEST_MODULUS

_MOST_DIVISOR_BITS = 44


class _Test(NamedTuple):
    """The quotient reaches a bound if t is `beyond` it, or `level` with it while the low bits reach `low`."""

    level: int
    beyond: int = FALSE
    low: int = 0


@dataclass(frozen=True, eq=False)
class Quotient:
    """A result of `size` bits: `base`, plus a number that is clamped to `bounds`.

    Literals count the wires of `exported` from 1, as the store's count its inputs.
    """

    style: Style
    gates: tuple[Gate, ...]
    row: Ints
    constant: int
    exported: list[int]
    low: list[int]
    high: list[int]
    floor: _Test
    ceiling: _Test
    bounds: Range
    base: int
    width: int
    size: int

    @property
    def clamped(self) -> bool:
        return bool(self.low) and (self.floor, self.ceiling) != (_Test(TRUE), _Test(FALSE))

    def ordinary_rotations(self, quiet: bool) -> float:
        """An estimate for `result`."""
        bits, low = self.style.budget.params.slots.bit_length() - 1, min(len(self.low), self.width)
        if not self.clamped:
            return math.ceil(low / bits) * (quiet and self.style.fine > bits + 1)
        tests = (test.low for test in (self.floor, self.ceiling) if test.low)
        compared = sum(math.ceil((len(self.low) - (end & -end).bit_length() + 2) / bits) for end in tests)
        return compared + math.ceil(low / max(1, bits - 1))

    def complete(self, columns: Columns) -> Chain | None:
        return chains.complete(self.style, self.gates, columns, self.row, self.constant, self.exported)

    def result(self, builder: Builder, first: int) -> list[int]:
        """The result's bits. The exported wires are the store's inputs from `first` on."""

        def moved(literals: Sequence[int]) -> list[int]:
            return [literal + 2 * first * (literal > TRUE) for literal in literals]

        def reached(test: _Test) -> int:
            flags = moved(test[:2])
            return compare.reaches(builder, low + flags, test.low + (1 << len(low))) if test.low else flags[0]

        low = moved(self.low)
        bits = low[: self.width]
        if self.clamped:
            bits = _clamp(builder, bits, reached(self.floor) ^ 1, reached(self.ceiling), self.bounds)
        if len(low) < self.width:
            return bits + moved(self.high)
        # The base is a multiple of the top bit's place, so each bit from there on follows that bit alone.
        top, rest = bits.pop(), self.base >> self.width - 1
        ends = ((rest >> i & 1, rest + 1 >> i & 1) for i in range(self.size - len(bits)))
        return bits + [clear if clear == full else top ^ clear for clear, full in ends]


def _dealt(builder: Builder, bits: Sequence[int], together: int) -> list[int]:
    """An order in which each group's noisiest bits come first, where a gate's weights are least."""
    order, groups = sorted(range(len(bits)), key=lambda i: -builder.norm(bits[i])), -(-len(bits) // together)
    sizes = [min(together, len(bits) - first) for first in range(0, len(bits), together)]
    turns = iter(order)
    dealt = [[next(turns) if turn < size else -1 for size in sizes] for turn in range(together)]
    return [hand[group] for group in range(groups) for hand in dealt if hand[group] >= 0]


def _clamp(builder: Builder, bits: list[int], below: int, above: int, bounds: Range) -> list[int]:
    """Gates put in one bound's bits. Where the other's differ, adding a flag costs no rotation."""
    order, filler = (
        _dealt(builder, bits, max(1, builder.digit_bits - 1)),
        bounds.low if below else bounds.high,
    )
    outside = builder.step([below, above], [1, 1])
    masked = bitwise.select(builder, outside, [filler >> i & 1 for i in order], [bits[i] for i in order])
    result = list(bits)
    for i, bit in zip(order, masked, strict=True):
        change = (bounds.high >> i & 1) - (filler >> i & 1)
        result[i] = builder.step([bit, above], [1, change]) if change and above else bit
    return result


def quieten(builder: Builder, bits: Sequence[int]) -> list[int]:
    """The same bits with no more noise than a port's, several to a rotation."""
    noisy = [
        wire
        for wire in dict.fromkeys(bit & ~1 for bit in bits)
        if builder.norm(wire) > builder.params.port_norm
    ]
    left, quiet = [noisy[i] for i in _dealt(builder, noisy, builder.digit_bits)], {}
    while left:
        for size in range(min(len(left), builder.digit_bits), 0, -1):
            attempt = builder.try_gate if size > 1 else builder.gate
            functions = [Function.of([total >> i & 1 for total in range(1 << size)]) for i in range(size)]
            if found := attempt(left[:size], binary(size), 1 << size, functions):
                quiet.update(zip(left, found, strict=False))
                del left[:size]
                break
    return [quiet.get(bit & ~1, bit & ~1) ^ bit & 1 for bit in bits]


def extent(row: Ints, tops: Ints, constant: int) -> Range:
    ends = row.astype(object) * tops
    return Range(constant + int(ends[row < 0].sum()), constant + int(ends[row > 0].sum()))


def _low_bits(style: Style, low: int, high: int) -> int:
    """The fewest that leave the last gate no more values than it can tell apart."""
    bits = max(0, ((high - low) // (style.half + 1)).bit_length() - 1)
    while (high >> bits) - (low >> bits) > style.half:
        bits += 1
    return bits


def exact(style: Style, row: Ints, tops: Ints, constant: int, size: int) -> Quotient | None:
    """The sum's low `size` bits."""
    found = extent(row, tops, constant)
    return _quotient(style, row, found, constant, (0, 0), found, found, size, size)


def _quotient(
    style: Style,
    row: Ints,
    sums: Range,
    constant: int,
    dropped: tuple[int, int],
    bounds: Range,
    reach: Range,
    width: int,
    size: int,
) -> Quotient | None:
    """`sums` bounds the sum, and `reach` the quotients that really occur. `width` bits hold `bounds`."""
    divisor, slots = style.odd ** dropped[0] << dropped[1], style.budget.params.slots
    least, most, base = sums.low // divisor, sums.high // divisor, 0
    under, over = reach.low < bounds.low, reach.high > bounds.high
    if (count := _low_bits(style, least, most)) >= width:
        base = bounds.low >> width - 1 << width - 1
        count = max(width, _low_bits(style, least - base, most - base)) if under or over else width
    bounds = Range(bounds.low - base, bounds.high - base)
    tops = (
        range(least - base >> count, (most - base >> count) + 1)
        if under or over or count < width
        else range(0)
    )
    functions: dict[tuple[int, ...], int] = {}

    def read(values: list[int]) -> int:
        key = tuple(value ^ values[0] for value in values)
        return values[0] + 2 * (any(key) and count + 1 + functions.setdefault(key, len(functions)))

    def test(bound: int) -> _Test:
        top, low = divmod(bound, 1 << count)
        return _Test(read([t >= top for t in tops]), read([t > top for t in tops]) if low else FALSE, low)

    held = [min(max(t, bounds.low >> count), bounds.high >> count) for t in tops]
    high = [read([t >> i & 1 for t in held]) for i in range(size - count)] if count < width else []
    floor = test(bounds.low) if under and count else _Test(TRUE)
    ceiling = test(bounds.high + 1) if over and count else _Test(FALSE)
    half = 1 << (len(tops) - 2).bit_length() if functions else 0
    modulus = (divisor << count) * max(1, 2 * half)
    if modulus > LARGEST_MODULUS or not (count or functions):
        return None
    gates, bit_wires = chains.skeleton(style, dropped[0], dropped[1] + count, half)
    first = sum(len(gate.wires) for gate in gates)
    if functions:
        wires = tuple(chains.function(values, half, slots) for values in functions)
        gates = (*gates[:-1], gates[-1]._replace(wires=wires))
    constant -= (base + (tops.start << count)) * divisor
    exported = [*bit_wires[dropped[1] :], *range(first, first + len(functions))]
    low = list(range(2, 2 * count + 2, 2))
    return Quotient(
        style, gates, row, constant % modulus, exported, low, high, floor, ceiling, bounds, base, width, size
    )


@functools.cache
def _divisors(style: Style, kept: int) -> list[tuple[int, int, int]]:
    """Each with its odd digits and its bits. The cheapest come first, and among equals the largest."""
    found = [
        (digits + style.rotations(bits + kept), -(style.odd**digits << bits), digits, bits)
        for digits in range(_MOST_DIVISOR_BITS if style.odd > 1 else 1)
        for bits in range(_MOST_DIVISOR_BITS + 1 - (style.odd**digits).bit_length())
    ]
    return [(-divisor, digits, bits) for _, divisor, digits, bits in sorted(found)]


def folded(
    style: Style, line: Line, bounds: Range, weights: Ints, tops: Ints, constant: int, sums: Range, size: int
) -> Quotient | None:
    """The staircase of this line, from `bounds.low` up. With a pivot, the row ends with that bit's weight."""
    widest = extent(weights, tops, constant)
    [(step, level), *_] = line.sides[0].reached
    ends = (bounds.low + level + math.floor((end - step) * line.slope) for end in widest)
    # Rounding moves a weight by a quarter on average.
    hopeless = 0.2 * int(tops[weights != 0].sum()) / line.gap
    width = next(w for w in range(1, 64) if bounds.high - (bounds.low >> w - 1 << w - 1) < 1 << w)
    for divisor, *dropped in _divisors(style, _low_bits(style, *ends)):
        slope = line.slope * divisor
        if not line.slope:
            fits = (widest.high - step) // divisor - (widest.low - step) // divisor <= style.half
            slopes = [1 << SLOPE_BITS] * fits
        else:
            # A whole slope rounds no weight, so a far smaller divisor may do.
            whole = slope >= 0.5 and abs(round(slope) - slope) * line.span < 16 * line.gap * divisor
            slopes = [round(slope) << SLOPE_BITS] * whole + [round(slope * 2**SLOPE_BITS)] * (
                divisor > hopeless
            )
            hopeless = max(hopeless, divisor)
        for each in slopes:
            if fold := prove(line, weights, tops, constant, sums, divisor, each):
                row, (first, *others), reach = fold
                row, first = (
                    np.append(row, np.array(others, np.int64) - first) if others else row,
                    first + bounds.low * divisor,
                )
                found = extent(row, np.append(tops, np.ones(len(others), np.int64)), first)
                reach = Range(reach.low + bounds.low, reach.high + bounds.low)
                return _quotient(
                    style, row, found, first, (dropped[0], dropped[1]), bounds, reach, width, size
                )
    return None
