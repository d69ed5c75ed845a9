"""Cut enumeration: for each node, the small sets of earlier nodes that decide it."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hwgen.gates.logic.weights import LEAVES, Ints


def inside_xors(fanins: Ints, fanouts: Ints) -> NDArray[np.bool_]:
    """The ANDs that serve only as half of an XOR. No cut is the better for ending at one."""
    left, right = np.sort(fanins[fanins >> 1], axis=2).transpose(1, 0, 2)
    is_xor = (fanins & 1).all(axis=1) & (left == right ^ 1).all(axis=1)
    halves = np.zeros(len(fanins), np.bool_)
    halves[fanins[is_xor] >> 1] = True
    return halves & (fanouts == 1)


@njit(cache=True, nogil=True)
def _merge(cuts: NDArray[np.int32], a: int, i: int, b: int, j: int, most: int, union: Ints) -> int:
    """Cuts are sorted downwards and end in zeros. Gives the union's size, or 0 if it is over `most`."""
    size = x = y = 0
    while True:
        left, right = cuts[a, i, x], cuts[b, j, y]
        top = max(left, right)
        if not top:
            break
        if size == most:
            return 0
        union[size] = top
        size += 1
        x += left == top
        y += right == top
    for rest in range(size, LEAVES):
        union[rest] = 0
    return size


@njit(cache=True, nogil=True)
def enumerate_cuts(
    fanins: Ints, inputs: int, fanouts: Ints, hidden: NDArray[np.bool_], quota: Ints
) -> NDArray[np.int32]:
    """cuts[node] holds the node itself, its fanins, and up to quota[k] more cuts of each size k.

    A cut ranks by its leaves' area flow: their share of the cost of all that they depend on.
    """
    first = np.cumsum(quota) - quota + 2
    most = np.flatnonzero(quota)[-1]
    width = 2 + quota.sum()
    cuts = np.zeros((len(fanins), width, LEAVES + 1), np.int32)
    marks = np.zeros((len(fanins), width), np.int64)
    flow = np.zeros(len(fanins))
    rank = np.empty(width)
    union = np.zeros(LEAVES, np.int64)
    for node in range(1, len(fanins)):
        cuts[node, 0, 0], marks[node, 0] = node, 1 << node % 61
        if node <= inputs:
            continue
        a, b = fanins[node, 0] >> 1, fanins[node, 1] >> 1
        rank[:] = np.inf
        cheapest = np.inf
        for i in range(width):
            if not marks[a, i] or (i == 1 and (hidden[fanins[a, 0] >> 1] or hidden[fanins[a, 1] >> 1])):
                continue
            for j in range(width):
                if not marks[b, j] or (j == 1 and (hidden[fanins[b, 0] >> 1] or hidden[fanins[b, 1] >> 1])):
                    continue
                size = _merge(cuts, a, i, b, j, most, union)
                if not size or ((i or j) and ((hidden[a] and not i) or (hidden[b] and not j))):
                    continue
                cost, mark = 0.0, marks[a, i] | marks[b, j]
                for leaf in range(size):
                    cost += flow[union[leaf]]
                if size <= 3:
                    cheapest = min(cheapest, cost)
                slot = 1
                if i or j:
                    if not quota[size]:
                        continue
                    slot = first[size]
                    for other in range(first[size], first[size] + quota[size]):
                        if rank[other] > rank[slot]:
                            slot = other
                    if cost >= rank[slot] or _repeats(marks, node, mark, first[size], quota[size]):
                        continue
                rank[slot], marks[node, slot] = cost, mark
                for leaf in range(LEAVES):
                    cuts[node, slot, leaf] = union[leaf]
        flow[node] = (1 + cheapest) / max(1, fanouts[node])
    return cuts


@njit(cache=True, nogil=True)
def _repeats(marks: Ints, node: int, mark: int, start: int, count: int) -> bool:
    """Marks are hashes of the leaves. A collision loses a cut, which costs no more than the quota does."""
    repeats = False
    for slot in range(start, start + count):
        repeats |= marks[node, slot] == mark
    return repeats
