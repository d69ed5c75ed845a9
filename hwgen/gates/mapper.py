"""From a word graph to a gate netlist."""

from collections.abc import Callable, Mapping

import numpy as np

from hwgen.errors import HwgenError
from hwgen.gates.builder import Builder
from hwgen.gates.cones import tabulate
from hwgen.gates.costs import prices
from hwgen.gates.demand import Facts, gather
from hwgen.gates.estimate import Survey
from hwgen.gates.lowering import Bits, Lowering
from hwgen.gates.order import lowering_order
from hwgen.gates.wide.cutting import Cut
from hwgen.gates.wide.splicing import splice
from hwgen.gates.wide.styles import Pace
from hwgen.ir.limits import Limits
from hwgen.ir.netlist import Netlist
from hwgen.ir.words import WordGraph
from hwgen.progress import SILENT, Progress
from hwgen.tfhe import Params

_LIMITS = Limits()
_REPORT_EVERY = 1024
# The store counts terms in 32 bits.
_MOST_TERMS = 1_800_000_000
# At two slots each table is synthesised, which is worth its seconds only for so many rotations.
_WORTH_SYNTHESIS = 500


def map_graph(
    graph: WordGraph, params: Params, limits: Limits = _LIMITS, progress: Progress = SILENT
) -> Netlist:
    """With no wide sums. Gates are within `params.max_norm`, and outputs within `params.port_norm`."""
    return map_survey(Survey(graph), params, lambda _wires, _sums: 1.0, limits, progress)


def map_survey(
    survey: Survey,
    params: Params,
    pace: Pace,
    limits: Limits = _LIMITS,
    progress: Progress = SILENT,
    stride: int = 0,
) -> Netlist:
    """With those wide sums that the survey allows and that are faster at this pace. See `Builder.stride`."""
    graph, planner = survey.graph, survey.planner(params, pace)
    if planner and (plan := planner.plan()).jobs:
        netlist = splice(_ordinary_gates(Cut(plan, stride), limits, progress), plan)
    else:
        builder = Builder(params, graph.signature.input_bits, stride)
        outputs = [bit for word in _lower(survey, builder, {}, limits, progress) for bit in word]
        netlist = builder.finish(graph.signature, outputs, graph.sources)
    if netlist.rotations > limits.gates:
        raise _too_large(graph, netlist.gate_source[limits.gates], limits)
    return netlist


def _ordinary_gates(cut: Cut, limits: Limits, progress: Progress) -> Netlist:
    """The cut graph and its store are freed on return, before splicing needs as much again."""
    gates = cut.finish(_lower(Survey(cut.graph), cut.builder, cut.results, limits, progress))
    cut.results.clear()
    return gates


def _lower(
    survey: Survey,
    builder: Builder,
    computed: Mapping[int, Callable[[], Bits]],
    limits: Limits,
    progress: Progress,
) -> list[Bits]:
    """Each output's bits."""
    graph, facts = _prepare(survey, builder.params, limits)
    lowering, results = Lowering(graph, facts, builder, computed), set(graph.outputs)
    for done, index in enumerate(lowering_order(graph, facts.uses)):
        source = graph.node_source[index]
        rotations, terms = builder.start(source)
        # Some gates turn out not to be needed, hence the margin.
        if rotations > limits.gates * 5 // 4 + 1000:
            raise _too_large(graph, source, limits)
        if terms > _MOST_TERMS:
            message = f"the gates' sums pass {_MOST_TERMS:,} terms in all, which no flag can raise"
            raise HwgenError(message, graph.sources[source].location, "compile the program in parts")
        lowering.lower(index)
        if index in results:
            lowering.bits(index)
        if done % _REPORT_EVERY == 0:
            progress.advance(done, len(graph.nodes), "operations")
    return [lowering.bits(output) for output in graph.outputs]


def _prepare(survey: Survey, params: Params, limits: Limits) -> tuple[WordGraph, Facts]:
    graph = survey.graph
    # The model is rough, so it only refuses what is far over. Mapping then counts exactly.
    over = np.flatnonzero(np.cumsum(survey.costs(params)) > 2 * limits.gates + 1000)
    if len(over):
        raise _too_large(graph, graph.node_source[over[0]], limits)
    price = prices(params)
    least = _WORTH_SYNTHESIS if params.slots == 2 else 0
    if cones := [cone for cone in survey.cones if cone.saving(price) > least]:
        graph = tabulate(graph, survey.facts, cones)
        return graph, gather(graph)
    return graph, survey.facts


def _too_large(graph: WordGraph, source: int, limits: Limits) -> HwgenError:
    operator, location = graph.sources[source]
    return HwgenError(
        f"the program passes the limit of {limits.gates:,} gates at this {operator}",
        location,
        "raise the limit with --max-gates, or use narrower types",
    )
