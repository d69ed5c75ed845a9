"""All the matches as one graph of choices, in which gates and nodes are vertices alike."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.gates.logic.matches import Matches, unique_rows
from hwgen.gates.logic.order import order_nodes
from hwgen.gates.logic.weights import LEAVES, Floats, Ints
from hwgen.gates.logic.windows import Network


class Choices(NamedTuple):
    """Vertices are in topological order, inputs first. The ways to make vertex v are `first[v]:first[v + 1]`.

    Way w reads `reads[w]`, up to the first 0. Its norm is `base[w]` plus theirs, times `gain[w]`. A gate has
    one way, which reads its leaves; a node's ways read a gate, first, and the leaves of the linear part.
    """

    first: Ints
    owner: Ints
    reads: NDArray[np.int32]
    gain: NDArray[np.int16]
    base: Floats
    is_gate: NDArray[np.bool_]
    # Roughly how many others will share the vertex's cost.
    sharers: Floats
    # The ways that read vertex v are `readers[first_reader[v]:first_reader[v + 1]]`.
    first_reader: Ints
    readers: Ints
    # The vertex of each node of the AIG, and the match behind each way.
    vertex: Ints
    match: Ints


def _compacted(leaves: NDArray[np.int32], weights: NDArray[np.int8]) -> NDArray[np.int32]:
    """The leaves of non-zero weight, at the front, and then their weights."""
    order = np.argsort(weights == 0, axis=1, kind="stable")
    columns = [np.take_along_axis(part, order, axis=1) for part in (leaves * (weights != 0), weights)]
    return np.hstack(columns, dtype=np.int32)


def gather_choices(net: Network, matches: Matches, input_norms: Floats, budget: float) -> Choices:
    nodes = len(net.fanins)
    gates, _, gate = unique_rows(_compacted(matches.leaves, matches.weights))
    linear = _compacted(matches.leaves, matches.linear)
    keys = np.column_stack([matches.node, gate, linear[:, :3] * linear[:, LEAVES : LEAVES + 3]])
    quietest = np.argsort(matches.norm, kind="stable")
    kept = quietest[unique_rows(keys[quietest].astype(np.int32))[1]]
    kept = kept[matches.norm[kept] + np.count_nonzero(matches.linear[kept], axis=1) <= budget]

    # Gates that give several nodes have the first say in the order.
    kept = kept[np.argsort(-np.bincount(gate[kept])[gate[kept]], kind="stable")]
    position, allowed = order_nodes(net, matches.node[kept], matches.leaves[kept], matches.foreign[kept])
    kept = kept[allowed]

    # A gate stands just after its last leaf. The gate without leaves stands for no rotation at all.
    rotates = gates[:, 0] > 0
    rank = np.argsort(np.argsort(position, kind="stable"))
    places = np.concatenate([2 * rank, 2 * rank[gates[:, :LEAVES]].max(axis=1, initial=net.inputs) + 1])
    vertex = np.argsort(np.argsort(places, kind="stable"))

    sources = net.inputs + 1
    owner = vertex[np.concatenate([np.arange(sources), nodes + np.arange(len(gates)), matches.node[kept]])]
    reads = np.zeros((len(owner), LEAVES), np.int32)
    gain = np.zeros((len(owner), LEAVES), np.int16)
    of_gates, of_nodes = slice(sources, sources + len(gates)), slice(sources + len(gates), None)
    reads[of_gates], gain[of_gates] = vertex[gates[:, :LEAVES]], gates[:, LEAVES:] ** 2
    terms = np.column_stack([vertex[nodes + gate[kept]], vertex[linear[kept, : LEAVES - 1]]])
    gains = np.column_stack([np.zeros(len(kept), np.int16), linear[kept, LEAVES:-1] ** 2])
    rotated = rotates[gate[kept], None]
    reads[of_nodes] = np.where(rotated, terms, vertex[linear[kept, :LEAVES]])
    gain[of_nodes] = np.where(rotated, gains, linear[kept, LEAVES:] ** 2)
    base = np.concatenate([[0.0], input_norms, np.zeros(len(gates)), matches.norm[kept]])
    example = np.zeros(len(gates), np.int64)
    example[gate] = np.arange(len(gate))
    match = np.concatenate([np.full(sources, -1), example, kept])

    is_gate, sharers = np.zeros(len(vertex), np.bool_), np.ones(len(vertex))
    is_gate[vertex[nodes:]] = rotates
    sharers[vertex[:nodes]] = np.maximum(net.fanouts, 1)
    sharers[vertex[nodes:]] = np.clip(np.bincount(gate[kept], minlength=len(gates)), 1, 2)

    ways = np.argsort(owner, kind="stable")
    owner, reads = owner[ways], reads[ways]
    way, column = np.nonzero(reads)
    read = reads[way, column]
    return Choices(
        _starts(owner, len(vertex)),
        owner,
        reads,
        gain[ways],
        base[ways],
        is_gate,
        sharers,
        _starts(read, len(vertex)),
        way[np.argsort(read, kind="stable")],
        vertex[:nodes],
        match[ways],
    )


def _starts(groups: NDArray[np.integer], count: int) -> Ints:
    return np.concatenate([[0], np.bincount(groups, minlength=count).cumsum()])
