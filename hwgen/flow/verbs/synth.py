"""From a build folder to a bitstream."""

import json
import shlex
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hwgen.atomic import staged_folder
from hwgen.boards import BOARDS, Area, Board, find
from hwgen.boards.clocks import CoreClock
from hwgen.boards.project import prepare
from hwgen.boards.routing import Routed, Timing, pack, place_and_route
from hwgen.boards.synthesis import synthesise
from hwgen.errors import HwgenError, UsageError
from hwgen.flow.folder.build import PROGRAM_FILE, REPORT_FILE, Build, is_polynomial
from hwgen.flow.options import StrPath
from hwgen.flow.poly.core import is_core, load_size
from hwgen.flow.poly.folder import PolyBuild
from hwgen.flow.synth_designs import Design, engine_design, stream_design, usable
from hwgen.progress import SILENT, Progress

# PLLs round, and nextpnr works from periods in whole picoseconds.
_SAME_CLOCK = 0.002


@dataclass(frozen=True)
class Bitstream:
    """`load_command` puts it on the board."""

    path: Path
    report: dict[str, Any]
    load_command: str


def synth(
    folder: StrPath,
    board: StrPath | None = None,
    *,
    clock_mhz: float | None = None,
    multipliers: int | None = None,
    batch: int | None = None,
    seed: int = 1,
    progress: Progress = SILENT,
) -> Bitstream:
    """Write `folder/BOARD/`, from the output of `compile` or of `ntt`.

    `multipliers` and `batch` are upper limits for an engine, and `seed` is the placer's.
    """
    folder = Path(folder)
    target, clock, design = _plan(folder, board, clock_mhz, multipliers, batch)
    _require_fit(design, design.least, target)
    progress.expect(4)
    with progress.step("generate") as step:
        project = prepare(design.top(), target)
        step.result = f"{design.title}, at {clock.mhz:g} MHz on {target.name}"
    with progress.step("synthesise") as step:
        netlist = synthesise(project.sources, target.chip.family, dsps=target.chip.capacity.dsps > 0)
        step.result = str(netlist.area)
    _require_fit(design, netlist.area, target)
    with progress.step("place and route") as step:
        routed = place_and_route(
            netlist, target, project.constraints, clock_mhz=clock.mhz, seed=seed, progress=progress
        )
        core = _core_timing(routed, clock)
        step.result = f"{core.fmax_mhz:.1f} MHz routed"
    _require_timing(routed, core)

    report = design.report | _figures(target, clock, routed, core)
    path = folder / target.name / ("hwgen.bit" if target.chip.family == "ecp5" else "hwgen.bin")
    with progress.step("pack"), staged_folder(path.parent, REPORT_FILE) as stage:
        (stage / path.name).write_bytes(pack(routed, target))
        (stage / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
        shutil.copy(routed.folder / "nextpnr.log", stage)
    choice = ["--board", target.loader] if target.loader else ["--cable", "YOUR_CABLE"]
    return Bitstream(path, report, shlex.join(["openFPGALoader", *choice, str(path)]))


def _plan(
    folder: Path, name: StrPath | None, clock_mhz: float | None, multipliers: int | None, batch: int | None
) -> tuple[Board, CoreClock, Design]:
    def target(compiled_for: str | None) -> tuple[Board, CoreClock]:
        if name is None and compiled_for not in (None, "cpu", *BOARDS):
            raise UsageError(f"this was compiled for the board {compiled_for}", hint="give --board its file")
        board = find(str(name or (compiled_for if compiled_for in BOARDS else "ecpix5")))
        return board, CoreClock(board, board.clock_mhz if clock_mhz is None else clock_mhz)

    if is_core(folder):
        size, compiled_for = load_size(folder), None
    elif (folder / PROGRAM_FILE).exists() and is_polynomial(folder):
        program = PolyBuild.open(folder)
        size, compiled_for = program.require_schedule().size, program.board
    else:
        build = Build.open(folder)
        board, clock = target(build.board)
        return board, clock, engine_design(build, board, clock, multipliers, batch)
    if multipliers is not None or batch is not None:
        raise UsageError("--multipliers and --batch size an engine, and this folder holds an NTT accelerator")
    board, clock = target(compiled_for)
    return board, clock, stream_design(size, board, clock)


def _require_fit(design: Design, area: Area, board: Board) -> None:
    if excess := area.excess(usable(board)):
        raise HwgenError(
            f"{design.title} does not fit {board.name}: it needs {' and '.join(excess)}",
            hint=design.smaller(area),
        )


def _core_timing(routed: Routed, clock: CoreClock) -> Timing:
    """Yosys renames clocks, so the core's is told by its constraint: the slowest, if several have that."""
    matching = [timing for timing in routed.clocks if abs(timing.clock_mhz / clock.mhz - 1) < _SAME_CLOCK]
    return min(matching, key=lambda timing: timing.fmax_mhz)


def _require_timing(routed: Routed, core: Timing) -> None:
    worst = min(routed.clocks, key=lambda timing: timing.fmax_mhz / timing.clock_mhz)
    if not worst.met:
        slower = f"--clock {int(core.fmax_mhz)} or " if worst is core else ""
        raise HwgenError(
            f"the clock {worst.clock} reaches {worst.fmax_mhz:.1f} MHz, not {worst.clock_mhz:.3g}; "
            f"its critical path is {worst.critical_path}",
            hint=f"try {slower}another --seed; the timing report is in {routed.folder / 'nextpnr.log'}",
        )


def _figures(board: Board, clock: CoreClock, routed: Routed, core: Timing) -> dict[str, Any]:
    return {
        "board": board.name,
        "figures": "routed",
        "clock_mhz": clock.mhz,
        "fmax_mhz": round(core.fmax_mhz, 2),
        "critical_path": core.path,
        **asdict(routed.area),
        "capacity": asdict(board.chip.capacity),
        "clocks": {
            timing.clock: {"clock_mhz": round(timing.clock_mhz, 2), "fmax_mhz": round(timing.fmax_mhz, 2)}
            for timing in routed.clocks
        },
        "baud": board.baud,
    }
