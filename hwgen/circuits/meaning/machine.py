"""Logic with state, and the part of it that some outputs depend on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwgen.circuits.meaning.gates import FALSE, Gates
from hwgen.gates.logic.aig import Aig


class State(NamedTuple):
    """The literals that a state variable has in the first cycle, and in the cycle after this one."""

    initial: int
    next: int


@dataclass(frozen=True, eq=False)
class Machine:
    """`nodes` are all that the outputs depend on, in any cycle. Each follows its fanins."""

    gates: Gates
    outputs: list[int]
    states: dict[int, State]
    nodes: list[int]

    @classmethod
    def behind(
        cls, gates: Gates, outputs: Sequence[int], states: Mapping[int, State], rewrite: Callable[[int], int]
    ) -> "Machine":
        """Each literal is rewritten first, so what that folds away is left out."""
        roots, live, seen = list(map(rewrite, outputs)), {}, {0}
        waiting = list(roots)
        while waiting:
            if (node := waiting.pop() >> 1) not in seen:
                seen.add(node)
                if node in states:
                    live[node] = State(*map(rewrite, states[node]))
                waiting += live.get(node) or gates.fanins[node]
        return cls(gates, roots, dict(sorted(live.items())), sorted(seen - {0}))

    def aig(self, inputs: Sequence[int]) -> Aig:
        """States are the last inputs and outputs. One that starts at 1 is kept inverted, so all start at 0.

        A variable that is neither a state nor among `inputs` is false.
        """
        fanins = self.gates.fanins
        ands = [node for node in self.nodes if fanins[node]]
        order = [*(literal >> 1 for literal in inputs), *self.states, *ands]
        starts = np.array([state.initial for state in self.states.values()], np.int64)
        renamed = np.zeros(len(fanins), np.int64)
        renamed[order] = 2 * np.arange(1, len(order) + 1)
        renamed[list(self.states)] ^= starts

        def rename(literals: Sequence[int] | Sequence[tuple[int, ...]]) -> np.ndarray:
            array = np.array(literals, np.int64)
            return renamed[array >> 1] ^ array & 1

        rows = np.zeros((1 + len(order), 2), np.int64)
        rows[len(rows) - len(ands) :] = rename([fanins[node] for node in ands]).reshape(-1, 2)
        following = rename([state.next for state in self.states.values()]) ^ starts
        return Aig(len(order) - len(ands), rows, np.concatenate([rename(self.outputs), following]))

    def simulate(self, cycles: Sequence[Mapping[int, int]]) -> Iterator[list[int]]:
        """The outputs of each cycle, from its variables by node. Each bit of an integer is another run."""
        values: dict[int, int] = {}

        def value(literal: int) -> int:
            return values.get(literal >> 1, FALSE) ^ -(literal & 1)

        for cycle, given in enumerate(cycles):
            values = values if cycle else dict(given)
            values = {
                **given,
                **{node: value(s.next if cycle else s.initial) for node, s in self.states.items()},
            }
            for node in self.nodes:
                if fanins := self.gates.fanins[node]:
                    values[node] = value(fanins[0]) & value(fanins[1])
            yield list(map(value, self.outputs))
