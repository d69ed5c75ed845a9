"""The dot products of a loop nest, a block of results at a time.

Each value is first written as scale * operand + offset. So a zero point and the padding go into the
constant, and a dot product's operands are the narrow values themselves, each named once.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.dataflow.builder import Word
from hwgen.dataflow.lanes import Codes, Lanes
from hwgen.dataflow.state import State
from hwgen.ir.ranges import Range
from hwgen.ir.words import Op
from hwgen.ir.words_eval import signed

# The multiply-adds that are in arrays at one time.
_BLOCK = 1 << 18
# How many operations to look through for an operand.
_DEPTH = 6

_Words = NDArray[np.uint64]


class Term(NamedTuple):
    values: Lanes
    weights: Lanes


def _affine(state: State, word: Word, width: int, depth: int = _DEPTH) -> tuple[Word, int, int]:
    """(operand, scale, offset) such that the word is scale * operand + offset, modulo 2^width."""
    builder = state.builder
    if word >= 0:
        return 0, 0, signed(word, width)
    if not depth or builder.nodes[~word][0] not in (Op.ADD, Op.MUL, Op.SEXT, Op.ZEXT):
        return word, 1, 0
    op, inner, (first, *rest) = builder.definition(word)
    if rest and rest[0] < 0:
        return word, 1, 0
    operand, scale, offset = _affine(state, first, inner, depth - 1)
    if rest:
        number = signed(rest[0], width)
        return (
            (operand, scale, offset + number) if op is Op.ADD else (operand, scale * number, offset * number)
        )
    if operand != first:
        # An extension commutes with arithmetic that never wraps.
        for extension, bounds in ((Op.SEXT, state.ranges.signed), (Op.ZEXT, state.ranges.unsigned)):
            low, high = bounds(operand, inner).times(Range(scale, scale))
            if (shift := Range(low + offset, high + offset).shift_into(inner, op is Op.SEXT)) is not None:
                return builder.resize(extension, inner, width, operand), scale, offset + shift
    return word, 1, 0


def _unsigned(numbers: Sequence[int]) -> _Words:
    return np.array([number % 2**64 for number in numbers], np.uint64)


def _signed(words: _Words, width: int) -> NDArray[np.int64]:
    return (words << np.uint64(64 - width)).view(np.int64) >> 64 - width


def dot_products(
    state: State, width: int, terms: Sequence[Term], trips: Sequence[int], kept: Sequence[int]
) -> Iterator[Callable[[Word], Word]]:
    """Sums the terms over each axis that has length 1 in `kept`.

    For each result, in row-major order, it gives a function that adds that result to a word.
    """
    ranks: dict[Word, int] = {0: 0}
    tables = []
    for values, weights in terms:
        words, scales, offsets = zip(*(_affine(state, word, width) for word in values.words), strict=True)
        rank = np.array([ranks.setdefault(word, len(ranks)) for word in words])
        tables.append((rank, _unsigned(scales), _unsigned(offsets), _unsigned(weights.words)))
    operands, made = np.array([~word for word in ranks], object), _Results(state, width)

    outer = [axis for axis, size in enumerate(kept) if size > 1]
    order = outer + [axis for axis in range(len(trips)) if axis not in outer]
    count = math.prod(kept)
    step = max(1, _BLOCK * count // math.prod(trips))

    def block(codes: Codes, rows: Codes) -> Codes:
        where = np.unravel_index(rows, [1, *(trips[axis] for axis in outer)])
        return np.broadcast_to(codes, trips).transpose(order)[None][where].reshape(len(rows), -1)

    for first in range(0, count, step):
        rows = np.arange(first, min(first + step, count))
        keys, factors, constants = [], [], np.zeros(len(rows), np.uint64)
        for term, (rank, scales, offsets, weights) in zip(terms, tables, strict=True):
            value, weight = block(term.values.codes, rows), weights[block(term.weights.codes, rows)]
            keys.append(rank[value] + (rows[:, None] - first) * len(ranks))
            factors.append(scales[value] * weight)
            constants += (offsets[value] * weight).sum(axis=1)
        found, totals = _collect(np.hstack(keys).ravel(), np.hstack(factors).ravel(), width)
        ends = np.searchsorted(found, np.arange(len(rows) + 1) * len(ranks)).tolist()
        args, attr = tuple(operands[found % len(ranks)]), tuple(totals.tolist())
        for constant, start, stop in zip(constants.tolist(), ends, ends[1:], strict=False):
            yield partial(made.add, args[start:stop], attr[start:stop], constant)


def _collect(keys: Codes, factors: _Words, width: int) -> tuple[Codes, NDArray[np.int64]]:
    """The keys in order, each once with the sum of its factors, unless that is 0."""
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    totals = _signed(np.add.reduceat(factors[order], starts), width)
    return keys[starts][totals != 0], totals[totals != 0]


class _Results:
    """Makes the nodes. A sum that extends another by one term, as running totals do, builds on it."""

    def __init__(self, state: State, width: int) -> None:
        self._builder, self._width = state.builder, width
        self._made: dict[tuple[tuple[int, ...], tuple[int, ...]], Word] = {}
        self._shared: dict[tuple[int, ...], tuple[int, ...]] = {}

    def add(self, nodes: tuple[int, ...], weights: tuple[int, ...], constant: int, start: Word) -> Word:
        builder, width, mask = self._builder, self._width, (1 << self._width) - 1
        constant = constant + max(start, 0) & mask
        factors = (signed(constant, width), *weights)
        # A convolution's results share their weights by channel, and their operands by position.
        nodes, factors = (self._shared.setdefault(part, part) for part in (nodes, factors))
        earlier = self._made.get((nodes[:-1], factors[:-1]), constant if len(nodes) == 1 else None)
        if not nodes:
            total = constant
        elif earlier is None:
            total = builder.dot(width, nodes, factors)
        else:
            last = builder.binary(Op.MUL, width, ~nodes[-1], weights[-1] & mask)
            total = builder.binary(Op.ADD, width, earlier, last)
        self._made[nodes, factors] = total
        return builder.binary(Op.ADD, width, min(start, 0), total)
