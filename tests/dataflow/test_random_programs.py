"""Random programs agree between MLIR's JIT, the word graph and the mapped netlist."""

import numpy as np
import pytest

from hwgen.gates import check, map_graph
from hwgen.ir import netlist_eval
from hwgen.ir.words_eval import evaluate
from hwgen.tfhe import named
from tests.dataflow import jit
from tests.dataflow.programs import compiled
from tests.dataflow.random_programs import RandomProgram


def bits(words, widths):
    return [word >> place & 1 for word, width in zip(words, widths, strict=True) for place in range(width)]


def agreed_graphs(seeds, *, light=False, debug_assertions=False):
    programs = [RandomProgram(seed, light) for seed in seeds]
    for seed, program, expected in zip(seeds, programs, jit.run_all(programs), strict=True):
        graph = compiled(program.text, debug_assertions=debug_assertions)
        passed = [0] * len(graph.signature.assertions)
        for vector, words in zip(program.vectors, expected, strict=True):
            assert evaluate(graph, vector) == words + passed, f"the word graph differs: seed {seed}, {vector}"
        yield seed, program, expected, graph


@pytest.mark.parametrize(
    ("seeds", "debug_assertions"),
    [(range(16), False), (range(16, 24), True), pytest.param(range(24, 120), False, marks=pytest.mark.slow)],
)
def test_word_graph_equals_the_jit(seeds, debug_assertions):
    assert len(list(agreed_graphs(seeds, debug_assertions=debug_assertions))) == len(seeds)


@pytest.mark.parametrize(
    ("seeds", "light"), [(range(6), True), pytest.param(range(3), False, marks=pytest.mark.slow)]
)
def test_netlist_equals_the_jit(seeds, light):
    for seed, program, expected, graph in agreed_graphs(seeds, light=light):
        params = named(None, (4, 8, 2, 16)[seed % 4])
        netlist = map_graph(graph, params)
        check(netlist, params)
        inputs = np.array([bits(vector, program.inputs) for vector in program.vectors], np.uint8)
        found = netlist_eval.evaluate(netlist, inputs).tolist()
        assert found == [bits(words, program.outputs) for words in expected], (
            f"the netlist differs: seed {seed}"
        )
