"""One vector of whole programs: modelled on the ECPIX-5, and measured on one core."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.common import ROOT, corpus, table
from bench.engine import full_adders
from hwgen import api, tfhe
from hwgen.flow.folder.build import Build
from hwgen.runtime.cpu import run_cpu
from hwgen.runtime.inputs import encrypted
from hwgen.tfhe.evaluator import Evaluator

HEAD = [
    "Program",
    "Parameters",
    "Rotations",
    "ECPIX-5, s",
    "In bulk, s",
    "The core's parameters",
    "One core, s",
]


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        folder = Path(scratch)
        programs = [corpus() / "benchmarks" / "mul16.mlir", corpus() / "layers" / "dense_128x50.mlir"]
        subprocess.run(
            [sys.executable, ROOT / "examples" / "digits.py", folder], check=True, capture_output=True
        )
        api.quantize(folder / "float.onnx", folder / "train.csv", folder / "digits.onnx", 5)
        programs += [folder / "digits.onnx"]
        table(HEAD, (_row(program, folder / program.stem) for program in programs), name="latency.programs")


def _row(program: Path, folder: Path) -> list[object]:
    report = api.compile(program, folder, api.Options(board="ecpix5", goal="latency"))
    board, core = report["targets"][0], api.compile(program, folder, api.Options(board="cpu"))
    return [
        *(f"`{program.stem}`", report["params"]["name"], report["blind_rotations"]),
        *(
            board["seconds"],
            board["seconds_in_bulk"],
            core["params"]["name"],
            _cpu_seconds(Build.open(folder)),
        ),
    ]


def _cpu_seconds(build: Build) -> float:
    """With the key ready, and after one gate has compiled the loops."""
    secret, key = tfhe.keygen(build.params)
    evaluator, bits = Evaluator(key.expand()), np.zeros(build.signature.input_bits, np.uint8)
    inputs = encrypted(secret, build.netlist, bits)
    warm = full_adders(build.params.slots, 1)
    run_cpu(warm, evaluator, [inputs[: warm.inputs]], 1, threads=1)
    began = time.process_time()
    run_cpu(build.netlist, evaluator, [inputs], 1, threads=1)
    return time.process_time() - began
