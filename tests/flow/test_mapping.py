"""What the goal and the target make of a program, and the corpus's layers at the sets that they choose."""

import numpy as np
import pytest

from hwgen.dataflow import load
from hwgen.flow.mapping import map_program
from hwgen.flow.options import Options
from hwgen.flow.targets import Target
from hwgen.ir.netlist_eval import evaluate, levels
from hwgen.ir.values import to_bits
from hwgen.ir.vectors import vectors_from
from hwgen.ir.words import Op
from hwgen.progress import SILENT
from tests.gates.graphs import binary, dense, vectors, verified


@pytest.mark.parametrize("graph", [binary(Op.MUL, 16), binary(Op.ADD, 48)], ids=["mul16", "add48"])
def test_latency_spends_rotations_on_depth_and_throughput_does_not(graph):
    soon, bulk = (
        map_program(graph, Options(board="ecpix5", goal=goal), SILENT)[0]
        for goal in ("latency", "throughput")
    )
    verified(graph, soon.netlist, soon.params, vectors(graph, 20)[0])
    target, ways = Target.of("ecpix5"), [(each.netlist, each.params, each.size) for each in (soon, bulk)]

    assert levels(soon.netlist).max() < levels(bulk.netlist).max()
    assert target.seconds(*ways[0]) < 0.8 * target.seconds(*ways[1])
    assert target.seconds_in_bulk(*ways[1][:2]) < target.seconds_in_bulk(*ways[0][:2])


def test_the_choice_of_parameters_counts_on_wide_sums():
    mapped, verdict = map_program(dense(64, 8), Options(board="cpu"), SILENT)
    assert mapped.netlist.wide and mapped.netlist.rotations <= 8 * 22
    assert verdict.log2_failure <= -128 and mapped.params.security_bits >= 128
    rotation = Target.of("cpu").pace(mapped.params)(0, 1)
    assert (
        Target.of("cpu").seconds_in_bulk(mapped.netlist, mapped.params) > mapped.netlist.rotations * rotation
    )


@pytest.mark.parametrize(
    ("name", "most"),
    [("sums_128x50", 450), ("dense_128x50", 800), ("conv_16to16", 900), ("mlp4_64x16x10", 200)],
)
def test_the_layers_give_their_vectors_in_few_rotations(name, most, corpus):
    graph = load(path := corpus / "layers" / f"{name}.mlir")
    netlist = map_program(graph, Options(board="cpu", slots=16), SILENT)[0].netlist
    signature, given = graph.signature, vectors_from(path.with_suffix(".json"), graph.signature)
    found = evaluate(netlist, np.array([to_bits(signature.inputs, vector.inputs) for vector in given]))

    assert np.array_equal(found, [to_bits(signature.outputs, vector.outputs) for vector in given])
    assert netlist.rotations <= most
    billed = [netlist.sources[source].operator for source in netlist.gate_source]
    assert billed.count("tosa.conv2d") > 0.65 * netlist.rotations
