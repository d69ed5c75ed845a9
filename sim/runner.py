"""Running a cocotb bench on exported Verilog, under Verilator."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import find_libpython
from amaranth.lib import wiring
from cocotb_tools import config as cocotb_config

from hwgen import tools
from hwgen.errors import MismatchError, MissingToolError
from hwgen.export.verilog import to_verilog
from hwgen.sim import verilate

_SETTINGS = "settings.json"
_RESULTS = "results.xml"
# Whatever no reset reaches starts at random, as it does in silicon.
RANDOM_POWER_UP = ("+verilator+rand+reset+2", "+verilator+seed+1")


def simulate(
    design: wiring.Component | Mapping[str, str],
    bench: str,
    *,
    top: str = "dut",
    settings: Any = None,
    workdir: Path | None = None,
    only: str | None = None,
    plusargs: Sequence[str] = (),
    waves: bool = False,
    optimise: bool = False,
    on_line: Callable[[str], object] | None = None,
) -> int:
    """Run the cocotb tests of the module `bench` that match `only`, and give how many ran.

    `design` is a component, or Verilog texts by file name. The bench runs in `workdir`, and reads
    `settings`, which is JSON data, with `bench_settings`. A failed test raises `MismatchError`.
    `waves` leaves `dump.vcd` in `workdir`; `HWGEN_WAVES=FOLDER` does so for every run, by default in there.
    """
    sources = design if isinstance(design, Mapping) else {f"{top}.v": to_verilog(design, top)}
    shelf = os.environ.get("HWGEN_WAVES")
    waves = waves or bool(shelf)
    executable = verilate.build(sources, top, waves=waves, optimise=optimise)
    if shelf and workdir is None:
        workdir = Path(shelf, f"{bench}-{executable.parent.name[:8]}")
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        folder = (workdir or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _SETTINGS).write_text(json.dumps(settings), encoding="utf-8")
        (folder / _RESULTS).unlink(missing_ok=True)
        command = [executable, *(["--trace"] if waves else []), *RANDOM_POWER_UP, *plusargs]
        log = tools.run(command, cwd=folder, env=_environment(bench, top, only), on_line=on_line)
        return _count_passed(folder / _RESULTS, bench, log)


def bench_settings() -> Any:
    """Inside a bench: the `settings` that `simulate` was given."""
    return json.loads(Path(_SETTINGS).read_text(encoding="utf-8"))


def _environment(bench: str, top: str, only: str | None) -> dict[str, str]:
    libpython = find_libpython.find_libpython()
    if libpython is None:
        raise MissingToolError(
            "cocotb needs Python's shared library, which was not found",
            hint=f"apt install libpython3.{sys.version_info.minor}",
        )
    return {
        "GPI_USERS": f"{libpython};{cocotb_config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": bench,
        "COCOTB_TEST_FILTER": only or "",
        "COCOTB_RESULTS_FILE": _RESULTS,
        "COCOTB_RANDOM_SEED": os.environ.get("COCOTB_RANDOM_SEED", "1"),
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
        "COCOTB_ANSI_OUTPUT": "0",
        # By default cocotb rewrites the assertions of every module that is imported, which takes seconds.
        "COCOTB_REWRITE_ASSERTION_FILES": f"{bench.rpartition('.')[2]}.py",
    }


def _count_passed(results: Path, bench: str, log: str) -> int:
    cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    cases = [case for case in cases if case.find("skipped") is None]
    if not cases:
        raise tools.ToolError(f"{bench}, in which no test ran,", log)
    for case in cases:
        for failure in [*case.iter("failure"), *case.iter("error")]:
            reason = failure.get("message") or failure.get("type")
            error = MismatchError(f"simulation failed in {case.get('name')}: {reason}")
            error.add_note(log)
            raise error
    return len(cases)
