"""Cut enumeration: for each node, the small sets of earlier nodes that decide it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import compiler
from hwgen.gates.logic.weights import LEAVES, Floats, Ints
from hwgen.gates.logic.windows import Network

_ITSELF, _FANINS = 0, 1


def find_cuts(net: Network, quota: Sequence[int]) -> NDArray[np.int32]:
    """Rows of leaves, sorted downwards and padded with zeros, with repeats.

    Each node gives its fanins, and its `quota[k]` best other cuts of k + 2 leaves. A cut ranks by its leaves'
    area flow: their share of the cost of all that they depend on.
    """
    nodes = len(net.fanins)
    # The cuts of size k are in the places first[k]:first[k + 1].
    first = np.cumsum([2, 0, 0, *quota])
    cuts = np.zeros((nodes, first[-1], LEAVES + 1), np.int32)
    hidden = _halves_of_xors(net)
    marks = np.zeros(cuts.shape[:2], np.int64)
    _enumerate(net.fanins >> 1, net.fanouts, hidden, first, cuts, marks, np.zeros(nodes), np.zeros(first[-1]))
    cuts[hidden, _FANINS + 1 :] = 0
    cuts = cuts[:, _FANINS:, :LEAVES]
    return cuts[cuts[:, :, 0] > 0]


def _halves_of_xors(net: Network) -> NDArray[np.bool_]:
    """The ANDs that serve only as half of an XOR. No wider cut is the better for ending at one."""
    left, right = np.sort(net.fanins[net.fanins >> 1], axis=2).transpose(1, 0, 2)
    is_xor = (net.fanins & 1).all(axis=1) & (left == right ^ 1).all(axis=1)
    halves = np.zeros(len(net.fanins), np.bool_)
    halves[net.fanins[is_xor] >> 1] = True
    return halves & (net.fanouts == 1)


@compiler()
def _merge(cuts: NDArray[np.int32], a: int, i: int, b: int, j: int, most: int, union: Ints) -> int:
    """Gives the size of the union of cut i of node a and cut j of node b, or 0 if it is over `most`."""
    size = x = y = 0
    while True:
        left, right = cuts[a, i, x], cuts[b, j, y]
        top = max(left, right)
        if not top:
            return size
        if size == most:
            return 0
        union[size] = top
        size += 1
        x += left == top
        y += right == top


@compiler()
def _enumerate(
    fanins: Ints,
    fanouts: Ints,
    hidden: NDArray[np.bool_],
    first: Ints,
    cuts: NDArray[np.int32],
    marks: Ints,
    flow: Floats,
    rank: Floats,
) -> None:
    """Marks are hashes of the leaves. A collision loses a cut, which costs no more than the quota does."""
    union = np.zeros(LEAVES, np.int64)
    for node in range(1, len(fanins)):
        cuts[node, _ITSELF, 0] = node
        a, b = fanins[node, 0], fanins[node, 1]
        if a:
            cuts[node, _FANINS, 0], cuts[node, _FANINS, 1] = max(a, b), min(a, b)
            rank[:] = np.inf
            cheapest = flow[a] + flow[b]
            for i in range(len(rank)):
                for j in range(0 if i else 1, len(rank) if marks[a, i] else 0):
                    size = _merge(cuts, a, i, b, j, len(first) - 2, union) if marks[b, j] else 0
                    if size < 2:
                        continue
                    cost, mark = 0.0, 0
                    for leaf in range(size):
                        cost += flow[union[leaf]]
                        mark = mark * 1_000_003 + union[leaf]
                    cheapest = min(cheapest, cost) if size <= 3 else cheapest
                    worst, is_new = first[size], True
                    for place in range(first[size], first[size + 1]):
                        worst = place if rank[place] > rank[worst] else worst
                        is_new &= marks[node, place] != mark
                    if is_new and cost < rank[worst]:
                        rank[worst], marks[node, worst] = cost, mark
                        for leaf in range(size):
                            cuts[node, worst, leaf] = union[leaf]
            flow[node] = (1 + cheapest) / max(1, fanouts[node])
            marks[node, _FANINS] = not hidden[a] and not hidden[b]
        # A cut without a mark is not built on.
        marks[node, _ITSELF] = not hidden[node]
