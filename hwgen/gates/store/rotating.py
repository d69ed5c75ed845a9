"""The gate for the current sum, shared with any that differs by a constant or a sign, and its wires."""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

import numpy as np

from hwgen.compiled import Array, inner
from hwgen.gates.store.loading import tap_norm
from hwgen.gates.store.tables import (
    CONSTANT,
    LAST_WIRE,
    LINEAR,
    NO_GATE,
    OFFSET,
    SIBLING,
    SPAN,
    START,
    Store,
    append_row,
    append_wire,
    grown,
)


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
        s.index = index = grown(s.index)
        for i in range(len(index)):
            index[i] = 0
        for row in range(s.rows):
            if s.gates[row, SPAN] != LINEAR:
                _intern(s.gates, s.term_wire, s.term_weight, s.index, row)
    s.loose |= span == 0
    row = append_row(s, 0 if s.loose else span)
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
    wire = append_wire(s, s.gate, tap_norm(s.covariance, wanted), 0 if bit else s.loose)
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
