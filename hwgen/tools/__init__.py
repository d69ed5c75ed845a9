"""Finding, installing and running outside programs, and the cache that holds what they make."""

from hwgen.tools.cache import cache_root, cached, digest
from hwgen.tools.processes import Command, ToolError, child, run, run_together
from hwgen.tools.programs import CCACHE, CXX, ICARUS, OPENSTA, PROGRAMS, VERILATOR, Program
from hwgen.tools.simulator import announce_first_simulation, verilator
from hwgen.tools.synthesiser import yosys

__all__ = [
    "CCACHE",
    "CXX",
    "ICARUS",
    "OPENSTA",
    "PROGRAMS",
    "VERILATOR",
    "Command",
    "Program",
    "ToolError",
    "announce_first_simulation",
    "cache_root",
    "cached",
    "child",
    "digest",
    "run",
    "run_together",
    "verilator",
    "yosys",
]
