"""From a build folder to a bitstream."""

import json
import shlex
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.core import NttSize
from hwgen.atomic import staged_folder
from hwgen.boards import BOARDS, Area, Board, find
from hwgen.boards.amd import AmdBoard
from hwgen.boards.clocks import CoreClock
from hwgen.boards.project import prepare
from hwgen.boards.routing import Routed, Timing, pack, place_and_route
from hwgen.boards.synthesis import synthesise
from hwgen.errors import HwgenError, UsageError
from hwgen.flow.folder.build import PROGRAM_FILE, REPORT_FILE, Build, is_polynomial
from hwgen.flow.options import Goal, StrPath, require_goal
from hwgen.flow.poly.core import is_core, load_size
from hwgen.flow.poly.folder import PolyBuild
from hwgen.flow.synth_designs import Design, Wishes, engine_design, stream_design, usable
from hwgen.flow.vendor import build_with_vendor
from hwgen.progress import SILENT, Progress
from hwgen.records import Json

# PLLs round, and nextpnr works from periods in whole picoseconds.
_SAME_CLOCK = 0.002


@dataclass(frozen=True)
class Bitstream:
    """`load_command` puts it on the board."""

    path: Path
    report: Json
    load_command: str


def synth(
    folder: StrPath,
    board: StrPath | None = None,
    *,
    clock_mhz: float | None = None,
    multipliers: int | None = None,
    batch: int | None = None,
    seed: int = 1,
    goal: Goal | None = None,
    progress: Progress = SILENT,
) -> Bitstream:
    """Write `folder/BOARD/`, from the output of `compile` or of `ntt`.

    `multipliers` and `batch` are upper limits for an engine, and `goal` is what it is sized for. `seed` is
    the placer's. For an AMD board this writes a project, and raises `MissingToolError` if it cannot build it.
    """
    folder, wishes = Path(folder), Wishes(multipliers, batch, require_goal(goal))
    source, target = _open(folder, board)
    if not isinstance(source, Build) and wishes != Wishes():
        raise UsageError("--multipliers, --batch and --for size an engine, and this is an NTT accelerator")
    wanted_mhz = target.clock_mhz if clock_mhz is None else clock_mhz
    if isinstance(target, AmdBoard):
        if not isinstance(source, Build):
            hint = "`--target xilinx` gives an NTT accelerator as IP, for a project of your own"
            raise HwgenError(f"for {target.name}, hwgen makes projects of engines only", hint=hint)
        path, report, link = build_with_vendor(source, target, wanted_mhz, wishes, progress)
        return Bitstream(path, report, shlex.join(["hwgen", "selftest", "--link", link]))
    clock = CoreClock(target, wanted_mhz)
    if isinstance(source, Build):
        design = engine_design(source, target, clock, wishes)
    else:
        design = stream_design(source, target, clock)
    return _with_open_tools(design, target, clock, seed, folder, progress)


def _with_open_tools(
    design: Design, target: Board, clock: CoreClock, seed: int, folder: Path, progress: Progress
) -> Bitstream:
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


def _open(folder: Path, name: StrPath | None) -> tuple[Build | NttSize | AcceleratorSize, Board]:
    if is_core(folder):
        source, compiled_for = load_size(folder), None
    elif (folder / PROGRAM_FILE).exists() and is_polynomial(folder):
        program = PolyBuild.open(folder)
        source, compiled_for = program.require_schedule().size, program.board
    else:
        source = Build.open(folder)
        compiled_for = source.board
    if name is None and compiled_for not in (None, "cpu", *BOARDS):
        raise UsageError(f"this was compiled for the board {compiled_for}", hint="give --board its file")
    return source, find(str(name or (compiled_for if compiled_for in BOARDS else "ecpix5")))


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


def _figures(board: Board, clock: CoreClock, routed: Routed, core: Timing) -> Json:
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
        "tool_minutes": round(routed.seconds / 60, 1),
    }
