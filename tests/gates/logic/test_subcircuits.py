"""Every operation, mapped, against the word graph's evaluator."""

import itertools
import random

import numpy as np
import pytest

from hwgen.gates import check
from hwgen.gates.logic import map_subcircuit, subcircuits
from hwgen.ir import words_eval
from hwgen.ir.words import Node, Op
from hwgen.tfhe import named
from tests.gates.logic.graphs import graph_of, one_operation, run_words

PAIRS = [Op(op) for op in range(Op.ADD, Op.MAXS + 1)]
COMPARISONS = [Op.EQ, Op.LTU, Op.LTS]
BY_CONSTANT = [Op.DIVU, Op.DIVS, Op.REMU, Op.REMS, Op.SHL, Op.SHRU, Op.SHRS]
MODES = ["even", "away", "floor", "ceil", "trunc"]


def assert_exact(graph, slots):
    """On every input there is."""
    netlist = map_subcircuit(graph, named(None, slots))
    check(netlist, named(None, slots))
    vectors = list(itertools.product(*(range(1 << port.bits) for port in graph.signature.inputs)))
    results = np.transpose(run_words(netlist, *np.transpose(vectors)))
    expected = np.array([words_eval.evaluate(graph, vector) for vector in vectors], np.uint64)
    for row, column in np.argwhere(results != expected)[:1]:
        node = graph.nodes[graph.outputs[column]]
        pytest.fail(f"{node} of {vectors[row]} is {results[row, column]}, not {expected[row, column]}")
    return netlist


def side_by_side(inputs, operations, constants=()):
    nodes = [Node(Op.INPUT, width, attr=i) for i, width in enumerate(inputs)]
    nodes += [Node(Op.CONST, inputs[0], attr=value) for value in constants]
    return graph_of(nodes + operations, list(range(len(nodes), len(nodes) + len(operations))))


@pytest.mark.parametrize(("width", "slots"), [(1, 8), (2, 16), (3, 8), (4, 2), (5, 4)])
def test_integer_operations(width, slots):
    rng = random.Random(width)
    operations = [Node(op, width, (0, 1)) for op in PAIRS] + [Node(op, 1, (0, 1)) for op in COMPARISONS]
    operations += [Node(op, width, (0,)) for op in (Op.CLZ, Op.CTZ, Op.POPCOUNT)]
    operations += [Node(Op.ZEXT, 9, (0,)), Node(Op.SEXT, 9, (0,)), Node(Op.TRUNC, 1, (0,))]
    operations += [Node(Op.SELECT, width, (2, 0, 1))]
    operations += [Node(Op.TABLE, 7, (0,), tuple(rng.randrange(128) for _ in range(1 << width)))]
    assert_exact(side_by_side([width, width, 1], operations), slots)


def test_constant_divisors_and_distances():
    constants = [0, 1, 3, 4, 6, 7, 32, 59, 63]
    operations = [Node(op, 6, (0, 1 + i)) for op in BY_CONSTANT for i in range(len(constants))]
    assert_exact(side_by_side([6], operations, constants), 4)


@pytest.mark.parametrize(("width", "exponent", "slots"), [(7, 3, 4), (7, 4, 2), (5, 2, 8)])
def test_every_pair_of_tiny_floats(width, exponent, slots):
    operations = [Node(op, width, (0, 1), exponent) for op in (Op.FADD, Op.FMUL, Op.FDIV)]
    operations += [Node(op, 1, (0, 1), exponent) for op in (Op.FEQ, Op.FLT, Op.FUNORDERED)]
    assert_exact(side_by_side([width, width], operations), slots)


@pytest.mark.parametrize(("width", "exponent"), [(10, 5), (10, 3)])
def test_every_tiny_float_rounds_and_converts(width, exponent):
    operations = [Node(Op.FROUND, width, (0,), (exponent, mode)) for mode in MODES]
    operations += [Node(op, bits, (0,), exponent) for op in (Op.FTOS, Op.FTOU) for bits in (1, 5, 20)]
    operations += [Node(op, bits, (0,), 4) for op in (Op.STOF, Op.UTOF) for bits in (8, 16)]
    targets = [(7, exponent), (13, exponent), (9, 6), (16, 8), (6, 2), (12, 2)]
    operations += [Node(Op.FCONVERT, bits, (0,), (exponent, target)) for bits, target in targets]
    assert_exact(side_by_side([width], operations), 4)


def test_one_bit_becomes_a_float():
    assert_exact(side_by_side([1], [Node(op, 16, (0,), 5) for op in (Op.STOF, Op.UTOF)]), 8)


def test_constants_and_negations_are_free():
    operations = [Node(op, 4, (0, 1)) for op in (Op.AND, Op.OR, Op.XOR)] + [Node(Op.SUB, 4, (0, 0))]
    assert assert_exact(side_by_side([4], operations, [5]), 4).rotations == 0


def test_a_graph_without_inputs():
    netlist = map_subcircuit(graph_of([Node(Op.CONST, 3, attr=5)], [0]), named(None, 4))
    assert netlist.outputs.offset.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("op", "operands", "slots", "most"),
    [
        (Op.ADD, [6, 6], 4, 6),
        (Op.ADD, [6, 6], 8, 3),
        (Op.SELECT, [1, 6, 6], 8, 6),
        (Op.AND, [6, 6], 8, 3),
        (Op.ADD, [6, 6], 2, 11),
    ],
)
def test_known_counts(op, operands, slots, most):
    assert assert_exact(one_operation(op, 6, operands), slots).rotations <= most


def test_a_noisy_result_lets_a_multiplexer_fit_four_slots():
    graph, params = one_operation(Op.SELECT, 6, [1, 6, 6]), named(None, 4)
    assert map_subcircuit(graph, params).rotations == 12
    assert map_subcircuit(graph, params, output_norm=12).rotations == 6


def test_a_subcircuit_is_mapped_once(monkeypatch, tmp_path):
    monkeypatch.setenv("HWGEN_CACHE", str(tmp_path))
    graph = one_operation(Op.CLZ, 4, [4])
    first = map_subcircuit(graph, named(None, 4))
    monkeypatch.delattr(subcircuits, "map_best")
    assert np.array_equal(map_subcircuit(graph, named(None, 4)).taps, first.taps)
    with pytest.raises(NameError):
        map_subcircuit(graph, named(None, 8))
