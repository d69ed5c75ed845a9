"""The current sum: its terms merged and in order, and its noise.

Taps of one rotation are correlated, so the wires that a sum takes from one gate add their tap vectors
before those are squared. Wires of different gates are independent, and their norms add.
"""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

import numpy as np

from hwgen.compiled import Array, inner
from hwgen.gates.store.tables import (
    GATE,
    LINEAR,
    LOOSE,
    NO_GATE,
    OFFSET,
    SPAN,
    START,
    Store,
)


@inner
def load(s: Store, literals: Array, weights: Array, count: int) -> float:
    """Makes this the current sum, and gives its norm."""
    wires, gates, keys, merged = s.wires, s.gates, s.key, s.weight
    term_wire, term_weight = s.term_wire, s.term_weight
    size = offset = loose = 0
    for i in range(count):
        wire, weight = literals[i] >> 1, weights[i]
        if literals[i] & 1:
            offset += weight
            weight = -weight
        if wire == 0:
            continue
        loose |= wires[wire, LOOSE]
        gate = wires[wire, GATE]
        if gate != NO_GATE and gates[gate, SPAN] == LINEAR:
            offset += weight * gates[gate, OFFSET]
            for term in range(gates[gate, START], gates[gate + 1, START]):
                keys[size], merged[size] = term_wire[term], weight * term_weight[term]
                size += 1
        else:
            keys[size], merged[size] = wire, weight
            size += 1
    for i in range(size):
        key, weight = np.int64(wires[keys[i], GATE] + 1) << 32 | keys[i], merged[i]
        place = i
        while place and keys[place - 1] > key:
            keys[place], merged[place] = keys[place - 1], merged[place - 1]
            place -= 1
        keys[place], merged[place] = key, weight
    kept = weight = 0
    for i in range(size):
        weight += merged[i]
        if i + 1 == size or keys[i + 1] != keys[i]:
            if loose:
                weight = ((weight + s.slots) & (2 * s.slots - 1)) - s.slots
            if weight:
                keys[kept], merged[kept] = keys[i], weight
                kept += 1
            weight = 0
    s.size, s.offset, s.loose = kept, offset, loose
    return _loaded_norm(s)


@inner
def load_one(s: Store, literal: int) -> float:
    s.table[0], s.scratch[0] = literal, 1
    return load(s, s.table, s.scratch, np.int64(1))


@inner
def _loaded_norm(s: Store) -> float:
    keys, weights, taps, total_taps, norms = s.key, s.weight, s.taps, s.scratch, s.norm
    norm, first = 0.0, 0
    while first < s.size:
        end = first + 1
        while keys[first] >> 32 and end < s.size and keys[end] >> 32 == keys[first] >> 32:
            end += 1
        if end == first + 1:
            norm += weights[first] * weights[first] * norms[keys[first] & 0xFFFFFFFF]
        else:
            for tap in range(s.slots):
                total_taps[tap] = 0
                for i in range(first, end):
                    total_taps[tap] += weights[i] * taps[keys[i] & 0xFFFFFFFF, tap]
            norm += tap_norm(s.covariance, total_taps)
        first = end
    return norm


@inner
def tap_norm(covariance: Array, taps: Array) -> float:
    norm = 0.0
    for i in range(len(covariance)):
        if taps[i]:
            for j in range(len(covariance)):
                norm += taps[i] * taps[j] * covariance[i, j]
    return norm
