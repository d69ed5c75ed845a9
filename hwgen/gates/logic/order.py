"""One order of the nodes in which every match reads only earlier ones, so that no cover has a loop.

An adder's low sum can come from the gate that also gives the next sum, and then reads leaves that it does
not depend on. Such a match moves its node, with what follows from it, to just after those leaves.
"""

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import compiler
from hwgen.gates.logic.weights import LEAVES, Floats, Ints
from hwgen.gates.logic.windows import Network

_MOST_MOVED = 200


def order_nodes(
    net: Network, nodes: Ints, leaves: NDArray[np.int32], foreign: Ints
) -> tuple[Floats, NDArray[np.bool_]]:
    """A position for each node, and which of the matches it allows. Earlier matches take precedence."""
    position = np.arange(len(net.fanins), dtype=np.float64)
    allowed = np.ones(len(nodes), np.bool_)
    # The edges from each node to its readers, as linked lists: rows of a reader and the next edge.
    count = len(net.readers)
    edges = np.zeros((count + LEAVES * np.count_nonzero(foreign), 2), np.int32)
    edges[:count, 0], edges[:count, 1] = net.readers, np.arange(count) - 1
    is_read = np.diff(net.start) > 0
    edges[net.start[:-1][is_read], 1] = -1
    head = np.where(is_read, net.start[1:] - 1, -1)
    _link(nodes, np.where(leaves > net.inputs, leaves, 0), foreign, position, allowed, head, edges, count)
    return position, allowed


@compiler()
def _link(
    nodes: Ints,
    leaves: NDArray[np.int32],
    foreign: Ints,
    position: Floats,
    allowed: NDArray[np.bool_],
    head: Ints,
    edges: NDArray[np.int32],
    count: int,
) -> None:
    moving, moved = np.zeros(len(position), np.int64), np.zeros(len(position), np.int64)
    for match, node in enumerate(nodes):
        for i in range(LEAVES):
            leaf = int(leaves[match, i])
            if not leaf or not foreign[match] >> i & 1:
                continue
            # A repeated edge is harmless, so the search for one is short.
            edge = head[leaf]
            for _ in range(_MOST_MOVED):
                if edge < 0 or edges[edge, 0] == node:
                    break
                edge = edges[edge, 1]
            if edge >= 0 and edges[edge, 0] == node:
                continue
            if position[leaf] >= position[node] and not _move(
                node, leaf, position, head, edges, moving, moved
            ):
                allowed[match] = False
                break
            edges[count, 0], edges[count, 1], head[leaf] = node, head[leaf], count
            count += 1


@compiler()
def _move(
    node: int, leaf: int, position: Floats, head: Ints, edges: NDArray[np.int32], moving: Ints, moved: Ints
) -> bool:
    """Put `node` after `leaf`, unless the leaf depends on it or too much would have to move."""
    floor = position[leaf]
    ceiling = floor + 1
    moved[0], moving[node] = node, 1
    done, count = 0, 1
    while done < count <= _MOST_MOVED and not moving[leaf]:
        edge = head[moved[done]]
        done += 1
        while edge >= 0:
            reader, edge = edges[edge, 0], edges[edge, 1]
            if position[reader] > floor:
                ceiling = min(ceiling, position[reader])
            elif not moving[reader]:
                moved[count], moving[reader] = reader, 1
                count += 1
    gap = (ceiling - floor) / (count + 1)
    possible = done == count and not moving[leaf] and gap > 1e-9
    # Those that move keep their order: `moving` becomes one more than each one's rank.
    for one in moved[: count if possible else 0]:
        for other in moved[:count]:
            moving[one] += position[other] <= position[one]
    for one in moved[:count]:
        position[one] = floor + gap * (moving[one] - 1) if possible else position[one]
        moving[one] = 0
    return possible
