"""From a program that has been read to checked gates and a sized engine."""

from collections.abc import Collection

import numpy as np

from hwgen import circuits, gates, tfhe
from hwgen.flow.folder.build import Build, Mapped
from hwgen.flow.options import CPU, Options
from hwgen.flow.reading import Boolean, words
from hwgen.flow.targets import DEFAULT_BOARD, Target
from hwgen.gates import short_key
from hwgen.ir.limits import Limits
from hwgen.ir.netlist import Netlist
from hwgen.ir.netlist_eval import levels
from hwgen.progress import Progress
from hwgen.tfhe import Params

# The engine's batch is no larger than so many vectors of the program can fill.
VECTORS_AT_ONCE = 8
# A program that has been compiled once has passed the limits that its user chose.
_NO_LIMITS = Limits(gates=1 << 31)


def map_program(program: Boolean, options: Options, progress: Progress) -> tuple[Mapped, gates.Verdict]:
    target = Target.of(options.board, options.multipliers, options.goal)
    with progress.step("gates") as step:
        survey = gates.Survey(words(program), wide=not isinstance(program, circuits.FlatCircuit))
        params = _choose_params(survey, options, target)
        if isinstance(program, circuits.FlatCircuit):
            netlist = circuits.map_circuit(program, params, options.limits, progress)
        else:
            netlist = gates.map_survey(survey, params, target.pace(params), options.limits, progress)
        step.result = f"{netlist.rotations:,} rotations at {params.slots} slots"
    with progress.step("check") as step:
        mapped, verdict = _checked(netlist, params, target)
        step.result = f"a rotation fails once in 2^{-verdict.log2_failure:.0f}"
    return mapped, verdict


def for_ordinary_inputs(build: Build, names: Collection[str], progress: Progress, params: Params) -> Mapped:
    """The program mapped again, at `params`, to take these arguments' bits and widen them where that pays."""
    target = Target(build.board, build.resources, build.multipliers)
    if not target.holding([params]):
        target = Target.of(CPU)
    survey = gates.Survey(build.graph, wide=True, ordinary=names)
    netlist = gates.map_survey(survey, params, target.pace(params), _NO_LIMITS)
    progress.note(f"on ordinary ciphertexts the program takes {netlist.rotations:,} rotations a vector")
    return _checked(netlist, params, target)[0]


def _checked(netlist: Netlist, params: Params, target: Target) -> tuple[Mapped, gates.Verdict]:
    netlist, verdict = short_key.adapt_ports(netlist, gates.check(netlist, params), params)
    widest = int(np.bincount(levels(netlist)).max(initial=1))
    size = target.engine(params, widest * (1 if target.goal == "latency" else VECTORS_AT_ONCE))
    norm = float(verdict.output_norms.max(initial=0))
    return Mapped(netlist, params, size, target.resources, target.name, target.multipliers, norm), verdict


def _choose_params(survey: gates.Survey, options: Options, target: Target) -> Params:
    named = tfhe.named(options.params, options.slots)
    if options.params == "toy" and options.slots is None:
        # A toy run stands in for the real one, so it has the slots that the real one would.
        return tfhe.named("toy", _choose_params(survey, Options(), Target.of(None)).slots)
    if options.params is not None:
        return named
    candidates = target.holding([params for params in tfhe.SECURE if options.slots in (None, params.slots)])
    if not candidates:
        return named  # sizing its engine refuses, and names the smallest
    if options.board is None:
        # So that `hwgen synth` can follow a plain `hwgen compile`.
        candidates = Target.of(DEFAULT_BOARD).holding(candidates) or candidates
    return gates.choose_params(survey, {params: target.pace(params) for params in candidates})
