"""The analysis against the word evaluator."""

from dataclasses import replace

from hwgen.gates.demand import gather
from hwgen.ir import words_eval
from hwgen.ir.ranges import Range, analyse
from hwgen.ir.words import Op
from tests.gates.graphs import SYNTHESISED, Graph, random_graph, vectors


def test_every_value_lies_in_its_range():
    for seed in range(500):
        graph = random_graph(seed, SYNTHESISED * 2)
        ranges, everything = analyse(graph), replace(graph, outputs=list(range(len(graph.nodes))))
        for vector in vectors(graph, 16)[0]:
            values = words_eval.evaluate(everything, vector)
            for node, (low, high), value in zip(graph.nodes, ranges, values, strict=True):
                assert (value - low) % (1 << node.width) <= high - low, (seed, node)


def test_a_dot_product_has_its_exact_range():
    g = Graph()
    total = g.dot([g.input(8), g.input(8)], [3, -100])
    found = analyse(g.done(total))[total]
    assert found.read(32, True) == Range(-3 * 128 - 100 * 127, 3 * 127 + 100 * 128)
    assert found.shape(32) == (15, True)


def test_only_bits_that_reach_an_output_are_wanted():
    g = Graph()
    a, b, unused = g.input(8), g.input(8), g.input(8)
    total = g.op(Op.ADD, a, g.op(Op.SHL, b, g.const(2, 8)))
    facts = gather(g.done(g.op(Op.AND, total, g.const(0b11000, 8))))
    assert [facts.wanted[node] for node in (total, a, b, unused)] == [0b11000, 0b11111, 0b111, 0]
