"""Zama's Concrete, in a Python environment of its own under hwgen's cache."""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path

from bench.common import Skipped
from hwgen.records import Json
from hwgen.tools.cache import cached, digest

VERSION = "2.11.0"
# Its own list of dependencies, less PyTorch.
_PACKAGES = (
    f"concrete-python=={VERSION}",
    "importlib-resources==6.5.2",
    "jsonpickle==4.1.1",
    "networkx==3.4.2",
    "numpy==1.26.4",
    "scipy==1.15.3",
    "setuptools==75.3.0",
    "z3-solver==4.13.0.0",
)


def _install(folder: Path) -> None:
    print("Installing Concrete, once.", file=sys.stderr)
    venv.create(folder, with_pip=True)
    pip = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    if subprocess.run([*pip, *_PACKAGES]).returncode:
        raise Skipped(f"concrete-python {VERSION} does not install here")


@contextmanager
def network() -> Generator[Callable[[object], Json]]:
    """A function that sends one line to `network.py`, on one thread, and returns its answer."""
    python = cached("concrete", digest(_PACKAGES, sys.version), _install) / "bin" / "python"
    command = [python, "-I", Path(__file__).with_name("network.py")]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=one_thread) as child:

        def ask(question: object) -> Json:
            assert child.stdin and child.stdout
            print(json.dumps(question), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield ask
