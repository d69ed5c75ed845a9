"""The netlist while it grows, with the noise of every wire. Everything here is compiled.

A literal is twice a wire, plus one if negated; wire 0 is the constant 0. A gate is made in three steps:
`load` a weighted sum of literals, `rotate` it, then `read` any number of functions of it.

Sums that differ only by a constant or a sign are one rotation, so they share a gate. A wire may also be
a linear step, a sum that needs no rotation; `load` writes it out in the sums that use it.
"""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

from typing import Any

import numpy as np
from numba import types
from numba.experimental import structref

from hwgen.gates.compiled import Array, entry, inner

Store = Any

NO_GATE = -1
LINEAR = -1  # in place of a span: the row is a linear step
LONGEST_STEP = 16
LONGEST_SUM = 1 << 14

# Columns of `gates`. A row's terms end where the next row's start.
START, OFFSET, SPAN, LEVEL, SOURCE, LAST_WIRE = range(6)
# Columns of `wires`. LOOSE: bounds alone do not show that it holds a bit.
GATE, SIBLING, CONSTANT, LOOSE = range(4)


@structref.register
class _StoreType(types.StructRef):
    pass


class _StoreProxy(structref.StructRefProxy):
    pass


structref.define_boxing(_StoreType, _StoreProxy)
_COUNTERS = "slots rows rotations wire_count source size offset loose gate sign shift"
STORE = _StoreType(
    [
        *((name, types.int64) for name in _COUNTERS.split()),
        ("budget", types.float64),
        ("covariance", types.float64[:, ::1]),
        ("gates", types.int32[:, ::1]),
        ("wires", types.int32[:, ::1]),
        ("taps", types.int8[:, ::1]),
        ("norm", types.float64[::1]),
        ("term_wire", types.int32[::1]),
        ("term_weight", types.int8[::1]),
        ("index", types.int32[::1]),
        # The loaded sum: `size` terms in the order of their gates, and `offset`.
        ("key", types.int64[::1]),
        ("weight", types.int64[::1]),
        # What `read` makes a wire of: a value for each residue of the loaded sum.
        ("table", types.int64[::1]),
        ("scratch", types.int64[::1]),
    ]
)
_new: Any = structref.new


def create(inputs: int, slots: int, budget: float, input_norm: float, covariance: Array) -> Store:
    room = inputs + 256
    wires = np.zeros((room, 4), np.int32)
    wires[:, GATE] = NO_GATE
    norm = np.full(room, input_norm, np.float64)
    norm[0] = 0
    tables = np.zeros((256, 6), np.int32), wires, np.zeros((room, slots), np.int8), norm
    terms = np.zeros(LONGEST_SUM, np.int32), np.zeros(LONGEST_SUM, np.int8), np.zeros(1024, np.int32)
    buffers = tuple(np.zeros(LONGEST_SUM, np.int64) for _ in range(4))
    return _assemble(inputs, slots, float(budget), np.array(covariance), tables, terms, buffers)


@entry
def _assemble(
    inputs: int, slots: int, budget: float, covariance: Array, tables: Any, terms: Any, buffers: Any
) -> Store:
    s = _new(STORE)
    s.slots, s.budget, s.covariance = slots, budget, covariance
    s.rows = s.rotations = s.source = 0
    s.wire_count = inputs + 1
    s.gates, s.wires, s.taps, s.norm = tables
    s.term_wire, s.term_weight, s.index = terms
    s.key, s.weight, s.table, s.scratch = buffers
    return s


@inner
def _grown(array: Array) -> Array:
    """Twice as long. The new half is not written, so it takes no memory yet."""
    bigger = np.empty((2 * len(array), *array.shape[1:]), array.dtype)
    for i in range(array.size):
        bigger.flat[i] = array.flat[i]
    return bigger


@inner
def level(s: Store, literal: int) -> int:
    gate = s.wires[literal >> 1, GATE]
    return 0 if gate == NO_GATE else s.gates[gate, LEVEL]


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
            norm += _tap_norm(s.covariance, total_taps)
        first = end
    return norm


