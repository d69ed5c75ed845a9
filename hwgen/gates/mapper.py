"""From a word graph to a gate netlist."""

from hwgen.errors import HwgenError
from hwgen.gates.builder import Builder
from hwgen.gates.demand import gather
from hwgen.gates.estimate import node_costs
from hwgen.gates.lowering import Lowering
from hwgen.ir.limits import Limits
from hwgen.ir.netlist import Netlist
from hwgen.ir.words import WordGraph
from hwgen.progress import SILENT, Progress
from hwgen.tfhe import Params

_LIMITS = Limits()
_REPORT_EVERY = 1024


def map_graph(
    graph: WordGraph, params: Params, limits: Limits = _LIMITS, progress: Progress = SILENT
) -> Netlist:
    """Every gate is within `params.max_norm`, and every output within `params.port_norm`."""
    facts = gather(graph)
    # The estimate is rough, so it only refuses what is far over. The count below is exact.
    expected = 0.0
    for index, cost in enumerate(node_costs(graph, facts, params)):
        expected += cost
        if expected > 2 * limits.gates + 1000:
            raise _too_large(graph, graph.node_source[index], limits)

    builder = Builder(params, graph.signature.input_bits)
    lowering = Lowering(graph, facts, builder)
    for index, source in enumerate(graph.node_source):
        if not facts.uses[index]:
            continue
        # Some gates turn out not to be needed, hence the margin.
        if builder.start(source) > limits.gates * 5 // 4 + 1000:
            raise _too_large(graph, source, limits)
        lowering.lower(index)
        if index % _REPORT_EVERY == 0:
            progress.advance(index, len(graph.nodes), "operations")
    outputs = [bit for output in graph.outputs for bit in lowering.bits(output)]
    del lowering
    netlist = builder.finish(graph.signature, outputs, graph.sources)
    if netlist.rotations > limits.gates:
        raise _too_large(graph, netlist.gate_source[limits.gates], limits)
    return netlist


def _too_large(graph: WordGraph, source: int, limits: Limits) -> HwgenError:
    operator, location = graph.sources[source]
    return HwgenError(
        f"the program passes the limit of {limits.gates:,} gates at this {operator}",
        location,
        "raise the limit with --max-gates, or use narrower types",
    )
