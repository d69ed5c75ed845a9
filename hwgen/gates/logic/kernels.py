"""Small word graphs, mapped through their Amaranth circuits."""

from amaranth import Module

from hwgen.errors import Location
from hwgen.gates.logic.mapper import Norms, map_best, port_noise
from hwgen.gates.logic.synthesis import synthesise
from hwgen.ir.netlist import Netlist
from hwgen.ir.words import Source, WordGraph
from hwgen.rtl.datapath import Circuit
from hwgen.tfhe.params import Params


def map_kernel(
    graph: WordGraph, params: Params, *, input_norm: Norms = None, output_norm: Norms = None
) -> Netlist:
    """Input bits are independent and have `input_norm` at most; outputs get `output_norm` at most.

    Each is one number or one for every bit, and the port norm by default.
    """
    m = Module()
    m.submodules.circuit = circuit = Circuit(graph)
    candidates = synthesise(m, circuit.inputs, circuit.outputs)
    wiring = map_best(candidates, port_noise(graph.signature, params, input_norm, output_norm))
    source = graph.sources[graph.node_source[-1]] if graph.sources else Source("kernel", Location(""))
    return wiring.netlist(graph.signature, source)
