"""Bit heaps: right on every input at small sizes, and as cheap as the arithmetic of the gates allows."""

import math

import pytest

from hwgen.gates.recode import digits
from hwgen.ir.words import Op
from tests.gates.graphs import SETS, Graph, binary, dense, mapped

EIGHT = SETS["slots8"]


@pytest.mark.parametrize("slots", [2, 4, 8, 16])
@pytest.mark.parametrize("op", [Op.ADD, Op.SUB, Op.MUL])
def test_every_pair_of_small_words(op, slots):
    mapped(binary(op, 5), SETS[f"slots{slots}"], 1024)


@pytest.mark.parametrize("width", [3, 7, 12, 33, 100])
def test_an_adder_takes_two_bits_a_rotation_at_eight_slots_and_one_at_four(width):
    assert mapped(binary(Op.ADD, width), EIGHT).rotations == math.ceil(width / 2)
    assert mapped(binary(Op.ADD, width), SETS["slots4"]).rotations == width


def test_peels_beat_counters():
    """A 7:3 counter removes four bits, and a full adder one."""
    g = Graph()
    graph = g.done(g.op(Op.POPCOUNT, g.input(600)))
    assert mapped(graph, EIGHT).rotations < 600 / 6
    assert mapped(graph, SETS["slots4"]).rotations < 600 / 2.7


@pytest.mark.parametrize("name", ["slots4", "slots8"])
def test_xor_products_beat_and_products(name):
    """By AND, the 24 x 25 / 2 partial products alone would take this many rotations."""
    params = SETS[name]
    by_and = 300 / (params.slots // 4) + 276 / (params.slots - 1)
    assert mapped(binary(Op.MUL, 24), params).rotations < by_and


def test_a_square_makes_each_partial_product_once():
    g = Graph()
    x = g.input(16)
    square = mapped(g.done(g.op(Op.MUL, x, x)), EIGHT)
    assert square.rotations < 0.65 * mapped(binary(Op.MUL, 16), EIGHT).rotations


def test_ranges_keep_a_wide_sum_of_narrow_words_narrow():
    g = Graph()
    wide = [g.resize(g.input(4), 64) for _ in range(2)]
    assert mapped(g.done(g.op(Op.ADD, *wide)), EIGHT, 256).rotations == 2


def test_a_sum_that_wraps_is_cut_before_it_is_widened():
    g = Graph()
    a, b = g.input(4), g.input(4)
    wide = g.resize(g.op(Op.ADD, a, b), 8)
    mapped(g.done(g.op(Op.ADD, wide, g.resize(a, 8))), EIGHT, 256)


def test_bits_that_are_shifted_away_cost_only_their_carry():
    g = Graph()
    total = g.op(Op.ADD, g.input(32), g.input(32))
    assert mapped(g.done(g.op(Op.SHRU, total, g.const(30, 32))), EIGHT).rotations == 30 // 3 + 1


def test_a_long_dot_product_shares_its_weights_digits():
    """Signed binary digits would put 22 bits a weight in the heap, which takes over 3 rotations."""
    assert mapped(dense(400, 1), EIGHT, 8).rotations < 2.6 * 400


@pytest.mark.parametrize("window", [2, 3, 5, 8])
def test_digits_add_up_and_keep_their_distance(window):
    for factor in [*range(-300, 300), 3**70]:
        found = digits(factor, window)
        assert sum(digit << shift for digit, shift in found) == factor
        assert all(digit % 2 and abs(digit) < 1 << (window - 1) for digit, _ in found)
        assert all(found[i + 1][1] - found[i][1] >= window for i in range(len(found) - 1))


def test_a_dot_product_costs_what_its_chain_does_and_pays_for_its_own_heap():
    weights, graphs = [37, -101, 58, 1, -64, 99], []
    for chained in (True, False):
        g = Graph()
        xs = [g.input(8) for _ in weights]
        wide = [g.resize(x, 32) for x in xs]
        total = g.dot(xs, weights) if chained else g.op(Op.DOT, *wide, attr=(0, *weights))
        graphs.append(g.done(g.op(Op.ADD, g.resize(total, 64), g.const(5, 64))))
    chain, dot = (mapped(graph, SETS["slots8"]) for graph in graphs)
    assert dot.rotations == pytest.approx(chain.rotations, abs=2)
    assert {dot.sources[source].operator for source in dot.gate_source} == {"dot"}
