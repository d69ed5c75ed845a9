"""Dask workers against one process."""

import os
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.common import table
from hwgen import tfhe
from hwgen.flow import backends, mapping, reading
from hwgen.flow.options import Options
from hwgen.ir.netlist import Netlist
from hwgen.ir.words import WordGraph
from hwgen.progress import SILENT, Progress
from hwgen.runtime.cluster import local_cluster
from hwgen.runtime.cpu import run_cpu
from hwgen.tfhe.evaluator import Evaluator

VECTORS = 64
_LOOP = """func.func @main(%x: i8, %y: i8) -> i8 {{
  %r:2 = affine.for %i = 0 to {steps} iter_args(%a = %x, %b = %y) -> (i8, i8) {{
    %sum = arith.addi %a, %b : i8
    %mix = arith.xori %sum, %a : i8
    affine.yield %b, %mix : i8, i8
  }}
  return %r#1 : i8
}}"""


class _Clock(Progress):
    """The rate after the first fifth of the work, by when each worker has its key."""

    def __init__(self, victim: int | None = None) -> None:
        self.marks: list[tuple[int, float]] = []
        self.victim = victim

    def advance(self, done: int, total: int, unit: str) -> None:
        if done >= total / 5:
            self.marks.append((done, time.perf_counter()))
        if self.victim and done >= total / 2:
            os.kill(self.victim, signal.SIGKILL)
            self.victim = None

    @property
    def rate(self) -> float:
        (first, began), (last, ended) = self.marks[0], self.marks[-1]
        return (last - first) / (ended - began)


def loop_netlist(steps: int) -> Netlist:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "loop.mlir")).write_text(_LOOP.format(steps=steps))
        graph = reading.read(path, Options(), SILENT)
    assert isinstance(graph, WordGraph)
    return mapping.map_program(graph, Options(params="slots4"), SILENT)[0].netlist


def _rates(netlist: Netlist, key: tfhe.SeededEvalKey, inputs: np.ndarray) -> Iterator[list[object]]:
    clock = _Clock()
    expected = run_cpu(netlist, Evaluator(key.expand()), inputs, len(inputs), 1, progress=clock)
    yield ["one process, one thread", clock.rate, "", ""]
    alone = 0.0
    for workers, kill in ((1, False), (2, False), (2, True)):
        with local_cluster(workers) as cluster:
            clock = _Clock(next(iter(cluster.workers.values())).pid if kill else None)
            outputs = backends.on_cluster(netlist, key, inputs, len(inputs), clock, cluster.scheduler_address)
        alone = alone or clock.rate
        name = ("one worker", "two workers")[workers - 1] + (", one killed half way" if kill else "")
        yield [name, clock.rate, clock.rate / alone, "yes" if np.array_equal(outputs, expected) else "NO"]


def main() -> None:
    secret, key = tfhe.keygen(tfhe.named("slots4"))
    inputs = tfhe.encrypt(secret, np.random.default_rng(0).integers(0, 2, (VECTORS, 16))).expand()
    head = ["Where", "Rotations a second", "Against one worker (target 1.6 for two)", "Same bits"]
    table(head, _rates(loop_netlist(2), key, inputs), name="cluster.rates")
