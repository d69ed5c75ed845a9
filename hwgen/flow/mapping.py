"""From a program that has been read to checked gates and a sized engine."""

from collections.abc import Collection

from hwgen import circuits, gates, tfhe
from hwgen.arch import EngineSize
from hwgen.flow import latency
from hwgen.flow.folder.build import Build, Mapped
from hwgen.flow.options import CPU, Options
from hwgen.flow.reading import Boolean, words
from hwgen.flow.targets import DEFAULT_BOARD, Target
from hwgen.gates import short_key
from hwgen.ir.limits import Limits
from hwgen.ir.netlist import Netlist
from hwgen.progress import Progress
from hwgen.tfhe import Params

# A program that has been compiled once has passed the limits that its user chose.
_NO_LIMITS = Limits(gates=1 << 31)


def map_program(program: Boolean, options: Options, progress: Progress) -> tuple[Mapped, gates.Verdict]:
    target = Target.of(options.board, options.multipliers, options.goal)
    with progress.step("gates") as step:
        params, netlist = _fastest(program, options, target, progress)
        step.result = f"{netlist.rotations:,} rotations at {params.slots} slots"
    with progress.step("check") as step:
        mapped, verdict = _checked(netlist, params, target)
        step.result = f"a rotation fails once in 2^{-verdict.log2_failure:.0f}"
    return mapped, verdict


def _fastest(
    program: Boolean, options: Options, target: Target, progress: Progress
) -> tuple[Params, Netlist]:
    is_circuit = isinstance(program, circuits.FlatCircuit)
    survey = gates.Survey(words(program), wide=not is_circuit)
    judge, paces = _candidates(survey, options, target)

    def mapped_at(params: Params, stride: int = 0) -> Netlist:
        if isinstance(program, circuits.FlatCircuit):
            return circuits.map_circuit(program, params, options.limits, progress)
        return gates.map_survey(survey, params, paces[params], options.limits, progress, stride)

    # One core takes as long over one vector as over each of many.
    if options.goal == "latency" and judge.name != CPU:
        estimates = {params: survey.seconds(params, pace) for params, pace in paces.items()}
        return latency.soonest(estimates, mapped_at, judge, not is_circuit)
    return (params := gates.choose_params(survey, paces)), mapped_at(params)


def for_ordinary_inputs(build: Build, names: Collection[str], progress: Progress, params: Params) -> Mapped:
    """The program mapped again, at `params`, to take these arguments' bits and widen them where that pays.

    At its own parameters it keeps its engine, for which a board may already have the bitstream.
    """
    target = Target(build.board, build.resources, build.multipliers)
    size = build.size if params == build.params else None
    if not target.holding([params]):
        target = Target.of(CPU)
    survey = gates.Survey(build.graph, wide=True, ordinary=names)
    netlist = gates.map_survey(survey, params, _pace(target, params, size), _NO_LIMITS)
    progress.note(f"on ordinary ciphertexts the program takes {netlist.rotations:,} rotations a vector")
    return _checked(netlist, params, target, size)[0]


def _checked(
    netlist: Netlist, params: Params, target: Target, size: EngineSize | None = None
) -> tuple[Mapped, gates.Verdict]:
    netlist, verdict = short_key.adapt_ports(netlist, gates.check(netlist, params), params)
    size, norm = size or target.engine_for(netlist, params), float(verdict.output_norms.max(initial=0))
    return Mapped(netlist, params, size, target.resources, target.name, target.multipliers, norm), verdict


def _candidates(
    survey: gates.Survey, options: Options, target: Target
) -> tuple[Target, dict[Params, gates.Pace]]:
    """The target whose time counts, and its pace at each set that the options leave open."""
    found = [tfhe.named(options.params, options.slots)]
    if options.params is None:
        found += [
            params for params in tfhe.SECURE if options.slots in (None, params.slots) and params != found[0]
        ]
    elif options.params == "toy" and options.slots is None:
        # A toy run stands in for the real one, so it has the slots that the real one would.
        real = gates.choose_params(survey, _candidates(survey, Options(), Target.of(None))[1])
        found = [tfhe.named("toy", real.slots)]
    # So that `hwgen synth` can follow a plain `hwgen compile`.
    if options.board is None and (
        held := (default := Target.of(DEFAULT_BOARD, goal=options.goal)).holding(found)
    ):
        found = target.holding(held) or found
        if options.multipliers is None:
            target = default
    if not (held := target.holding(found)):
        target.engine(found[0])  # refuses, and names the smallest engine
    return target, {params: _pace(target, params) for params in held}


def _pace(target: Target, params: Params, size: EngineSize | None = None) -> gates.Pace:
    """A toy's rotations are so quick that no wide sum would pay, so it is mapped as if they were real."""
    if params.insecure and (size is None or size.sum_lanes):
        return Target.of(CPU).pace(tfhe.named(None, params.slots))
    return target.pace(params, size)
