"""Shallow sums: right on every carry chain, and as shallow as they promise."""

import pytest

from hwgen.gates import Survey, map_survey
from hwgen.ir.netlist_eval import levels
from hwgen.ir.words import Op
from tests.gates.graphs import SETS, binary, random_graph, vectors, verified


def _shallow(graph, slots, stride, inputs):
    params = SETS[f"slots{slots}"]
    return verified(graph, map_survey(Survey(graph), params, lambda *_: 1.0, stride=stride), params, inputs)


@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("slots", [4, 8, 16])
class TestEveryWay:
    @pytest.mark.parametrize("op", [Op.ADD, Op.SUB, Op.LTU])
    def test_a_carry_runs_from_any_column_to_any_other(self, op, slots, stride):
        runs = [((1 << end) - (1 << start), 1 << start) for end in range(42) for start in range(end)]
        inputs = [*runs, *((a, ~b % 2**41) for a, b in runs), *((a ^ b, a) for a, b in runs)]
        assert levels(_shallow(binary(op, 41), slots, stride, inputs)).max() <= (12 if slots == 4 else 8)

    def test_random_graphs(self, slots, stride):
        for graph in [binary(Op.MUL, 16), *(random_graph(seed + 100 * stride) for seed in range(25))]:
            _shallow(graph, slots, stride, vectors(graph, 40)[0])


def test_a_product_is_less_than_half_as_deep():
    graph = binary(Op.MUL, 16)
    plain, shallow = (_shallow(graph, 8, stride, vectors(graph, 8)[0]) for stride in (0, 3))
    assert levels(shallow).max() < levels(plain).max() / 2 and shallow.rotations < 1.6 * plain.rotations
