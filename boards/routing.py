"""nextpnr and the packer: from a netlist to a timing report and a bitstream, cached."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hwgen import tools
from hwgen.boards.board import Board
from hwgen.boards.chips import Area
from hwgen.boards.floorplan import Sites, floorplan
from hwgen.boards.synthesis import TOP, Synthesised, seconds_between
from hwgen.progress import SILENT, Progress

_ECP5_PACKAGES = {"BG": "CABGA", "MG": "CSFBGA", "TG": "TQFP"}
_RESOURCES = {
    "ecp5": ("TRELLIS_COMB", "TRELLIS_FF", "MULT18X18D", "DP16KD"),
    "ice40": ("ICESTORM_LC", None, "ICESTORM_DSP", "ICESTORM_RAM"),
}
# Above this, nextpnr's default placer takes too long for what clock it gains.
_LARGE_LUTS = 12_000
# Part of a large design's key in the cache. It rises when `floorplan` changes what it gives.
_FLOORPLAN = 1
# The tools' other steps are far from even, so no time left can be told from them.
_ROUTER_ROW = re.compile(r"Info:\s+\d+ \|[\d ]+\|[\d ]+\|\s*(\d+)\|")
# Each is said at the first line of the log that matches.
_NOTES = {
    "Preparing to run": "nextpnr is compiled on its first use, which takes up to a minute",
    "Info: Running Static placer": "placing; an engine takes up to half an hour to place and route",
    r"Info: overlap: COMB=7\d\.": "placing: the cells have begun to spread",
    r"Info: overlap: COMB=3\d\.": "placing: most cells have a place",
    "Info: Running simulated annealing placer for refinement": "refining the placement",
}


@dataclass(frozen=True)
class Timing:
    """One clock. `path` has the nets of its slowest path in order, and then the cell at its end."""

    clock: str
    clock_mhz: float
    fmax_mhz: float
    path: tuple[str, ...]

    @property
    def met(self) -> bool:
        return self.fmax_mhz >= self.clock_mhz

    @property
    def critical_path(self) -> str:
        return " -> ".join(self.path) or "in logic that Yosys added, which has no names"


@dataclass(frozen=True)
class Routed:
    """`folder` is in the cache, and holds `nextpnr.log`. `seconds` is how long Yosys and nextpnr took."""

    area: Area
    clocks: tuple[Timing, ...]
    folder: Path
    seconds: float


def place_and_route(
    design: Synthesised,
    board: Board,
    constraints: str | None,
    *,
    clock_mhz: float,
    seed: int = 1,
    progress: Progress = SILENT,
) -> Routed:
    """Without `constraints`, pins go anywhere. `clock_mhz` is for the clocks that nothing else constrains."""
    family = board.chip.family
    arguments = [*_device_arguments(board), "--freq", str(clock_mhz), "--seed", str(seed)]
    arguments += ["--json", "netlist.json", "--report", "timing.json", "--timing-allow-fail"]
    if large := design.area.luts > _LARGE_LUTS:
        arguments += ["--placer", "static"]
    kind, output = ("lpf", "--textcfg") if family == "ecp5" else ("pcf", "--asc")
    if constraints is None:
        arguments += [f"--{kind}-allow-unconstrained"]
    else:
        arguments += [f"--{kind}", "pins.txt", output, "routed.txt"]
    command, release = _program(f"nextpnr-{family}", family)

    def make(folder: Path) -> None:
        # The WebAssembly builds of the tools see only their own folder.
        netlist = Path(shutil.copy(design.netlist, folder))
        (folder / "pins.txt").write_text(constraints or "", encoding="utf-8")
        if large and constraints:
            progress.note("choosing sites for the DSPs and block RAMs")
            _fix_blocks(netlist, board, command, seed)
        _run([*command, *arguments, "--log", "nextpnr.log"], folder, _follow(progress))
        netlist.unlink()

    key = tools.digest(design.netlist.parent.name, constraints, arguments, release, *[_FLOORPLAN] * large)
    folder = tools.cached("routed", key, make, keep=40)
    report = json.loads((folder / "timing.json").read_text(encoding="utf-8"))
    used = [report["utilization"].get(name, {}).get("used", 0) for name in _RESOURCES[family]]
    area = Area(used[0], used[1] or design.area.flip_flops, used[2], used[3])
    timings = _timings(report, _packed_registers(design) if family == "ice40" else {})
    seconds = design.seconds + seconds_between(folder / "pins.txt", folder / "timing.json")
    return Routed(area, timings, folder, seconds)


def _fix_blocks(netlist: Path, board: Board, nextpnr: Sequence[str], seed: int) -> None:
    """Gives each DSP and block RAM of an ECP5 its site.

    nextpnr names the sites itself, by placing a design that has the same ports, every block, and no wires.
    """
    design, capacity, folder = json.loads(netlist.read_bytes()), board.chip.capacity, netlist.parent
    top, counts = design["modules"][TOP], {"MULT18X18D": capacity.dsps, "DP16KD": capacity.brams}
    blocks = {
        f"{kind}_{at}": {"type": kind, "connections": {}} for kind in counts for at in range(counts[kind])
    }
    probe = folder / "probe.json"
    probe.write_text(json.dumps({"modules": {TOP: {"ports": top["ports"], "cells": blocks}}}), "utf-8")
    files = ["--json", probe.name, "--lpf", "pins.txt", "--write", probe.name]
    _run([*nextpnr, *_device_arguments(board), "--placer", "sa", "--no-route", *files], folder)
    placed = json.loads(probe.read_bytes())["modules"][TOP]["cells"]
    probe.unlink()

    site = {name: cell["attributes"]["NEXTPNR_BEL"] for name, cell in placed.items()}
    pins = {
        bit: site[f"{name}[{at}]$tr_io" if len(port["bits"]) > 1 else f"{name}$tr_io"]
        for name, port in top["ports"].items()
        for at, bit in enumerate(port["bits"])
    }
    free = {kind: sorted(site[f"{kind}_{at}"] for at in range(count)) for kind, count in counts.items()}
    for name, chosen in floorplan(top["cells"], Sites(free, pins), seed).items():
        top["cells"][name]["attributes"]["BEL"] = chosen
    netlist.write_text(json.dumps(design), encoding="utf-8")


def pack(routed: Routed, board: Board) -> bytes:
    """The bitstream of a design that was routed with constraints."""
    family = board.chip.family
    command, release = _program("ecppack" if family == "ecp5" else "icepack", family)

    def make(folder: Path) -> None:
        text = Path(shutil.copy(routed.folder / "routed.txt", folder))
        _run([*command, *(["--compress"] if family == "ecp5" else []), text.name, "bitstream"], folder)
        text.unlink()

    folder = tools.cached("bitstreams", tools.digest(routed.folder.name, release), make, keep=40)
    return (folder / "bitstream").read_bytes()


def _device_arguments(board: Board) -> list[str]:
    platform = board.platform()
    if board.chip.family == "ice40":
        return [board.chip.nextpnr_flag, "--package", platform.package.lower()]
    package = _ECP5_PACKAGES.get(platform.package[:2], platform.package[:2]) + platform.package[2:]
    return [board.chip.nextpnr_flag, "--package", package, "--speed", str(platform.speed)]


def _program(name: str, family: str) -> tuple[list[str], str]:
    """The command and the release of the native tool if it is on PATH, else of its WebAssembly build."""
    if native := shutil.which(name):
        return [native], f"{native} {os.path.getmtime(native)}"
    package = f"yowasp_nextpnr_{family}"
    code = f"import sys, {package} as tool; sys.exit(tool.run_{name.replace('-', '_')}(sys.argv[1:]))"
    return [sys.executable, "-P", "-c", code], version(package)


def _run(command: Sequence[str], folder: Path, on_line: Callable[[str], None] | None = None) -> None:
    try:
        tools.run(command, cwd=folder, on_line=on_line)
    except tools.ToolError as error:
        raise tools.ToolError("nextpnr" if "--json" in command else "the packer", error.log) from None


def _follow(progress: Progress) -> Callable[[str], None]:
    notes, total = dict(_NOTES), 0

    def on_line(line: str) -> None:
        nonlocal total
        for pattern in [pattern for pattern in notes if re.match(pattern, line)]:
            progress.note(notes.pop(pattern))
        if left := _ROUTER_ROW.match(line):
            total = total or int(left[1])
            progress.advance(max(total - int(left[1]), 0), total, "connections routed")

    return on_line


def _packed_registers(design: Synthesised) -> dict[str, str]:
    """An iCE40's flip-flop is packed with the LUT before it, and the cell takes the LUT's made-up name."""
    cells = json.loads(design.netlist.read_bytes())["modules"][TOP]["cells"].items()
    loads = {cell["connections"]["D"][0]: name for name, cell in cells if cell["type"].startswith("SB_DFF")}
    luts = {f"{name}_LC": cell["connections"]["O"][0] for name, cell in cells if cell["type"] == "SB_LUT4"}
    return {name: loads[net] for name, net in luts.items() if net in loads}


def _timings(report: dict[str, Any], registers: Mapping[str, str]) -> tuple[Timing, ...]:
    timings = []
    for clock, figures in report["fmax"].items():
        paths = [
            entry["path"]
            for entry in report["critical_paths"]
            if entry["from"].split()[-1] == entry["to"].split()[-1] == clock
        ]
        steps = paths[0] if paths else []
        nets = [step["net"] for step in steps if step["type"] == "routing"]
        ends = [steps[0]["to"]["cell"], steps[-1]["to"]["cell"]] if steps else []
        ends = [registers.get(cell, cell) for cell in ends]
        names = dict.fromkeys(filter(None, map(_readable, [*ends[:1], *nets, *ends[1:]])))
        name = clock.removeprefix("$glbnet$").split("$")[0]
        timings.append(Timing(name, figures["constraint"], figures["achieved"], tuple(names)))
    return tuple(timings)


def _readable(name: str) -> str:
    """A net or cell as the source names it, without the bit's number. Empty if Yosys made it up."""
    return re.sub(r"\[\d+\]|_ff(_DFFLC)?$|\\|\.?\$.*", "", name.replace("$flatten", ""))
