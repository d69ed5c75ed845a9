"""Loads and stores. A secret index touches every element that it could name."""

import itertools
import math
from collections.abc import Sequence
from operator import ge, mul
from typing import NamedTuple

from hwgen.dataflow.builder import Builder, Word
from hwgen.dataflow.memory import Memref, View, options, pick, use
from hwgen.dataflow.state import CELLS_PER_ITERATION, State
from hwgen.ir.words import Op
from hwgen.ir.words_eval import signed

INDEX = 64
_OUTSIDE = "an index is outside its buffer or view"


class Selector(NamedTuple):
    """Tells `values` apart by the fewest low bits: the index is `word + offset` modulo 2^width."""

    values: range
    word: Word = 0
    width: int = 0
    offset: int = 0

    def code(self, value: int) -> int:
        return (value - self.offset) % (1 << self.width)

    def equals(self, builder: Builder, value: int) -> Word:
        return builder.compare(Op.EQ, self.width, self.word, self.code(value)) if self.width else 1


def selector(state: State, index: Word, allowed: range, when: Word, complaint: str) -> Selector:
    """For the allowed values that the index can take. If it can take others, that is checked."""
    builder = state.builder
    low, high = state.ranges.signed(index, INDEX)
    values = range(max(low, allowed.start), min(high + 1, allowed.stop))
    if values and state.checking and (low not in allowed or high not in allowed):
        from_start = builder.binary(Op.SUB, INDEX, index, allowed.start % 2**INDEX)
        state.check(
            complaint, builder.both(when, builder.compare(Op.LTU, INDEX, len(allowed) - 1, from_start))
        )
    if len(values) <= 1:
        return Selector(values)
    bits, width, offset = (len(values) - 1).bit_length(), INDEX, 0
    # Adding a constant only rotates the choices, and resizing leaves the low bits alone.
    while True:
        op, inner, operands = builder.definition(index)
        if op is Op.ADD and operands[1] >= 0:
            offset += operands[1]
        elif op not in (Op.ZEXT, Op.SEXT, Op.TRUNC) or inner < bits:
            return Selector(values, builder.resize(Op.ZEXT, width, bits, index), bits, offset)
        index, width = operands[0], inner


def _selectors(state: State, view: View, indices: Sequence[Word], when: Word) -> list[Selector] | None:
    found = []
    for axis, (index, size) in enumerate(zip(indices, view.shape, strict=True)):
        found.append(selector(state, index, range(size), when, _OUTSIDE))
        if not found[-1].values:
            value = f"index {signed(index, INDEX)}" if index >= 0 else "every value of the index"
            state.fault(_OUTSIDE, when, f"{value} is out of bounds: dimension {axis} has size {size}")
            return None
    return found


def _address(view: View, indices: Sequence[Word]) -> int | None:
    """Where constant indices that are in bounds point."""
    _, offset, shape, strides = view
    if indices and (min(indices) < 0 or any(map(ge, indices, shape))):
        return None
    return sum(map(mul, indices, strides), offset)


def load(state: State, memref: Memref, *indices: Word) -> Word:
    if type(memref) is View and (address := _address(memref, indices)) is not None:
        if (cells := memref.buffer.cells)[-1]:
            use(state, memref.buffer, 1)
        return cells[address]
    found, width = [], 0
    for view, when in options(memref).items():
        use(state, view.buffer, when)
        selectors, width = _selectors(state, view, indices, when), view.buffer.width
        found.append((0 if selectors is None else _choose(state, view, selectors), when))
    return pick(state.builder, width, found)


def _entries(state: State, view: View, selectors: list[Selector]) -> tuple[Word, ...]:
    """A word for each code of the selectors, the first of which is the most significant."""
    addresses = [view.offset]
    for (values, _, width, offset), stride in zip(selectors, view.strides, strict=True):
        # A code that names no value repeats the one that differs in its top bit, which saves a gate.
        ranks = [(code + offset - values.start) % (1 << width) for code in range(1 << width)]
        steps = [values[rank if rank < len(values) else rank - (1 << width - 1)] * stride for rank in ranks]
        addresses = [address + step for address in addresses for step in steps]
    state.budget.spend(len(addresses) // CELLS_PER_ITERATION, "this load at a secret index")
    return tuple(view.buffer.cells[address] for address in addresses)


def _choose(state: State, view: View, selectors: list[Selector]) -> Word:
    builder, buffer = state.builder, view.buffer
    key = (view[1:], *((values, offset) for values, _, _, offset in selectors))
    entries = (buffer.constant and buffer.tables.get(key)) or _entries(state, view, selectors)
    if buffer.constant:
        buffer.tables[key] = entries
    secret = [selector for selector in selectors if selector.width]
    if min(entries) >= 0 and max(entries) != min(entries):
        return builder.apply(Op.TABLE, buffer.width, *_joined(builder, secret, entries))
    state.budget.spend(0, "this load at a secret index", words=len(entries))
    for _, word, width, _ in reversed(secret):
        for place in range(width):
            bit = builder.resize(Op.ZEXT, width, 1, builder.binary(Op.SHRU, width, word, place))
            pairs = zip(entries[1::2], entries[::2], strict=True)
            entries = [builder.select(buffer.width, bit, odd, even) for odd, even in pairs]
    return entries[0]


def _joined(
    builder: Builder, secret: list[Selector], entries: tuple[Word, ...]
) -> tuple[int, tuple[Word, ...], Word]:
    total, code = sum(selector.width for selector in secret), 0
    for _, word, width, _ in secret:
        shifted = builder.binary(Op.SHL, total, code, width)
        code = builder.binary(Op.OR, total, shifted, builder.resize(Op.ZEXT, width, total, word))
    return total, entries, code


def store(state: State, word: Word, memref: Memref, *indices: Word) -> None:
    if type(memref) is View and (address := _address(memref, indices)) is not None:
        use(state, memref.buffer, 1, writing=True)
        return state.write(memref.buffer, address, word)
    for view, when in options(memref).items():
        use(state, view.buffer, when, writing=True)
        if (selectors := _selectors(state, view, indices, when)) is None:
            continue
        count = math.prod(len(selector.values) for selector in selectors)
        state.budget.spend(count, "this store at a secret index", words=count)
        builder, buffer = state.builder, view.buffer
        step = _increment(state, view, selectors, word)
        for place in itertools.product(*(selector.values for selector in selectors)):
            hit, address = all_equal(builder, when, selectors, place), _address(view, place) or 0
            old = buffer.cells[address]
            if step is None:
                new = builder.select(buffer.width, hit, word, old)
            else:
                new = builder.binary(Op.ADD, buffer.width, old, builder.select(buffer.width, hit, step, 0))
            state.write(buffer, address, new)


def _increment(state: State, view: View, selectors: list[Selector], word: Word) -> Word | None:
    """What the word adds to the element that it replaces, as in a histogram.

    Then each cell can be one sum of its own steps, and the element need not be loaded at all.
    """
    op, _, operands = state.builder.definition(word)
    if op is not Op.ADD or (old := _choose(state, view, selectors)) not in operands:
        return None
    return operands[operands[0] == old]


def all_equal(builder: Builder, when: Word, selectors: Sequence[Selector], values: Sequence[int]) -> Word:
    for selector, value in zip(selectors, values, strict=True):
        when = builder.both(when, selector.equals(builder, value))
    return when
