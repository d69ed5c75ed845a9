"""The circuit and the gates, each as a package."""

from collections.abc import Sequence

from hwgen.errors import HwgenError
from hwgen.export import interchange
from hwgen.export.gates import gates_verilog, pins_of
from hwgen.export.package import Package, Target, verilog_for
from hwgen.export.render import render
from hwgen.export.testbench import function_testbench
from hwgen.ir.netlist import Netlist
from hwgen.ir.signature import Signature
from hwgen.ir.words import WordGraph
from hwgen.rtl.datapath import Circuit

# Amaranth takes some milliseconds for each operation, and numbers a module's input bits in 16 bits.
MOST_OPERATIONS = 200_000
MOST_INPUT_BITS = 65_000


def _ports(signature: Signature) -> list[tuple[str, str]]:
    types = [port.type for port in (*signature.inputs, *signature.outputs) if port.bits]
    types += ["a bit for each assertion, set if it failed"] * bool(signature.assertions)
    return [(pin.name, type_) for pin, type_ in zip(pins_of(signature), types, strict=True)]


def circuit_package(
    graph: WordGraph, target: Target, stages: int = 0, given: Sequence[list[int]] = ()
) -> Package:
    sizes = (
        ("operations", len(graph.nodes), MOST_OPERATIONS),
        ("input bits", graph.signature.input_bits, MOST_INPUT_BITS),
    )
    for unit, size, most in sizes:
        if size > most:
            raise HwgenError(
                f"this program has {size:,} {unit}, and a circuit may have {most:,}",
                hint="export its gates, or the engine that runs it",
            )
    verilog = verilog_for(Circuit(graph, stages), "hwgen_circuit", target)
    clocked = any(pin.name == "clk" for pin in verilog.pins)
    about = render("about_function.md", ports=_ports(graph.signature), stages=stages * clocked, netlist=None)
    return Package(verilog, target, about, function_testbench(verilog, graph, stages, given))


def gates_package(
    netlist: Netlist, graph: WordGraph, target: Target, given: Sequence[list[int]] = ()
) -> Package:
    verilog = gates_verilog(netlist, "hwgen_gates")
    others = interchange.interchange_files(verilog, bool(netlist.wide)) if interchange.fits(netlist) else {}
    about = render("about_function.md", ports=_ports(netlist.signature), netlist=netlist, others=others)
    return Package(verilog, target, about, function_testbench(verilog, graph, given=given) | others)
