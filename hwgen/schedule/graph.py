"""The task graph: the blind rotations of several vectors, grouped into batches.

Only rotations are scheduled. Sums, negations and copies are terms of the gates that use them.
"""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

import heapq
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import Array, compiler
from hwgen.ir.netlist import Netlist
from hwgen.ir.netlist_eval import dependencies, levels

# Rotations that compete for a batch. They enter in the netlist's order, so running the critical path first
# keeps at most this many rotations' ciphertexts alive beyond what that order needs.
WINDOW = 2048


@dataclass(frozen=True, eq=False)
class Plan:
    """Batch b rotates `gate[i]` of `vector[i]`, for i in `start[b]:start[b + 1]`.

    It reads only inputs and what batches up to `after[b]` wrote; -1 is none.
    """

    vectors: int
    start: NDArray[np.int64]
    vector: NDArray[np.int32]
    gate: NDArray[np.int32]
    after: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.after)

    def batch(self, index: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The vectors and the gates."""
        members = slice(self.start[index], self.start[index + 1])
        return self.vector[members], self.gate[members]


def plan(netlist: Netlist, vectors: int, width: int, overlap: int = 2) -> Plan:
    """Batches of at most `width`, critical path first.

    Where there is enough work, any `overlap` consecutive batches are independent and can run at once.
    """
    reader, source = dependencies(netlist)
    needs = np.bincount(reader, minlength=netlist.rotations).astype(np.int32)
    fanout = np.concatenate([[0], np.cumsum(np.bincount(source, minlength=netlist.rotations))])
    successors = _group(source, reader, fanout)

    cohorts = np.array_split(np.arange(vectors), max(1, vectors // _cohort(netlist, width * overlap)))
    window = max(WINDOW, 4 * width * overlap)
    orders = {
        size: _schedule(needs, fanout, successors, size, width, overlap, window)
        for size in {len(cohort) for cohort in cohorts}
    }
    sizes, vector, gate, after = [], [], [], []
    batches = 0
    for cohort in cohorts:
        items, counts, waits = orders[len(cohort)]
        sizes.append(counts)
        vector.append(cohort[items % max(1, len(cohort))])
        gate.append(items // max(1, len(cohort)))
        after.append(np.where(waits < 0, -1, waits + batches))
        batches += len(counts)
    start = np.concatenate([[0], np.cumsum(np.concatenate(sizes))]).astype(np.int64)
    return Plan(vectors, start, *(np.concatenate(parts).astype(np.int32) for parts in (vector, gate, after)))


def _cohort(netlist: Netlist, rotations: int) -> int:
    """How many vectors run side by side to offer so many `rotations` at once. More would only cost memory.

    A layer of wide sums holds thousands of ciphertexts for each vector, so its own width counts, by half.
    """
    if not netlist.wide:
        return rotations
    width = netlist.rotations / int(levels(netlist).max(initial=1))
    return math.ceil(rotations / max(1, width / 2))


@compiler()
def _group(keys: Array, values: Array, start: Array) -> Array:
    grouped = np.empty_like(values)
    cursor = start.copy()
    for index in range(len(keys)):
        grouped[cursor[keys[index]]] = values[index]
        cursor[keys[index]] += 1
    return grouped


@compiler()
def _schedule(
    needs: Array, fanout: Array, successors: Array, vectors: int, width: int, overlap: int, window: int
) -> tuple[Array, Array, Array]:
    """List scheduling of the items gate * vectors + vector."""
    height = np.zeros(len(needs), np.int64)
    for gate in range(len(needs) - 1, -1, -1):
        for edge in range(fanout[gate], fanout[gate + 1]):
            height[gate] = max(height[gate], height[successors[edge]] + 1)

    total = len(needs) * vectors
    waiting = np.repeat(needs, vectors)
    last_need = np.full(total, -1, np.int32)
    order = np.empty(total, np.int64)
    counts = np.zeros(total, np.int32)
    after = np.full(total, -1, np.int32)
    # An item whose operands are all scheduled waits in `recent` until they are `overlap` batches old.
    recent = [(np.int64(0), 0) for _ in range(0)]
    ready = [(0, 0) for _ in range(0)]
    entered = done = batch = 0
    while done < total:
        while entered < min(total, done + window):
            if waiting[entered] == 0:
                heapq.heappush(recent, (np.int64(last_need[entered]), entered))
            entered += 1
        horizon = max(-1, batch - overlap)
        while recent and (recent[0][0] <= horizon or len(ready) < width):
            needed, item = heapq.heappop(recent)
            horizon = max(horizon, needed)
            heapq.heappush(ready, (-height[item // vectors], item))
        while ready and counts[batch] < width:
            item = heapq.heappop(ready)[1]
            order[done] = item
            done += 1
            counts[batch] += 1
            after[batch] = max(after[batch], last_need[item])
            for edge in range(fanout[item // vectors], fanout[item // vectors + 1]):
                successor = successors[edge] * vectors + item % vectors
                last_need[successor] = batch
                waiting[successor] -= 1
                if waiting[successor] == 0 and successor < entered:
                    heapq.heappush(recent, (batch, successor))
        batch += 1
    return order, counts[:batch].copy(), after[:batch].copy()
