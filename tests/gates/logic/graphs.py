"""Word graphs of one operation, and netlists run on many words at once."""

import numpy as np

from hwgen.errors import Location
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Node, Op, Source, WordGraph


def graph_of(nodes, outputs):
    def port(name, node):
        return Port(name, Element("unsigned", node.width))

    inputs = tuple(port(f"arg{node.attr}", node) for node in nodes if node.op == Op.INPUT)
    results = tuple(port(f"result{i}", nodes[node]) for i, node in enumerate(outputs))
    source = Source("test", Location("test.mlir", 1, 1))
    return WordGraph(Signature("main", inputs, results), nodes, [0] * len(nodes), [source], outputs)


def one_operation(op, width, operand_widths, attr=None, constant=None):
    nodes = [Node(Op.INPUT, operand, attr=i) for i, operand in enumerate(operand_widths)]
    if constant is not None:
        nodes.append(Node(Op.CONST, width, attr=constant))
    return graph_of([*nodes, Node(op, width, tuple(range(len(nodes))), attr)], [len(nodes)])


def run_words(netlist, *operands):
    """An array of words for each argument gives one for each result. Gates work on all vectors at once."""
    slots, count = netlist.slots, len(operands[0])
    wires = [
        (np.asarray(words, np.uint64) >> bit & 1).astype(np.uint8)
        for words, port in zip(operands, netlist.signature.inputs, strict=True)
        for bit in range(port.bits)
    ]

    def total(sums, row):
        reads, weights, offset = sums.row(row)
        terms = (wires[wire] * weight for wire, weight in zip(reads, weights.view(np.uint8), strict=True))
        return sum(terms, np.full(count, offset % 256, np.uint8)) & 2 * slots - 1

    taps_set = (np.arange(slots)[:, None] + np.arange(2 * slots)) % (2 * slots) < slots
    tables = iter((netlist.taps @ taps_set + netlist.tap_offset[:, None]).astype(np.uint8))
    for gate, driven in enumerate(np.diff(netlist.first_wire)):
        sums = total(netlist.gates, gate).astype(np.intp)
        wires += [next(tables).take(sums) for _ in range(driven)]
    bits = [total(netlist.outputs, row) for row in range(len(netlist.outputs))]
    assert max(bit.max() for bit in bits) <= 1
    rows = iter(bits)
    return [
        sum(next(rows).astype(np.uint64) << i for i in range(port.bits)) for port in netlist.signature.outputs
    ]
