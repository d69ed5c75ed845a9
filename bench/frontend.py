"""The front end alone, from a file to its word graph: the models, how it scales, and how soon it refuses."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from bench import networks
from bench.common import ROOT, corpus, table
from hwgen.dataflow import load
from hwgen.errors import HwgenError
from hwgen.ir.words import WordGraph
from hwgen.tosa_to_arith import lower

_MODELS = (
    "models/micro_speech_quantized.tosa.mlir",
    "models/ad01_int8.tosa.mlir",
    "reported/dense_tosa_legacy.mlir",
)


class _Cost(NamedTuple):
    """CPU seconds and resident megabytes of hwgen and its MLIR child, start-up included."""

    seconds: float
    megabytes: int
    words: int | None


def _measure_here(path: str) -> _Cost:
    try:
        graph = load(path)
        words = len(graph.nodes) if isinstance(graph, WordGraph) else 0
    except HwgenError:
        words = None
    children = psutil.Process().children()
    seconds = time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)
    size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 + sum(
        c.memory_info().rss for c in children
    )
    return _Cost(seconds, size >> 20, words)


def _measure(path: Path) -> _Cost:
    command = [sys.executable, "-m", "bench.frontend", path]
    return _Cost(*json.loads(subprocess.check_output(command, cwd=ROOT)))


def _matmul(rows: int) -> str:
    a, b, result = f"tensor<1x{rows}x100xi8>", "tensor<1x100x25xi8>", f"tensor<1x{rows}x25xi32>"
    return f"""func.func @main(%a: {a}, %b: {b}) -> {result} {{
      %r = tosa.matmul %a, %b : ({a}, {b}) -> {result}
      return %r : {result} }}"""


def _secret_loop(trips: int) -> str:
    buffer = f"memref<{trips}xi8>"
    return f"""func.func @main(%m: {buffer}, %n: index, %x: i8) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %most = arith.constant {trips} : index
      %stop = arith.minui %n, %most : index
      scf.for %i = %zero to %stop step %one {{ memref.store %x, %m[%i] : {buffer} }}
      return }}"""


def _straight_line(count: int) -> str:
    tensor = f"tensor<{count}xi8>"
    steps = [
        f"%i{n} = arith.constant {n} : index\n%e{n} = tensor.extract %t{n}[%i{n}] : {tensor}\n"
        f"%s{n} = arith.addi %e{n}, %x : i8\n%t{n + 1} = tensor.insert %s{n} into %t{n}[%i{n}] : {tensor}\n"
        for n in range(count)
    ]
    return (
        f"func.func @main(%t0: {tensor}, %x: i8) -> {tensor} {{\n"
        f"{''.join(steps)}return %t{count} : {tensor} }}"
    )


_FAMILIES: list[tuple[str, Callable[[int], str], int]] = [
    ("rows of a matmul of secrets", _matmul, 10),
    ("outputs of an int8 layer of 640 inputs", partial(networks.dense, 640), 400),
    ("rounds of a secret loop", _secret_loop, 2_000),
    ("unrolled tensor updates", _straight_line, 300),
]


def _scaling(folder: Path) -> Iterator[list[object]]:
    def cost(text: str) -> _Cost:
        (path := folder / "program.mlir").write_text(text)
        return _measure(path)

    for name, program, size in _FAMILIES:
        small, large = cost(program(size)), cost(program(10 * size))
        ratios = large.seconds / small.seconds, large.megabytes / small.megabytes
        yield [f"{size:,} and {10 * size:,} {name}", small.seconds, large.seconds, *ratios, "12"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        table(
            ["Work", "CPU s", "CPU s at 10x", "Time ratio", "Memory ratio", "Target"], _scaling(Path(folder))
        )
        (spotter := Path(folder, "keyword_spotter.mlir")).write_text(networks.keyword_spotter())
        table(
            ["Program", "CPU s", "MB", "Word operations"],
            ([path.name, *_measure(path)] for path in [spotter, *(corpus() / name for name in _MODELS)]),
        )
    refusals = {path.stem: _measure(path) for path in sorted(corpus().glob("refused/*.mlir"))}
    table(
        ["Program", "Refused", "CPU s", "Target"],
        (
            [name, "yes" if cost.words is None else "NO", cost.seconds, "20 s"]
            for name, cost in refusals.items()
        ),
    )
    lines = len(lower(corpus() / _MODELS[-1]).splitlines())
    table(["`hwgen lower`", "Lines", "Target"], [[Path(_MODELS[-1]).name, lines, "under 200"]])


if __name__ == "__main__":
    print(json.dumps(_measure_here(sys.argv[1])))
