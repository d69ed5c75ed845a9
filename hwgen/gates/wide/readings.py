"""How one sum is read: folded or exactly, whole or in parts, in the fastest style that fits."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from hwgen.gates.costs import copies, prices
from hwgen.gates.wide import quotients
from hwgen.gates.wide.chains import Chain, Columns
from hwgen.gates.wide.folding import Ints, one_step
from hwgen.gates.wide.layers import Member
from hwgen.gates.wide.quotients import Quotient
from hwgen.gates.wide.staircase import Staircase
from hwgen.gates.wide.styles import Shape, Style
from hwgen.ir.ranges import Range
from hwgen.ir.wide import Ladder

_WIDEST_RESULT = 62


class Part(NamedTuple):
    quotient: Quotient
    chain: Chain


class Reading(NamedTuple):
    """`sign` compares the sum with its staircase's pivot. About `ordinary` rotations follow."""

    folded: bool
    parts: list[Part]
    sign: Part | None
    ordinary: float

    @property
    def rotations(self) -> int:
        return sum(len(part.chain.gates) for part in (*self.parts, self.sign) if part)


class Want(NamedTuple):
    """Of a sum: the bits of its root and of its staircase; whether gates read them; and the rotations that
    the staircase takes as ordinary gates."""

    size: int
    stair_size: int
    quiet: bool
    unfolded: float


class Layout:
    """A block's leaves, cut into digits and dealt into parts."""

    def __init__(self, ranges: Sequence[Range], shape: Shape, fresh: bool, parts: int) -> None:
        tops = {found: Ladder(*found, *shape[:3]).tops for found in set(ranges)}
        digits = [(i, j, top) for i, found in enumerate(ranges) for j, top in enumerate(tops[found])]
        self.leaf, self.digit, top = np.array(digits, np.int64).T
        self.lows = np.array([found.low for found in ranges], object)
        whole = self.leaf, 1 << self.digit * shape.digit_bits, top, np.full(len(top), fresh)
        self.parts = [
            Columns(shape, *part) for part in zip(*(np.array_split(a, parts) for a in whole), strict=True)
        ]
        self.wires = self.parts[0].top.size * shape.rungs


def is_direct(member: Member, parts: int) -> bool:
    """Whether an exact reading's bits are the root's own, but for a shift."""
    return parts == 1 and member.factor.bit_count() == 1


def read(member: Member, want: Want, layout: Layout, styles: Sequence[Style]) -> Reading | None:
    """None if no style's margins hold the sum."""
    constant = member.constant + int(layout.lows @ member.weights.astype(object))
    for style in styles:
        found = [_exact(member, want, layout, style, constant)]
        if member.stair and len(layout.parts) == 1:
            found.append(_folded(member, want, layout.parts[0], style, constant))
        for draft in sorted(
            filter(None, found), key=lambda draft: draft.cost + want.unfolded * (not draft.folded)
        ):
            chains = [quotient.complete(columns) for quotient, columns in draft.parts]
            if all(chains):
                parts = [
                    Part(quotient, cast(Chain, chain))
                    for (quotient, _), chain in zip(draft.parts, chains, strict=True)
                ]
                sign = parts.pop() if draft.folded and len(parts) > 1 else None
                return Reading(draft.folded, parts, sign, draft.ordinary)
    return None


class _Draft(NamedTuple):
    """A fold's second part is its sign."""

    folded: bool
    parts: list[tuple[Quotient, Columns]]
    ordinary: float

    @property
    def cost(self) -> float:
        return self.ordinary + sum(len(quotient.gates) for quotient, _ in self.parts)


def _row(member: Member, columns: Columns, bits: int = 64) -> Ints:
    """Each digit's weight, as the least that equals it modulo 2^bits."""
    return member.weights[columns.leaf] * columns.place << 64 - bits >> 64 - bits


def _exact(member: Member, want: Want, layout: Layout, style: Style, constant: int) -> _Draft | None:
    direct = is_direct(member, len(layout.parts))
    bits = want.size - (member.factor & -member.factor).bit_length() + 1
    if not 0 < bits <= _WIDEST_RESULT:
        return None
    parts, ordinary, heap = [], 0.0, 0
    for columns in layout.parts:
        row, own = _row(member, columns, bits), 0 if parts else constant
        low, high = quotients.extent(row, columns.top, own)
        size = bits if direct else min(bits, max(~low, high).bit_length() + 1)
        if (quotient := quotients.exact(style, row, columns.top, own, size)) is None:
            return None
        parts.append((quotient, columns))
        ordinary += quotient.ordinary_rotations(want.quiet or not direct)
        heap += copies(member.factor, size, want.size)
    if not direct:
        price = prices(style.budget.params)
        ordinary += max(0, heap - want.size) * price.removed + want.size * price.columns
    return _Draft(False, parts, ordinary)


def _folded(member: Member, want: Want, columns: Columns, style: Style, constant: int) -> _Draft | None:
    stair, sums = cast(Staircase, member.stair), cast(Range, member.range)
    if np.abs(member.weights[columns.leaf] * 1.0 * columns.place).max() > 2.0**_WIDEST_RESULT:
        return None
    total = (
        stair.sign * _row(member, columns),
        columns.top,
        stair.sign * constant,
        sums.times(Range(stair.sign, stair.sign)),
    )
    line = stair.line.within(total[-1])
    quotient = quotients.folded(
        style, line, Range(stair.least, stair.least + stair.steps), *total, want.stair_size
    )
    if quotient is None:
        return None
    ordinary = quotient.ordinary_rotations(want.quiet)
    if line.pivot is None:
        return _Draft(True, [(quotient, columns)], ordinary)
    sign = quotients.folded(style, one_step(line.pivot), Range(0, 1), *total, 1)
    with_sign = columns._replace(top=np.append(columns.top, 1), fresh=np.append(columns.fresh, False))
    return sign and _Draft(True, [(quotient, with_sign), (sign, columns)], ordinary + columns.shape.rotations)
