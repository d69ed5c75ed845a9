"""From a user's file to checked gates and a sized engine."""

import functools
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwgen import dataflow, gates, tfhe, tosa_to_arith
from hwgen.errors import UsageError
from hwgen.flow.build import Mapped
from hwgen.flow.options import Options, StrPath
from hwgen.flow.targets import DEFAULT_BOARD, Target
from hwgen.gates import logic, short_key
from hwgen.ir.netlist_eval import levels
from hwgen.ir.poly import PolyProgram
from hwgen.ir.signature import Port
from hwgen.ir.values import to_words
from hwgen.ir.vectors import read_words
from hwgen.ir.words import WordGraph
from hwgen.progress import Progress
from hwgen.tfhe import Params

Boolean = WordGraph | logic.FlatCircuit

# The engine's batch is no larger than so many vectors of the program can fill.
VECTORS_AT_ONCE = 8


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
            if options.bind or options.shapes:
                raise UsageError("--bind and --shape apply to MLIR programs, not to circuits")
            loaded = logic.read_circuit(program, options.entry, options.limits)
        else:
            loaded = dataflow.load(
                program,
                entry=options.entry,
                bind={index: functools.partial(_bound, value) for index, value in options.bind.items()},
                shapes=_shapes(options),
                debug_assertions=options.debug_assertions,
                limits=options.limits,
            )
        step.result = (
            f"{len((loaded if isinstance(loaded, PolyProgram) else words(loaded)).nodes):,} operations"
        )
    return loaded


def words(program: Boolean) -> WordGraph:
    return program.graph if isinstance(program, logic.FlatCircuit) else program


def map_program(program: Boolean, options: Options, progress: Progress) -> tuple[Mapped, gates.Verdict]:
    target = Target.of(options.board, options.multipliers)
    with progress.step("gates") as step:
        params = _choose_params(words(program), options, target)
        if isinstance(program, logic.FlatCircuit):
            netlist = logic.map_circuit(program, params, options.limits, progress)
        else:
            netlist = gates.map_graph(program, params, options.limits, progress)
        step.result = f"{netlist.rotations:,} rotations at {params.slots} slots"
    with progress.step("check") as step:
        netlist, verdict = short_key.adapt_ports(netlist, gates.check(netlist, params), params)
        step.result = f"a rotation fails once in 2^{-verdict.log2_failure:.0f}"
    widest = int(np.bincount(levels(netlist)).max(initial=1))
    size = target.engine(params, VECTORS_AT_ONCE * widest)
    norm = float(verdict.output_norms.max(initial=0))
    return Mapped(netlist, params, size, target.resources, target.name, target.multipliers, norm), verdict


def _is_circuit(program: Path) -> bool:
    return program.suffix.lower() in logic.SUFFIXES


def _shapes(options: Options) -> dict[int, tuple[int, ...]]:
    return {index: tuple(shape) for index, shape in options.shapes.items()}


def _bound(value: Any, port: Port) -> NDArray[Any]:
    return read_words(Path(value), port) if isinstance(value, str | Path) else to_words(port, value)


def _choose_params(graph: WordGraph, options: Options, target: Target) -> Params:
    named = tfhe.named(options.params, options.slots)
    if options.params == "toy" and options.slots is None:
        # A toy run stands in for the real one, so it has the slots that the real one would.
        return tfhe.named("toy", _choose_params(graph, Options(), Target.of(None)).slots)
    if options.params is not None:
        return named
    candidates = target.holding([params for params in tfhe.SECURE if options.slots in (None, params.slots)])
    if not candidates:
        return named  # sizing its engine refuses, and names the smallest
    if options.board is None:
        # So that `hwgen synth` can follow a plain `hwgen compile`.
        candidates = Target.of(DEFAULT_BOARD).holding(candidates) or candidates
    return gates.choose_params(graph, target.rotation_seconds, candidates)
