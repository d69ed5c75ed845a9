import json

import numpy as np
import pytest

from hwgen.tosa_to_arith.operators import TOSA
from tests.dataflow.programs import compiled, failed_lines, run
from tests.dataflow.test_functions import SPELLINGS
from tests.tosa_to_arith.tosa_cases import CASES, RECORD

EXPECTED = json.loads(RECORD.read_text())


@pytest.mark.parametrize("name", CASES)
def test_equals_arms_reference_model(name):
    case = CASES[name]
    graph = compiled(case.text, debug_assertions=True)
    for inputs, expected in zip(case.vectors, EXPECTED[name], strict=True):
        assert np.ravel(run(graph, *inputs)).tolist() == expected
        assert not failed_lines(graph, *inputs)


def test_every_listed_operator_is_tested():
    tested_elsewhere = {"const", "const_shape", "apply_scale", "cond_if", "while_loop"}
    tested_elsewhere |= {name.removeprefix("tosa.") for names in SPELLINGS.values() for name in names} & TOSA
    assert {case.operator for case in CASES.values()} == TOSA - tested_elsewhere
