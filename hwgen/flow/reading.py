"""From a user's file, of any kind, to a word graph, a circuit or a polynomial program."""

import functools
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from hwgen import circuits, dataflow, tosa_to_arith
from hwgen.errors import UsageError
from hwgen.flow.options import Options, StrPath
from hwgen.ir.poly import PolyProgram
from hwgen.ir.signature import Port
from hwgen.ir.values import to_words
from hwgen.ir.vectors import read_words
from hwgen.ir.words import WordGraph
from hwgen.progress import Progress

Boolean = WordGraph | circuits.FlatCircuit


def lower(program: StrPath, to: Literal["arith", "affine"] = "affine", options: Options | None = None) -> str:
    """MLIR that parses again. Of `options`, the entry, the shapes and the limits apply."""
    options = options or Options()
    if _is_circuit(Path(program)):
        raise UsageError("a circuit has no MLIR form", hint="give it to `hwgen compile`")
    return tosa_to_arith.lower(
        Path(program), to, entry=options.entry, shapes=_shapes(options), limits=options.limits
    )


def read(program: Path, options: Options, progress: Progress) -> Boolean | PolyProgram:
    with progress.step("read") as step:
        if _is_circuit(program):
            loaded = _circuit(program, options)
        elif options.sources or options.includes or options.defines or options.parameters or options.cycles:
            raise UsageError("several files, -I, -D, -G and --cycles apply only to circuits")
        else:
            loaded = dataflow.load(
                program,
                entry=options.entry,
                bind={index: functools.partial(_bound, value) for index, value in options.bind.items()},
                shapes=_shapes(options),
                ranges=options.ranges,
                debug_assertions=options.debug_assertions,
                limits=options.limits,
            )
        step.result = (
            f"{len((loaded if isinstance(loaded, PolyProgram) else words(loaded)).nodes):,} operations"
        )
    for warning in warnings(loaded):
        progress.note(f"warning: {warning}")
    return loaded


def warnings(program: Boolean | PolyProgram) -> list[str]:
    return program.warnings if isinstance(program, circuits.FlatCircuit) else []


def words(program: Boolean) -> WordGraph:
    """Of a clocked circuit, one cycle."""
    return program.graph if isinstance(program, circuits.FlatCircuit) else program


def _circuit(program: Path, options: Options) -> circuits.FlatCircuit:
    if options.bind or options.shapes or options.ranges:
        raise UsageError("--bind, --shape and --range apply to MLIR programs, not to circuits")
    return circuits.read_circuit(
        program,
        options.entry,
        options.limits,
        sources=[Path(source) for source in options.sources],
        includes=[Path(folder) for folder in options.includes],
        defines=options.defines,
        parameters=options.parameters,
        cycles=options.cycles,
    )


def _is_circuit(program: Path) -> bool:
    return program.suffix.lower() in circuits.SUFFIXES


def _shapes(options: Options) -> dict[int, tuple[int, ...]]:
    return {index: tuple(shape) for index, shape in options.shapes.items()}


def _bound(value: Any, port: Port) -> NDArray[Any]:
    return read_words(Path(value), port) if isinstance(value, str | Path) else to_words(port, value)
