"""The time and memory of a whole `hwgen compile`, checker included: the models, and how both scale."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench import networks
from bench.common import corpus, table

_MODELS = {
    "micro_speech": "models/micro_speech_quantized.tosa.mlir",
    "ad01": "models/ad01_int8.tosa.mlir",
}
_HEAD = ["Program", "Parameters", "Rotations", "CPU s", "Peak MB"]

_MATMUL = """func.func @main(%a: tensor<3x4xi32>, %b: tensor<4x5xi32>) -> tensor<3x5xi32> {
  %zero = arith.constant dense<0> : tensor<3x5xi32>
  %r = linalg.matmul ins(%a, %b : tensor<3x4xi32>, tensor<4x5xi32>)
    outs(%zero : tensor<3x5xi32>) -> tensor<3x5xi32>
  return %r : tensor<3x5xi32> }"""

_FLOATS = """func.func @main(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %p = arith.mulf %a, %b : f32
  %s = arith.addf %p, %b : f32
  %r = arith.maximumf %s, %zero : f32
  return %r : f32 }"""


class _Run(NamedTuple):
    params: str
    rotations: int
    cpu: float
    megabytes: int


def _compile(program: Path | str, *options: str) -> _Run:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(program, str):
            (folder / "program.mlir").write_text(program, encoding="utf-8")
            program = folder / "program.mlir"
        command = [Path(sys.executable).with_name("hwgen"), "compile", program, "-o", folder / "build"]
        command += options
        with (folder / "log").open("w") as log:
            child = subprocess.Popen(command, stdout=log, stderr=log)
            _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            raise SystemExit((folder / "log").read_text(encoding="utf-8"))
        report = json.loads((folder / "build" / "report.json").read_text(encoding="utf-8"))
    cpu = usage.ru_utime + usage.ru_stime
    return _Run(report["params"]["name"], report["blind_rotations"], cpu, usage.ru_maxrss >> 10)


def _rows() -> Iterator[list[object]]:
    # A first run compiles hwgen's own inner loops, which the later ones find in the cache.
    _compile(_FLOATS)
    _compile(networks.dense(128, 2))
    yield ["3x4 by 4x5 i32 matmul", *_compile(_MATMUL)]
    for outputs in (50, 500):
        yield [f"128x{outputs} int8 layer", *_compile(networks.dense(128, outputs))]
    for name, path in _MODELS.items():
        yield [name, *_compile(corpus() / path)]
        yield [f"{name}, `--board cpu`", *_compile(corpus() / path, "--board", "cpu")]
    yield ["keyword spotter", *_compile(networks.keyword_spotter())]


def main() -> None:
    table(_HEAD, _rows(), name="compile_time.programs")
