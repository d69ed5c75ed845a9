"""Running outside programs, so that none outlives hwgen's wait for it."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from hwgen.errors import HwgenError, MissingToolError

Command = Sequence[str | Path]

_LOG_TAIL = 30


class ToolError(HwgenError):
    """An outside program failed. `log` is all that it printed."""

    def __init__(self, program: str, log: str = "") -> None:
        super().__init__("\n".join([f"{program} failed:", *log.splitlines()[-_LOG_TAIL:]]))
        self.args = (program, log)
        self.log = log


@contextmanager
def child(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    output: IO[str] | int = subprocess.PIPE,
) -> Iterator["subprocess.Popen[str]"]:
    """Start a program with `env` added to ours. Neither it nor its descendants outlive the block."""
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except FileNotFoundError as error:
        raise MissingToolError(f"{error.filename} was not found", hint="see `hwgen doctor`") from None
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                _kill_tree(process.pid)


def _kill_tree(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    on_line: Callable[[str], object] | None = None,
) -> str:
    """Run a program to its end and give what it printed. A status other than 0 raises `ToolError`."""
    lines = []
    with child(command, cwd=cwd, env=env) as process:
        for line in process.stdout or ():
            lines.append(line)
            if on_line:
                on_line(line.rstrip("\n"))
        if process.wait():
            raise ToolError(Path(command[0]).name, "".join(lines))
    return "".join(lines)


def run_together(commands: Sequence[Command], *, cwd: Path, env: Mapping[str, str] | None = None) -> None:
    """Run independent programs, one on each core."""
    waiting = list(commands)
    running: dict[subprocess.Popen[str], tuple[str, IO[str]]] = {}
    with ExitStack() as stack:
        while waiting or running:
            while waiting and len(running) < (os.cpu_count() or 1):
                command = waiting.pop(0)
                log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
                process = stack.enter_context(child(command, cwd=cwd, env=env, output=log))
                running[process] = Path(command[0]).name, log
            time.sleep(0.01)
            for process in [process for process in running if process.poll() is not None]:
                name, log = running.pop(process)
                if process.returncode:
                    log.seek(0)
                    raise ToolError(name, log.read())
                log.close()
