import numpy as np
import pytest

from tests.dataflow.programs import compiled, failed_lines, run
from tests.tosa_to_arith.upstream_cases import ALIASES, CASES, INDEX, SCALAR, A, B


@pytest.mark.parametrize("name", CASES)
def test_equals_numpy(name):
    body, expected = CASES[name]
    assert name in body
    result = f"tensor<{'x'.join(map(str, np.shape(expected)))}xi32>"
    head = f"func.func @main(%a: !m, %b: !m, %i: index, %s: i32) -> {result}"
    graph = compiled(f"{ALIASES}{head} {{\n{body}\nreturn %r : {result} }}", debug_assertions=True)
    assert run(graph, A, B, INDEX, SCALAR) == [np.asarray(expected).tolist()]
    assert not failed_lines(graph, A, B, INDEX, SCALAR)
