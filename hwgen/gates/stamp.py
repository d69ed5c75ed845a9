"""Copies a kernel, a small netlist, into the store."""

import numpy as np

from hwgen.compiled import Array, entry
from hwgen.gates.store import Store, load, read_table, rotate, step


@entry
def stamp(
    s: Store, rows: tuple[Array, ...], spans: Array, first_wire: Array, tables: Array, wires: Array
) -> Array:
    """Adds a kernel, and gives its outputs' literals, or nothing if its inputs are too noisy.

    `rows` has its gates' sums, then its outputs'. `tables` has each driven wire's value at each residue.
    `wires` starts with the literals of its inputs, and has room for its other wires.
    """
    start, wire, weight, offset = rows
    gates, inputs, mask = len(first_wire) - 1, len(wires) - len(tables), 2 * s.slots - 1
    outputs = np.empty(len(offset) - gates, np.int64)
    literals = np.empty(len(wire) + 1, np.int64)
    weights = np.empty(len(wire) + 1, np.int64)
    # A wire whose gate reads only constants is the literal 0, plus its value here.
    fixed = np.zeros(len(wires), np.int64)
    for row in range(len(offset)):
        size = start[row + 1] - start[row]
        literals[size], weights[size] = 1, offset[row]
        for i in range(size):
            term = start[row] + i
            literals[i], weights[i] = wires[wire[term]], weight[term]
            weights[size] += weight[term] * fixed[wire[term]]
        norm = load(s, literals, weights, size + 1)
        if norm > s.budget:
            return outputs[:0]
        if row >= gates:
            outputs[row - gates] = step(s, norm)
            continue
        rotate(s, spans[row])
        for driven in range(first_wire[row], first_wire[row + 1]):
            if s.size:
                for residue in range(mask + 1):
                    s.table[residue] = tables[driven - inputs, residue]
                wires[driven] = read_table(s)
            else:
                wires[driven], fixed[driven] = 0, tables[driven - inputs, s.offset & mask]
    return outputs
