"""The gate netlist on plain bits, and its depth."""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import Array, entry, inner
from hwgen.errors import MismatchError
from hwgen.ir.netlist import Netlist, Sums, spread
from hwgen.ir.wide import NO_SUM, TORUS, TORUS_BITS, input_messages

Arrays = tuple[Array, ...]
# A block's weights are derived once for so many vectors, if their wires fit `_MOST_WORDS`.
_VECTORS_AT_ONCE = 64
_MOST_WORDS = 1 << 25


def evaluate(netlist: Netlist, bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """From a row of input bits for each vector to a row of output bits. Phases are exact torus words."""
    constants, unit = netlist.constants(TORUS), TORUS // (2 * netlist.slots)
    gates = _arrays(netlist.gates, constants.gates)
    outputs = _arrays(netlist.outputs, netlist.outputs.offset.astype(np.int64) * unit)
    taps = np.ascontiguousarray(netlist.taps.reshape(-1, netlist.slots), np.int8)
    wires = (netlist.first_wire.astype(np.int32), taps, constants.wires)
    tables, blocks = (netlist.table, *_packed(constants.tables, np.int64)), _blocks(netlist)
    results = np.zeros((len(bits), len(netlist.outputs)), np.uint32)
    together = max(1, min(_VECTORS_AT_ONCE, _MOST_WORDS // max(1, netlist.wires)))
    for first in range(0, len(bits), together):
        some = np.asarray(bits[first : first + together])
        values = np.zeros((netlist.wires, len(some)), np.uint32)
        values[: netlist.inputs] = input_messages(netlist.signature, netlist.ladders, netlist.slots, some).T
        results[first : first + together] = _run(gates, wires, tables, blocks, outputs, values).T
    if (wrong := (results != 0) & (results != unit)).any():
        raise MismatchError(f"output {np.argwhere(wrong)[0, 1]} of the gate netlist is not a bit")
    return (results != 0).astype(np.uint8)


def drivers(netlist: Netlist) -> NDArray[np.int32]:
    """The gate that drives each wire; -1 for an input."""
    counts = np.concatenate([[netlist.inputs], np.diff(netlist.first_wire)])
    return np.repeat(np.arange(-1, netlist.rotations, dtype=np.int32), counts.astype(np.int64))


def dependencies(netlist: Netlist) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Pairs of a gate and one that it waits for, in the first's order. Any others follow from these."""
    driver = drivers(netlist)
    reader = np.repeat(np.arange(netlist.rotations, dtype=np.int32), np.diff(netlist.gates.start))
    source = driver[netlist.gates.wire]
    if wide := netlist.wide:
        start, feeding = _packed([np.unique(driver[block.wires]) for block in wide.blocks], np.int32)
        packed, picked = spread(start, wide.block)
        reader = np.concatenate([reader, np.repeat(wide.first_gates().astype(np.int32), np.diff(packed))])
        order = np.argsort(reader, kind="stable")
        reader, source = reader[order], np.concatenate([source, feeding[picked]])[order]
    return reader[source >= 0], source[source >= 0]


def levels(netlist: Netlist) -> NDArray[np.int32]:
    """For each gate, the rotations on the longest path from an input, its own included."""
    return _levels(netlist.rotations, *dependencies(netlist))


def _arrays(sums: Sums, constants: Array) -> Arrays:
    return sums.start.astype(np.int64), sums.wire.astype(np.int32), sums.weight.astype(np.int16), constants


def _packed(parts: "list[Array] | Arrays", kind: type) -> tuple[Array, Array]:
    start = np.cumsum([0, *(part.size for part in parts)], dtype=np.int64)
    return start, np.concatenate([np.zeros(0, kind), *(part.ravel() for part in parts)], dtype=kind)


def _blocks(netlist: Netlist) -> Arrays:
    """For each gate, its sum and modulus. For each sum: step, rungs, values, first wire and first weight."""
    wide = netlist.wide
    start, wire = _packed([block.wires for block in wide.blocks] if wide else [], np.int32)
    first, weight = _packed(wide.rows if wide else (), np.int64)
    if not wide:
        return np.zeros(0, np.int32), weight, np.zeros((0, 5), np.int64), wire, weight
    shapes = np.array([(step, *wires.shape[::-1]) for step, wires in wide.blocks], np.int64).reshape(-1, 3)
    sums = np.column_stack([shapes[wide.block], start[wide.block], first[wide.row]])
    return wide.sum, wide.modulus, np.ascontiguousarray(sums), wire, weight


@inner
def _sum(sums: Arrays, row: int, values: Array, total: Array) -> None:
    start, wire, weight, constant = sums
    for vector in range(len(total)):
        total[vector] = constant[row]
    for term in range(start[row], start[row + 1]):
        for vector in range(len(total)):
            total[vector] += np.int64(weight[term]) * np.int64(values[wire[term], vector])


@inner
def _add_block(blocks: Arrays, gate: int, values: Array, total: Array) -> None:
    which, moduli, sums, wire, weight = blocks
    step, rungs, count, first_wire, first_weight = sums[which[gate]]
    modulus, half = moduli[gate], moduli[gate] // 2
    for value in range(count):
        rest = (weight[first_weight + value] + half) % modulus - half
        for rung in range(rungs):
            digit = ((rest << step) + half) // modulus
            rest = (rest << step) - digit * modulus
            source = wire[first_wire + value * rungs + rung]
            for vector in range(len(total)):
                total[vector] += digit * np.int64(values[source, vector])


@entry
def _run(
    gates: Arrays, wires: Arrays, tables: Arrays, blocks: Arrays, outputs: Arrays, values: Array
) -> Array:
    first_wire, taps, wire_constant = wires
    table, table_start, cell = tables
    slots, inputs, vectors = taps.shape[1], len(values) - len(taps), values.shape[1]
    total, samples = np.empty(vectors, np.int64), np.empty(slots, np.int64)
    half_slot = TORUS // (4 * slots)
    for gate in range(len(table)):
        _sum(gates, gate, values, total)
        if len(blocks[0]) and blocks[0][gate] != NO_SUM:
            _add_block(blocks, gate, values, total)
        first = table_start[table[gate]]
        cells = table_start[table[gate] + 1] - first
        for vector in range(vectors):
            for tap in range(slots):
                at = ((total[vector] + (2 * tap + 1) * half_slot) & TORUS - 1) * 2 * cells >> TORUS_BITS
                samples[tap] = cell[first + at] if at < cells else -cell[first + at - cells]
            for wire in range(first_wire[gate], first_wire[gate + 1]):
                value = wire_constant[wire - inputs]
                for tap in range(slots):
                    value += taps[wire - inputs, tap] * samples[tap]
                values[wire, vector] = value & TORUS - 1
    results = np.empty((len(outputs[3]), vectors), np.uint32)
    for row in range(len(results)):
        _sum(outputs, row, values, total)
        for vector in range(vectors):
            results[row, vector] = total[vector] & TORUS - 1
    return results


@entry
def _levels(gates: int, reader: Array, source: Array) -> NDArray[np.int32]:
    level = np.ones(gates, np.int32)
    for pair in range(len(reader)):
        level[reader[pair]] = max(level[reader[pair]], level[source[pair]] + 1)
    return level
