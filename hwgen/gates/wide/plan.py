"""The wide sums that a program will have, before its wires are numbered.

Two rotations of the same ciphertext have the same noise, though the noise model takes rotations to be
independent. So where a sum's first gate would repeat another's, a last rung or two are added to it. That
changes its phase by next to nothing, and its ciphertext altogether.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.gates.wide.chains import Chain
from hwgen.gates.wide.folding import Ints
from hwgen.gates.wide.forms import Leaf
from hwgen.gates.wide.layers import Block, Layers, Member
from hwgen.gates.wide.readings import Layout, Part, Reading
from hwgen.gates.wide.styles import MOST_DITHER, Shape
from hwgen.ir.ranges import Range
from hwgen.tfhe import Params

# So many sums with pivots share a block, whose matrix then has a column for each one's sign.
_SIGNS_AT_ONCE = 32

# Pairs of a rung and its weight.
Dither = tuple[tuple[int, int], ...]


class Value(NamedTuple):
    """A number on a ladder: a leaf, or else the store's literal for a sign. Its rungs count from `first`.

    `block` is the first that reads it, and `source` pays for widening it.
    """

    origin: Leaf | int
    range: Range
    shape: Shape
    fresh: bool
    first: int
    block: int
    source: int


class Job(NamedTuple):
    """One wide sum. Its exported wires are the store's inputs from `first` on."""

    chain: Chain
    row: Ints
    block: int
    dither: Dither
    first: int
    source: int


class Result(NamedTuple):
    """`firsts` has each part's first exported wire."""

    member: Member
    reading: Reading
    firsts: list[int]

    @property
    def node(self) -> int:
        return self.member.following[-1] if self.reading.folded else self.member.root


def scatter(numbers: NDArray[np.integer]) -> NDArray[np.uint64]:
    """A word that looks random, for each number. A weighted sum of them stands for a ciphertext's mask."""
    words = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift in (30, 27):
        words = (words ^ words >> np.uint64(shift)) * np.uint64(0xBF58476D1CE4E5B9)
    return words ^ words >> np.uint64(31)


class _Columns:
    """A block's rungs, as digits by rungs. It gets its number with its first job."""

    def __init__(self, step: int, rungs: Ints) -> None:
        self.step, self.rungs, self.masks = step, rungs, scatter(rungs.ravel())
        self.number: int | None = None


class Plan:
    """Blocks follow those that they depend on. Each is a step, and the numbers of its rungs."""

    def __init__(self, layers: Layers, params: Params) -> None:
        self.layers, self.params = layers, params
        self.values: dict[tuple[Leaf | int, Shape, bool], Value] = {}
        self.blocks: list[tuple[int, Ints]] = []
        self.jobs: list[Job] = []
        self.results: list[Result] = []
        self.rungs = 0
        self.inputs = layers.graph.signature.input_bits
        self._masks = {0}
        self._untried: dict[tuple[int, bytes], Iterator[tuple[Dither, int]]] = {}
        self._rows: dict[tuple[Chain, int, int], Ints] = {}

    def add(self, block: Block, fresh: bool, layout: Layout, ways: list[tuple[Member, Reading]]) -> None:
        """A sum that cannot be set apart from all others is left to its heap."""
        shape, source = layout.parts[0].shape, ways[0][0].source
        values = (
            self._value(leaf, found, shape, fresh, source)
            for leaf, found in zip(block.leaves, block.ranges, strict=True)
        )
        firsts = np.fromiter((value.first for value in values), np.int64)
        starts = firsts[layout.leaf] + layout.digit * shape.rungs
        parts = [
            _Columns(shape.step, part[:, None] + np.arange(shape.rungs))
            for part in np.array_split(starts, len(layout.parts))
        ]
        signed = []
        for member, reading in ways:
            chains = [reading.sign] if reading.sign else reading.parts
            dithers = [
                self._set_apart(part.chain, columns.rungs, columns.masks)
                for part, columns in zip(chains, parts, strict=True)
            ]
            if None in dithers:
                continue
            jobs = zip(chains, parts, dithers, strict=True)
            found = [
                self._job(part, part.chain.row, columns, dither or (), member)
                for part, columns, dither in jobs
            ]
            (signed if reading.sign else self.results).append(Result(member, reading, found))
        for first in range(0, len(signed), _SIGNS_AT_ONCE):
            self._add_signed(parts[0], shape, signed[first : first + _SIGNS_AT_ONCE])

    def _add_signed(self, base: _Columns, shape: Shape, signs: Sequence[Result]) -> None:
        firsts = []
        for member, reading, (first,) in signs:
            assert reading.sign
            literal = reading.sign.quotient.high[0] + 2 * first
            firsts.append(self._value(literal, Range(0, 1), shape, False, member.source).first)
        digits = len(base.rungs)
        columns = _Columns(
            base.step, np.concatenate([base.rungs, np.add.outer(firsts, np.arange(shape.rungs))])
        )
        for place, (member, reading, _) in enumerate(signs):
            (part,) = reading.parts
            masks = np.append(base.masks, scatter(columns.rungs[digits + place]))
            if (dither := self._set_apart(part.chain, base.rungs, masks)) is None:
                continue
            if (key := (part.chain, place, len(signs))) not in self._rows:
                self._rows[key] = np.append(
                    part.chain.row[:-1], part.chain.row[-1] * (np.arange(len(signs)) == place)
                )
            self.results.append(
                Result(member, reading, [self._job(part, self._rows[key], columns, dither, member)])
            )

    def _value(self, origin: Leaf | int, found: Range, shape: Shape, fresh: bool, source: int) -> Value:
        key = origin, shape, fresh
        if key not in self.values:
            self.values[key] = Value(origin, found, shape, fresh, self.rungs, len(self.blocks), source)
            self.rungs += -(-(found.high - found.low).bit_length() // shape.digit_bits) * shape.rungs
        return self.values[key]

    def _job(self, part: Part, row: Ints, columns: _Columns, dither: Dither, member: Member) -> int:
        if columns.number is None:
            columns.number = len(self.blocks)
            self.blocks.append((columns.step, columns.rungs))
        self.jobs.append(Job(part.chain, row, columns.number, dither, self.inputs, member.source))
        self.inputs += len(part.chain.exports)
        return self.jobs[-1].first

    def _set_apart(self, chain: Chain, rungs: Ints, masks: NDArray[np.uint64]) -> Dither | None:
        mask = int(chain.first_weights.astype(np.uint64) @ masks)
        if mask not in self._masks:
            self._masks.add(mask)
            return ()
        # The next sum with this mask and these rungs goes on from where this one stops.
        last = rungs[:, -1]
        for dither, change in self._untried.setdefault((mask, last.tobytes()), _dithers(last)):
            if (moved := (mask + change) % 2**64) not in self._masks:
                self._masks.add(moved)
                return dither
        return None


def _dithers(rungs: Ints) -> Iterator[tuple[Dither, int]]:
    """The shortest first, each with what it adds to a mask."""
    masks = dict(zip(rungs.tolist(), scatter(rungs).tolist(), strict=True))
    for count in range(1, MOST_DITHER + 1):
        for dither in itertools.combinations_with_replacement(itertools.product(masks, (1, -1)), count):
            yield dither, sum(weight * masks[rung] for rung, weight in dither)
