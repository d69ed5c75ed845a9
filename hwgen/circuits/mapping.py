"""From a circuit to gates. A clocked one has one cycle mapped, which is then stamped out for each cycle.

Stamping folds the constants of the first cycles, shares equal rotations between cycles, keeps each sum's
noise exact across them, and drops what no output needs.
"""

from hwgen.circuits.flat import FlatCircuit
from hwgen.errors import HwgenError
from hwgen.gates.builder import FALSE, Builder, input_literals
from hwgen.gates.logic.mapper import map_best, port_noise
from hwgen.gates.subcircuits import Stamper
from hwgen.ir.limits import Limits
from hwgen.ir.netlist import Netlist
from hwgen.progress import SILENT, Progress
from hwgen.tfhe.params import Params

_REPORT_EVERY = 256


def map_circuit(
    circuit: FlatCircuit, params: Params, limits: Limits | None = None, progress: Progress = SILENT
) -> Netlist:
    limits = limits or Limits()
    wiring = map_best(circuit.forms, port_noise(circuit.cycle, params), progress)
    netlist = wiring.netlist(circuit.cycle, circuit.source)
    if netlist.rotations * (circuit.cycles or 1) > limits.gates:
        each = f", with {netlist.rotations:,} in each of {circuit.cycles:,} cycles" if circuit.cycles else ""
        message = f"the circuit passes the limit of {limits.gates:,} gates{each}"
        raise HwgenError(message, circuit.source.location, "raise the limit with --max-gates")
    return _repeated(netlist, circuit, circuit.cycles, params, progress) if circuit.cycles else netlist


def _repeated(
    cycle: Netlist, circuit: FlatCircuit, cycles: int, params: Params, progress: Progress
) -> Netlist:
    builder = Builder(params, circuit.signature.input_bits)
    builder.start(0)
    stamper = Stamper(builder, cycle)
    *inputs, stored = (port.bits for port in cycle.signature.inputs)
    outputs = [(port.bits, list[int]()) for port in cycle.signature.outputs[:-1]]
    state = [FALSE] * stored
    for done in range(cycles):
        given, first = [], 0
        for bits in inputs:
            given += input_literals(first + done * bits, bits)
            first += cycles * bits
        results, first = stamper.stamp(given + state), 0
        for bits, literals in outputs:
            literals += results[first : first + bits]
            first += bits
        state = results[first:]
        if done % _REPORT_EVERY == 0:
            progress.advance(done, cycles, "cycles")
    return builder.finish(
        circuit.signature, [bit for _, literals in outputs for bit in literals], cycle.sources
    )
