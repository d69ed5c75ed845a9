"""A clocked circuit's word graph is kept as one cycle, and unrolled only for those who need all of it."""

import dataclasses
import itertools
from collections.abc import Sequence

from hwgen.ir.signature import Port, Signature
from hwgen.ir.words import Node, Op, WordGraph


def unrolled(graph: WordGraph) -> WordGraph:
    """The same function with no state: each other port gains a first axis, the cycle."""
    if graph.cycles is None:
        return graph
    cycles, (*inputs, stored), outputs = graph.cycles, graph.signature.inputs, graph.signature.outputs[:-1]

    def each_cycle(ports: Sequence[Port]) -> tuple[Port, ...]:
        return tuple(dataclasses.replace(port, shape=(cycles, *port.shape)) for port in ports)

    signature = Signature(graph.signature.entry, each_cycle(inputs), each_cycle(outputs))
    widths = [port.element.width for port in signature.inputs for _ in range(port.size)]
    nodes = [
        *(Node(Op.INPUT, width, attr=place) for place, width in enumerate(widths)),
        Node(Op.CONST, 1, attr=0),
    ]
    sources = [0] * len(nodes)
    state, results = [len(widths)] * stored.size, [list[int]() for _ in outputs]
    starts = [0, *itertools.accumulate(port.size for port in signature.inputs)]
    for cycle in range(cycles):
        elements = (
            start + cycle * port.size + i
            for start, port in zip(starts, inputs, strict=False)
            for i in range(port.size)
        )
        given, names = [*elements, *state], list[int]()
        for node, source in zip(graph.nodes, graph.node_source, strict=True):
            if node.op == Op.INPUT and isinstance(node.attr, int):
                names.append(given[node.attr])
            else:
                names.append(len(nodes))
                nodes.append(node._replace(args=tuple(names[arg] for arg in node.args)))
                sources.append(source)
        values = (names[output] for output in graph.outputs)
        for port, result in zip(outputs, results, strict=True):
            result += itertools.islice(values, port.size)
        state = list(values)
    return WordGraph(
        signature, nodes, sources, graph.sources, [node for result in results for node in result]
    )
