"""From the store to a netlist, without the gates and wires that no output needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hwgen.compiled import Array, entry
from hwgen.gates.store import (
    CONSTANT,
    GATE,
    LAST_WIRE,
    LOOSE,
    OFFSET,
    SIBLING,
    SOURCE,
    SPAN,
    START,
    Store,
    load_one,
)
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Signature
from hwgen.ir.words import Source


def compact(store: Store, signature: Signature, outputs: Sequence[int], sources: Sequence[Source]) -> Netlist:
    rows = sums_of(store, outputs)
    gates, wires, taps, term_wire, term_weight = _contents(store)
    inputs = signature.input_bits
    # Bounds cannot show that a loose wire holds a bit, and the checker asks that of claimed gates only.
    alone = rows.wire[rows.start[:-1][np.diff(rows.start) == 1]]
    gates[wires[alone[wires[alone, LOOSE] > 0], GATE], SPAN] = 0

    live = np.zeros(len(wires), np.bool_)
    live[rows.wire] = True
    driven = np.zeros(len(gates) - 1, np.int32)
    _mark(gates, wires, term_wire, live, driven)
    kept = driven > 0
    live[: inputs + 1] = False
    order = np.flatnonzero(live)
    order = order[np.argsort(wires[order, GATE], kind="stable")]
    number = np.arange(-1, len(wires) - 1, dtype=np.int32)
    number[order] = np.arange(inputs, inputs + len(order), dtype=np.int32)

    def column(which: int, kind: type) -> Array:
        return gates[:-1, which][kept].astype(kind)

    def running(counts: Array, first: int, kind: type) -> Array:
        return np.cumsum(np.concatenate([[first], counts]), dtype=kind)

    sizes = np.diff(gates[:, START])
    terms = np.repeat(kept, sizes)
    gate_sums = Sums(
        running(sizes[kept], 0, np.int64),
        number[term_wire[terms]],
        term_weight[terms],
        column(OFFSET, np.int8),
    )
    return Netlist(
        signature,
        taps.shape[1],
        gate_sums,
        running(driven[kept], inputs, np.int32),
        taps[order],
        wires[order, CONSTANT].astype(np.int8),
        replace(rows, wire=number[rows.wire]),
        column(SOURCE, np.int32),
        tuple(sources),
        spans=column(SPAN, np.int8),
    )


def sums_of(store: Store, literals: Sequence[int]) -> Sums:
    """Each literal as a sum of the store's own wires."""
    rows = np.zeros((3, len(literals) + 1), np.int64)
    rows[0, :-1] = literals
    # The first pass only counts the terms.
    _load_all(store, rows, np.empty((2, 0), np.int32))
    _load_all(store, rows, terms := np.empty((2, rows[1, -1]), np.int32))
    return Sums(rows[1].copy(), terms[0], terms[1].astype(np.int8), rows[2, :-1].astype(np.int8))


@entry
def _load_all(s: Store, rows: Array, terms: Array) -> None:
    """`rows` has the literals, and gets starts and offsets. `terms`, unless empty, gets wires and weights."""
    for row in range(rows.shape[1] - 1):
        load_one(s, rows[0, row])
        rows[1, row + 1], rows[2, row] = rows[1, row] + s.size, s.offset & (2 * s.slots - 1)
        for i in range(s.size if terms.shape[1] else 0):
            terms[0, rows[1, row] + i], terms[1, rows[1, row] + i] = s.key[i] & 0xFFFFFFFF, s.weight[i]


@entry
def _contents(s: Store) -> tuple[Array, ...]:
    terms, wires = s.gates[s.rows, START], s.wire_count
    return s.gates[: s.rows + 1], s.wires[:wires], s.taps[:wires], s.term_wire[:terms], s.term_weight[:terms]


@entry
def _mark(gates: Array, wires: Array, term_wire: Array, live: Array, driven: Array) -> None:
    """Spreads `live` back from the outputs, and counts each gate's live wires."""
    for row in range(len(driven) - 1, -1, -1):
        wire = gates[row, LAST_WIRE]
        while wire:
            driven[row] += live[wire]
            wire = wires[wire, SIBLING]
        if driven[row]:
            for term in range(gates[row, START], gates[row + 1, START]):
                live[term_wire[term]] = True
