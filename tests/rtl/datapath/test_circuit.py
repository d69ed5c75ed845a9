import dataclasses
import gc
import random

import pytest
from amaranth.hdl import Fragment
from amaranth.sim import Simulator

from hwgen.errors import Location, UsageError
from hwgen.ir.ranges import analyse
from hwgen.ir.signature import Assertion, Element, Port, Signature
from hwgen.ir.words import Node, Op, WordGraph
from hwgen.ir.words_eval import evaluate
from hwgen.rtl.datapath import Circuit, port_widths

BYTE = Element("unsigned", 8)
NODES = [
    *(Node(Op.INPUT, 8, attr=position) for position in range(3)),
    Node(Op.CONST, 8, attr=3),
    Node(Op.MUL, 8, (0, 1)),
    Node(Op.ADD, 8, (4, 2)),
    Node(Op.DIVU, 8, (5, 3)),
    Node(Op.SHRU, 8, (6, 3)),
    Node(Op.ADD, 8, (7, 0)),
    Node(Op.LTU, 1, (8, 2)),
]
SIGNATURE = Signature(
    "main",
    (Port("pair", BYTE, (2,)), Port("c", BYTE)),
    (Port("result", BYTE, (3,)),),
    (Assertion("too small", Location("a.mlir", 1)),),
)
GRAPH = WordGraph(SIGNATURE, NODES, outputs=[8, 1, 3, 9])


@pytest.mark.parametrize("stages", [0, 1, 2, 3, 9])
def test_results_follow_their_arguments_by_the_latency(stages):
    circuit, rng = Circuit(GRAPH, stages), random.Random(stages)
    vectors = [[rng.randrange(256) for _ in range(3)] for _ in range(40)]
    seen = []

    async def bench(context):
        for a, b, c in vectors + [[0, 0, 0]] * stages:
            context.set(circuit.in_pair, a | b << 8)
            context.set(circuit.in_c, c)
            seen.append((context.get(circuit.out_result), context.get(circuit.failed)))
            if stages:
                await context.tick()

    simulator = Simulator(circuit)
    simulator.add_clock(1e-6, if_exists=True)
    simulator.add_testbench(bench)
    simulator.run()
    totals = [((a * b + c) % 256 // 24 + a) % 256 for a, b, c in vectors]
    expected = [
        (total | b << 8 | 3 << 16, total < c) for total, (_, b, c) in zip(totals, vectors, strict=True)
    ]
    assert seen[circuit.latency :] == expected


def test_each_operation_that_is_more_than_wires_is_a_module():
    names = [name for _, name, _ in Fragment.get(Circuit(GRAPH), None).subfragments]
    assert names == ["mul_4", "add_5", "divu_6", "add_8", "ltu_9"]


def test_port_names_are_legal_and_distinct():
    ports = tuple(Port(name, BYTE) for name in ("a.b", "a b);", "é"))
    inputs, _ = port_widths(dataclasses.replace(SIGNATURE, inputs=ports))
    assert list(inputs) == ["in_0_a_b", "in_1_a_b", "in_2"]


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_negative_stages_are_refused():
    with pytest.raises(UsageError, match="negative"):
        Circuit(GRAPH, -1)
    gc.collect()


@pytest.mark.parametrize("terms", [1, 2, 5])
def test_a_dot_product_has_one_meaning_at_every_level(terms):
    rng = random.Random(terms)
    factors = [rng.randint(-9, 9) for _ in range(terms + 1)]
    nodes = [Node(Op.INPUT, 3, attr=i) for i in range(terms)]
    nodes += [Node(Op.SEXT, 10, (i,)) for i in range(terms)]
    nodes.append(Node(Op.DOT, 10, tuple(range(terms, 2 * terms)), tuple(factors)))
    ports = (Port("x", Element("int", 3), (terms,)),), (Port("y", Element("int", 10)),)
    graph = WordGraph(Signature("main", *ports), nodes, outputs=[2 * terms])
    circuit = Circuit(graph)
    ends = [[high if weight > 0 else low for weight in factors[1:]] for low, high in ((3, -4), (-4, 3))]
    vectors = ends + [[rng.randint(-4, 3) for _ in range(terms)] for _ in range(20)]
    totals = [factors[0] + sum(w * x for w, x in zip(factors[1:], xs, strict=True)) for xs in vectors]

    async def bench(context):
        for xs, total in zip(vectors, totals, strict=True):
            context.set(circuit.in_x, sum(x % 8 << 3 * i for i, x in enumerate(xs)))
            assert [context.get(circuit.out_y)] == evaluate(graph, [x % 8 for x in xs]) == [total % 1024]

    simulator = Simulator(circuit)
    simulator.add_testbench(bench)
    simulator.run()
    assert analyse(graph)[-1].read(10, signed=True) == tuple(totals[:2])
