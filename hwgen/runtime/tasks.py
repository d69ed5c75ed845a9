"""A task: a batch of rotations with all the light work around them, complete in itself."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.ir.netlist import Netlist, Sums, Weights, spread
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.wide import NO_SUM, Wide
from hwgen.runtime.blocks import Parts
from hwgen.tfhe import Params, reference
from hwgen.tfhe.evaluator import Evaluator
from hwgen.tfhe.ntt import Words


@dataclass(frozen=True, eq=False)
class Task:
    """Gate g sums rows of `operands`, and drives `first_wire[g]:first_wire[g + 1]` of the task's wires.

    `wide` has the gates' tables and shifts. It has no blocks: their parts are among the operands.
    """

    operands: list[Words]
    sums: Sums
    first_wire: NDArray[np.int32]
    taps: NDArray[np.int8]
    tap_offset: NDArray[np.int8]
    wide: Wide | None

    def netlist(self, slots: int) -> Netlist:
        """The task as a program of its own, from its operands to its wires."""
        inputs, wires = len(self.operands), len(self.tap_offset)
        bit = Element("unsigned", 1)
        signature = Signature("task", (Port("operands", bit, (inputs,)),), (Port("wires", bit, (wires,)),))
        outputs = Sums.copies(inputs + np.arange(wires))
        driven = inputs + self.first_wire, self.taps, self.tap_offset
        sources = np.zeros(len(self.sums), np.int32), ()
        return Netlist(signature, slots, self.sums, *driven, outputs, *sources, wide=self.wide)


@dataclass(frozen=True, eq=False)
class Batch:
    """A task's gates, and its names for what they read and write: vector * `Parts.wires` + wire."""

    gates: NDArray[np.int32]
    sums: Sums
    reads: list[int]
    writes: list[int]

    @classmethod
    def of(
        cls, netlist: Netlist, parts: Parts, vectors: NDArray[np.int32], gates: NDArray[np.int32]
    ) -> "Batch":
        base, sums = vectors.astype(np.int64) * parts.wires, parts.gates.select(gates)
        first_wire, wires = spread(netlist.first_wire, gates)
        reads = np.repeat(base, np.diff(sums.start)) + sums.wire
        return cls(gates, sums, reads.tolist(), (np.repeat(base, np.diff(first_wire)) + wires).tolist())

    def task(self, netlist: Netlist, live: dict[int, Words]) -> Task:
        names, rows = np.unique(np.array(self.reads, np.int64), return_inverse=True)
        first_wire, wires = spread(netlist.first_wire, self.gates)
        driven = wires - netlist.inputs
        return Task(
            [live[name] for name in names.tolist()],
            dataclasses.replace(self.sums, wire=rows.astype(np.int32)),
            first_wire.astype(np.int32),
            netlist.taps[driven],
            netlist.tap_offset[driven],
            netlist.wide and _without_blocks(netlist.wide, self.gates),
        )


def _without_blocks(wide: Wide, gates: NDArray[np.int32]) -> Wide:
    each = wide.table[gates], wide.shift[gates], np.full(len(gates), NO_SUM, np.int32), wide.modulus[gates]
    return Wide({}, wide.tables, *each, wide.block[:0], wide.row[:0], wide.constant[:0], (), ())


def weighted_sum(
    params: Params, operands: list[Words], weights: Weights, offset: int, constant: int
) -> Words:
    """Of short ciphertexts plus `offset`, or of long ones plus the residue `constant`."""
    if operands and len(operands[0]) == params.n + 1:
        return reference.short_sum(params, np.array(operands), weights, offset)
    return reference.weighted_sum(params, np.array(operands, np.int64), weights, constant=constant)


def perform(evaluator: Evaluator, task: Task) -> Words:
    """The task's wires, one a row."""
    params = evaluator.params
    netlist = task.netlist(params.slots)
    constants = netlist.constants(params.modulus)
    terms = map(task.sums.row, range(len(task.sums)))
    sums = [
        weighted_sum(params, [task.operands[row] for row in rows], weights, offset, constant)
        for (rows, weights, offset), constant in zip(terms, constants.gates, strict=True)
    ]
    if long := [gate for gate, total in enumerate(sums) if len(total) != params.n + 1]:
        for gate, short in zip(long, evaluator.switch(np.array([sums[gate] for gate in long])), strict=True):
            sums[gate] = short
    tests = np.array([constants.test_polynomial(table, params.degree) for table in netlist.table])
    accumulators = evaluator.rotate(np.array(sums), tests)
    spans = map(slice, task.first_wire[:-1], task.first_wire[1:])
    return np.concatenate(
        [
            evaluator.samples(accumulator, task.taps[span], constants.wires[span])
            for accumulator, span in zip(accumulators, spans, strict=True)
        ]
    )
