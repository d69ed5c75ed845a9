"""What lies around a cut: the values that its leaves can take together, and the nodes that they decide."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import compiler
from hwgen.gates.logic.aig import Aig
from hwgen.gates.logic.weights import LEAVES, Ints

_CONE = 60
_WINDOW_INPUTS = 10
_WINDOW_NODES = 48
_WORDS = 1 << _WINDOW_INPUTS - 6
_SCANNED_FANOUT = 24


class Network(NamedTuple):
    """An AIG, indexed. Node n is read by `readers[start[n]:start[n + 1]]`, sorted by their other fanin."""

    inputs: int
    fanins: Ints
    fanouts: Ints
    start: Ints
    readers: Ints
    partners: Ints
    random: Ints
    variables: Ints
    slot: Ints
    scratch: Ints


def index(aig: Aig) -> Network:
    nodes = len(aig.fanins)
    pairs = aig.fanins[aig.inputs + 1 :] >> 1
    read, partners = pairs.ravel(), pairs[:, ::-1].ravel()
    order = np.lexsort((partners, read))
    counts = np.bincount(read, minlength=nodes)
    random = np.random.default_rng(0).integers(-(2**63), 2**63, (nodes, _WORDS))
    _simulate(aig.fanins, aig.inputs, random)
    patterns = np.arange(64 * _WORDS) >> np.arange(_WINDOW_INPUTS)[:, None] & 1
    return Network(
        aig.inputs,
        aig.fanins,
        counts + np.bincount(aig.outputs >> 1, minlength=nodes),
        np.concatenate([[0], counts.cumsum()]),
        order // 2 + aig.inputs + 1,
        partners[order],
        random,
        np.packbits(patterns, axis=1, bitorder="little").view("<i8"),
        np.full(nodes, -1, np.int64),
        np.zeros((_WINDOW_NODES + 2 + (2 << LEAVES), _WORDS), np.int64),
    )


def survey(net: Network, cuts: NDArray[np.int32], sizes: Ints) -> Ints:
    """Five columns: a cut, a node that it decides, the table, the care set, and the node's support."""
    chunks, done = [np.zeros((0, 5), np.int64)], 0
    while done < len(cuts):
        chunk = np.empty((len(cuts) + _CONE, 5), np.int64)
        done, count = _survey(net, cuts, sizes, done, chunk)
        chunks.append(chunk[:count])
    return np.concatenate(chunks).T


@compiler()
def _survey(net: Network, cuts: NDArray[np.int32], sizes: Ints, cut: int, entries: Ints) -> tuple[int, int]:
    """Goes on from `cut` until `entries` is full. Gives the next cut, and the number of entries."""
    cone, leaves = np.zeros((_CONE, 4), np.int64), np.zeros(LEAVES, np.int64)
    count = 0
    while cut < len(cuts) and count + _CONE <= len(entries):
        size = sizes[cut]
        for i in range(size):
            leaves[i] = cuts[cut, i]
        care = _possible_values(net, leaves, size)
        for row in range(size, _decided(net, leaves, size, cone)):
            # A node that is used only inside the cone is left to smaller cuts.
            if cone[row, 3] or size <= 2:
                for column, value in enumerate((cut, cone[row, 0], cone[row, 1] & care, care, cone[row, 2])):
                    entries[count, column] = value
                count += 1
        cut += 1
    return cut, count


@compiler()
def _simulate(fanins: Ints, inputs: int, values: Ints) -> None:
    for node in range(inputs + 1, len(fanins)):
        a, b = fanins[node, 0], fanins[node, 1]
        for word in range(_WORDS):
            values[node, word] = (values[a >> 1, word] ^ -(a & 1)) & (values[b >> 1, word] ^ -(b & 1))


@compiler()
def _occurring(values: Ints, rows: Ints, size: int, scratch: Ints) -> int:
    """The values that these rows take together in some column of bits."""
    base = _WINDOW_NODES + 2
    for word in range(_WORDS):
        scratch[base, word] = -1
    for leaf in range(size):
        row = rows[leaf]
        for low in range(base, base + (1 << leaf)):
            for word in range(_WORDS):
                both = scratch[low, word] & values[row, word]
                scratch[low + (1 << leaf), word] = both
                scratch[low, word] ^= both
    care = 0
    for bits in range(1 << size):
        seen = 0
        for word in range(_WORDS):
            seen |= scratch[base + bits, word]
        if seen:
            care |= 1 << bits
    return care


