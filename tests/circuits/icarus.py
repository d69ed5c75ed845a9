"""Icarus Verilog as the oracle, and hwgen's answers in the same form: a row of bits for each cycle."""

import shutil

import numpy as np
import pytest

from hwgen.circuits import map_circuit
from hwgen.gates import check
from hwgen.ir import netlist_eval
from hwgen.tfhe import named
from hwgen.tools import run

X = 2
needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")


def ports_of(circuit):
    """The inputs and the outputs of one cycle."""
    keep = slice(-1 if circuit.cycles else None)
    return circuit.cycle.inputs[keep], circuit.cycle.outputs[keep]


def simulate(path, circuit, rows, *flags):
    """Each row is a cycle of one run. The clock of a clocked circuit is `clk`. An unknown bit is X."""
    pins, widths = [".clk(clk)"] * bool(circuit.cycles), []
    for bus, ports in zip("io", ports_of(circuit), strict=True):
        ends = np.cumsum([0, *(port.bits for port in ports)])
        pins += [
            f".{p.name}({bus}[{end - 1}:{end - p.bits}])" for p, end in zip(ports, ends[1:], strict=True)
        ]
        widths.append(ends[-1])
    steps = (
        f'#1 i = {len(row)}\'b{"".join(map(str, row[::-1]))}; #1 $display("=%b", o); clk = 1; #1 clk = 0;'
        for row in rows
    )
    bench = path.with_name("bench.v")
    bench.write_text(
        f"module bench; reg clk = 0; reg [{widths[0] - 1}:0] i; wire [{widths[1] - 1}:0] o;\n"
        f"{circuit.signature.entry} circuit({', '.join(pins)});\ninitial begin\n"
        + "\n".join(steps)
        + "\nend\nendmodule\n"
    )
    run(["iverilog", "-g2012", "-o", "bench.vvp", *flags, path, bench], cwd=path.parent)
    lines = run(["vvp", "-n", "bench.vvp"], cwd=path.parent).split("\n")
    return np.array([["01x".index(digit) for digit in line[:0:-1]] for line in lines if line[:1] == "="])


def evaluate(circuit, rows, slots=4):
    """On the checked gates."""
    params, rows = named(None, slots), np.asarray(rows, np.uint8)
    netlist = map_circuit(circuit, params)
    check(netlist, params)
    if not circuit.cycles:
        return netlist_eval.evaluate(netlist, rows)
    inputs, outputs = (np.cumsum([0, *(port.bits for port in ports)]) for ports in ports_of(circuit))
    bits = np.concatenate([part.ravel() for part in np.split(rows, inputs[1:-1], axis=1)])
    parts = np.split(netlist_eval.evaluate(netlist, bits[None])[0], outputs[1:-1] * len(rows))
    return np.hstack([part.reshape(len(rows), -1) for part in parts])


def stimulus(circuit, count, seed=0):
    """Rows range from mostly zeros to mostly ones."""
    rng, width = np.random.default_rng(seed), sum(port.bits for port in ports_of(circuit)[0])
    return (rng.random((count, width)) < rng.choice([0.15, 0.5, 0.5, 0.85], (count, 1))).astype(np.uint8)
