"""The gate netlist on plain bits, and its depth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import compiler
from hwgen.errors import MismatchError
from hwgen.ir.netlist import Netlist, Sums

Array = NDArray[Any]


def evaluate(netlist: Netlist, bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """From a row of input bits for each vector to a row of output bits."""
    values = np.zeros(netlist.wires, np.uint8)
    results = np.zeros((len(bits), len(netlist.outputs)), np.uint8)
    for row, result in zip(bits, results, strict=True):
        values[: netlist.signature.input_bits] = row
        _run(
            _arrays(netlist.gates),
            netlist.first_wire,
            netlist.taps.reshape(-1, netlist.slots),
            netlist.tap_offset,
            _arrays(netlist.outputs),
            values,
            result,
        )
    if (results > 1).any():
        raise MismatchError(f"output {np.argwhere(results > 1)[0, 1]} of the gate netlist is not a bit")
    return results


def drivers(netlist: Netlist) -> NDArray[np.int32]:
    """The gate that drives each wire; -1 for an input."""
    counts = np.concatenate([[netlist.signature.input_bits], np.diff(netlist.first_wire)])
    return np.repeat(np.arange(-1, netlist.rotations, dtype=np.int32), counts.astype(np.int64))


def levels(netlist: Netlist) -> NDArray[np.int32]:
    """For each gate, the rotations on the longest path from an input, its own included."""
    return _levels(netlist.gates.start, netlist.gates.wire, drivers(netlist))


def _arrays(sums: Sums) -> tuple[Array, ...]:
    return sums.start, sums.wire, sums.weight, sums.offset


@compiler()
def _sum(sums: tuple[Array, ...], row: int, values: Array) -> int:
    start, wire, weight, offset = sums
    total = int(offset[row])
    for term in range(start[row], start[row + 1]):
        total += int(weight[term]) * np.int64(values[wire[term]])
    return int(total)


@compiler()
def _run(
    gates: tuple[Array, ...],
    first_wire: Array,
    taps: Array,
    tap_offset: Array,
    outputs: tuple[Array, ...],
    values: Array,
    result: Array,
) -> None:
    slots = taps.shape[1]
    mask = 2 * slots - 1
    inputs = len(values) - len(tap_offset)
    for gate in range(len(gates[3])):
        total = _sum(gates, gate, values)
        for wire in range(first_wire[gate], first_wire[gate + 1]):
            value = int(tap_offset[wire - inputs])
            for tap in range(slots):
                value += int(taps[wire - inputs, tap]) * ((total + tap) & mask < slots)
            values[wire] = value & mask
    for row in range(len(result)):
        result[row] = _sum(outputs, row, values) & mask


@compiler()
def _levels(start: Array, wire: Array, driver: Array) -> NDArray[np.int32]:
    level = np.ones(len(start) - 1, np.int32)
    for gate in range(len(level)):
        for term in range(start[gate], start[gate + 1]):
            if driver[wire[term]] >= 0:
                level[gate] = max(level[gate], level[driver[wire[term]]] + 1)
    return level
