"""The cost model against the mapper, and the choice that rests on it."""

import pytest

from hwgen.gates import choose_params, map_graph
from hwgen.gates.estimate import Survey
from hwgen.ir.words import Op
from tests.gates.graphs import SETS, binary, dense

GRAPHS = {
    "add": binary(Op.ADD, 24),
    "mul": binary(Op.MUL, 20),
    "less": binary(Op.LTS, 40),
    "dense": dense(30, 3),
}


@pytest.mark.parametrize("slots", [2, 4, 8, 16])
@pytest.mark.parametrize("name", GRAPHS)
def test_the_estimate_is_near_the_count(name, slots):
    count = map_graph(GRAPHS[name], SETS[f"slots{slots}"]).rotations
    assert Survey(GRAPHS[name]).costs(SETS[f"slots{slots}"]).sum() == pytest.approx(count, rel=0.35)


def _chosen(name, cost, candidates, wide=False):
    paces = {params: lambda wires, sums, params=params: cost(params) for params in candidates}
    return choose_params(Survey(GRAPHS[name], wide=wide), paces)


def test_dear_rotations_are_chosen_only_where_they_save_enough():
    candidates = SETS["slots4"], SETS["slots8"]

    def cost(params):
        return {4: 1.0, 8: 1.7}[params.slots]

    assert _chosen("dense", cost, candidates).slots == 8
    assert _chosen("less", cost, candidates).slots == 4


def test_wide_sums_change_the_choice():
    """A heap gains far more from slots than a wide sum does."""
    candidates = SETS["slots4"], SETS["slots8"]
    for wide, slots in ((False, 8), (True, 4)):
        assert (
            _chosen("dense", lambda params: {4: 1.0, 8: 1.9}[params.slots], candidates, wide).slots == slots
        )
