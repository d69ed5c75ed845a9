"""Synthesised operations, stamped into graphs."""

import pytest

from hwgen.gates import logic
from hwgen.ir.words import Op
from tests.gates.graphs import SETS, SYNTHESISED, Graph, mapped

FOUR, EIGHT = SETS["slots4"], SETS["slots8"]


@pytest.fixture
def synthesised(monkeypatch):
    graphs, real = [], logic.map_subcircuit
    monkeypatch.setattr(
        logic, "map_subcircuit", lambda graph, params: graphs.append(graph) or real(graph, params)
    )
    return graphs


def test_a_shape_is_synthesised_once_and_may_feed_itself(synthesised):
    g = Graph()
    x = g.input(4)
    for _ in range(12):
        x = g.op(Op.XOR, g.op(Op.SHRU, x, g.input(4)), g.input(4))
    mapped(g.done(x), FOUR)
    assert len(synthesised) == 1


@pytest.mark.parametrize("name", ["slots2", "slots4", "slots16"])
def test_operands_that_share_their_noise(name):
    g = Graph()
    x = g.op(Op.SELECT, g.input(1), g.input(4), g.input(4))
    mapped(g.done(g.op(Op.DIVU, x, x), g.op(Op.DIVU, x, g.op(Op.XOR, x, g.const(6, 4)))), SETS[name], 512)


def test_many_constants_share_a_general_kernel(synthesised):
    g = Graph()
    quotients = [g.op(Op.DIVU, g.input(4), g.const(divisor, 4)) for divisor in range(3, 15)]
    mapped(g.done(*quotients), FOUR)
    assert len(synthesised) == 7


def test_float_products_of_variables_and_constants():
    g = Graph()
    a, b = g.input(16), g.input(16)
    factors = [b, a, *(g.const(word, 16) for word in (0x3C00, 0xB555, 0x0003, 0x0000, 0x7C00, 0x7E00))]
    mapped(g.done(*(g.op(Op.FMUL, a, factor, attr=5) for factor in factors)), EIGHT, 400)


@pytest.mark.slow
@pytest.mark.parametrize("op", [*SYNTHESISED, Op.CLZ, Op.CTZ])
def test_each_integer_kernel_between_heaps(op):
    g = Graph()
    a, b = g.input(5), g.resize(g.input(3), 5)
    operands = [g.op(Op.ADD, a, b), b][: 2 if op in SYNTHESISED else 1]
    mapped(g.done(g.op(Op.MUL, g.op(op, *operands), a)), FOUR, 256)
