"""Small word graphs, mapped through their Amaranth circuits."""

from collections.abc import Sequence

import numpy as np
from amaranth import Module

from hwgen.errors import Location
from hwgen.gates.logic.mapper import Noise, map_best
from hwgen.gates.logic.synthesis import synthesise
from hwgen.ir.netlist import Netlist
from hwgen.ir.signature import Signature
from hwgen.ir.words import Source, WordGraph
from hwgen.rtl.datapath import Circuit
from hwgen.tfhe.noise import tap_covariance
from hwgen.tfhe.params import Params

Norms = float | Sequence[float] | None


def port_noise(signature: Signature, params: Params, inputs: Norms = None, outputs: Norms = None) -> Noise:
    def each(norms: Norms, bits: int) -> list[float]:
        return np.broadcast_to(params.port_norm if norms is None else norms, bits).tolist()

    input_norms, output_norms = each(inputs, signature.input_bits), each(outputs, signature.output_bits)
    return Noise(tap_covariance(params), params.max_norm, input_norms, output_norms)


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
