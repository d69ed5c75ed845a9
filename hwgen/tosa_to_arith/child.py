"""Runs MLIR in a child process, because some invalid programs make it abort.

The child is kept for later jobs, as starting it takes longer than lowering most programs.
"""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

from hwgen.errors import HwgenError, Location


class _Child:
    def __init__(self) -> None:
        self.parent = os.getpid()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        lifeline, self.lifeline = os.pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hwgen.tosa_to_arith.worker", str(lifeline)],
            pass_fds=[lifeline],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
        )
        os.close(lifeline)
        atexit.register(self.stop)

    @property
    def usable(self) -> bool:
        return self.parent == os.getpid() and self.process.poll() is None

    def stop(self) -> None:
        if self.parent == os.getpid():
            self.process.kill()
            with suppress(BrokenPipeError):
                self.process.__exit__(None, None, None)
            self.log.close()
            os.close(self.lifeline)
        atexit.unregister(self.stop)

    def ask(self, file: str, job: str, arguments: tuple[object, ...]) -> tuple[str, Any]:
        assert self.process.stdin and self.process.stdout
        kind, value = "stage", "starting"
        try:
            self.process.stdin.write(pickle.dumps((job, arguments)))
            self.process.stdin.flush()
            while kind == "stage":
                kind, value = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.process.wait()
            self.log.seek(0)
            last_words = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise HwgenError(
                f"MLIR crashed while {value}" + f": {last_words}" * bool(last_words),
                Location(file),
                "the program is probably invalid in a way that MLIR's verifier does not catch",
            ) from None
        return kind, value


_lock = threading.Lock()
_child: _Child | None = None


def call(file: str, job: str, *arguments: Any) -> Any:
    """The result of one of the worker's jobs. `file` is blamed if MLIR crashes."""
    global _child
    with _lock:
        if _child is None or not _child.usable:
            if _child:
                _child.stop()
            _child = _Child()
        try:
            kind, value = _child.ask(file, job, arguments)
        except BaseException:
            _child.stop()
            _child = None
            raise
    if kind == "error":
        raise value
    return value
