"""The corpus's programs, as word graphs and as netlists."""

import json
from pathlib import Path

import numpy as np
import pytest

from hwgen.dataflow import load
from hwgen.errors import HwgenError
from hwgen.ir.words_eval import evaluate
from hwgen.tosa_to_arith import lower
from tests.dataflow.programs import compiled, run, words


def programs(corpus, pattern):
    found = [path for path in sorted(corpus.glob(pattern)) if not path.name.startswith("poly_")]
    assert found
    return found


def vectors_of(corpus, path):
    return Path(
        corpus / "cases" if "spellings" in path.parts else path.parent, path.name.split(".")[0] + ".json"
    )


def assert_gives_its_vectors(corpus, path, graph, limit=None):
    vectors = json.loads(vectors_of(corpus, path).read_text())["vectors"]
    for vector in vectors[:limit]:
        found = evaluate(graph, words(graph.signature.inputs, vector["inputs"]))
        assert found == words(graph.signature.outputs, vector["outputs"]), path.name


@pytest.mark.parametrize(
    "pattern",
    [
        "cases/*.mlir",
        "spellings/*/*.mlir",
        "reported/*.mlir",
        "benchmarks/*.mlir",
        "dynamic/*.mlir",
        "jax/[!n]*.mlir",
        "models/hello*.mlir*",
        "models/hello*.tflite",
    ],
)
def test_vectors(corpus, pattern):
    for path in programs(corpus, pattern):
        graph = load(path)
        assert_gives_its_vectors(corpus, path, graph, limit=2 if len(graph.nodes) > 10_000 else 40)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern",
    [
        "cases/*.mlir",
        "reported/dense_tosa_mixed.mlir",
        "reported/[ms]*.mlir",
        "models/[ma]*.tflite",
        "jax/[!n]*.mlir",
    ],
)
def test_vectors_on_the_clear_backend(hwgen, corpus, pattern):
    for path in programs(corpus, pattern):
        status, _, errors = hwgen("run", path, "--inputs", vectors_of(corpus, path), "--backend", "clear")
        assert status == 0, errors


@pytest.mark.slow
@pytest.mark.parametrize("form", ["arith", "affine"])
@pytest.mark.parametrize("pattern", ["cases/*.mlir", "reported/*.mlir", "models/hello*.mlir"])
def test_lowered_programs_compile_to_the_same(corpus, pattern, form):
    for path in programs(corpus, pattern):
        assert_gives_its_vectors(corpus, path, compiled(lower(path, form)), limit=4)


def test_float_functions_come_near_jax(corpus):
    for path in programs(corpus, "jax/near_*.mlir"):
        graph = load(path)
        for vector in json.loads(vectors_of(corpus, path).read_text())["vectors"]:
            np.testing.assert_allclose(run(graph, *vector["inputs"]), vector["outputs"], rtol=1e-5, atol=1e-6)


def test_loops_stay_rolled(corpus):
    assert len(lower(corpus / "reported" / "dense_tosa_legacy.mlir").splitlines()) < 200


@pytest.mark.parametrize(
    ("name", "line", "reason"),
    [
        ("collapse_not_contiguous", 5, "not contiguous"),
        ("index_past_the_end", 5, "index 4 is out of bounds"),
        ("past_the_end_of_a_view", 5, "index 5 is out of bounds"),
        ("reshape_zero_and_wildcard", 1, "cannot infer the -1"),
        ("secret_while_unbounded", 5, "depends on secret data and has no bound"),
        ("trillion_iterations", 2, "iterations, more than the limit"),
        ("yield_type_mismatch", 11, "doesn't match the element type"),
    ],
)
def test_refused(corpus, name, line, reason):
    path = corpus / "refused" / f"{name}.mlir"
    with pytest.raises(HwgenError, match=reason) as caught:
        load(path)
    assert (caught.value.location.file, caught.value.location.line) == (str(path), line)
