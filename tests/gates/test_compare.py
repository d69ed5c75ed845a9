"""Comparisons, selections and bitwise operations."""

import math

import pytest

from hwgen.ir.words import Op
from tests.gates.graphs import SETS, Graph, binary, mapped

EIGHT = SETS["slots8"]
SLOTS = pytest.mark.parametrize("params", [SETS[f"slots{n}"] for n in (2, 4, 8, 16)], ids=lambda p: p.name)


@SLOTS
def test_every_pair_of_small_words(params):
    g = Graph()
    a, b = g.input(5), g.input(5)
    ops = Op.EQ, Op.LTU, Op.LTS, Op.MINU, Op.MINS, Op.MAXU, Op.MAXS, Op.AND, Op.OR, Op.XOR
    mapped(g.done(*(g.op(op, a, b) for op in ops)), params, 1024)


@SLOTS
def test_every_word_against_every_constant(params):
    g = Graph()
    x, _ = g.input(13), g.input(1)
    bounds = [g.const(bound, 13) for bound in (0, 1, 127, 128, 0x0AAA, 0x1555, 0x1000, 0x1F80, 0x1FFF)]
    mapped(g.done(*(g.op(op, x, bound) for op in (Op.LTU, Op.LTS, Op.EQ) for bound in bounds)), params, 512)


@pytest.mark.parametrize("width", [5, 12, 64])
def test_costs_at_eight_slots(width):
    comparison = math.ceil(width / 3)
    assert mapped(binary(Op.LTS, width), EIGHT).rotations == comparison
    assert mapped(binary(Op.MAXU, width), EIGHT).rotations == comparison + width
    assert mapped(binary(Op.XOR, width), EIGHT).rotations == math.ceil(width / 2)


def test_a_swap_costs_what_a_maximum_does():
    g = Graph()
    a, b = g.input(9), g.input(9)
    assert mapped(g.done(g.op(Op.MINS, a, b), g.op(Op.MAXS, a, b)), EIGHT).rotations == 3 + 9


@pytest.mark.parametrize(("low", "high"), [(-8, 7), (0, 15), (5, 5), (9, 3), (-128, 0)])
@pytest.mark.parametrize("ops", [(Op.MAXS, Op.MINS), (Op.MINS, Op.MAXS), (Op.MAXU, Op.MINS)])
def test_a_clamp_in_either_order(ops, low, high):
    g = Graph()
    x = g.input(16)
    for op in ops:
        x = g.op(op, x, g.const(high if op == Op.MINS else low, 16))
    mapped(g.done(x), EIGHT, 200)


def test_a_loop_of_selections_is_refreshed_only_now_and_then():
    """At four slots a selection is one rotation and a linear step, so its noise adds up."""
    g = Graph()
    x = g.input(1)
    for _ in range(300):
        x = g.op(Op.SELECT, g.input(1), g.input(1), x)
    assert 300 < mapped(g.done(x), SETS["slots4"]).rotations < 400
