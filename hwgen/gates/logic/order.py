"""One order of the nodes in which every match reads only earlier ones, so that no cover has a loop.

An adder's low sum can come from the gate that also gives the next sum, and then reads leaves that it does
not depend on. Such a match moves its node, with what follows from it, to just after those leaves.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hwgen.gates.logic.weights import LEAVES, Ints
from hwgen.gates.logic.windows import Network

_MOST_MOVED = 200


@njit(cache=True, nogil=True)
def order_nodes(
    net: Network, nodes: Ints, leaves: NDArray[np.int32], foreign: Ints
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """A position for each node, and which of the matches it allows. Earlier matches take precedence."""
    position = np.arange(len(net.fanins)).astype(np.float64)
    allowed = np.ones(len(nodes), np.bool_)
    # The edges from each node to its readers, as linked lists.
    head = np.full(len(position), -1)
    edges = np.empty((len(net.readers) + LEAVES * np.count_nonzero(foreign), 2), np.int32)
    for node in range(len(position)):
        for edge in range(net.start[node], net.start[node + 1]):
            edges[edge, 0], edges[edge, 1], head[node] = net.readers[edge], head[node], edge
    count = len(net.readers)
    linked = {-1}
    moving = np.zeros(len(position), np.bool_)
    for match, node in enumerate(nodes):
        for i in range(LEAVES):
            leaf = leaves[match, i]
            if not foreign[match] >> i & 1 or leaf <= net.inputs or node << 32 | leaf in linked:
                continue
            if position[leaf] >= position[node] and not _move(node, leaf, position, head, edges, moving):
                allowed[match] = False
                break
            linked.add(node << 32 | leaf)
            edges[count, 0], edges[count, 1], head[leaf] = node, head[leaf], count
            count += 1
    return position, allowed


@njit(cache=True, nogil=True)
def _move(
    node: int,
    leaf: int,
    position: NDArray[np.float64],
    head: Ints,
    edges: NDArray[np.int32],
    moving: NDArray[np.bool_],
) -> bool:
    """Put `node` after `leaf`, unless the leaf depends on it or too much would have to move."""
    floor = position[leaf]
    ceiling = floor + 1
    moved = [node]
    moving[node] = True
    done = 0
    while done < len(moved) <= _MOST_MOVED and not moving[leaf]:
        edge = head[moved[done]]
        done += 1
        while edge >= 0:
            reader, edge = np.int64(edges[edge, 0]), edges[edge, 1]
            if position[reader] > floor:
                ceiling = min(ceiling, position[reader])
            elif not moving[reader]:
                moving[reader] = True
                moved.append(reader)
    gap = (ceiling - floor) / (len(moved) + 1)
    possible = done == len(moved) and not moving[leaf] and gap > 1e-9
    ranks = [0 for _ in moved]
    for i, one in enumerate(moved):
        moving[one] = False
        for other in moved if possible else moved[:0]:
            ranks[i] += position[other] <= position[one]
    for i, one in enumerate(moved if possible else moved[:0]):
        position[one] = floor + gap * ranks[i]
    return possible
