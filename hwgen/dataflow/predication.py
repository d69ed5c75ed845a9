"""Runs code that happens only if a secret says so, and then merges its effects obliviously."""

from collections.abc import Sequence

from hwgen.dataflow.builder import Word
from hwgen.dataflow.memory import Value, merge
from hwgen.dataflow.site import Body
from hwgen.dataflow.state import Journal, State
from hwgen.tosa_to_arith.program import Type


class PredicatedRegion:
    """If-conversion. Writes go to a journal, and at the end each cell becomes select(condition, new, old).

    Conditions accumulate, as a loop's rounds need: a step counts only if its own and all before it held.
    Nothing is merged between the steps, so a counter stays a constant and can still end the loop.
    """

    def __init__(self, state: State) -> None:
        self._state, self._source = state, state.builder.source
        self._outer = state.guard, state.journal, state.older
        self._mark = state.ranges.mark()
        self._steps: list[tuple[Word, Sequence[Value], Journal]] = []

    def proceed(self, condition: Word, otherwise: Sequence[Value] = ()) -> None:
        """Starts a step. `otherwise` are the results if it is the first that is not taken."""
        state = self._state
        state.builder.source = self._source
        taken = state.builder.both(self._steps[-1][0] if self._steps else 1, condition)
        state.guard, state.journal, state.older = state.builder.both(self._outer[0], taken), {}, state.buffers
        state.ranges.assume(condition)
        self._steps.append((taken, otherwise, state.journal))

    def undo(self) -> Journal:
        """Ends the region with memory as it was, and gives what the steps would have left there."""
        state = self._state
        state.guard, state.journal, state.older = self._outer
        state.ranges.forget(self._mark)
        state.builder.source = self._source
        left: Journal = {}
        for _, _, journal in reversed(self._steps):
            for (buffer, address), old in journal.items():
                left.setdefault((buffer, address), buffer.cells[address])
                buffer.cells[address] = old
        return left

    def finish(self, results: Sequence[Value], types: Sequence[Type]) -> Sequence[Value]:
        """The results and the memory of the last step that was taken."""
        if not self._steps:
            return results
        builder, left = self._state.builder, self.undo()
        for taken, otherwise, journal in reversed(self._steps):
            results = [
                merge(builder, t, taken, a, b) for t, a, b in zip(types, results, otherwise, strict=True)
            ]
            for cell, old in journal.items():
                left[cell] = builder.select(cell[0].width, taken, left[cell], old)
        for (buffer, address), word in left.items():
            self._state.write(buffer, address, word)
        return results


def branch(
    state: State, condition: Word, bodies: tuple[Body, Body], types: Sequence[Type]
) -> Sequence[Value]:
    """Runs the first body if the condition holds, else the second, and both if it is secret."""
    builder, budget = state.builder, state.budget
    # Few rounds of the enclosing loops may come this way.
    scale, budget.scale = budget.scale, 1
    if (condition := state.ranges.decide(condition)) >= 0:
        results = bodies[1 - condition]()
    else:
        sides = []
        for body, bit in zip(bodies, (condition, builder.negation(condition)), strict=True):
            region = PredicatedRegion(state)
            region.proceed(bit)
            sides.append((body(), region.undo()))
        (first, first_left), (second, second_left) = sides
        for buffer, address in first_left | second_left:
            words = (left.get((buffer, address), buffer.cells[address]) for left in (first_left, second_left))
            state.write(buffer, address, builder.select(buffer.width, condition, *words))
        results = [merge(builder, t, condition, a, b) for t, a, b in zip(types, first, second, strict=True)]
    budget.scale = scale
    return results
