"""Makes one memref from another. Secret offsets, sizes or strides give a choice among the possible views."""

import itertools
import math
from collections.abc import Callable, Sequence

from hwgen.dataflow import access, memory
from hwgen.dataflow.access import INDEX
from hwgen.dataflow.builder import Word
from hwgen.dataflow.memory import Memref, View, allocate, options
from hwgen.dataflow.state import State
from hwgen.tosa_to_arith.program import DYNAMIC

OUTSIDE = "this view reaches outside its buffer or view"
_ANY = range(-(2**63), 2**63)


class InvalidViewError(Exception):
    """Its arguments are a message and, optionally, a fuller one for when the fault is certain."""


def derive(
    state: State,
    source: Memref,
    make: Callable[..., View],
    rank: int,
    parameters: Sequence[Word] = (),
    allowed: Callable[[View], list[range]] | None = None,
) -> Memref:
    """`make(view, *numbers)` for each view that the source can be and each value of the parameters."""
    found, faults, width = [], [], 0
    for view, when in options(source).items():
        width = view.buffer.width
        ranges = allowed(view) if allowed else [range(len(view.buffer.cells))] * len(parameters)
        selectors = [
            access.selector(state, word, limits if word < 0 else _ANY, when, OUTSIDE)
            for word, limits in zip(parameters, ranges, strict=True)
        ]
        count = math.prod(len(selector.values) for selector in selectors)
        state.budget.spend(count - 1, "this view, with its secret place,", words=count)
        for numbers in itertools.product(*(selector.values for selector in selectors)):
            condition = access.all_equal(state.builder, when, selectors, numbers)
            try:
                found.append((make(view, *numbers), condition))
            except InvalidViewError as error:
                faults.append((error.args, condition))
    if not found:
        message, *detail = faults[0][0] if faults else [OUTSIDE]
        state.fault(message, 1, *detail)
        return allocate(state, [0] * rank, width)
    for (message, *_), condition in faults:
        state.check(message, condition)
    return memory.choice(state.builder, found)


def filled(static: Sequence[int], dynamic: Sequence[Word]) -> list[Word]:
    rest = iter(dynamic)
    return [next(rest) if number == DYNAMIC else number % 2**INDEX for number in static]
