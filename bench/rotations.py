"""Blind rotations against HEIR's bootstraps, at each slot count, and at other widths and weights."""

import csv
import math
import random
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.common import corpus, table
from hwgen.dataflow import load
from hwgen.gates import check, map_graph
from hwgen.ir import netlist_eval, words_eval
from hwgen.ir.netlist import Netlist
from hwgen.ir.values import from_words, to_bits
from hwgen.ir.vectors import Vector, vectors_from
from hwgen.ir.words import WordGraph
from hwgen.tfhe import SLOTS, named


def _graph(path: Path) -> WordGraph:
    graph = load(path)
    assert isinstance(graph, WordGraph)
    return graph


def _mapped(graph: WordGraph, vectors: list[Vector], slots: int) -> Netlist:
    """A count stands only if its netlist passes the checker and gives the vectors' outputs."""
    params, signature = named(slots=slots), graph.signature
    netlist = map_graph(graph, params)
    check(netlist, params)
    found = netlist_eval.evaluate(netlist, np.array([to_bits(signature.inputs, v.inputs) for v in vectors]))
    if not np.array_equal(found, [to_bits(signature.outputs, v.outputs or []) for v in vectors]):
        raise SystemExit(f"a netlist at {slots} slots is wrong")
    return netlist


def _random_vectors(graph: WordGraph) -> list[Vector]:
    rng, (result,) = random.Random(0), graph.signature.outputs
    vectors = []
    for _ in range(50):
        ports = graph.signature.inputs
        words = [[rng.getrandbits(port.element.width) for _ in range(port.size)] for port in ports]
        outputs = words_eval.evaluate(graph, [word for port in words for word in port])
        inputs = [from_words(port, values) for port, values in zip(ports, words, strict=True)]
        vectors.append(Vector(inputs, [from_words(result, outputs)]))
    return vectors


def _binary(operation: str, width: int, result: int | None = None) -> str:
    return f"""func.func @main(%a: i{width}, %b: i{width}) -> i{result or width} {{
      %r = arith.{operation} %a, %b : i{width}
      return %r : i{result or width} }}"""


def _dense(inputs: int, outputs: int, seed: int, relu: bool) -> str:
    weights = np.random.default_rng(seed).integers(-127, 128, (1, inputs, outputs)).tolist()
    x, w, y = f"tensor<1x1x{inputs}xi8>", f"tensor<1x{inputs}x{outputs}xi8>", f"tensor<1x1x{outputs}xi32>"
    return f"""func.func @main(%x: {x}) -> {y} {{
      %w = arith.constant dense<{weights}> : {w}
      %zero = arith.constant dense<0> : {y}
      %sum = tosa.matmul %x, %w : ({x}, {w}) -> {y}
      %relu = arith.maxsi %sum, %zero : {y}
      return {"%relu" if relu else "%sum"} : {y} }}"""


def _lookup(bits: int) -> str:
    entries = np.random.default_rng(bits).integers(-128, 128, 1 << bits).tolist()
    return f"""func.func @main(%a: i{bits}) -> i8 {{
      %t = arith.constant dense<{entries}> : tensor<{1 << bits}xi8>
      %i = arith.index_castui %a : i{bits} to index
      %r = tensor.extract %t[%i] : tensor<{1 << bits}xi8>
      return %r : i8 }}"""


def _variants() -> Iterator[tuple[str, str, str, float]]:
    """A name, a program, the benchmark of its kind, and its size over that benchmark's."""
    for width in (13, 64):
        yield f"add{width}", _binary("addi", width), "add32", width / 32
        yield f"cmp{width}", _binary("cmpi slt,", width, 1), "cmp32", width / 32
        yield f"max{width}", _binary("maxsi", width), "max8", width / 8
        yield f"mul{width}", _binary("muli", width), "mul16", width * (width + 1) / (16 * 17)
    for inputs, seed in ((8, 1), (8, 2), (100, 3)):
        yield f"dot{inputs}, seed {seed}", _dense(inputs, 1, seed, False), "dot8", inputs / 8
    for inputs, outputs in ((16, 4), (10, 7), (64, 10)):
        program = _dense(inputs, outputs, 4, True)
        yield f"dense {inputs}x{outputs}, seed 4", program, "dense_16x4", inputs * outputs / 64
    for bits in (6, 10):
        yield f"lut{bits}", _lookup(bits), "lut8", 2**bits / 256


def _variant_rows(targets: dict[str, int]) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "variant.mlir"
        for name, program, kind, size in _variants():
            path.write_text(program, encoding="utf-8")
            graph = _graph(path)
            count, target = (
                _mapped(graph, _random_vectors(graph), 8).rotations,
                math.ceil(targets[kind] * size),
            )
            yield [name, count, target, kind, "yes" if count <= target else "NO"]


def main() -> None:
    folder = corpus() / "benchmarks"
    peers = list(csv.DictReader((folder / "peers.csv").read_text(encoding="utf-8").splitlines()))
    targets = {peer["program"]: int(peer["target_8_slots"]) for peer in peers}
    rows, gains = [], []
    for peer in peers:
        name, heir = peer["program"], int(peer["heir_lut3"])
        graph = _graph(folder / f"{name}.mlir")
        vectors = vectors_from(folder / f"{name}.json", graph.signature)
        netlists = {slots: _mapped(graph, vectors, slots) for slots in SLOTS}
        counts = {slots: netlist.rotations for slots, netlist in netlists.items()}
        depths = int(netlist_eval.levels(netlists[8]).max()), peer["heir_lut3_depth"]
        gains.append(heir / counts[8])
        others = counts[2], int(peer["heir_boolean"]), counts[4], counts[16]
        rows.append([name, counts[8], targets[name], heir, gains[-1], *depths, *others])
    rows.append(["geometric mean", "", "", "", statistics.geometric_mean(gains), *[""] * 6])

    head = ["Kernel", "8 slots", "Target", "HEIR's lookups", "Ratio", "Depth", "HEIR's depth", "2 slots"]
    table([*head, "HEIR's two-input gates", "4 slots", "16 slots"], rows, name="rotations.heir")
    print("Other widths and weights at 8 slots, against a benchmark's target scaled by size:\n")
    table(["Program", "Rotations", "Scaled target", "From", "Met"], _variant_rows(targets))
