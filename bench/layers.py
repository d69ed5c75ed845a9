"""Quantised layers on one core, at secure parameters, and a 4-bit network beside Concrete."""

import json
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bench.common import corpus, table
from bench.peer import concrete
from hwgen import tfhe
from hwgen.flow import mapping, reading
from hwgen.flow.options import CPU, Options
from hwgen.flow.results import difference
from hwgen.ir.poly import PolyProgram
from hwgen.ir.values import from_bits, to_bits
from hwgen.ir.vectors import Vector, vectors_from
from hwgen.progress import SILENT
from hwgen.records import Json
from hwgen.runtime.cpu import run_cpu
from hwgen.runtime.inputs import encrypted
from hwgen.tfhe.evaluator import Evaluator

LAYERS = ("sums_128x50", "dense_128x50", "conv_16to16")
NETWORK, ROUNDS = "mlp4_64x16x10", 2
# The network's rescale divides by 2^5, and its clamp ends at 15.
SHIFT, TOP = 5, 15


class Layer:
    """A program of the corpus, compiled for the CPU, with its keys."""

    def __init__(self, name: str, slots: int | None) -> None:
        self.path = corpus() / "layers" / f"{name}.mlir"
        options = Options(slots=slots, board=CPU)
        program = reading.read(self.path, options, SILENT)
        assert not isinstance(program, PolyProgram)
        self.mapped, self.verdict = mapping.map_program(program, options, SILENT)
        self.vectors = vectors_from(self.path.with_suffix(".json"), self.mapped.signature)
        self.secret, self.key = tfhe.keygen(self.mapped.params)
        self.evaluator = Evaluator(self.key.expand())

    def seconds(self, vector: Vector) -> float:
        """CPU time of the evaluation alone. Its result is checked."""
        netlist, signature = self.mapped.netlist, self.mapped.signature
        inputs = encrypted(self.secret, netlist, to_bits(signature.inputs, vector.inputs))
        began = time.process_time()
        [outputs] = run_cpu(netlist, self.evaluator, [inputs], 1, threads=1)
        taken = time.process_time() - began
        values = from_bits(signature.outputs, tfhe.decrypt(self.secret, outputs))
        assert vector.outputs and not difference(signature.outputs, values, vector.outputs)
        return taken


def _layers() -> Iterator[list[object]]:
    for name in LAYERS:
        layer = Layer(name, 16)
        # The last two vectors drive a sum to its ends.
        seconds = min(map(layer.seconds, layer.vectors[-2:]))
        yield [
            name,
            layer.mapped.params.name,
            layer.mapped.netlist.rotations,
            seconds,
        ]


def _described(path: Path, samples: list[list[int]]) -> dict[str, object]:
    """Concrete sizes its integers by the samples, so those include the vectors that drive sums furthest."""
    arrays = map(np.squeeze, map(json.loads, re.findall(r"dense<(\[.*?\])> :", path.read_text("utf-8"))))
    constants = [array.tolist() for array in arrays if array.size > 1]
    random = np.random.default_rng(0).integers(TOP + 1, size=(200, len(samples[0]))).tolist()
    return {"constants": constants, "shift": SHIFT, "top": TOP, "samples": samples + random}


def _beside_concrete(ask: Callable[[object], Json]) -> None:
    layer = Layer(NETWORK, None)
    samples = [(np.ravel(vector.inputs[0]) & TOP).tolist() for vector in layer.vectors]
    about, times = ask(_described(layer.path, samples)), []
    for vector, sample in list(zip(layer.vectors, samples, strict=True))[-ROUNDS:]:
        answer = ask(sample)
        assert vector.outputs and answer["output"] == np.ravel(vector.outputs[0]).tolist()
        times.append((layer.seconds(vector), answer["seconds"]))
    (ours, theirs), params = np.min(times, axis=0).tolist(), layer.mapped.params
    whole = (
        np.prod(params.rotation_key_shape) * params.key_bits
        + np.prod(params.switch_key_shape) * params.ks_bits
    )
    seeded = layer.key.rotation_bodies.size * params.key_bits + layer.key.switch_bodies.size * params.ks_bits
    keys = f"{whole / 8e6:,.0f}, or {seeded / 8e6:,.0f} seeded", f"{about['key_bytes'] / 1e6:,.0f}"
    failures = round(layer.verdict.log2_failure), round(np.log2(about["failure"]))
    rows = [
        ["Bootstraps", layer.mapped.netlist.rotations, about["bootstraps"]],
        ["CPU s", ours, theirs],
        ["Against Concrete (target 1.5)", ours / theirs, 1.0],
        ["Evaluation keys, MB", *keys],
        ["log2 failure of a bootstrap", *failures],
    ]
    table(["", f"hwgen, `{params.name}`", f"Concrete {concrete.VERSION}"], rows, name="layers.concrete")


def main() -> None:
    with concrete.network() as ask:
        _beside_concrete(ask)
    table(["One vector", "Set", "Rotations", "CPU s"], _layers(), name="layers.int8")
