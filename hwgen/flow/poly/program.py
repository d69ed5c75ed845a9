"""Compiling a polynomial program to an accelerator and its instructions, and running it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.core import NttSize, Twiddles
from hwgen.arch.poly.sizing import MAX_BUTTERFLIES, size_ntt
from hwgen.boards import Board
from hwgen.errors import HwgenError
from hwgen.export.verilog import to_verilog
from hwgen.flow.poly.board import run_polynomials
from hwgen.flow.poly.core import ring_figures
from hwgen.flow.poly.folder import PolyBuild
from hwgen.ir.poly import PolyOp, PolyProgram, input_rows, output_values
from hwgen.progress import SILENT, Progress
from hwgen.records import Json
from hwgen.rtl.poly import Accelerator, AxiStreamTop
from hwgen.runtime.poly.evaluate import evaluate
from hwgen.schedule.poly.domains import Domain
from hwgen.schedule.poly.exact import wanted_bound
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
) -> Json:
    """Fill `folder` and give the report. Without an `accelerator`, any degree will do, but only in NumPy."""
    name = board.name if board else None
    report = {"kind": "polynomial", "degree": program.degree, "modulus": program.moduli[0], "board": name}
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
    inputs: Sequence[Sequence[ArrayLike]],
    *,
    backend: str,
    waves: Path | None = None,
    link: str | None = None,
    progress: Progress = SILENT,
) -> list[tuple[list[NDArray[np.integer]], int | None]]:
    """Each vector's results and, on `rtl`, its simulated cycles. `link` is a loaded board's serial port."""
    if link:
        return [(values, None) for values in run_polynomials(folder, inputs, link, progress=progress)]
    build = PolyBuild.open(folder)
    program = build.program
    vectors = [input_rows(program, values) for values in inputs]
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
    ring = program.degree, program.moduli
    root = None if program.root is None else [program.root] * len(program.moduli)
    bound, most = wanted_bound(program), MAX_BUTTERFLIES if multipliers else DEFAULT_BUTTERFLIES

    def sizes(twiddles: Twiddles | None) -> list[AcceleratorSize]:
        sized = partial(
            size_ntt, products=False, root=root, twiddles=twiddles, bound=bound, location=program.location
        )
        return [AcceleratorSize(sized(*ring, 1 << bits, dsp), 1) for bits in range(most.bit_length())]

    def fits(size: AcceleratorSize) -> bool:
        if size.multipliers > multipliers if multipliers else size.core.kernels > 1:
            return False
        if board is None:
            return True
        chip, luts = board.chip.capacity, size.multipliers * size.core.width * LUTS_A_MULTIPLIER_BIT
        return size.dsps <= chip.dsps and luts <= chip.luts

    smallest, *larger = sizes(None)
    if multipliers and smallest.multipliers > multipliers:
        smallest, *larger = sizes("stored")
    if multipliers and smallest.multipliers > multipliers:
        raise HwgenError(
            f"the smallest accelerator has {smallest.multipliers} multipliers, not {multipliers}"
        )
    return [smallest, *filter(fits, larger)][-1].core


def _figures(program: PolyProgram, schedule: PolySchedule) -> Json:
    size, feeds = schedule.size, []
    for number, domain, limb in schedule.feeds:
        node = program.nodes[number]
        kind = "transformed constant" if domain == Domain.TRANSFORMED else "constant"
        feeds.append(
            (f"input {node.attr}" if node.op == PolyOp.INPUT else kind)
            + f", limb {limb}" * bool(program.limbs)
        )
    return {
        **ring_figures(size.core),
        "lane_bits": size.framing.lane_bits,
        "dsps": size.dsps,
        "memory_rows": size.rows,
        "instruction_fields": size.fields,
        "instructions": len(schedule.instructions),
        "transforms": schedule.transforms,
        "rows_in": feeds,
        "rows_out": program.rows_out,
        "cycles": size.cycles(schedule.instructions),
    }
