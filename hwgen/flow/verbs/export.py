"""`hwgen export`: a build's engine, circuit or gates as a folder of Verilog."""

from pathlib import Path
from typing import Literal, get_args

from hwgen import boards
from hwgen.errors import HwgenError, Location, UsageError
from hwgen.export import designs
from hwgen.export.engine import engine_package
from hwgen.export.package import Package, Target, check_target, staged_export, write_package
from hwgen.export.rings import accelerator_package
from hwgen.flow.folder.build import PROGRAM_FILE, Build, is_polynomial
from hwgen.flow.poly.folder import PolyBuild
from hwgen.flow.synth_designs import Wishes, engine_for
from hwgen.ir.signature import Signature
from hwgen.ir.values import to_words
from hwgen.ir.vectors import vectors_from
from hwgen.progress import SILENT, Progress

What = Literal["engine", "circuit", "gates"]


def export(
    folder: Path | str,
    output: Path | str,
    *,
    what: What = "engine",
    target: Target = "asic",
    stages: int = 0,
    inputs: Path | str | None = None,
    board: Path | str | None = None,
    progress: Progress = SILENT,
) -> Path:
    """Write the export of the build `folder` to `output`, and give the path of its top module.

    `stages` pipelines the circuit. The testbench of a circuit or of gates also applies the file `inputs`.
    A polynomial program's engine is its accelerator. With a `board`, the engine is sized for that.
    """
    folder, output = Path(folder), Path(output)
    if what not in get_args(What):
        raise UsageError(f"cannot export {what!r}", hint=f"choose from {', '.join(get_args(What))}")
    check_target(target)
    if stages and what != "circuit":
        raise UsageError("--stages pipelines only the circuit", hint="add --what circuit")
    if inputs and what == "engine":
        raise UsageError("--inputs is for the testbench of the circuit or of the gates")
    if board and what != "engine":
        raise UsageError("--board sizes only the engine")
    if output.resolve() == folder.resolve():
        raise HwgenError("an export needs a folder of its own", Location(str(output)), f"try {output / what}")
    progress.expect(1)
    with progress.step(what) as step, staged_export(output, [inputs, board]) as stage:
        package = _package(folder, what, target, stages, inputs, board)
        write_package(package, stage)
        step.result = f"{len(package.verilog.modules)} modules"
    if what == "gates" and not any(name.endswith(".blif") for name in package.extras):
        progress.note("the netlist is too large for Yosys, so there is no BLIF or JSON")
    return output / f"{package.verilog.top}.v"


def _package(
    folder: Path, what: What, target: Target, stages: int, inputs: Path | str | None, board: Path | str | None
) -> Package:
    if what == "engine" and (folder / PROGRAM_FILE).exists() and is_polynomial(folder):
        if board:
            raise UsageError(
                "an accelerator's size is fixed by its instructions", hint="compile with --board"
            )
        accelerator = PolyBuild.open(folder)
        return accelerator_package(accelerator.program, accelerator.require_schedule(), target)
    build = Build.open(folder)
    if what == "engine":
        chip = board and boards.find(str(board))
        size = engine_for(build, chip, chip.resources, Wishes()) if chip else build.size
        return engine_package(build.params, size, target)
    given = _words(Path(inputs), build.signature) if inputs else []
    if what == "circuit":
        return designs.circuit_package(build.graph, target, stages, given)
    return designs.gates_package(build.netlist, build.graph, target, given)


def _words(path: Path, signature: Signature) -> list[list[int]]:
    return [
        [
            int(word)
            for port, value in zip(signature.inputs, vector.inputs, strict=True)
            for word in to_words(port, value)
        ]
        for vector in vectors_from(path, signature)
    ]
