"""From the store to a netlist's arrays, without what no output needs."""

import numpy as np
from numba import njit

from hwgen.gates.store import (
    CONSTANT,
    LAST_WIRE,
    OFFSET,
    SIBLING,
    SOURCE,
    SPAN,
    START,
    Array,
    Store,
    load,
    refresh,
)


@njit(cache=True, nogil=True)
def compact(s: Store, outputs: Array, inputs: int, port_norm: float) -> tuple[Array, ...]:
    """Refreshes noisy outputs first. The rows that it gives are the gates', then the outputs'."""
    one = np.ones(1, np.int64)
    for i in range(len(outputs)):
        if load(s, outputs[i:], one, np.int64(1)) > port_norm + 1e-9:
            outputs[i] = refresh(s, outputs[i])
    gates, wires, term_wire, term_weight = s.gates, s.wires, s.term_wire, s.term_weight
    number = np.zeros(s.wire_count, np.int32)
    output_terms = 0
    for i in range(len(outputs)):
        load(s, outputs[i:], one, np.int64(1))
        output_terms += s.size
        for term in range(s.size):
            number[s.key[term] & 0xFFFFFFFF] = 1

    # Backwards, each row's live wires are known by the time that it is reached.
    driven = np.zeros(s.rows, np.int32)
    kept = kept_terms = kept_wires = 0
    for row in range(s.rows - 1, -1, -1):
        wire = gates[row, LAST_WIRE]
        while wire:
            driven[row] += number[wire]
            wire = wires[wire, SIBLING]
        if driven[row]:
            kept += 1
            kept_terms += gates[row + 1, START] - gates[row, START]
            kept_wires += driven[row]
            for term in range(gates[row, START], gates[row + 1, START]):
                number[term_wire[term]] = 1

    start = np.zeros(kept + len(outputs) + 1, np.int64)
    new_wire = np.zeros(kept_terms + output_terms, np.int32)
    new_weight = np.zeros(kept_terms + output_terms, np.int8)
    offset = np.zeros(kept + len(outputs), np.int8)
    first_wire, source = np.zeros(kept + 1, np.int32), np.zeros(kept, np.int32)
    spans, constant = np.zeros(kept, np.int8), np.zeros(kept_wires, np.int8)
    taps, old_taps = np.zeros((kept_wires, s.slots), np.int8), s.taps
    for wire in range(inputs):
        number[wire + 1] = wire
    first_wire[0] = inputs
    gate = at = 0
    for row in range(s.rows):
        if not driven[row]:
            continue
        for term in range(gates[row, START], gates[row + 1, START]):
            new_wire[at], new_weight[at] = number[term_wire[term]], term_weight[term]
            at += 1
        offset[gate], source[gate], spans[gate] = gates[row, OFFSET], gates[row, SOURCE], gates[row, SPAN]
        start[gate + 1] = at
        place = first_wire[gate + 1] = first_wire[gate] + driven[row]
        wire = gates[row, LAST_WIRE]
        while wire:
            if number[wire]:
                place -= 1
                number[wire], constant[place - inputs] = place, wires[wire, CONSTANT]
                for tap in range(s.slots):
                    taps[place - inputs, tap] = old_taps[wire, tap]
            wire = wires[wire, SIBLING]
        gate += 1
    for i in range(len(outputs)):
        load(s, outputs[i:], one, np.int64(1))
        for term in range(s.size):
            new_wire[at], new_weight[at] = number[s.key[term] & 0xFFFFFFFF], s.weight[term]
            at += 1
        offset[kept + i], start[kept + i + 1] = s.offset & (2 * s.slots - 1), at
    return start, new_wire, new_weight, offset, first_wire, taps, constant, source, spans
