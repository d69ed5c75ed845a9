"""Memrefs as windows on buffers of words. A store replaces a cell's word, so every load is forwarded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hwgen.dataflow.builder import Builder, Word
from hwgen.dataflow.state import CELLS_PER_ITERATION, Buffer, State
from hwgen.errors import HwgenError
from hwgen.ir.words import Op
from hwgen.tosa_to_arith.program import Type, check_elements


class View(NamedTuple):
    """Every element of a view lies inside its buffer."""

    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def addresses(self) -> list[int]:
        found = [self.offset]
        for size, stride in zip(self.shape, self.strides, strict=True):
            found = [start + index * stride for start in found for index in range(size)]
        return found


@dataclass(frozen=True)
class Choice:
    """One of several views, as a secret decides. At most one view's condition holds."""

    options: dict[View, Word]


Memref = View | Choice
# What an SSA value is while the program runs.
Value = Word | Memref


def options(memref: Memref) -> dict[View, Word]:
    return memref.options if isinstance(memref, Choice) else {memref: 1}


def choice(builder: Builder, candidates: Sequence[tuple[View, Word]]) -> Memref:
    merged: dict[View, Word] = {}
    for view, condition in candidates:
        if condition:
            merged[view] = builder.either(merged.get(view, 0), condition)
    return Choice(merged) if len(merged) > 1 else next(iter(merged), candidates[0][0])


def pick(builder: Builder, width: int, candidates: Sequence[tuple[Word, Word]]) -> Word:
    """The word whose condition holds, of (word, condition) pairs."""
    result = candidates[-1][0]
    for word, condition in candidates[-2::-1]:
        result = builder.select(width, condition, word, result)
    return result


def merge(builder: Builder, type_: Type, condition: Word, a: Value, b: Value) -> Value:
    """`a` if the condition holds and otherwise `b`, for words and memrefs alike."""
    if isinstance(a, int) and isinstance(b, int):
        return builder.select(type_.element.width, condition, a, b)
    assert not isinstance(a, int) and not isinstance(b, int)
    if condition >= 0 or a == b:
        return a if condition else b
    sides = ((a, condition), (b, builder.negation(condition)))
    return choice(
        builder, [(v, builder.both(side, when)) for m, side in sides for v, when in options(m).items()]
    )


def row_major(shape: Sequence[int], unit: int = 1) -> tuple[int, ...]:
    return tuple(unit * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def allocate(state: State, shape: Sequence[int], width: int, words: Sequence[Word] = (0,)) -> View:
    """A single word fills the buffer."""
    try:
        check_elements(shape, state.budget.limits)
    except HwgenError as error:
        raise state.builder.error(error.message, error.hint) from None
    size = math.prod(shape)
    state.budget.spend(size // CELLS_PER_ITERATION, "this buffer")
    cells = list(words) * size if len(words) == 1 else list(words)
    return View(state.buffer(cells, width), 0, tuple(shape), row_major(shape))


def use(state: State, buffer: Buffer, when: Word, writing: bool = False) -> None:
    """Faults if the buffer is freed, or is written and is constant."""
    if freed := buffer.cells[-1]:
        is_freed = state.builder.compare(Op.LTU, buffer.width, 0, freed)
        state.fault("this buffer is used after its dealloc", state.builder.both(when, is_freed))
    if writing:
        if buffer.constant:
            state.fault("this writes to a constant global", when)
            buffer.constant = False
        buffer.written = True


def contents(state: State, memref: Memref) -> dict[tuple[int, ...], list[Word]]:
    """The elements in row-major order, for each shape that the memref can have."""
    found: dict[tuple[int, ...], list[Word]] = {}
    for view, when in options(memref).items():
        use(state, view.buffer, when)
        state.budget.spend(math.prod(view.shape) // CELLS_PER_ITERATION, "this copy")
        words = list(map(view.buffer.cells.__getitem__, view.addresses()))
        if view.shape in found:
            pairs = zip(words, found[view.shape], strict=True)
            words = [state.builder.select(view.buffer.width, when, new, old) for new, old in pairs]
        found[view.shape] = words
    return found


def copy(state: State, source: Memref, target: Memref) -> None:
    found = contents(state, source)
    for view, when in options(target).items():
        buffer = view.buffer
        use(state, buffer, when, writing=True)
        if view.shape not in found:
            state.fault("the two sides of this copy differ in shape", when)
            continue
        for address, word in zip(view.addresses(), found[view.shape], strict=True):
            state.write(
                buffer, address, state.builder.select(buffer.width, when, word, buffer.cells[address])
            )
