"""Whole graphs: random ones against the word evaluator, the corpus's targets, and the gate limit."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from hwgen.dataflow import load
from hwgen.errors import HwgenError
from hwgen.gates import map_graph, mapper
from hwgen.ir.limits import Limits
from hwgen.ir.netlist_eval import drivers
from hwgen.ir.words import Op
from tests.gates.graphs import SETS, Graph, binary, dense, mapped, random_graph

EIGHT = SETS["slots8"]


@pytest.mark.parametrize("name", SETS)
def test_random_graphs_agree_with_the_word_evaluator(name):
    # Seeds 10 and 133 take a remainder from a gate that a linear step also reads.
    for seed in [*range(40), 133]:
        mapped(random_graph(seed, tables=SETS[name].slots > 2), SETS[name], 24)


@pytest.mark.slow
@pytest.mark.parametrize("name", SETS)
def test_more_random_graphs(name):
    for seed in range(1000, 1400):
        mapped(random_graph(seed, tables=SETS[name].slots > 2), SETS[name], 32)


@pytest.mark.parametrize(("slots", "budget"), [(2, 7), (4, 8), (4, 24), (8, 24), (8, 64), (16, 100)])
def test_a_small_noise_budget_is_kept(slots, budget):
    params = replace(SETS[f"slots{slots}"], max_norm=float(budget))
    for seed in range(50, 70):
        mapped(random_graph(seed, tables=slots > 2), params, 16)


@pytest.mark.parametrize("shifted", [False, True])
def test_a_longer_convolution_keeps_few_more_ciphertexts_alive(shifted):
    def alive(length):
        g = Graph()
        xs = [g.input(8) for _ in range(length + 3)]
        wide = [g.resize(x, 32) for x in xs]
        # Each product is shared by two windows.
        products = [g.op(Op.MUL, x, g.const(85, 32)) for x in wide]
        sums = [g.op(Op.ADD, g.op(Op.ADD, products[i], products[i + 1]), wide[i + 3]) for i in range(length)]
        bits = [g.resize(g.op(Op.SHRU, total, g.const(14, 32)), 1) for total in sums] if shifted else sums
        netlist = map_graph(g.done(*bits), EIGHT)
        last = np.full(netlist.wires, -1)
        readers = np.repeat(np.arange(netlist.rotations), np.diff(netlist.gates.start))
        np.maximum.at(last, netlist.gates.wire, readers)
        made = drivers(netlist)
        return max(((made >= 0) & (made < gate) & (last >= gate)).sum() for gate in range(netlist.rotations))

    assert alive(80) < 1.5 * alive(8)


def test_the_benchmarks_meet_their_targets(corpus):
    folder = corpus / "benchmarks"
    for row in csv.DictReader((folder / "peers.csv").read_text(encoding="utf-8").splitlines()):
        netlist = mapped(load(folder / f"{row['program']}.mlir"), EIGHT, 16)
        assert netlist.rotations <= int(row["target_8_slots"]), row["program"]


@pytest.mark.parametrize(("slots", "most"), [(2, 2302), (4, 589), (8, 296), (16, 188)])
def test_a_dense_layer_takes_no_more_than_in_the_first_release(corpus, slots, most):
    graph = load(corpus / "benchmarks" / "dense_16x4.mlir")
    assert mapped(graph, SETS[f"slots{slots}"], 16).rotations <= most


def test_outputs_that_need_no_gate_get_none():
    g = Graph()
    x, _ = g.input(6), g.input(3)
    inverted = g.op(Op.XOR, x, g.const(-1, 6))
    shifted = g.op(Op.SHRS, x, g.const(2, 6))
    graph = g.done(x, inverted, shifted, g.const(5, 4), g.op(Op.SUB, x, x), g.op(Op.ADD, x, g.const(32, 6)))
    assert mapped(graph, EIGHT, 512).rotations == 0


def test_a_long_chain_needs_no_recursion():
    g = Graph()
    total, step = g.input(16), g.input(16)
    for _ in range(5000):
        total = g.op(Op.ADD, total, step)
    assert mapped(g.done(total), EIGHT, 4).rotations < 30


def test_gates_are_charged_to_the_line_that_made_them():
    g = Graph()
    a, b = g.input(8), g.input(8)
    total = g.op(Op.ADD, a, b)
    larger = g.op(Op.MAXS, total, b)
    netlist = mapped(g.done(larger), EIGHT)
    assert netlist.gate_source.tolist() == [total] * 4 + [larger] * 11


def test_the_gate_limit_is_exact():
    graph = binary(Op.ADD, 32)
    assert map_graph(graph, EIGHT, Limits(gates=16)).rotations == 16
    with pytest.raises(HwgenError, match=r"test.mlir:3: .* limit of 15 gates at this add") as refusal:
        map_graph(graph, EIGHT, Limits(gates=15))
    assert "--max-gates" in refusal.value.hint


@pytest.mark.parametrize("graph", [binary(Op.MUL, 40_000), binary(Op.DIVU, 20_000)], ids=["mul", "div"])
def test_a_program_far_over_the_limit_is_refused_before_any_gate(graph, monkeypatch):
    monkeypatch.delattr(mapper, "Lowering")
    with pytest.raises(HwgenError, match="limit of 50,000,000 gates"):
        map_graph(graph, EIGHT)


def test_too_many_terms_are_refused(monkeypatch):
    monkeypatch.setattr(mapper, "_MOST_TERMS", 10)
    g = Graph()
    a, b = g.input(8), g.input(8)
    with pytest.raises(HwgenError, match="10 terms"):
        map_graph(g.done(g.op(Op.MINS, g.op(Op.MAXU, a, b), b)), EIGHT)


def test_mapping_is_repeatable():
    first, second = (map_graph(dense(20, 2), EIGHT) for _ in range(2))
    assert first.gates.wire.tolist() == second.gates.wire.tolist()
    assert first.taps.tolist() == second.taps.tolist()
