"""A task: a batch of rotations with all the light work around them, complete in itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.tfhe import Params, reference
from hwgen.tfhe.evaluator import Evaluator
from hwgen.tfhe.ntt import Words


@dataclass(frozen=True, eq=False)
class Task:
    """Gate g sums rows of `operands`, and drives `first_wire[g]:first_wire[g + 1]` of the task's wires."""

    operands: list[Words]
    sums: Sums
    first_wire: NDArray[np.int32]
    taps: NDArray[np.int8]
    tap_offset: NDArray[np.int8]

    def netlist(self, slots: int) -> Netlist:
        """The task as a program of its own, from its operands to its wires."""
        inputs, wires = len(self.operands), len(self.tap_offset)
        bit = Element("unsigned", 1)
        signature = Signature("task", (Port("operands", bit, (inputs,)),), (Port("wires", bit, (wires,)),))
        outputs = Sums.copies(inputs + np.arange(wires))
        sources = np.zeros(len(self.sums), np.int32), ()
        return Netlist(
            signature,
            slots,
            self.sums,
            inputs + self.first_wire,
            self.taps,
            self.tap_offset,
            outputs,
            *sources,
        )


@dataclass(frozen=True, eq=False)
class Batch:
    """Where a task's terms and wires lie in the netlist, and its names for them: vector * wires + wire."""

    gates: NDArray[np.int32]
    terms: NDArray[np.int64]
    wires: NDArray[np.int64]
    reads: list[int]
    writes: list[int]

    @classmethod
    def of(cls, netlist: Netlist, vectors: NDArray[np.int32], gates: NDArray[np.int32]) -> "Batch":
        base = vectors.astype(np.int64) * netlist.wires
        terms, term_counts = _ranges(netlist.gates.start, gates)
        wires, wire_counts = _ranges(netlist.first_wire, gates)
        reads = np.repeat(base, term_counts) + netlist.gates.wire[terms]
        return cls(gates, terms, wires, reads.tolist(), (np.repeat(base, wire_counts) + wires).tolist())

    def task(self, netlist: Netlist, live: dict[int, Words]) -> Task:
        names, rows = np.unique(np.array(self.reads, np.int64), return_inverse=True)
        gates, driven = self.gates, self.wires - netlist.signature.input_bits
        sums = Sums(
            _starts(netlist.gates.start, gates),
            rows.astype(np.int32),
            netlist.gates.weight[self.terms],
            netlist.gates.offset[gates],
        )
        first_wire = _starts(netlist.first_wire, gates).astype(np.int32)
        operands = [live[name] for name in names.tolist()]
        return Task(operands, sums, first_wire, netlist.taps[driven], netlist.tap_offset[driven])


def weighted_sum(params: Params, operands: list[Words], weights: NDArray[np.int8], offset: int) -> Words:
    """Of long ciphertexts or of short ones, whichever the operands are."""
    if operands and len(operands[0]) == params.n + 1:
        return reference.short_sum(params, np.array(operands), weights, offset)
    stacked = np.array(operands, np.int64).reshape(len(operands), params.long_dimension + 1)
    return reference.weighted_sum(params, stacked, weights, offset)


def perform(evaluator: Evaluator, task: Task) -> Words:
    """The task's wires, one a row."""
    params = evaluator.params
    sums = [
        weighted_sum(params, [task.operands[row] for row in rows], weights, offset)
        for rows, weights, offset in map(task.sums.row, range(len(task.sums)))
    ]
    if long := [gate for gate, total in enumerate(sums) if len(total) != params.n + 1]:
        for gate, short in zip(long, evaluator.switch(np.array([sums[gate] for gate in long])), strict=True):
            sums[gate] = short
    accumulators = evaluator.rotate(np.array(sums))
    spans = map(slice, task.first_wire[:-1], task.first_wire[1:])
    return np.concatenate(
        [
            evaluator.wires(accumulator, task.taps[span], task.tap_offset[span])
            for accumulator, span in zip(accumulators, spans, strict=True)
        ]
    )


def _ranges(
    start: NDArray[np.integer], rows: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """`start[r]:start[r + 1]` for each of `rows`, end to end, and their lengths."""
    packed = _starts(start, rows)
    counts = np.diff(packed)
    return np.repeat(start[rows] - packed[:-1], counts) + np.arange(packed[-1]), counts


def _starts(start: NDArray[np.integer], rows: NDArray[np.int32]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(start[rows + 1] - start[rows], dtype=np.int64)])
