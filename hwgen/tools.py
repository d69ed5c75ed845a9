"""Finding, installing and running outside programs, and the cache that holds what they make."""

import asyncio
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import filelock
import platformdirs
import psutil

from hwgen.errors import HwgenError, MissingToolError
from hwgen.progress import Progress

Command = Sequence[str | Path]

OLDEST_VERILATOR = "5.036"
_LOG_TAIL = 30


class ToolError(HwgenError):
    """An outside program failed. `log` is all that it printed."""

    def __init__(self, program: str, log: str = "") -> None:
        super().__init__("\n".join([f"{program} failed:", *log.splitlines()[-_LOG_TAIL:]]))
        self.args = (program, log)
        self.log = log


def cache_root() -> Path:
    """The user's cache, or `$HWGEN_CACHE`. Deleting it loses only time."""
    return Path(os.environ.get("HWGEN_CACHE") or platformdirs.user_cache_dir("hwgen")).absolute()


def digest(*parts: object) -> str:
    """A key for `cached`, from JSON data and paths."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=os.fspath).encode()).hexdigest()[:24]


def cached(kind: str, key: str, make: Callable[[Path], object], keep: int | None = None) -> Path:
    """The cache's folder for `key`, which `make` fills at most once however many runs ask together.

    Only the `keep` most recently used folders of a kind stay.
    """
    shelf = cache_root() / kind
    shelf.mkdir(parents=True, exist_ok=True)
    folder, complete = shelf / key, shelf / key / ".complete"
    with filelock.FileLock(shelf / f"{key}.lock"):
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                make(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
        complete.touch()
    if keep is not None:
        _prune(shelf, keep)
    return folder


def _prune(shelf: Path, keep: int) -> None:
    # Another run may be pruning too, or using the entry; either way it is left to that run.
    with suppress(FileNotFoundError, filelock.Timeout):
        for stale in sorted(shelf.glob("*/.complete"), key=os.path.getmtime)[:-keep]:
            with filelock.FileLock(shelf / f"{stale.parent.name}.lock", timeout=0):
                stale.unlink()
                shutil.rmtree(stale.parent)


@contextmanager
def child(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    output: IO[Any] | int = subprocess.PIPE,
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


@dataclass(frozen=True)
class Program:
    """An outside program, as `hwgen doctor` lists it."""

    name: str
    purpose: str
    remedy: str
    locate: Callable[[], str | None]

    def require(self) -> str:
        if path := self.locate():
            return path
        raise MissingToolError(f"{self.name} is needed for {self.purpose}", hint=self.remedy)


def _on_path(*names: str) -> Callable[[], str | None]:
    return lambda: next(filter(None, map(shutil.which, names)), None)


def _recent_verilator() -> str | None:
    path = shutil.which("verilator")
    with suppress(ToolError):
        version = path and re.search(r"\d+\.\d+", run([path, "--version"]))
        if version and float(version[0]) >= float(OLDEST_VERILATOR):
            return path
    return None


def _any_verilator() -> str | None:
    installed = cache_root() / "tools" / "verilator" / "bin" / "verilator_bin"
    return _recent_verilator() or (str(installed) if installed.exists() else None)


CXX = Program(
    "a C++20 compiler",
    "simulation",
    "install g++ or clang++, or set CXX",
    _on_path(os.environ.get("CXX", "c++"), "g++", "clang++"),
)
VERILATOR = Program(
    f"Verilator {OLDEST_VERILATOR} or later",
    "simulation",
    "hwgen installs it into its cache on first use",
    _any_verilator,
)
CCACHE = Program("ccache", "faster rebuilds of simulations", "apt install ccache", _on_path("ccache"))
ICARUS = Program("Icarus Verilog", "four-state testbenches", "apt install iverilog", _on_path("iverilog"))
OPENSTA = Program("OpenSTA", "timing of standard cells", "apt install opensta", _on_path("sta"))
PROGRAMS = (CXX, VERILATOR, CCACHE, ICARUS, OPENSTA)


@dataclass(frozen=True)
class Verilator:
    """A Verilator that is new enough. `root` holds its `include` folder."""

    path: Path
    root: Path
    version: str
    env: Mapping[str, str]

    def run(self, arguments: Command, cwd: Path) -> str:
        return run([self.path, *arguments], cwd=cwd, env=self.env)


def announce_first_simulation(progress: Progress) -> None:
    if VERILATOR.locate() is None:
        progress.note(f"installing Verilator into {cache_root()} and compiling its runtime, once: a minute")


@functools.cache
def verilator() -> Verilator:
    """The one on PATH if it is new enough, else conda-forge's, installed on first use."""
    if found := _recent_verilator():
        path, root = Path(found), Path(run([found, "--getenv", "VERILATOR_ROOT"]).strip())
    else:
        prefix = cached("tools", "verilator", lambda folder: asyncio.run(_install_verilator(folder)))
        path, root = prefix / "bin" / "verilator_bin", prefix / "share" / "verilator"
    return Verilator(
        path, root, run([path, "--version"]).strip(), {} if found else {"VERILATOR_ROOT": str(root)}
    )


async def _install_verilator(prefix: Path) -> None:
    import rattler

    with tempfile.TemporaryDirectory(dir=prefix) as downloads:
        try:
            records = await rattler.solve(
                ["conda-forge"],
                [f"verilator >={OLDEST_VERILATOR}"],
                gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            # We run the binary and the user's compiler ourselves, so of the package's gigabyte of
            # dependencies (Perl, Python, GCC) only the shared libraries are needed.
            by_name = {record.name.normalized: record for record in records}
            libraries = [spec.split()[0] for spec in by_name["verilator"].depends if spec.startswith("lib")]
            wanted = [by_name[name] for name in {"verilator", *libraries}]
            await rattler.install(wanted, prefix, cache_dir=Path(downloads, "packages"), show_progress=False)
        except Exception as error:  # rattler's errors share no base class
            raise MissingToolError(
                f"could not install Verilator from conda-forge: {error}",
                hint=f"check the network, or put Verilator {OLDEST_VERILATOR} or later on PATH",
            ) from None


_YOSYS_MAIN = "import sys\nfrom pyosys import libyosys\nfor step in sys.argv[1:]: libyosys.run_pass(step)"


def yosys(steps: Sequence[str], cwd: Path) -> str:
    """Run Yosys commands and give the log. Name files relative to `cwd`, so that no path needs quoting.

    Yosys ends its process on an error, so it gets a process of its own.
    """
    try:
        return run([sys.executable, "-P", "-c", _YOSYS_MAIN, *steps], cwd=cwd)
    except ToolError as error:
        raise ToolError("Yosys", error.log) from None
