"""Yosys: from source to a family's cells, cached."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from hwgen import tools
from hwgen.boards.chips import Area, Family

TOP = "top"
# What a routed connection between two LUTs takes. Yosys assumes under half, and so maps too deep.
_WIRE_PICOSECONDS = 700
# Yosys heeds `no_rw_check` only on read ports that it finds itself. For Amaranth's it would add registers and
# a bypass, as wide as the RAM, so that a word being written reads as its old value.
_ALLOW_COLLISIONS = [
    "proc",
    "memory_collect",
    "setparam -set RD_COLLISION_X_MASK 1'b1 t:$mem_v2 a:no_rw_check %i",
]

# Each script stops before its `check` stage, whose `autoname` is slow and gives unreadable names.
_SCRIPTS = {
    # Muxes built of several LUTs gain no speed here, and cost a third more cells to place.
    "ecp5": "synth_lattice -family ecp5 -nowidelut",
    "ice40": "synth_ice40",
    "xilinx": "synth_xilinx -family xcup -flatten -noiopad -noclkbuf",
}

# How much of each resource a cell takes, by the start of its type's name. The first match counts.
_CELLS: dict[Family, dict[str, tuple[str, int]]] = {
    "ecp5": {
        "LUT4": ("luts", 1),
        "CCU2C": ("luts", 2),
        "TRELLIS_DPR16X4": ("luts", 6),
        "TRELLIS_FF": ("flip_flops", 1),
        "MULT18X18D": ("dsps", 1),
        "DP16KD": ("brams", 1),
        "PDPW16KD": ("brams", 1),
    },
    "ice40": {
        "SB_LUT4": ("luts", 1),
        "SB_DFF": ("flip_flops", 1),
        "SB_MAC16": ("dsps", 1),
        "SB_RAM40_4K": ("brams", 1),
    },
    "xilinx": {
        **dict.fromkeys(["LUT", "INV", "SRL"], ("luts", 1)),
        **dict.fromkeys(["RAM32M16", "RAM64M8", "RAM32X16DR8", "RAM64X8SW", "RAM256X1D"], ("luts", 8)),
        "RAM512X1S": ("luts", 8),
        **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], ("luts", 4)),
        **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], ("luts", 2)),
        **dict.fromkeys(["RAM32X1S", "RAM64X1S"], ("luts", 1)),
        "FD": ("flip_flops", 1),
        "DSP48": ("dsps", 1),
        "RAMB18": ("brams", 1),
        "RAMB36": ("brams", 2),
    },
}


@dataclass(frozen=True)
class Synthesised:
    """`netlist` is Yosys's JSON, in the cache, beside the log. Yosys took `seconds` to make it."""

    netlist: Path
    area: Area
    seconds: float = 0


def synthesise(sources: Mapping[str, str], family: Family, *, dsps: bool = True) -> Synthesised:
    """`sources` has `TOP`.il, and for each block that it instantiates a Verilog file of the block's name.

    Each is mapped alone. ABC lets every path grow as slow as the slowest that it sees, so a block on a slow
    clock would spoil the rest; and the blocks, which seldom change, stay in the cache.
    """
    script = _SCRIPTS[family] + (" -dsp" if family == "ice40" and dsps else "")

    def mapped(name: str, text: str, before: list[str], after: list[str], parts: list[Path]) -> Path:
        module, _, suffix = name.rpartition(".")
        steps = [
            *before,
            *([f"read_rtlil {name}", *_ALLOW_COLLISIONS] if suffix == "il" else [f"read_verilog {name}"]),
            f"scratchpad -set abc9.W {_WIRE_PICOSECONDS}",
            f"{script} -top {module} -run :check",
            "rename -wire -suffix _ff t:*FF*",
            *after,
        ]

        def make(folder: Path) -> None:
            (folder / name).write_text(text, encoding="utf-8")
            for part in parts:
                shutil.copy(part, folder)
            (folder / "yosys.log").write_text(tools.yosys(steps, folder), encoding="utf-8")

        key = tools.digest(text, steps, [part.parent.name for part in parts], version("pyosys"))
        return tools.cached("netlists", key, make, keep=60)

    blocks = []
    for name in sorted(sources.keys() - {f"{TOP}.il"}):
        module = name.removesuffix(".v")
        write = [f"select {module}", f"write_rtlil -selected {module}.il"]
        blocks.append(mapped(name, sources[name], [], write, []) / f"{module}.il")
    link = [
        *(f"read_rtlil -overwrite {block.name}" for block in blocks),
        f"hierarchy -top {TOP}",
        "flatten -noscopeinfo",
        "opt_clean",
        "blackbox =A:whitebox",
        "tee -q -o cells.json stat -json",
        "write_json netlist.json",
    ]
    outlines = [f"read_rtlil -lib {block.name}" for block in blocks]
    folder = mapped(f"{TOP}.il", sources[f"{TOP}.il"], outlines, link, blocks)
    cells = json.loads((folder / "cells.json").read_text(encoding="utf-8"))["design"]["num_cells_by_type"]
    runs = [(folder, f"{TOP}.il"), *((block.parent, f"{block.stem}.v") for block in blocks)]
    seconds = sum(seconds_between(each / source, each / "yosys.log") for each, source in runs)
    return Synthesised(folder / "netlist.json", count_cells(cells, family), seconds)


def seconds_between(first: Path, last: Path) -> float:
    """How long a tool took, from a file written just before it ran and one written at its end."""
    return last.stat().st_mtime - first.stat().st_mtime


def count_cells(cells: Mapping[str, int], family: Family) -> Area:
    totals = {"luts": 0, "flip_flops": 0, "dsps": 0, "brams": 0}
    for kind, count in cells.items():
        for prefix, (resource, each) in _CELLS[family].items():
            if kind.startswith(prefix):
                totals[resource] += count * each
                break
    return Area(**totals)
