"""Compiles MLIR text and runs its word graph, for tests."""

import tempfile
from pathlib import Path

import pytest

from hwgen.dataflow import load
from hwgen.errors import HwgenError
from hwgen.ir.values import from_words, to_words
from hwgen.ir.words_eval import evaluate


def compiled(text, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.mlir")
        path.write_text(text, encoding="utf-8")
        return load(path, **options)


def words(ports, values):
    return [
        word for port, value in zip(ports, values, strict=True) for word in to_words(port, value).tolist()
    ]


def run(graph, *inputs):
    """The results, as numbers or nested lists."""
    found, results = evaluate(graph, words(graph.signature.inputs, inputs)), []
    for port in graph.signature.outputs:
        results.append(from_words(port, found[: port.size]).tolist())
        found = found[port.size :]
    return results


def failed_lines(graph, *inputs):
    assertions = graph.signature.assertions
    bits = evaluate(graph, words(graph.signature.inputs, inputs))[len(graph.outputs) - len(assertions) :]
    return sorted({check.location.line for check, bit in zip(assertions, bits, strict=True) if bit})


def marked_line(text):
    """The line that ends in `// here`."""
    return next(n for n, line in enumerate(text.splitlines(), 1) if line.endswith("// here"))


def assert_refused(text, reason, **options):
    with pytest.raises(HwgenError, match=reason) as caught:
        compiled(text, **options)
    assert caught.value.location.file.endswith("program.mlir")
    assert caught.value.location.line == marked_line(text)
    return caught.value
