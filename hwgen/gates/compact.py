"""From the store to a netlist, without the gates and wires that no output needs."""

from collections.abc import Sequence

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
    rows = [_row(store, literal) for literal in outputs]
    gates, wires, taps, term_wire, term_weight = _contents(store)
    inputs, slots = signature.input_bits, taps.shape[1]
    output_start = np.cumsum([0, *(len(row[0]) for row in rows)], dtype=np.int64)
    output_wire = np.array([wire for row in rows for wire in row[0]], np.int32)
    # Bounds cannot show that a loose wire holds a bit, and the checker asks that of claimed gates only.
    alone = output_wire[output_start[:-1][np.diff(output_start) == 1]]
    gates[wires[alone[wires[alone, LOOSE] > 0], GATE], SPAN] = 0

    live = np.zeros(len(wires), np.bool_)
    live[output_wire] = True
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
    output_sums = Sums(
        output_start,
        number[output_wire],
        np.array([weight for row in rows for weight in row[1]], np.int8),
        np.array([row[2] % (2 * slots) for row in rows], np.int8),
    )
    return Netlist(
        signature,
        slots,
        gate_sums,
        running(driven[kept], inputs, np.int32),
        taps[order],
        wires[order, CONSTANT].astype(np.int8),
        output_sums,
        column(SOURCE, np.int32),
        tuple(sources),
        spans=column(SPAN, np.int8),
    )


def _row(store: Store, literal: int) -> tuple[list[int], list[int], int]:
    keys, weights, offset = _loaded(store, literal)
    return [key & 0xFFFFFFFF for key in keys.tolist()], weights.tolist(), offset


@entry
def _loaded(s: Store, literal: int) -> tuple[Array, Array, int]:
    load_one(s, literal)
    return s.key[: s.size], s.weight[: s.size], s.offset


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
