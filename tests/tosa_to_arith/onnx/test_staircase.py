"""Requantisation, for every sum that can occur."""

import numpy as np
import pytest

from hwgen.ir.words import Op
from hwgen.tosa_to_arith.onnx import lines
from tests.onnx_models import Graph, check

SUMS = np.arange(-300_000, 300_001)


def requantised(factor, zero):
    return (np.rint(SUMS.astype(np.float32) * np.float32(factor)) + zero).clip(0, 255).astype(np.int64)


def fitted(factor, zero):
    wanted = requantised(factor, zero)
    steps = SUMS[np.searchsorted(wanted, np.arange(wanted[0], wanted[-1]) + 1)]
    stairs = lines.Staircase(steps, int(wanted[0]), -300_000, 300_000)
    return lines.fit(stairs) or lines.fit_nearly(stairs, float(np.float32(factor)), 0, zero)


def test_a_line_equals_float32_rounding_everywhere():
    random, kinds = np.random.default_rng(0), set()
    for factor in [*2.0 ** random.uniform(-12, -8, 40), 1.7, 0.3, 1 / 8, 3 / 64, 1 / 6, 1 / 36]:
        zero = int(random.integers(256))
        wanted, line = requantised(factor, zero), fitted(factor, zero)
        got = (lines.rounded(SUMS, line.m, line.b, line.s, line.ties) + line.offset).clip(
            wanted[0], wanted[-1]
        )
        for at, result in line.exceptions:
            got[at - SUMS[0]] = result
        assert np.array_equal(got, wanted), factor
        kinds.add("ties" if line.ties else "exceptions" if line.exceptions else "line")
    assert kinds == {"line", "ties", "exceptions"}


def test_onnx_runtime_agrees_at_the_exceptions(tmp_path):
    draws = np.float32(2.0 ** np.random.default_rng(0).uniform(-11, -10, 200))
    factor, line = next((each, line) for each in draws if (line := fitted(each, 0)).exceptions)
    g, scales = Graph(), np.float32([factor, 0.00123])
    x, zero = g.input("x", 1, 12, dtype=np.uint8), np.uint8(0)
    weights = np.uint8([[1, 1], *[[100, 100]] * 11])
    y = g.QLinearMatMul(x, 1.0, zero, weights, scales, np.uint8([0, 0]), 1.0, zero)
    sums = [at + step for at, _ in line.exceptions for step in (-1, 0, 1)]
    rows = [[np.uint8([[t % 100, *((t // 100 + np.arange(11)) // 11)]])] for t in sums]
    assert [int(row[0][0] @ weights[:, 0].astype(int)) for row in rows] == sums
    graph = check(g.save(tmp_path / "m.onnx", y), rows)
    assert sum(node.op == Op.EQ for node in graph.nodes) == len(line.exceptions)


@pytest.mark.parametrize("steps", [[], [7]])
def test_a_staircase_of_hardly_any_steps(steps):
    line = lines.fit(lines.Staircase(np.array(steps, np.int64), 3, -100, 100))
    got = lines.rounded(np.arange(-100, 101), line.m, line.b, line.s).clip(3, 3 + len(steps))
    assert got.tolist() == [3 + sum(total >= step for step in steps) for total in range(-100, 101)]
