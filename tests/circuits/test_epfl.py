import dataclasses

import pytest

from bench.circuits import PUBLISHED, compare_on_random_vectors, prove
from hwgen.circuits import map_circuit, read_circuit
from hwgen.errors import MismatchError
from hwgen.gates import check
from hwgen.tfhe import named
from hwgen.tools import ToolError

pytestmark = pytest.mark.slow

FIRST_RELEASE = {"adder": 128, "max": 1087, "multiplier": 7164, "sin": 1235, "voter": 1275}


@pytest.mark.parametrize("name", PUBLISHED)
def test_no_more_rotations_than_the_best_published_or_the_first_release(corpus, name):
    path, params = corpus / "circuits" / f"{name}.blif", named(None, 4)
    netlist = map_circuit(read_circuit(path), params)
    assert netlist.rotations <= min(PUBLISHED[name], FIRST_RELEASE[name])
    check(netlist, params)
    compare_on_random_vectors(netlist, path)


def test_the_proof_holds_and_both_checks_see_a_planted_fault(corpus):
    path = corpus / "circuits" / "adder.blif"
    netlist = map_circuit(read_circuit(path), named(None, 4))
    prove(netlist, path)
    offsets = netlist.gates.offset.copy()
    offsets[70] += 1
    faulty = dataclasses.replace(netlist, gates=dataclasses.replace(netlist.gates, offset=offsets))
    with pytest.raises(ToolError, match="proof did fail"):
        prove(faulty, path)
    with pytest.raises(MismatchError):
        compare_on_random_vectors(faulty, path)
