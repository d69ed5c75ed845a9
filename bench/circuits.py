"""Rotations for the EPFL circuits and the synthesised operations, and compile time by clock cycles."""

import json
import re
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.common import ROOT, corpus, table
from hwgen import circuits, tools
from hwgen.errors import MismatchError
from hwgen.export.gates import gates_verilog
from hwgen.gates import check, logic
from hwgen.ir.netlist import Netlist
from hwgen.ir.netlist_eval import evaluate, levels
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Attr, Node, Op, WordGraph
from hwgen.tfhe import named

# At 4 slots with shared rotations, counted from the netlists in ssmiler/tfhe_lbf_eval.
PUBLISHED = {"adder": 128, "max": 2066, "multiplier": 9957, "sin": 2398, "voter": 2936}
PROVED = ("adder", "max")
VECTORS = 4096
# The operation, the result's width, the operands' widths and the attribute.
OPERATIONS: dict[str, tuple[Op, int, tuple[int, ...], Attr]] = {
    "f32 add": (Op.FADD, 32, (32, 32), 8),
    "f32 multiply": (Op.FMUL, 32, (32, 32), 8),
    "f32 divide": (Op.FDIV, 32, (32, 32), 8),
    "f32 less than": (Op.FLT, 1, (32, 32), 8),
    "f32 to i32": (Op.FTOS, 32, (32,), 8),
    "i32 to f32": (Op.STOF, 32, (32,), 8),
    "f16 add": (Op.FADD, 16, (16, 16), 5),
    "f16 multiply": (Op.FMUL, 16, (16, 16), 5),
    "bf16 add": (Op.FADD, 16, (16, 16), 8),
    "bf16 multiply": (Op.FMUL, 16, (16, 16), 8),
    "i16 unsigned divide": (Op.DIVU, 16, (16, 16), None),
    "i32 shift by a secret": (Op.SHL, 32, (32, 32), None),
    "i32 count leading zeros": (Op.CLZ, 32, (32,), None),
}
CLOCKED = {
    "Fletcher's checksum": (ROOT / "examples" / "checksum.sv").read_text("utf-8"),
    "64-bit scrambler": """module m(input clk, input [63:0] a, output reg [63:0] s = 1);
        always @(posedge clk) s <= {s[62:0], s[63]} ^ a; endmodule""",
    "16-bit multiply and add": """module m(input clk, input signed [15:0] a, b,
        output reg signed [39:0] s = 0); always @(posedge clk) s <= s + a * b; endmodule""",
}


def main() -> None:
    table(["Operation", "4 slots", "8 slots"], map(_operation, OPERATIONS), name="circuits.operations")
    head = ["Circuit", "Rotations, 1,000 cycles", "10 cycles, CPU s", "1,000 cycles, CPU s", "Ratio"]
    table(head, map(_cycles, CLOCKED), name="circuits.cycles")
    head = ["Circuit", "Rotations", "Best published", "Ratio", "Depth", "Mapping, CPU s", "Checked by"]
    table(head, _circuits(corpus() / "circuits"), name="circuits.epfl")


def _cycles(name: str) -> list[object]:
    """The whole of `hwgen compile`, with the tools that it starts. A first run warms the caches."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.sv").write_text(CLOCKED[name], encoding="utf-8")
        seconds = []
        for cycles in (1, 10, 1000):
            start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = ["compile", "m.sv", "-o", "build", "--cycles", str(cycles)]
            tools.run([sys.executable, "-m", "hwgen", *command], cwd=Path(folder))
            seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start)
        rotations = json.loads(Path(folder, "build", "report.json").read_bytes())["blind_rotations"]
    return [name, rotations, *seconds[1:], seconds[2] / seconds[1]]


def _circuits(folder: Path) -> Iterator[list[object]]:
    params, ratios = named(None, 4), []
    for name, published in PUBLISHED.items():
        path = folder / f"{name}.blif"
        circuit = circuits.read_circuit(path)
        start = time.process_time()
        netlist = circuits.map_circuit(circuit, params)
        seconds = time.process_time() - start
        check(netlist, params)
        compare_on_random_vectors(netlist, path)
        if name in PROVED:
            prove(netlist, path)
        ratios.append(netlist.rotations / published)
        method = "Yosys proof, " * (name in PROVED) + f"{VECTORS:,} vectors"
        yield [name, netlist.rotations, published, ratios[-1], int(levels(netlist).max()), seconds, method]
    yield ["geometric mean (target: 1.00 or less)", "", "", statistics.geometric_mean(ratios), "", "", ""]


def compare_on_random_vectors(netlist: Netlist, blif: Path) -> None:
    """The file's own covers are evaluated, in its order. Vectors range from mostly zeros to mostly ones."""
    rng, signature = np.random.default_rng(0), netlist.signature
    bits = (
        rng.random((VECTORS, signature.input_bits)) < np.tile([0.5, 0.5, 0.05, 0.95], VECTORS // 4)[:, None]
    )
    values = dict(zip(_bit_names(signature.inputs), bits.T.copy(), strict=True))
    for names, cover in re.findall(r"^\.names (.*)\n([^.]*)", blif.read_text(encoding="utf-8"), re.M):
        *inputs, output = names.split()
        hit, is_on_set = np.zeros(VECTORS, np.bool_), True
        for cube in cover.splitlines():
            digits = zip(inputs, cube, strict=False)
            hit |= np.all([values[name] == int(digit) for name, digit in digits if digit != "-"], axis=0)
            is_on_set = cube.endswith("1")
        values[output] = hit == is_on_set
    expected = [values[name] for name in _bit_names(signature.outputs)]
    if not np.array_equal(evaluate(netlist, bits.astype(np.uint8)).T, expected):
        raise MismatchError(f"the mapped {blif.stem} differs from its source")


def _bit_names(ports: tuple[Port, ...]) -> list[str]:
    return [
        f"{port.name}[{bit}]" if port.bits > 1 else port.name for port in ports for bit in range(port.bits)
    ]


def prove(netlist: Netlist, blif: Path) -> None:
    """Yosys reads the source afresh, and raises `ToolError` unless the gates equal it on every input."""
    files, signature = gates_verilog(netlist, "gates").files, netlist.signature
    renames = [f"rename {port.name} in_{port.name}" for port in signature.inputs]
    renames += [f"rename {port.name} out_{port.name}" for port in signature.outputs]
    steps = [
        "read_blif -wideports source.blif",
        f"cd {signature.entry}",
        *renames,
        "cd",
        "read_verilog gates.v",
    ]
    steps += [
        "proc",
        f"miter -equiv -flatten {signature.entry} gates miter",
        "hierarchy -top miter",
        "flatten",
    ]
    steps += ["techmap", "opt -fast", "abc -g AND"]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(blif, Path(folder, "source.blif"))
        Path(folder, "gates.v").write_text("".join(files.values()), encoding="utf-8")
        tools.yosys([*steps, "sat -verify -prove trigger 0 miter"], Path(folder))


def _operation(name: str) -> list[object]:
    op, width, operands, attr = OPERATIONS[name]
    inputs = tuple(Port(f"arg{i}", Element("int", bits)) for i, bits in enumerate(operands))
    nodes = [Node(Op.INPUT, bits, attr=i) for i, bits in enumerate(operands)]
    nodes.append(Node(op, width, tuple(range(len(operands))), attr))
    signature = Signature("main", inputs, (Port("result", Element("int", width)),))
    graph = WordGraph(signature, nodes, outputs=[len(operands)])
    return [name, *(logic.map_subcircuit(graph, named(None, slots)).rotations for slots in (4, 8))]
