"""The front end: its time on the models, how it scales, how soon it refuses, and its operators' costs."""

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
from hwgen.dataflow.functions import BOUNDS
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
        yield [f"{size:,} and {10 * size:,} {name}", small.seconds, large.seconds, *ratios]


def _rotations(folder: Path, arguments: list[str], operation: str, results: list[str]) -> list[int]:
    """Of one operation in generic form, at 4 slots and at 16. `{}` stands for its operands."""
    # Here, so that the processes that are timed do not load the mapper.
    from hwgen.gates import map_graph
    from hwgen.tfhe import named

    names = [f"%x{index}" for index in range(len(arguments))]
    declared = ", ".join(f"{name}: {type_}" for name, type_ in zip(names, arguments, strict=True))
    given, types = ", ".join(f"%r#{index}" for index in range(len(results))), ", ".join(results)
    (path := folder / "program.mlir").write_text(f"""func.func @main({declared}) -> ({types}) {{
      %r:{len(results)} = {operation.replace("{}", ", ".join(names))} : ({", ".join(arguments)}) -> ({types})
      return {given} : {types} }}""")
    graph = load(path)
    assert isinstance(graph, WordGraph)
    return [map_graph(graph, named(None, slots)).rotations for slots in (4, 16)]


def _functions(folder: Path) -> Iterator[list[object]]:
    for name, bound in BOUNDS.items():
        operation = '"tosa.sigmoid"({})' if name == "logistic" else f'"math.{name}"({{}})'
        types = (["tensor<1xf16>"], ["tensor<1xf32>"])
        operands = 2 if name in ("powf", "atan2") else 1
        yield [
            f"`{name}`",
            f"{bound:g}",
            *(n for t in types for n in _rotations(folder, t * operands, operation, t)),
        ]


def _orderings(folder: Path) -> Iterator[list[object]]:
    sort = """"stablehlo.sort"({}) ({ ^bb0(%a: tensor<i8>, %b: tensor<i8>):
      %less = stablehlo.compare LT, %a, %b : (tensor<i8>, tensor<i8>) -> tensor<i1>
      stablehlo.return %less : tensor<i1> })"""
    for size in (8, 64):
        type_ = [f"tensor<{size}xi8>"]
        yield [f"`sort` of {size} i8", *_rotations(folder, type_, sort, type_)]
    results = ["tensor<3xi8>", "tensor<3xi32>"]
    top = _rotations(folder, ["tensor<64xi8>"], '"chlo.top_k"({}) {k = 3}', results)
    yield ["`top_k`, 3 of 64 i8, with indices", *top]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        head = ["Work", "CPU s", "CPU s at 10x", "Time ratio", "Memory ratio"]
        table(head, _scaling(Path(folder)), name="frontend.scaling")
        head = ["Function", "Bound, ulps", "f16, 4 slots", "f16, 16 slots", "f32, 4 slots", "f32, 16 slots"]
        table(head, _functions(Path(folder)), name="frontend.functions")
        table(["Operation", "4 slots", "16 slots"], _orderings(Path(folder)), name="frontend.orderings")
        (spotter := Path(folder, "keyword_spotter.mlir")).write_text(networks.keyword_spotter())
        table(
            ["Program", "CPU s", "MB", "Word operations"],
            ([path.name, *_measure(path)] for path in [spotter, *(corpus() / name for name in _MODELS)]),
            name="frontend.models",
        )
    refusals = {path.stem: _measure(path) for path in sorted(corpus().glob("refused/*.mlir"))}
    table(
        ["Program", "Refused", "CPU s"],
        ([name, "yes" if cost.words is None else "NO", cost.seconds] for name, cost in refusals.items()),
        name="frontend.refusals",
    )
    lines = len(lower(corpus() / _MODELS[-1]).splitlines())
    table(["`hwgen lower`", "Lines", "Target"], [[Path(_MODELS[-1]).name, lines, "under 200"]])


if __name__ == "__main__":
    print(json.dumps(_measure_here(sys.argv[1])))
