"""Constant tables, and cones that become tables."""

import random

import pytest

from hwgen.ir.words import Op
from tests.gates.graphs import SETS, Graph, mapped

EIGHT = SETS["slots8"]


def entries(bits, width):
    rng = random.Random(bits)
    return tuple(rng.getrandbits(width) for _ in range(1 << bits))


def table(bits, width):
    g = Graph()
    return g.done(g.op(Op.TABLE, g.input(bits), width=width, attr=entries(bits, width)))


@pytest.mark.parametrize("name", [name for name, params in SETS.items() if params.slots > 2])
@pytest.mark.parametrize("bits", [1, 2, 3, 4, 5, 8])
def test_every_entry(name, bits):
    mapped(table(bits, 5), SETS[name], 256)


def test_a_byte_table_takes_a_rotation_for_eight_entries():
    cells, decoder, low_bits, results = 32, 9, 1, 8
    assert mapped(table(8, 8), EIGHT, 256).rotations == cells + decoder + low_bits + results


def test_entries_that_cannot_be_read_cost_nothing():
    g = Graph()
    index = g.op(Op.MINU, g.input(10), g.const(519, 10))
    part = mapped(g.done(g.op(Op.TABLE, index, width=8, attr=entries(10, 8))), EIGHT, 1024)
    assert part.rotations < 0.65 * mapped(table(10, 8), EIGHT, 1024).rotations


def test_an_index_with_repeated_and_constant_bits():
    g = Graph()
    index = g.op(Op.XOR, g.op(Op.SHL, g.resize(g.input(4), 8), g.const(1, 8)), g.const(0x41, 8))
    mapped(g.done(g.op(Op.TABLE, index, width=6, attr=entries(8, 6))), EIGHT)


def polynomial(g, x):
    wide = value = g.resize(x, 32)
    for coefficient in (77, -5, 1234567):
        value = g.op(Op.ADD, g.op(Op.MUL, value, wide), g.const(coefficient, 32))
    return g.resize(g.op(Op.SHRS, value, g.const(13, 32)), 8)


def test_much_work_on_one_byte_becomes_a_table():
    g = Graph()
    first, second = polynomial(g, g.input(8)), polynomial(g, g.op(Op.MAXS, g.input(8), g.input(8)))
    graph = g.done(g.op(Op.ADD, first, second))
    assert mapped(graph, EIGHT, 300).rotations <= 2 * 50 + 11 + 4 + 6


def test_little_work_on_one_byte_does_not():
    g = Graph()
    x = g.op(Op.ADD, g.op(Op.MUL, g.input(8), g.const(5, 8)), g.const(3, 8))
    assert mapped(g.done(g.op(Op.MAXS, x, g.const(0, 8))), EIGHT, 256).rotations < 12
