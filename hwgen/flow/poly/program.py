"""Compiling a polynomial program to an accelerator and its instructions, and running it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.core import MAX_BUTTERFLIES, NttSize, size_ntt
from hwgen.boards import Board
from hwgen.errors import HwgenError
from hwgen.export.verilog import to_verilog
from hwgen.flow.poly.board import run_polynomials
from hwgen.flow.poly.folder import PolyBuild
from hwgen.ir.poly import PolyOp, PolyProgram, input_rows, output_values
from hwgen.progress import SILENT, Progress
from hwgen.rtl.poly import Accelerator, AxiStreamTop
from hwgen.runtime.poly.evaluate import evaluate
from hwgen.schedule.poly.domains import Domain
from hwgen.schedule.poly.instructions import PolySchedule, schedule_poly
from hwgen.sim.poly.accelerator import TOP, run_accelerator
from hwgen.tools import announce_first_simulation

VERILOG_FILE, WORDS_FILE, LISTING_FILE = f"{TOP}.v", "instructions.hex", "instructions.txt"

DEFAULT_BUTTERFLIES = 4
LUTS_A_MULTIPLIER_BIT = 100
"""Of a board's LUTs: enough for the multiplier, its butterfly, and its share of the buffers and the link."""


def compile_poly(
    program: PolyProgram,
    folder: Path,
    *,
    multipliers: int | None = None,
    board: Board | None = None,
    accelerator: bool = True,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Fill `folder` and give the report. Without an `accelerator`, any ring will do, but only in NumPy."""
    name = board.name if board else None
    report = {"kind": "polynomial", "degree": program.degree, "modulus": program.modulus, "board": name}
    if not accelerator:
        PolyBuild(program, None, name).write(folder)
        return report

    with progress.step("schedule") as step:
        schedule = schedule_poly(program, _size_core(program, multipliers, board))
        step.result = f"{len(schedule.instructions):,} instructions, {schedule.transforms:,} transforms"
    size = schedule.size
    with progress.step("accelerator") as step:
        PolyBuild(program, schedule, name).write(folder)
        words = (f"{size.encode(each):0{size.instruction_bits // 4}x}\n" for each in schedule.instructions)
        (folder / WORDS_FILE).write_text("".join(words), encoding="utf-8")
        (folder / LISTING_FILE).write_text(
            "".join(f"{each}\n" for each in schedule.instructions), encoding="utf-8"
        )
        (folder / VERILOG_FILE).write_text(to_verilog(AxiStreamTop(Accelerator(size)), TOP), encoding="utf-8")
        step.result = f"{size.core.butterflies} butterflies, {size.dsps} DSPs"
    return report | _figures(program, schedule)


def run_poly(
    folder: Path,
    inputs: Sequence[Sequence[Any]],
    *,
    backend: str,
    waves: Path | None = None,
    link: str | None = None,
    progress: Progress = SILENT,
) -> list[tuple[list[NDArray[Any]], int | None]]:
    """Each vector's results and, on `rtl`, its simulated cycles."""
    build = PolyBuild.open(folder)
    program = build.program
    vectors = [input_rows(program, values) for values in inputs]
    if link:
        return [(values, None) for values in run_polynomials(folder, inputs, link)]
    if backend != "rtl":
        return [(output_values(program, evaluate(program, rows)), None) for rows in vectors]
    schedule = build.require_schedule()
    sources = {VERILOG_FILE: (folder / VERILOG_FILE).read_text(encoding="utf-8-sig")}
    announce_first_simulation(progress)
    with progress.step("simulate") as step:
        runs = run_accelerator(program, schedule, sources, vectors, waves=waves)
        step.result = f"{sum(run.cycles for run in runs):,} cycles, equal to NumPy"
    return [(output_values(program, run.rows), run.cycles) for run in runs]


def _size_core(program: PolyProgram, multipliers: int | None, board: Board | None) -> NttSize:
    """The largest within `multipliers` that the board seems to hold; by default a small one."""
    dsp = DSP_SHAPES[board.chip.family if board else "ecp5"]
    ring = program.degree, program.modulus
    most = MAX_BUTTERFLIES if multipliers else DEFAULT_BUTTERFLIES
    smallest, *larger = (
        size_ntt(*ring, 1 << bits, dsp, products=False, root=program.root, location=program.location)
        for bits in range(most.bit_length())
    )

    def count(core: NttSize) -> int:
        return core.butterflies + core.lanes

    def fits(core: NttSize) -> bool:
        if count(core) > multipliers if multipliers else core.kernels > 1:
            return False
        if board is None:
            return True
        chip, luts = board.chip.capacity, count(core) * core.field.width * LUTS_A_MULTIPLIER_BIT
        return AcceleratorSize(core, 1).dsps <= chip.dsps and luts <= chip.luts

    if multipliers and count(smallest) > multipliers:
        raise HwgenError(f"the smallest accelerator has {count(smallest)} multipliers, not {multipliers}")
    return [smallest, *filter(fits, larger)][-1]


def _figures(program: PolyProgram, schedule: PolySchedule) -> dict[str, Any]:
    size, core = schedule.size, schedule.size.core
    feeds = []
    for number, domain in schedule.feeds:
        node = program.nodes[number]
        kind = "transformed constant" if domain == Domain.TRANSFORMED else "constant"
        feeds.append(f"input {node.attr}" if node.op == PolyOp.INPUT else kind)
    return {
        "root": core.root,
        "core": core.kind,
        "butterflies": core.butterflies,
        "lanes": core.lanes,
        "lane_bits": core.lane_bits,
        "dsps": size.dsps,
        "memory_rows": size.slots,
        "instruction_fields": size.fields,
        "instructions": len(schedule.instructions),
        "transforms": schedule.transforms,
        "rows_in": feeds,
        "rows_out": len(program.outputs),
        "cycles": size.cycles(schedule.instructions),
    }
