"""The engine at the secure parameters: how busy its multipliers are, its rate, and the cycle model's error.

Every simulation's ciphertexts are checked against the CPU's.
"""

import dataclasses
import json
import tempfile
from pathlib import Path

import numpy as np

from bench.common import table
from hwgen import boards, tools
from hwgen.arch import SIMULATED, CycleModel, EngineSize, Resources, estimate_area, size_engine
from hwgen.boards.synthesis import count_cells
from hwgen.errors import HwgenError, MismatchError
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Location, Source
from hwgen.runtime.driver import Counters
from hwgen.schedule.graph import plan
from hwgen.schedule.image import model_cycles
from hwgen.sim.engine.run import TOP, engine_verilog, run_engine
from hwgen.tfhe import SECURE, Params, encrypt, keygen, named, reference
from hwgen.tfhe.evaluator import Evaluator

# The second of three batches has a batch before it to finish, and one after it to prepare.
BATCHES = 3
# Multipliers of the engines that are simulated on a fast memory, besides the board's.
WIDER = (43, 86, 172)
# An Alveo U55C, at the clock of Zama's HPU, with one 1024-bit port at three quarters of its peak.
ALVEO = Resources(9024, 4032, 400, 38.4e9, latency=100, bus_bits=1024, family="xilinx")
HPU_GATES_A_SECOND = 14_167


def main() -> None:
    params, ecpix5 = named("slots4"), boards.find("ecpix5").resources

    engines = [(size_engine(params, ecpix5), ecpix5)]
    engines += [(size_engine(params, SIMULATED, count), SIMULATED) for count in WIDER]
    print("Full batches of full adders at 4 slots (simulated)\n")
    head = ["Multipliers", "Batch", "Bytes a cycle", "Cycles a gate", "Busy (85%)", "Model's error (5%)"]
    head += [f"Busy over {BATCHES} batches from cold", "Model's error there", "Gates a second"]
    table(head, (_simulated(params, *engine) for engine in engines))

    print(f"The largest engines that fit (modelled; Zama's HPU does {HPU_GATES_A_SECOND:,} a second)\n")
    head = ["Chip", "Parameters", "Multipliers", "Batch", "DSPs", "Block RAMs", "MHz", "Gates a second"]
    chips = {"ECPIX-5": ecpix5, "Alveo U55C": ALVEO}
    table(head, ([name, *_modelled(each, chip)] for name, chip in chips.items() for each in SECURE))
    print("The Alveo's engine at 4 slots (synthesised)\n")
    table(["Multipliers", "LUTs", "Flip-flops", "DSPs", "Block RAMs"], [_xilinx_area(params)])


def full_adders(params: Params, size: EngineSize, resources: Resources, gates: int) -> tuple[Counters, int]:
    """The engine's counters for so many independent gates, and the cycles that the model predicts."""
    netlist = _full_adder()
    secret, seeded = keygen(params)
    key = seeded.expand()
    inputs = encrypt(secret, np.random.default_rng(0).integers(2, size=(gates, 3))).expand()
    run = run_engine(netlist, params, size, key, inputs, resources=resources)

    cpu = Evaluator(key)
    sums = np.array([reference.weighted_sum(params, bits, [1, 1, 1], 0) for bits in inputs])
    wires = [cpu.wires(rotated, netlist.taps, netlist.tap_offset) for rotated in cpu.rotate(cpu.switch(sums))]
    if not np.array_equal(run.outputs, wires):
        raise MismatchError("the engine's ciphertexts differ from the CPU's")
    return run.counters, model_cycles(netlist, plan(netlist, gates, size.batch), params, size, resources)


def _simulated(params: Params, size: EngineSize, resources: Resources) -> list[object]:
    counters, predicted = full_adders(params, size, resources, BATCHES * size.batch)
    multipliers, cycles = size.multipliers(params), counters.period / size.batch
    return [
        *(multipliers, size.batch, resources.bytes_per_cycle, round(cycles)),
        f"{params.products / multipliers / cycles:.1%}",
        f"{CycleModel(params, size, resources).gate_cycles() / cycles - 1:+.1%}",
        f"{counters.utilisation(params, size):.1%}",
        f"{predicted / counters.cycles - 1:+.1%}",
        f"{resources.clock_mhz * 1e6 / cycles:.1f} at {resources.clock_mhz:g} MHz",
    ]


def _modelled(params: Params, resources: Resources) -> list[object]:
    try:
        size = size_engine(params, resources)
    except HwgenError:
        return [params.name, "none fits", *[""] * 5]
    area, rate = estimate_area(params, size), CycleModel(params, size, resources).gates_per_second()
    return [
        params.name,
        area.multipliers,
        size.batch,
        area.dsps,
        area.brams,
        f"{resources.clock_mhz:g}",
        rate,
    ]


def _xilinx_area(params: Params) -> list[object]:
    """Not flattened, so that Yosys maps each kind of butterfly once.

    Its `abc9` step goes over the whole design for each module, so plain `abc` maps the LUTs.
    """
    size = size_engine(params, ALVEO)
    steps = [
        "read_verilog engine.v",
        f"synth_xilinx -family xcup -noiopad -noclkbuf -top {TOP} -run :map_luts",
        "opt_expr -mux_undef -noclkinv",
        "abc -luts 2:2,3,6:5",
        "clean",
        "xilinx_srl -fixed -minlen 3",
        "techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6",
        "blackbox =A:whitebox",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "engine.v").write_text(engine_verilog(params, size), encoding="utf-8")
        tools.yosys([*steps, f"tee -q -o cells.json stat -json -top {TOP}"], folder)
        cells = json.loads((folder / "cells.json").read_text(encoding="utf-8"))["design"]["num_cells_by_type"]
    return [size.multipliers(params), *dataclasses.astuple(count_cells(cells, "xilinx"))]


def _full_adder() -> Netlist:
    """Tap j is `sum < 4 - j`."""

    def sums(*rows: list[int]) -> Sums:
        wires, start = np.concatenate(rows, dtype=np.int32), np.cumsum([0, *map(len, rows)])
        return Sums(start, wires, np.ones(len(wires), np.int8), np.zeros(len(rows), np.int8))

    return Netlist(
        Signature("adder", (Port("bits", Element("unsigned", 3)),), (Port("sum", Element("unsigned", 2)),)),
        4,
        sums([0, 1, 2]),
        np.array([3, 5], np.int32),
        np.array([[0, -1, 1, -1], [0, 0, -1, 0]], np.int8),
        np.ones(2, np.int8),
        sums([3], [4]),
        np.zeros(1, np.int32),
        (Source("arith.addi", Location("adder")),),
    )
