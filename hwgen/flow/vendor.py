"""`hwgen synth` for an AMD board: a whole project, which AMD's tools then build if they are there."""

import json
import shlex
import shutil
from dataclasses import asdict
from pathlib import Path

from hwgen import tools
from hwgen.arch.array.area import array_area
from hwgen.atomic import staged_folder
from hwgen.boards.amd import AmdBoard
from hwgen.boards.amd_project import EXPORT_FOLDER, vendor_project
from hwgen.errors import HwgenError, Location, MissingToolError
from hwgen.export.engine import engine_package
from hwgen.export.package import write_package
from hwgen.flow.folder.build import REPORT_FILE, Build
from hwgen.flow.synth_designs import Wishes, engine_for, engine_report
from hwgen.progress import Progress
from hwgen.records import Json


def build_with_vendor(
    build: Build, board: AmdBoard, clock_mhz: float, wishes: Wishes, progress: Progress
) -> tuple[Path, Json, str]:
    """What the tools made, the report, and the `--link` that loads it."""
    params, resources, folder = build.params, board.resources_at(clock_mhz), build.folder / board.name
    size = engine_for(build, board, resources, wishes)
    report = engine_report(params, size, resources) | {
        "board": board.name,
        "figures": "modelled",
        "clock_mhz": clock_mhz,
        **asdict(array_area(params, size)),
        "capacity": asdict(board.capacity),
    }
    progress.expect(2)
    with progress.step("project") as step, staged_folder(folder, REPORT_FILE) as stage:
        package = engine_package(params, size, "xilinx")
        project = vendor_project(board, package.verilog, size, clock_mhz)
        write_package(package, stage / EXPORT_FOLDER)
        for name, text in (project.files | {REPORT_FILE: json.dumps(report, indent=2) + "\n"}).items():
            (stage / name).write_text(text, encoding="utf-8", newline="\n")
        step.result = f"{size.engines} x {size.multipliers(params)} multipliers, at {clock_mhz:g} MHz"
    if missing := [name for name, *_ in project.commands if not shutil.which(name)]:
        commands = " && ".join(map(shlex.join, [["cd", str(folder)], *project.commands]))
        raise MissingToolError(
            f"the project is in {folder}, and building it needs {' and '.join(missing)} on PATH",
            hint=f"where AMD's tools are, run: {commands}",
        )
    with progress.step("AMD's tools") as step:
        progress.note("these take hours for a full chip")
        for command in project.commands:
            tools.run(command, cwd=folder)
        if not (product := folder / project.product).is_file():
            raise HwgenError("AMD's tools ended well, but did not make this", Location(str(product)))
        step.result = project.product
    return product, report, f"{project.scheme}:{product}"
