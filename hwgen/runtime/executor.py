"""Runs the task graph on any pool of workers, holding only the ciphertexts that are still to be read."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

import numpy as np

from hwgen.ir.netlist import Netlist
from hwgen.ir.netlist_eval import levels
from hwgen.progress import SILENT, Progress
from hwgen.runtime.blocks import Parts
from hwgen.runtime.checkpoint import Checkpoint, State
from hwgen.runtime.tasks import Batch, Task, weighted_sum
from hwgen.schedule.graph import plan
from hwgen.tfhe import Params
from hwgen.tfhe.ntt import Words

# A task reads the whole key once, and 16 rotations are enough to hide that. The CPU rotates 4 at a time.
_WIDEST_TASK, _LANES = 16, 4
# Tasks may overtake a blocked one, by this many for each worker.
_OVERTAKING = 8


@dataclass(frozen=True)
class Pool:
    """`size` tasks run at once."""

    size: int
    submit: Callable[[Task], "Future[Words]"]


def execute(
    netlist: Netlist,
    params: Params,
    inputs: Iterable[Words],
    vectors: int,
    pool: Pool,
    checkpoint: Checkpoint | None = None,
    progress: Progress = SILENT,
) -> Words:
    """From each vector's input ciphertexts to the long ciphertexts of its outputs."""
    state = checkpoint and checkpoint.load()
    if checkpoint and state:
        progress.note(f"resuming from {checkpoint.path}")
    state = state or State(_task_width(netlist, vectors, pool.size), pool.size + 1)
    parts = Parts(netlist)
    store = _Store(parts, params, state, iter(inputs))
    batches = plan(netlist, vectors, state.width, state.overlap)
    sizes = np.diff(batches.start)
    done = int(sizes[: state.settled].sum() + sizes[list(state.ahead)].sum())

    waiting: dict[int, Batch] = {}
    running: dict[Future[Words], tuple[int, Batch]] = {}
    upcoming = (index for index in range(state.settled, len(batches)) if index not in state.ahead)
    progress.advance(done, len(batches.gate), "rotations")
    while state.settled < len(batches):
        while len(waiting) < _OVERTAKING * pool.size and (index := next(upcoming, None)) is not None:
            members = batches.batch(index)
            store.enter(int(members[0].max()) + 1)
            waiting[index] = Batch.of(netlist, parts, *members)
        # Twice the pool, so that a worker never waits for this loop or for the network.
        for index, batch in list(waiting.items()):
            if len(running) < 2 * pool.size and all(map(store.has, batch.reads)):
                running[pool.submit(batch.task(netlist, state.live))] = index, waiting.pop(index)
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            index, batch = running.pop(future)
            store.retire(index, batch, future.result())
            done += len(batch.gates)
        progress.advance(done, len(batches.gate), "rotations")
        if checkpoint:
            checkpoint.save_if_due(state)

    store.enter(vectors)
    outputs = np.empty((vectors, len(netlist.outputs), params.long_dimension + 1), np.int64)
    for vector, bit in np.ndindex(outputs.shape[:2]):
        wires, weights, offset = netlist.outputs.row(bit)
        operands = [state.live[vector * parts.wires + wire] for wire in wires.tolist()]
        outputs[vector, bit] = weighted_sum(params, operands, weights, offset, offset * params.unit)
    return outputs


def _task_width(netlist: Netlist, vectors: int, workers: int) -> int:
    """Narrow enough that the program's average parallelism keeps every worker busy."""
    share = math.ceil(vectors * netlist.rotations / int(levels(netlist).max(initial=1)) / workers)
    return max(1, share) if share < _LANES else min(_WIDEST_TASK, share // _LANES * _LANES)


class _Store:
    """Keeps `state` true as inputs arrive and tasks end."""

    def __init__(self, parts: Parts, params: Params, state: State, inputs: Iterator[Words]) -> None:
        self._parts, self._modulus, self._state, self._inputs = parts, params.modulus, state, inputs
        self._readers = parts.readers()
        for _ in range(state.entered):
            next(inputs)

    def enter(self, vectors: int) -> None:
        while self._state.entered < vectors:
            first, rows = self._state.entered * self._parts.wires, next(self._inputs)
            self._keep(range(first, first + self._parts.inputs), rows)
            self._state.entered += 1

    def has(self, name: int) -> bool:
        """Whether a ciphertext that is still to be read is there. A part is made here, once it can be."""
        live, wire = self._state.live, name % self._parts.wires
        if name not in live and (block := self._parts.block_of(wire)) is not None:
            reads = (self._parts.operands(block).astype(np.int64) + (name - wire)).tolist()
            if all(read in live for read in reversed(reads)):
                wires, rows = self._parts.compute(block, [live[read] for read in reads], self._modulus)
                self._release(reads)
                self._keep((wires + (name - wire)).tolist(), rows)
        return name in live

    def retire(self, index: int, batch: Batch, wires: Words) -> None:
        state = self._state
        self._keep(batch.writes, wires)
        self._release(batch.reads)
        state.ahead.add(index)
        while state.settled in state.ahead:
            state.ahead.remove(state.settled)
            state.settled += 1

    def _release(self, names: Iterable[int]) -> None:
        state = self._state
        for name in names:
            state.unread[name] -= 1
            if not state.unread[name]:
                del state.live[name], state.unread[name]

    def _keep(self, names: Iterable[int], rows: Words) -> None:
        for name, row in zip(names, rows, strict=True):
            if count := int(self._readers[name % self._parts.wires]):
                # A copy, or one long-lived wire would hold its whole batch in memory.
                self._state.live[name], self._state.unread[name] = row.copy(), count
