"""A large graph is mapped in parts, so that the mapper's memory stays bounded."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hwgen.gates.logic.aig import Aig
from hwgen.gates.logic.cells import Cell, Cells, Gate, Terms
from hwgen.gates.logic.weights import Ints


class Part(NamedTuple):
    """`reads` and `gives` are the nodes of the whole graph that are this one's inputs and outputs."""

    aig: Aig
    reads: Ints
    gives: Ints


def split(aig: Aig, size: int) -> Iterator[Part]:
    """Runs of about `size` nodes. ABC writes nodes depth first, so most edges stay within a run."""
    nodes = np.arange(len(aig.fanins))
    last_use = np.zeros(len(nodes), np.int64)
    np.maximum.at(last_use, aig.fanins >> 1, nodes[:, None])
    last_use[aig.outputs >> 1] = len(nodes)
    for run in np.array_split(nodes[aig.inputs + 1 :], -(-aig.ands // size)):
        fanins = aig.fanins[run]
        reads = np.unique(fanins[fanins >> 1 < run[0]] >> 1)
        gives = run[last_use[run] > run[-1]]
        members = np.concatenate([[0], reads, run])
        local = np.zeros((len(members), 2), np.int64)
        local[1 + len(reads) :] = 2 * np.searchsorted(members, fanins >> 1) + (fanins & 1)
        yield Part(Aig(len(reads), local, 2 * np.searchsorted(members, gives)), reads, gives)


class Assembly:
    """The cells of the parts so far, under one set of names."""

    def __init__(self, aig: Aig) -> None:
        self._aig = aig
        self._steps: dict[int, Gate | Cell] = {}
        self._name = {node: node for node in range(aig.inputs + 1)}

    def add(self, part: Part, cells: Cells) -> None:
        name = {0: 0} | {local: self._name[node] for local, node in enumerate(part.reads.tolist(), 1)}

        def renamed(terms: Terms) -> Terms:
            return tuple((name[node], weight) for node, weight in terms)

        for local, step in cells.steps.items():
            name[local] = self._aig.inputs + 1 + len(self._steps)
            step = step._replace(terms=renamed(step.terms))
            self._steps[name[local]] = step._replace(gate=name[step.gate]) if isinstance(step, Cell) else step
        for node, (local, _) in zip(part.gives.tolist(), cells.outputs, strict=True):
            self._name[node] = name[local]

    def cells(self) -> Cells:
        return Cells(
            self._steps, [(self._name[out >> 1], bool(out & 1)) for out in self._aig.outputs.tolist()]
        )
