"""The circuit, the gates, the NTT core and the polynomial accelerator, each as a package."""

import random
from collections.abc import Sequence

from hwgen.arch.poly.core import NttSize, Op
from hwgen.errors import HwgenError
from hwgen.export import interchange
from hwgen.export.gates import gates_verilog, pins_of
from hwgen.export.package import Package, Target, verilog_for
from hwgen.export.render import render
from hwgen.export.testbench import Beats, function_testbench, stream_testbench
from hwgen.ir.netlist import Netlist
from hwgen.ir.poly import PolyProgram, input_rows
from hwgen.ir.signature import Signature
from hwgen.ir.values import from_words
from hwgen.ir.words import WordGraph
from hwgen.rtl.datapath import Circuit
from hwgen.rtl.poly import Accelerator, AxiStreamTop, NttCore
from hwgen.runtime.poly import evaluate as poly
from hwgen.runtime.poly.frames import check_frames, pack_rows
from hwgen.schedule.poly.instructions import PolySchedule

# Amaranth takes some milliseconds for each operation, and numbers a module's input bits in 16 bits.
MOST_OPERATIONS = 200_000
MOST_INPUT_BITS = 65_000
_PATIENCE = 10
# A wrong twiddle that one butterfly uses escapes a run with probability 1/q.
_RUNS = 3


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
    others = interchange.interchange_files(verilog) if netlist.rotations <= interchange.MOST_ROTATIONS else {}
    about = render("about_function.md", ports=_ports(netlist.signature), netlist=netlist, others=others)
    return Package(verilog, target, about, function_testbench(verilog, graph, given=given) | others)


def _frames(size: NttSize, words: Sequence[int]) -> Beats:
    return [{"tdata": word, "tlast": int((at + 1) % size.beats == 0)} for at, word in enumerate(words)]


def ntt_package(size: NttSize, target: Target) -> Package:
    verilog = verilog_for(AxiStreamTop(NttCore(size)), "hwgen_ntt", target)
    sent, expected = check_frames(size)
    streams = {
        "s_axis": [{"tdata": data, "tuser": op} for data, op in sent],
        "m_axis": _frames(size, expected),
    }
    operations = [op for op in Op if size.products or op in (Op.FORWARD, Op.INVERSE)]
    extras = stream_testbench(verilog, streams, _PATIENCE * (size.latency + size.beats))
    extras["hwgen_ntt.h"] = render("ntt.h", size=size, operations=operations)
    return Package(
        verilog, target, render("about_ntt.md", size=size, operations=operations, schedule=None), extras
    )


def accelerator_package(program: PolyProgram, schedule: PolySchedule, target: Target) -> Package:
    size, core = schedule.size, schedule.size.core
    verilog = verilog_for(AxiStreamTop(Accelerator(size)), "hwgen_engine", target)
    chance, ports = random.Random(0), program.signature.inputs
    sent, expected = [], []
    for _ in range(_RUNS):
        words = [
            [chance.randrange(p.element.modulus or 2**p.element.width) for _ in range(p.size)] for p in ports
        ]
        rows = input_rows(program, list(map(from_words, ports, words)))
        sent += pack_rows(core, poly.feed_rows(program, schedule, rows))
        expected += pack_rows(core, poly.evaluate(program, rows))
    instructions = [size.encode(instruction) for instruction in schedule.instructions]
    streams = {
        "s_axis_program": [{"tdata": word} for word in instructions] * _RUNS,
        "s_axis": [{"tdata": word} for word in sent],
        "m_axis": _frames(core, expected),
    }
    extras = stream_testbench(verilog, streams, _PATIENCE * size.cycles(schedule.instructions))
    extras["hwgen_engine.h"] = render("ntt.h", size=core, operations=[], instructions=instructions)
    return Package(verilog, target, render("about_ntt.md", size=core, schedule=schedule), extras)
