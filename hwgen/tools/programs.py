"""The outside programs that hwgen can use, and where it looks for each."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hwgen.errors import MissingToolError
from hwgen.tools.cache import cache_root
from hwgen.tools.processes import ToolError, run

OLDEST_VERILATOR = "5.036"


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


def recent_verilator() -> str | None:
    path = shutil.which("verilator")
    with suppress(ToolError):
        version = path and re.search(r"\d+\.\d+", run([path, "--version"]))
        if version and float(version[0]) >= float(OLDEST_VERILATOR):
            return path
    return None


def _any_verilator() -> str | None:
    installed = cache_root() / "tools" / "verilator" / "bin" / "verilator_bin"
    return recent_verilator() or (str(installed) if installed.exists() else None)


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
