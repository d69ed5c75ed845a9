"""Declared ranges."""

import pytest

from hwgen.errors import HwgenError, UsageError
from hwgen.gates import map_graph
from hwgen.ir.values import to_words
from hwgen.tfhe import named
from tests.dataflow.programs import assert_refused, compiled, run
from tests.gates.logic.graphs import run_words

PRODUCT = """func.func @main(%a: i16, %b: i16, %f: f16) -> i16 {
  %p = arith.muli %a, %b : i16
  return %p : i16 }"""
COUNT = """func.func @main(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %r = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> i64 : i64 { // here
    %t = arith.addi %s, %i : i64
    scf.yield %t : i64 }
  return %r : i64 }"""


def test_a_range_shrinks_the_circuit_and_keeps_its_results():
    graph = compiled(PRODUCT, ranges={0: (-3, 4), "arg1": (5, 9)})
    assert [port.bounds for port in graph.signature.inputs] == [(-3, 4), (5, 9), None]
    small, whole = (map_graph(g, named(None, 4)) for g in (graph, compiled(PRODUCT)))
    assert small.rotations * 4 < whole.rotations
    a, b = zip(*((a, b) for a in range(-3, 5) for b in range(5, 10)), strict=True)
    (found,) = run_words(small, [x % 2**16 for x in a], b, [0] * len(a))
    assert found.tolist() == [x * y % 2**16 for x, y in zip(a, b, strict=True)]


def test_an_argument_keeps_the_name_that_the_text_gives_it():
    text = PRODUCT.replace("%f", "%arg2")
    graph = compiled(text, ranges={"b": (0, 1)}, bind={0: lambda port: to_words(port, 4)})
    assert [(port.alias, port.bounds) for port in graph.signature.inputs] == [("b", (0, 1)), ("", None)]


def test_a_range_bounds_a_loop():
    assert_refused(COUNT, "has no bound")
    graph = compiled(COUNT, ranges={0: (-1, 6)})
    assert [run(graph, n) for n in range(-1, 7)] == [[sum(range(n))] for n in range(-1, 7)]


def test_a_bound_value_must_be_in_its_range():
    with pytest.raises(HwgenError, match="declared range"):
        compiled(PRODUCT, ranges={0: (0, 3)}, bind={0: lambda port: to_words(port, 4)})


@pytest.mark.parametrize(
    ("ranges", "reason"),
    [
        ({3: (0, 1)}, "argument 3, which @main does not have"),
        ({"x": (0, 1)}, "argument x, which"),
        ({0: (0, 1), "arg0": (0, 2)}, "twice for arg0"),
        ({0: (2, 1)}, "is empty"),
        ({0: (0, 32768)}, "does not fit arg0, which is i16"),
        ({1: (-32769, 0)}, "does not fit arg1"),
        ({2: (0, 1)}, "is for integers"),
    ],
)
def test_bad_ranges(ranges, reason):
    with pytest.raises(UsageError, match=reason):
        compiled(PRODUCT, ranges=ranges)