@inner
def _tap_norm(covariance: Array, taps: Array) -> float:
    norm = 0.0
    for i in range(len(covariance)):
        if taps[i]:
            for j in range(len(covariance)):
                norm += taps[i] * taps[j] * covariance[i, j]
    return norm


@inner
def _append_row(s: Store, span: int) -> int:
    row, start = s.rows, s.gates[s.rows, START]
    if row + 2 > len(s.gates):
        s.gates = _grown(s.gates)
    while start + s.size > len(s.term_wire):
        s.term_wire, s.term_weight = _grown(s.term_wire), _grown(s.term_weight)
    gates, keys, weights, term_wire, term_weight = s.gates, s.key, s.weight, s.term_wire, s.term_weight
    deepest = 0
    for i in range(s.size):
        term_wire[start + i], term_weight[start + i] = keys[i] & 0xFFFFFFFF, weights[i]
        if keys[i] >> 32 and gates[(keys[i] >> 32) - 1, LEVEL] > deepest:
            deepest = gates[(keys[i] >> 32) - 1, LEVEL]
    gates[row, OFFSET], gates[row, SPAN], gates[row, SOURCE] = s.offset & (2 * s.slots - 1), span, s.source
    gates[row, LEVEL] = deepest + (span != LINEAR)
    gates[row, LAST_WIRE], gates[row + 1, START] = 0, start + s.size
    s.rows += 1
    return row


@inner
def _append_wire(s: Store, row: int, norm: float, loose: int) -> int:
    wire = s.wire_count
    if wire == len(s.wires):
        s.wires, s.taps, s.norm = _grown(s.wires), _grown(s.taps), _grown(s.norm)
    wires, gates = s.wires, s.gates
    wires[wire, GATE], wires[wire, SIBLING], wires[wire, LOOSE] = row, gates[row, LAST_WIRE], loose
    gates[row, LAST_WIRE] = wire
    s.norm[wire] = norm
    s.wire_count += 1
    return wire


@inner
def _intern(gates: Array, term_wire: Array, term_weight: Array, index: Array, row: int) -> int:
    """The first row with these terms, up to sign. `index` is a hash table of rows, plus one."""
    start, size = gates[row, START], gates[row + 1, START] - gates[row, START]
    digest, flip = 0, 1 if term_weight[start] > 0 else -1
    for term in range(start, start + size):
        digest = (digest + term_wire[term] * 64 + term_weight[term] * flip) * 0x2545F491
        digest = (digest ^ digest >> 29) & 0xFFFFFFFF
    while True:
        digest &= len(index) - 1
        other = index[digest] - 1
        if other < 0:
            index[digest] = row + 1
            return row
        there = gates[other, START]
        same = gates[other + 1, START] - there == size
        sign = flip if term_weight[there] > 0 else -flip
        for i in range(size if same else 0):
            same &= term_wire[there + i] == term_wire[start + i]
            same &= term_weight[there + i] == sign * term_weight[start + i]
        if same:
            return other
        digest += 1


@inner
def rotate(s: Store, span: int) -> None:
    """Finds or adds the gate for the loaded sum, which lies in [0, span). A span of 0 claims nothing."""
    s.gate, s.sign, s.shift = NO_GATE, 1, s.offset
    if s.size == 0:
        return
    if 2 * s.rows > len(s.index):
        s.index = index = _grown(s.index)
        for i in range(len(index)):
            index[i] = 0
        for row in range(s.rows):
            if s.gates[row, SPAN] != LINEAR:
                _intern(s.gates, s.term_wire, s.term_weight, s.index, row)
    s.loose |= span == 0
    row = _append_row(s, 0 if s.loose else span)
    s.gate = _intern(s.gates, s.term_wire, s.term_weight, s.index, row)
    if s.gate == row:
        s.rotations += 1
    else:
        s.rows -= 1
        s.loose |= s.gates[s.gate, SPAN] == 0
    # The loaded sum is `sign` times the gate's, plus `shift`.
    s.sign = 1 if s.term_weight[s.gates[s.gate, START]] == s.weight[0] else -1
    s.shift = s.offset - s.sign * s.gates[s.gate, OFFSET]


