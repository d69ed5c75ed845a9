"""Runs code that happens only if a secret says so, and then merges its effects obliviously."""

from collections.abc import Sequence
from typing import Any

from hwgen.dataflow.builder import Word
from hwgen.dataflow.memory import merge
from hwgen.dataflow.site import Body
from hwgen.dataflow.state import Journal, State
from hwgen.tosa_to_arith.program import Type


class Detour:
    """A run of legs, each taken only if all before it were, like the rounds of a loop.

    Within the legs nothing is merged, so a counter stays a constant and can still end the loop.
    """

    def __init__(self, state: State) -> None:
        self._state, self._source = state, state.builder.source
        self._outer = state.guard, state.journal, state.older
        self._mark = state.ranges.mark()
        self._legs: list[tuple[Word, Sequence[Any], Journal]] = []

    def proceed(self, condition: Word, otherwise: Sequence[Any] = ()) -> None:
        """Starts a leg. `otherwise` are the results if it is the first that is not taken."""
        state = self._state
        state.builder.source = self._source
        taken = state.builder.both(self._legs[-1][0] if self._legs else 1, condition)
        state.guard, state.journal, state.older = state.builder.both(self._outer[0], taken), {}, state.buffers
        state.ranges.assume(condition)
        self._legs.append((taken, otherwise, state.journal))

    def undo(self) -> Journal:
        """Ends the detour with memory as it was, and gives what the legs would have left there."""
        state = self._state
        state.guard, state.journal, state.older = self._outer
        state.ranges.forget(self._mark)
        state.builder.source = self._source
        left: Journal = {}
        for _, _, journal in reversed(self._legs):
            for (buffer, address), old in journal.items():
                left.setdefault((buffer, address), buffer.cells[address])
                buffer.cells[address] = old
        return left

    def finish(self, results: Sequence[Any], types: Sequence[Type]) -> Sequence[Any]:
        """The results and the memory of the last leg that was taken."""
        if not self._legs:
            return results
        builder, left = self._state.builder, self.undo()
        for taken, otherwise, journal in reversed(self._legs):
            results = [
                merge(builder, t, taken, a, b) for t, a, b in zip(types, results, otherwise, strict=True)
            ]
            for cell, old in journal.items():
                left[cell] = builder.select(cell[0].width, taken, left[cell], old)
        for (buffer, address), word in left.items():
            self._state.write(buffer, address, word)
        return results


def branch(state: State, condition: Word, bodies: tuple[Body, Body], types: Sequence[Type]) -> Sequence[Any]:
    """Runs the first body if the condition holds, else the second, and both if it is secret."""
    builder, budget = state.builder, state.budget
    # Few rounds of the enclosing loops may come this way.
    scale, budget.scale = budget.scale, 1
    if (condition := state.ranges.decide(condition)) >= 0:
        results = bodies[1 - condition]()
    else:
        sides = []
        for body, bit in zip(bodies, (condition, builder.negation(condition)), strict=True):
            detour = Detour(state)
            detour.proceed(bit)
            sides.append((body(), detour.undo()))
        (first, first_left), (second, second_left) = sides
        for buffer, address in first_left | second_left:
            words = (left.get((buffer, address), buffer.cells[address]) for left in (first_left, second_left))
            state.write(buffer, address, builder.select(buffer.width, condition, *words))
        results = [merge(builder, t, condition, a, b) for t, a, b in zip(types, first, second, strict=True)]
    budget.scale = scale
    return results