@compiler()
def _possible_values(net: Network, leaves: Ints, size: int) -> int:
    """All values of the leaves, less those that a window of the logic before them proves impossible."""
    fanins, slot, scratch = net.fanins, net.slot, net.scratch
    care = _occurring(net.random, leaves, size, scratch)
    if care == (-1 if size == LEAVES else (1 << (1 << size)) - 1):
        return care

    nodes = np.zeros(_WINDOW_NODES + 2, np.int64)
    inner = np.zeros(_WINDOW_NODES + 2, np.int64)
    for i in range(size):
        nodes[i], slot[leaves[i]] = leaves[i], i
    count = frontier = size
    while count < _WINDOW_NODES:
        best, least = -1, 3
        for i in range(count):
            node = nodes[i]
            if node > net.inputs and not inner[i]:
                added = (slot[fanins[node, 0] >> 1] < 0) + (slot[fanins[node, 1] >> 1] < 0)
                if added < least or (added == least and node > nodes[best]):
                    best, least = i, added
        if best < 0 or frontier + least - 1 > _WINDOW_INPUTS:
            break
        inner[best] = True
        frontier += least - 1
        for side in range(2):
            fanin = fanins[nodes[best], side] >> 1
            if slot[fanin] < 0:
                nodes[count], slot[fanin] = fanin, count
                count += 1

    done = -1
    for _ in range(count):
        row = -1
        for i in range(count):
            if nodes[i] > done and (row < 0 or nodes[i] < nodes[row]):
                row = i
        done = nodes[row]
        if inner[row]:
            a, b = fanins[done, 0], fanins[done, 1]
            x, y = slot[a >> 1], slot[b >> 1]
            for word in range(_WORDS):
                scratch[row, word] = (scratch[x, word] ^ -(a & 1)) & (scratch[y, word] ^ -(b & 1))
        else:
            frontier -= 1
            for word in range(_WORDS):
                scratch[row, word] = net.variables[frontier, word]
    for i in range(count):
        slot[nodes[i]] = -1
        nodes[i] = i
    return _occurring(scratch, nodes, size, scratch)


@compiler()
def _decided(net: Network, leaves: Ints, size: int, cone: Ints) -> int:
    """List the leaves, then the nodes that they decide, and give the count.

    A row of `cone` is a node, its truth table, a mask of the leaves under it, and its uses outside the list.
    """
    fanins, slot, partners = net.fanins, net.slot, net.partners
    for i in range(size):
        cone[i, 0], cone[i, 1], cone[i, 2] = leaves[i], net.variables[i, 0], 1 << i
        slot[leaves[i]] = i
    count, row = size, 0
    while row < count:
        start, end = net.start[cone[row, 0]], net.start[cone[row, 0] + 1]
        scan = end - start <= _SCANNED_FANOUT
        for earlier in range(1 if scan else row):
            low, high = start, end
            while not scan and low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if partners[middle] < cone[earlier, 0] else (low, middle)
            while low < end and count < _CONE and (scan or partners[low] == cone[earlier, 0]):
                node = net.readers[low]
                if slot[partners[low]] >= 0 and slot[node] < 0:
                    a, b = fanins[node, 0], fanins[node, 1]
                    x, y = slot[a >> 1], slot[b >> 1]
                    cone[count, 0], cone[count, 3] = node, net.fanouts[node]
                    cone[count, 1] = (cone[x, 1] ^ -(a & 1)) & (cone[y, 1] ^ -(b & 1))
                    cone[count, 2] = cone[x, 2] | cone[y, 2]
                    cone[x, 3] -= 1
                    cone[y, 3] -= 1
                    slot[node] = count
                    count += 1
                low += 1
        row += 1
    for i in range(count):
        slot[cone[i, 0]] = -1
    return count
