"""The Rust program in this folder, on the published `tfhe` crate."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from bench.common import Skipped
from hwgen.tools import cache_root


def build() -> Path:
    if not shutil.which("cargo"):
        raise Skipped("the tfhe-rs peer needs cargo, from Rust 1.91 or later")
    target = Path(os.environ.get("CARGO_TARGET_DIR") or cache_root() / "peer").resolve()
    program = target / "release" / "hwgen-peer"
    if not program.exists():
        print("Building tfhe-rs, once; this takes about 12 minutes.", file=sys.stderr)
    command = ["cargo", "build", "--release", "--quiet", "--target-dir", str(target)]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)
    return program


def ask(program: Path, *arguments: object, stdin: str = "") -> str:
    command = [program, *map(str, arguments)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout
