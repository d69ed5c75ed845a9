"""Running a polynomial program in NumPy, and making the rows that its accelerator is sent."""

import functools

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.poly.ring import check_modulus, choose_root
from hwgen.ir.poly import PolyNode, PolyOp, PolyProgram
from hwgen.runtime.poly.arithmetic import Row, as_row, forward, inverse, ring_product
from hwgen.schedule.poly.domains import Domain
from hwgen.schedule.poly.instructions import PolySchedule


def evaluate(program: PolyProgram, inputs: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The program's output rows, just as it is written. Only its own transforms need a root of unity."""
    q = program.modulus
    last_use = {arg: number for number, node in enumerate(program.nodes) for arg in node.args}
    last_use |= dict.fromkeys(program.outputs, len(program.nodes))

    @functools.cache
    def root() -> int:
        check_modulus(program.degree, q, program.location)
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
    rows = []
    for number, domain in schedule.feeds:
        row = _given(program.nodes[number], inputs, program.modulus)
        rows.append(row if domain == Domain.PLAIN else forward(row, schedule.size.core.root, program.modulus))
    return rows


def _given(node: PolyNode, inputs: NDArray[np.uint64], modulus: int) -> Row:
    return as_row(inputs[node.attr] if isinstance(node.attr, int) else node.attr, modulus)
