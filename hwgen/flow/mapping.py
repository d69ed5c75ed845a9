"""From a program that has been read to checked gates and a sized engine."""

import numpy as np

from hwgen import circuits, gates, tfhe
from hwgen.flow.folder.build import Mapped
from hwgen.flow.options import Options
from hwgen.flow.reading import Boolean, words
from hwgen.flow.targets import DEFAULT_BOARD, Target
from hwgen.gates import short_key
from hwgen.ir.netlist_eval import levels
from hwgen.ir.words import WordGraph
from hwgen.progress import Progress
from hwgen.tfhe import Params

# The engine's batch is no larger than so many vectors of the program can fill.
VECTORS_AT_ONCE = 8


def map_program(program: Boolean, options: Options, progress: Progress) -> tuple[Mapped, gates.Verdict]:
    target = Target.of(options.board, options.multipliers)
    with progress.step("gates") as step:
        params = _choose_params(words(program), options, target)
        if isinstance(program, circuits.FlatCircuit):
            netlist = circuits.map_circuit(program, params, options.limits, progress)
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
