"""The classifier of examples/digits.py: its accuracy, and the time of each step."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench.common import ROOT, table
from hwgen import api


def _timed(step: Callable[[], object]) -> str:
    began = time.perf_counter()
    step()
    return f"{time.perf_counter() - began:.1f} s"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, ROOT / "examples" / "digits.py", folder], check=True)
        print()
        program, model, keys = folder / "digits.mlir", folder / "model", folder / "keys"
        image, digit = folder / "image.enc", folder / "digit.enc"
        report = {}
        times = {
            "compile": lambda: report.update(api.compile(program, model, api.Options(board="cpu"))),
            "keygen": lambda: api.keygen(model, keys),
            "encrypt": lambda: api.encrypt(model, keys / "secret.key", folder / "image.npy", image),
            "evaluate one image, on all cores": lambda: api.evaluate(model, keys / "eval.key", image, digit),
        }
        rows = [[step, _timed(call)] for step, call in times.items()]
        predicted = api.decrypt(model, keys / "secret.key", digit)[0].outputs[0].item()
        board = api.compile(program, folder / "fpga", api.Options(board="ecpix5"))
        sizes = [
            (keys / "eval.key").stat().st_size / 1e6,
            image.stat().st_size / 1e3,
            digit.stat().st_size / 1e3,
        ]
    table(
        ["Figure", "Value"],
        [
            [f"rotations at {report['params']['name']}", report["blind_rotations"]],
            *rows,
            ["decrypted digit", predicted],
            ["evaluation key, image, result", "{:.0f} MB, {:.0f} kB, {:.0f} kB".format(*sizes)],
            [
                f"one image on the ECPIX-5 at {board['params']['name']}, modelled",
                f"{board['targets'][0]['seconds']:.0f} s",
            ],
        ],
    )
