"""Word graphs of one operation, and netlists run on many words at once."""

import numpy as np

from hwgen.errors import Location
from hwgen.ir.netlist_eval import evaluate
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
    """An array of words for each argument gives one for each result."""
    columns = [
        np.unpackbits(np.asarray(words, "<u8")[:, None].view(np.uint8), axis=1, bitorder="little")[
            :, : port.bits
        ]
        for words, port in zip(operands, netlist.signature.inputs, strict=True)
    ]
    bits = evaluate(netlist, np.hstack(columns))
    ends = np.cumsum([port.bits for port in netlist.signature.outputs])
    return [
        sum(part[:, i].astype(np.uint64) << np.uint64(i) for i in range(part.shape[1]))
        for part in np.split(bits, ends, axis=1)[:-1]
    ]
