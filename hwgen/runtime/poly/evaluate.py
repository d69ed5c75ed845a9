"""Running a polynomial program in NumPy, and making the rows that its accelerator is sent."""

import functools

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.poly.ring import check_complete, choose_root
from hwgen.ir.poly import PolyNode, PolyOp, PolyProgram
from hwgen.runtime.poly.arithmetic import Row, as_row, forward, inverse, ring_product
from hwgen.schedule.poly.domains import Domain
from hwgen.schedule.poly.instructions import PolySchedule


def evaluate(program: PolyProgram, inputs: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The program's output rows, just as it is written. Only its own transforms need a root of unity."""
    limbs = zip(program.by_limb(), np.split(inputs, len(program.moduli)), strict=True)
    return np.concatenate([_evaluate(*limb) for limb in limbs])


def _evaluate(program: PolyProgram, inputs: NDArray[np.uint64]) -> NDArray[np.uint64]:
    q = program.modulus
    last_use = {arg: number for number, node in enumerate(program.nodes) for arg in node.args}
    last_use |= dict.fromkeys(program.outputs, len(program.nodes))

    @functools.cache
    def root() -> int:
        check_complete(program.degree, q, program.location)
        return choose_root(program.degree, q, program.root, program.location)

    rows: dict[int, Row] = {}
    for number, node in enumerate(program.nodes):
        args = [rows[arg] for arg in node.args]
        match node.op:
            case PolyOp.INPUT | PolyOp.CONST:
                rows[number] = _given(node, inputs, q)
            case PolyOp.ADD:
                rows[number] = (args[0] + args[1]) % q
            case PolyOp.SUB:
                rows[number] = (args[0] - args[1]) % q
            case PolyOp.MUL:
                rows[number] = ring_product(args[0], args[1], q)
            case PolyOp.POINTWISE | PolyOp.SCALE:
                rows[number] = args[0] * args[1] % q
            case PolyOp.NTT:
                rows[number] = forward(args[0], root(), q)
            case PolyOp.INTT:
                rows[number] = inverse(args[0], root(), q)
        for arg in {arg for arg in node.args if last_use[arg] == number}:
            del rows[arg]
    return np.array([rows[output] for output in program.outputs], np.uint64).reshape(-1, program.degree)


def feed_rows(program: PolyProgram, schedule: PolySchedule, inputs: NDArray[np.uint64]) -> list[Row]:
    """What the accelerator's input stream carries for one vector."""
    core, limbs, given = schedule.size.core, program.by_limb(), np.split(inputs, len(program.moduli))
    rows = []
    for number, domain, limb in schedule.feeds:
        q = program.moduli[limb]
        row = _given(limbs[limb].nodes[number], given[limb], q)
        rows.append(row if domain == Domain.PLAIN else forward(row, core.roots[limb], q, core.block))
    return rows


def _given(node: PolyNode, inputs: NDArray[np.uint64], modulus: int) -> Row:
    assert node.attr is not None
    return as_row(inputs[node.attr] if isinstance(node.attr, int) else node.attr, modulus)
