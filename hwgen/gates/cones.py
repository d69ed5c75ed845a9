"""Replaces work that depends on one narrow value by tables of that value, where they are cheaper.

An activation between two rescales is such a cone, and so is any program with one byte of input.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwgen.gates.costs import Work, table_work
from hwgen.gates.demand import Facts
from hwgen.ir.ranges import constant
from hwgen.ir.words import Node, Op, WordGraph
from hwgen.ir.words_eval import apply, signed

_WIDEST_INDEX = 12
_MOST_EVALUATIONS = 20_000_000
# Both costs are modelled, so a table must win clearly.
_MARGIN = 1.25


@dataclass(frozen=True, eq=False)
class Cone:
    """`nodes` depend on `root` alone, and `exits` are those that the rest of the program reads."""

    root: int
    nodes: list[int]
    exits: list[int]
    work: NDArray[np.float64]
    as_tables: Work

    def saving(self, prices: Work) -> float:
        """The rotations that tables save, or 0 if they should not be used."""
        direct, tables = float(self.work @ prices), float(np.dot(self.as_tables, prices))
        return direct - tables if direct > _MARGIN * tables + len(self.exits) else 0.0


def find_cones(graph: WordGraph, facts: Facts, work: NDArray[np.float32]) -> list[Cone]:
    nodes, busy = graph.nodes, np.count_nonzero(work, axis=1).tolist()
    # The earliest narrow node that each depends on alone: -1 for a constant, -2 if there is none.
    roots = [-1] * len(nodes)
    for index, node in enumerate(nodes):
        if not facts.wanted[index] or facts.ranges[index].low == facts.ranges[index].high:
            continue
        found = {roots[arg] for arg in node.args} - {-1}
        root = found.pop() if len(found) == 1 else -2
        roots[index] = index if root == -2 and facts.shapes[index][0] <= _WIDEST_INDEX else root

    # What costs nothing at a cone's edge stays outside it: a product may yet join a larger heap.
    members: dict[int, list[int]] = {}
    feeds_cone, exits = set(), set(graph.outputs)
    for index in reversed(range(len(nodes))):
        root = roots[index]
        if 0 <= root != index and (busy[index] or index in feeds_cone):
            members.setdefault(root, []).append(index)
            feeds_cone.update(nodes[index].args)
        elif root != -1:
            exits.update(nodes[index].args)

    cones = []
    for root, inside in members.items():
        index_bits = facts.shapes[root][0]
        if 1 < len(inside) <= _MOST_EVALUATIONS >> index_bits:
            leaving = [node for node in inside if node in exits]
            bits = sum((facts.wanted[node] % (1 << facts.shapes[node][0])).bit_count() for node in leaving)
            total = work[inside].sum(axis=0, dtype=np.float64)
            cones.append(Cone(root, inside[::-1], leaving, total, table_work(index_bits, bits)))
    return cones


def tabulate(graph: WordGraph, facts: Facts, cones: list[Cone]) -> WordGraph:
    """The graph with a table for each exit. The cones' other nodes stay, but nothing reads them."""
    tables: dict[int, tuple[int, tuple[int, ...]]] = {}
    evaluated: dict[object, list[tuple[int, ...]]] = {}
    for cone in cones:
        steps, places = program(graph, facts, cone.root, cone.nodes)
        key = (steps, facts.ranges[cone.root], tuple(places[node] for node in cone.exits))
        if key not in evaluated:
            columns = _evaluate(steps, _root_values(graph, facts, cone.root))
            evaluated[key] = [tuple(columns[place]) for place in key[2]]
        tables.update((node, (cone.root, t)) for node, t in zip(cone.exits, evaluated[key], strict=True))

    result = replace(graph, nodes=[], node_source=[])
    moved: list[int] = []
    for index, (node, source) in enumerate(zip(graph.nodes, graph.node_source, strict=True)):
        if index in tables:
            root, entries = tables[index]
            address, bits = moved[root], facts.shapes[root][0]
            if bits < graph.nodes[root].width:
                result.nodes.append(Node(Op.TRUNC, bits, (address,)))
                result.node_source.append(source)
                address = len(result.nodes) - 1
            result.nodes.append(Node(Op.TABLE, node.width, (address,), entries))
        else:
            result.nodes.append(
                Node(node.op, node.width, tuple([moved[arg] for arg in node.args]), node.attr)
            )
        result.node_source.append(source)
        moved.append(len(result.nodes) - 1)
    result.outputs = [moved[output] for output in graph.outputs]
    return result


def program(
    graph: WordGraph, facts: Facts, root: int, nodes: list[int]
) -> tuple[tuple[Node, ...], dict[int, int]]:
    """A cone as nodes of its own, the root first; and where each of the graph's nodes went."""
    steps, places = [Node(Op.INPUT, graph.nodes[root].width)], {root: 0}
    for index in nodes:
        node = graph.nodes[index]
        for arg in node.args:
            if arg not in places:
                # It is a constant, or else none of its bits matter.
                width, places[arg] = graph.nodes[arg].width, len(steps)
                steps.append(Node(Op.CONST, width, attr=constant(facts.ranges[arg], width) or 0))
        places[index] = len(steps)
        steps.append(node._replace(args=tuple(places[arg] for arg in node.args)))
    return tuple(steps), places


def _root_values(graph: WordGraph, facts: Facts, root: int) -> list[int]:
    """The root for each value of its low bits. One that cannot occur is replaced by one that can."""
    (bits, extends_sign), (low, high) = facts.shapes[root], facts.ranges[root]
    mask = (1 << graph.nodes[root].width) - 1
    values = (signed(address, bits) if extends_sign else address for address in range(1 << bits))
    return [(value if (value - low) & mask <= high - low else low) & mask for value in values]


def _evaluate(steps: tuple[Node, ...], roots: list[int]) -> list[list[int]]:
    columns = [roots]
    for op, width, args, attr in steps[1:]:
        if isinstance(attr, int) and op == Op.CONST:
            columns.append([attr] * len(roots))
        else:
            operands = zip(*(columns[arg] for arg in args), strict=True)
            columns.append([apply(op, width, steps[args[0]].width, words, attr) for words in operands])
    return columns
