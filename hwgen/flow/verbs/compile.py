"""`hwgen compile`: a program to a build folder."""

import json
from pathlib import Path

import numpy as np

from hwgen import boards
from hwgen.atomic import staged_folder
from hwgen.flow import mapping, reading
from hwgen.flow.folder import build
from hwgen.flow.options import CPU, Options, StrPath
from hwgen.flow.poly.program import compile_poly
from hwgen.flow.reports import page
from hwgen.flow.reports.figures import describe
from hwgen.ir import container
from hwgen.ir.poly import PolyProgram
from hwgen.progress import SILENT, Progress
from hwgen.records import Json
from hwgen.schedule.drawing import dot
from hwgen.schedule.graph import Plan, plan
from hwgen.schedule.image import UnaddressableError, assemble, list_bytes, model_cycles

# An image writes a layer's weights out for each gate. Runs assemble their own, so a large one is left out.
_MOST_LIST_BYTES = 64 << 20


def compile_program(
    program: StrPath,
    folder: StrPath,
    options: Options | None = None,
    *,
    draw: bool = False,
    progress: Progress = SILENT,
) -> Json:
    """Writes the build folder, whole or not at all, and returns its report."""
    program, folder, options = Path(program), Path(folder), options or Options()
    progress.expect(5)
    loaded = reading.read(program, options, progress)
    with staged_folder(
        folder, build.PROGRAM_FILE, inputs=[program, *options.sources, options.board, *options.bind.values()]
    ) as stage:
        if isinstance(loaded, PolyProgram):
            progress.expect(2)
            figures = write_polynomial(loaded, stage, options, progress)
        else:
            figures = _write_boolean(program, loaded, stage, options, draw, progress)
        (stage / build.REPORT_FILE).write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
    return figures


def write_polynomial(
    program: PolyProgram, folder: Path, options: Options, progress: Progress, accelerator: bool = True
) -> Json:
    board = None if options.board in (None, CPU) else boards.find(str(options.board))
    return compile_poly(
        program,
        folder,
        multipliers=options.multipliers,
        board=board,
        accelerator=accelerator,
        progress=progress,
    )


def _write_boolean(
    program: Path, loaded: reading.Boolean, folder: Path, options: Options, draw: bool, progress: Progress
) -> Json:
    mapped, verdict = mapping.map_program(loaded, options, progress)
    graph = reading.words(loaded)
    netlist, params, size = mapped.netlist, mapped.params, mapped.size
    with progress.step("schedule") as step:
        batches = plan(netlist, 1, size.width)
        warnings = _write_image(folder, mapped, batches)
        cycles = model_cycles(netlist, batches, params, size, mapped.resources)
        multipliers = size.copies * size.multipliers(params)
        step.result = f"{len(batches):,} batches, {multipliers} multipliers, {cycles:,} cycles (modelled)"
    with progress.step("write"):
        mapped.write(folder, graph)
        figures = describe(program, graph, mapped, verdict, cycles)
        warnings = figures["warnings"] + warnings
        # Those of reading are already shown.
        figures["warnings"] = reading.warnings(loaded) + warnings
        (folder / build.PAGE_FILE).write_text(
            page.render(figures, netlist, params, program), encoding="utf-8"
        )
        if draw:
            (folder / build.DRAWING_FILE).write_text(dot(netlist, batches), encoding="utf-8")
    for warning in warnings:
        progress.note(f"warning: {warning}")
    return figures


def _write_image(folder: Path, mapped: build.Mapped, batches: Plan) -> list[str]:
    """Gives a warning instead where no engine can hold the program, since the CPU still can."""
    params, size = mapped.params, mapped.size
    if list_bytes(mapped.netlist, batches, params, size) > _MOST_LIST_BYTES:
        return []
    try:
        program = np.frombuffer(assemble(mapped.netlist, batches, params, size).program, np.uint8)
    except UnaddressableError as error:
        return [f"Only the CPU or a cluster can run this: {error}."]
    header = {"params": params.to_json(), "insecure": params.insecure, "engine": size.to_json()}
    container.write(folder / build.IMAGE_FILE, build.IMAGE, header, {"program": program})
    return []
