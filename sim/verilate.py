"""Verilog to a simulator's executable, cached by content.

The compiler is called directly: Verilator's makefiles refuse paths with spaces, and would compile its
runtime library again for every design.
"""

import functools
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import cocotb
from cocotb_tools import config as cocotb_config

from hwgen import tools

# The slowest to compile come first, so that the cores finish together.
_RUNTIME = ["verilated_vpi", "verilated", "verilated_dpi", "verilated_threads", "verilated_timing"]
_TRACING = "verilated_vcd_c"
_HEADER = "runtime.h"
_HOT, _COLD = "-O2", "-O0"
_SIMULATORS_KEPT = 256
# Below this much C++, one compiler run beats several that each read the headers.
_UNIT_BYTES = 400_000
_VERILATOR_FLAGS = [
    *("--cc", "--timing", "--prefix", "Vtop", "--Mdir", "obj", "--timescale", "1ns/1ps", "-O3"),
    *("--x-assign", "unique", "--x-initial", "unique", "--output-split-cfuncs", "2000"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--quiet"),
]
_CCACHE_ENV = {"CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime"}


def build(
    sources: Mapping[str, str],
    top: str,
    *,
    for_cocotb: bool = True,
    waves: bool = False,
    optimise: bool = False,
) -> Path:
    """The executable for `sources`, which maps file names to Verilog.

    cocotb sees the top module's signals, and nothing below it, which leaves Verilator free to optimise.
    Without cocotb the Verilog runs alone, or under any C and C++ among the sources.
    `optimise` repays its compile time past a million cycles.
    """
    arguments = [*_VERILATOR_FLAGS, "--top-module", top, *(["--trace"] if waves else [])]
    own_code = [name for name in sources if name.endswith((".c", ".cpp", ".h"))]
    arguments += ["--vpi", "--public-depth", "1"] if for_cocotb else [] if own_code else ["--main"]
    arguments += [name for name in sources if name not in own_code]

    def make(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text, encoding="utf-8")
        tools.verilator().run(arguments, folder)
        for name in own_code:
            (folder / name).rename(folder / "obj" / re.sub(r"\.c$", ".cpp", name))
        _compile(folder / "obj", folder / "simulator", for_cocotb, waves, optimise)
        for path in folder.iterdir():
            if path.name != "simulator":
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    key = tools.digest(
        _toolchain(), cocotb.__version__, cocotb_config.libs_dir, arguments, dict(sources), optimise
    )
    return tools.cached("simulators", key, make, keep=_SIMULATORS_KEPT) / "simulator"


def prepare() -> None:
    """What the first `build` does for all later ones, for a caller with a core to spare before then."""
    _runtime_objects(waves=False)
    for level in (_HOT, _COLD):
        _precompiled_header(_compiler(False, level))


@functools.cache
def _toolchain() -> tuple[str, str]:
    return tools.verilator().version, tools.run([tools.CXX.require(), "--version"])


def _compiler(waves: bool, level: str) -> list[str]:
    include = tools.verilator().root / "include"
    defines = {"VERILATOR": 1, "VM_TIMING": 1, "VM_VPI": 1, "VM_SC": 0, "VM_COVERAGE": 0}
    defines |= {"VM_TRACE": int(waves), "VM_TRACE_VCD": int(waves), "VM_TRACE_FST": 0, "VM_TRACE_SAIF": 0}
    flags = ["-std=gnu++20", level, "-w", "-pthread", f"-I{include}", f"-I{include / 'vltstd'}"]
    return [tools.CXX.require(), *flags, *(f"-D{name}={value}" for name, value in defines.items())]


def _runtime_objects(waves: bool) -> list[Path]:
    def objects(names: list[str]) -> list[Path]:
        include = tools.verilator().root / "include"
        commands = [[*_compiler(False, "-O1"), "-c", include / f"{name}.cpp"] for name in names]
        key = tools.digest(_toolchain(), commands)
        folder = tools.cached("runtime", key, lambda folder: tools.run_together(commands, cwd=folder))
        return [folder / f"{name}.o" for name in names]

    return objects(_RUNTIME) + (objects([_TRACING]) if waves else [])


def _precompiled_header(compiler: list[str]) -> Path:
    def make(folder: Path) -> None:
        names = [
            "verilated.h",
            "verilated_timing.h",
            "verilated_vpi.h",
            "verilated_syms.h",
            "verilated_dpi.h",
        ]
        (folder / _HEADER).write_text("".join(f'#include "{name}"\n' for name in names))
        tools.run([*compiler, "-x", "c++-header", _HEADER, "-o", f"{_HEADER}.gch"], cwd=folder)

    return tools.cached("runtime", tools.digest(_toolchain(), compiler), make) / _HEADER


def _units(files: list[Path]) -> list[list[Path]]:
    units: list[list[Path]] = []
    size = _UNIT_BYTES
    for file in files:
        if size >= _UNIT_BYTES:
            units.append([])
            size = 0
        units[-1].append(file)
        size += file.stat().st_size
    return units


def _compile(folder: Path, executable: Path, for_cocotb: bool, waves: bool, optimise: bool) -> None:
    libraries = [] if sys.platform == "darwin" else ["-rdynamic", "-latomic", "-ldl"]
    if for_cocotb:
        shutil.copy(cocotb_config.share_dir / "lib" / "verilator" / "verilator.cpp", folder / "main.cpp")
        libraries += [f"-L{cocotb_config.libs_dir}", "-lcocotbvpi_verilator"]
        libraries += ["-Xlinker", "-rpath", "-Xlinker", str(cocotb_config.libs_dir)]
    files = sorted(folder.glob("*.cpp"))
    # Verilator marks the code that runs only once, which is not worth optimising.
    hot = [file for file in files if optimise and "__Slow" not in file.name]
    cold = [file for file in files if file not in hot]
    ccache = tools.CCACHE.locate()
    commands, objects = [], []
    for level, group in ((_HOT, hot), (_COLD, cold)):
        compiler = _compiler(waves, level)
        for unit in _units(group):
            name = f"unit{len(objects)}"
            (folder / f"{name}.cc").write_text("".join(f'#include "{file.name}"\n' for file in unit))
            command = [*compiler, "-include", _precompiled_header(compiler), "-c", f"{name}.cc"]
            # A small design is found whole in our own cache; ccache serves large ones that change in part.
            commands.append([ccache, *command, "-fpch-preprocess"] if ccache and optimise else command)
            objects.append(f"{name}.o")
    tools.run_together(commands, cwd=folder, env=_CCACHE_ENV)
    link = [tools.CXX.require(), "-pthread", *objects, *_runtime_objects(waves), *libraries, "-o", executable]
    tools.run(link, cwd=folder)