@inner
def read_table(s: Store) -> int:
    """The literal for `table` of the rotated sum. Entries p apart must all have the same total."""
    p, table, wanted, wires, taps = s.slots, s.table, s.scratch, s.wires, s.taps
    mask = 2 * p - 1
    # Tap j falls between the sums p - j - 1 and p - j.
    constant = above = table[(s.sign * p + s.shift) & mask]
    flat, bit = True, True
    for tap in range(p):
        below = table[(s.sign * (p - tap - 1) + s.shift) & mask]
        wanted[tap], above = below - above, below
        flat &= wanted[tap] == 0
        bit &= (table[tap] | table[tap + p]) >> 1 == 0
    if s.gate == NO_GATE or flat:
        return table[s.shift & mask] & mask
    wire = s.gates[s.gate, LAST_WIRE]
    while wire:
        same, opposite = wires[wire, CONSTANT] == constant, wires[wire, CONSTANT] == 1 - constant
        for tap in range(p):
            same &= taps[wire, tap] == wanted[tap]
            opposite &= taps[wire, tap] == -wanted[tap]
        if same or opposite:
            return 2 * wire + opposite
        wire = wires[wire, SIBLING]
    wire = _append_wire(s, s.gate, _tap_norm(s.covariance, wanted), 0 if bit else s.loose)
    s.wires[wire, CONSTANT] = constant
    for tap in range(p):
        s.taps[wire, tap] = wanted[tap]
    return 2 * wire


@inner
def read(s: Store, first: int, truth: int) -> int:
    """The literal that is bit i of `truth` when the rotated sum is `first + i`, for i from 0 to p.

    Those p + 1 values are free to choose. The rest follow from them, as rotation is negacyclic.
    """
    p, table = s.slots, s.table
    total = (truth & 1) + (truth >> p & 1)
    for i in range(p):
        table[(first + i) & (2 * p - 1)] = truth >> i & 1
        table[(first + i + p) & (2 * p - 1)] = total - (truth >> i & 1)
    return read_table(s)


@inner
def at_least(s: Store, threshold: int) -> int:
    """Whether the rotated sum reaches `threshold`. Right for p values on either side of it."""
    return read(s, threshold - 1, np.int64(-2))


@entry
def refresh(s: Store, literal: int) -> int:
    """The same bit with the noise of one tap, which no earlier wire shares."""
    load_one(s, literal)
    rotate(s, np.int64(2))
    return at_least(s, np.int64(1))


@inner
def step(s: Store, norm: float) -> int:
    """The loaded sum, which holds a bit and has this norm, as a literal. A long one is refreshed."""
    offset = s.offset & (2 * s.slots - 1)
    if s.size == 0:
        return offset
    if s.size == 1 and offset < 2 and s.weight[0] == 1 - 2 * offset:
        return 2 * (s.key[0] & 0xFFFFFFFF) + offset
    literal = 2 * _append_wire(s, _append_row(s, np.int64(LINEAR)), norm, np.int64(1))
    return refresh(s, literal) if s.size > LONGEST_STEP else literal


@inner
def load_within(s: Store, literals: Array, weights: Array, count: int, limit: float) -> float:
    """Loads the sum, after refreshing its noisiest terms in place until its norm is at most `limit`."""
    norm = load(s, literals, weights, count)
    turn = 0
    while norm > limit:
        worst, most = -1, 0.01
        for i in range(count):
            saving = weights[i] * weights[i] * (s.norm[literals[i] >> 1] - 1)
            if saving > most:
                worst, most = i, saving
        if worst >= 0:
            literals[worst] = refresh(s, literals[worst])
        else:
            # Every term is one tap, so some are the same tap: refreshing a copy again sets it apart.
            if turn == count:
                raise ValueError("a sum's weights alone exceed the noise budget")
            clash = True
            while clash:
                gate, clash = s.wires[literals[turn] >> 1, GATE], False
                for i in range(turn if literals[turn] > 1 else 0):
                    if gate == NO_GATE:
                        clash |= literals[i] >> 1 == literals[turn] >> 1
                    else:
                        clash |= s.wires[literals[i] >> 1, GATE] == gate
                if clash:
                    literals[turn] = refresh(s, literals[turn])
            turn += 1
        norm = load(s, literals, weights, count)
    return norm
