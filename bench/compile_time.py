"""The time and memory of a whole `hwgen compile`, checker included: the models, and how both scale."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.common import corpus, table

_MODELS = {
    "micro_speech": "models/micro_speech_quantized.tosa.mlir",
    "ad01": "models/ad01_int8.tosa.mlir",
    "dense_f32": "reported/dense_tosa_legacy.mlir",
}
_HEAD = ["Program", "Slots", "Rotations", "Wall s", "CPU s", "Peak MB", "Target"]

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
    slots: int
    rotations: int
    wall: float
    cpu: float
    megabytes: int


def _layer(outputs: int) -> str:
    weights = np.random.default_rng(0).integers(-127, 128, (1, 128, outputs)).tolist()
    x, w, y = "tensor<1x1x128xi8>", f"tensor<1x128x{outputs}xi8>", f"tensor<1x1x{outputs}xi32>"
    return f"""func.func @main(%x: {x}) -> {y} {{
      %w = arith.constant dense<{weights}> : {w}
      %r = tosa.matmul %x, %w : ({x}, {w}) -> {y}
      return %r : {y} }}"""


def _compile(program: Path | str) -> _Run:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(program, str):
            (folder / "program.mlir").write_text(program, encoding="utf-8")
            program = folder / "program.mlir"
        command = [Path(sys.executable).with_name("hwgen"), "compile", program, "-o", folder / "build"]
        with (folder / "log").open("w") as log:
            began = time.perf_counter()
            child = subprocess.Popen(command, stdout=log, stderr=log)
            _, child.returncode, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - began
        if child.returncode:
            raise SystemExit((folder / "log").read_text(encoding="utf-8"))
        report = json.loads((folder / "build" / "report.json").read_text(encoding="utf-8"))
    cpu = usage.ru_utime + usage.ru_stime
    return _Run(report["slots"], report["blind_rotations"], wall, cpu, usage.ru_maxrss >> 10)


def _rows() -> Iterator[list[object]]:
    # A first run compiles hwgen's own inner loops, which the later ones find in the cache.
    _compile(_FLOATS)
    yield ["3x4 by 4x5 i32 matmul", *_compile(_MATMUL), "10 s"]
    small, large = _compile(_layer(50)), _compile(_layer(500))
    yield ["128x50 i8 layer", *small, ""]
    ratios = f"{large.cpu / small.cpu:.1f} times the time, {large.megabytes / small.megabytes:.1f} the memory"
    yield ["128x500 i8 layer", *large, f"12 times the above: {ratios}"]
    for name, path in _MODELS.items():
        yield [name, *_compile(corpus() / path), "120 s, 4,096 MB"]


def main() -> None:
    table(_HEAD, _rows())
