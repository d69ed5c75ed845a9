"""Programs as JAX exports them, against JAX's results."""

import base64
import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from hwgen.dataflow import load
from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith import lower
from hwgen.tosa_to_arith.sorting import network
from tests.dataflow.programs import assert_refused, compiled, failed_lines, run

CASES = json.loads(Path(__file__).with_name("jax_exports.json").read_text())


def shapes(case):
    return {index: np.shape(value) for index, value in enumerate(case["vectors"][0][0])}


def assert_gives_its_vectors(graph, case):
    for inputs, outputs in case["vectors"]:
        for found, expected in zip(run(graph, *inputs), outputs, strict=True):
            if case["exact"]:
                # As text, so that NaN equals itself and the zeros differ.
                assert str(np.array(found, float).tolist()) == str(np.array(expected, float).tolist())
            else:
                np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
        assert not failed_lines(graph, *inputs)


@pytest.mark.parametrize("name", CASES)
def test_exports(name):
    case = CASES[name]
    assert_gives_its_vectors(compiled(case["text"], shapes=shapes(case), debug_assertions=True), case)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "portable" in case])
def test_portable_artifacts(name, tmp_path):
    case = CASES[name]
    (path := tmp_path / "program.mlirbc").write_bytes(base64.b64decode(case["portable"]))
    assert_gives_its_vectors(load(path, shapes=shapes(case)), case)


@pytest.mark.parametrize("form", ["arith", "affine"])
@pytest.mark.parametrize("name", ["argsort", "scatter windows", "bitcast join"])
def test_lowered_programs_compile_to_the_same(name, form, tmp_path):
    (path := tmp_path / "program.mlir").write_text(CASES[name]["text"])
    assert_gives_its_vectors(compiled(lower(path, form)), CASES[name])


def test_networks_sort_every_input_of_zeros_and_ones():
    """Which proves that they sort any input. Up to 8 elements, no network has fewer comparators."""
    for size in range(12):
        rows = np.array(list(itertools.product((0, 1), repeat=size)))
        for kept in range(size + 1):
            (pairs, order), values = network(size, kept, Limits()), rows.copy()
            for a, b in pairs:
                values[:, [a, b]] = np.sort(values[:, [a, b]])
            assert np.array_equal(values[:, order], np.sort(rows)[:, :kept])
    assert [len(network(n, n, Limits())[0]) for n in range(2, 9)] == [1, 3, 5, 9, 12, 16, 19]


def test_a_sort_that_is_too_long_is_refused():
    text = """func.func @main(%x: tensor<9000000xi8>) -> tensor<9xi8> {
      %v, %i = chlo.top_k(%x, k = 9) : tensor<9000000xi8> -> (tensor<9xi8>, tensor<9xi32>) // here
      return %v : tensor<9xi8> }"""
    assert_refused(text, "sorting 9,000,000 elements would pass the limit", limits=Limits(gates=100_000))
