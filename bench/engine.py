"""The ECPIX-5's engines at the secure parameters: their rates, and the cycle model's error.

Every simulation's ciphertexts are checked against the CPU's.
"""

import numpy as np

from bench.common import table
from hwgen import boards
from hwgen.arch import CycleModel, EngineSize, Resources, estimate_area, size_engine
from hwgen.errors import HwgenError, MismatchError
from hwgen.flow.backends import on_cpu
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Location, Source
from hwgen.progress import SILENT
from hwgen.runtime.driver import Counters
from hwgen.schedule.graph import plan
from hwgen.schedule.image import model_cycles
from hwgen.sim.engine.run import run_engine
from hwgen.tfhe import SECURE, Params, encrypt, keygen, named

# The second of three batches has a batch before it to finish, and one after it to prepare.
BATCHES = 3
SIMULATED_SETS = ("torus4", "torus8", "torus16")


def main() -> None:
    board = boards.find("ecpix5").resources
    print(f"The engines that fit the ECPIX-5, at {board.clock_mhz:g} MHz (modelled)\n")
    head = ["Parameters", "For", "Lanes", "Batch", "Cipher units", "DSPs", "Block RAMs", "Gates a second"]
    engines = [(params, goal) for params in SECURE for goal in ("throughput", "latency")[: 1 + params.torus]]
    rows = filter(None, (_modelled(*engine, board) for engine in engines))
    table([*head, "A lone gate, ms"], rows, name="engine.sizes")

    print("Full adders on them (simulated)\n")
    head = ["Parameters", "Batch", "Cycles a gate", "Gates a second", "Busy", "Model's error"]
    head += ["Its error from cold", "One vector, ms", "Its error there"]
    table(head, (_simulated(named(name), board) for name in SIMULATED_SETS), name="engine.rates")


def simulated(
    netlist: Netlist, vectors: int, params: Params, size: EngineSize, resources: Resources
) -> tuple[Counters, int]:
    """The engine's counters, and the cycles that the model predicts."""
    secret, key = keygen(params)
    inputs = encrypt(secret, np.random.default_rng(0).integers(2, size=(vectors, netlist.inputs))).expand()
    run = run_engine(netlist, params, size, key, inputs, resources=resources)
    if not np.array_equal(run.outputs, on_cpu(netlist, key, inputs, vectors, SILENT, threads=1)):
        raise MismatchError("the engine's ciphertexts differ from the CPU's")
    return run.counters, model_cycles(netlist, plan(netlist, vectors, size.batch), params, size, resources)


def full_adders(slots: int, gates: int) -> Netlist:
    """A chain of gates, each of which adds two inputs and the carry of the one before."""
    inputs = 2 * gates + 1
    operands = [[2 * gate, 2 * gate + 1, inputs + 2 * gate - 1] for gate in range(gates)]

    def sums(*rows: list[int]) -> Sums:
        wires, start = np.concatenate(rows, dtype=np.int32), np.cumsum([0, *map(len, rows)])
        return Sums(start, wires, np.ones(len(wires), np.int8), np.zeros(len(rows), np.int8))

    # Tap j is `sum < slots - j`.
    taps = np.pad([[-1, 1, -1], [0, -1, 0]], ((0, 0), (slots - 3, 0))).astype(np.int8)
    first_wire = inputs + 2 * np.arange(gates + 1, dtype=np.int32)
    return Netlist(
        Signature(
            "add", (Port("bits", Element("unsigned", inputs)),), (Port("sum", Element("unsigned", 2)),)
        ),
        slots,
        sums(*operands),
        first_wire,
        np.tile(taps, (gates, 1)),
        np.ones(2 * gates, np.int8),
        sums([first_wire[-2]], [first_wire[-2] + 1]),
        np.zeros(gates, np.int32),
        (Source("arith.addi", Location("adder")),),
    )


def _simulated(params: Params, board: Resources) -> list[object]:
    size, hertz = size_engine(params, board), board.clock_mhz * 1e6
    full, from_cold = simulated(full_adders(params.slots, 1), BATCHES * size.batch, params, size, board)
    alone, predicted = simulated(full_adders(params.slots, 2), 1, params, size, board)
    cycles = full.period / size.batch
    return [
        *(params.name, size.batch, round(cycles), f"{hertz / cycles:.1f}"),
        f"{params.products / size.multipliers(params) / cycles:.1%}",
        f"{CycleModel(params, size, board).gate_cycles() / cycles - 1:+.1%}",
        f"{from_cold / full.cycles - 1:+.1%}",
        f"{1e3 * alone.cycles / hertz:.1f}",
        f"{predicted / alone.cycles - 1:+.1%}",
    ]


def _modelled(params: Params, goal: str, board: Resources) -> list[object]:
    try:
        size = size_engine(params, board, goal=goal)
    except HwgenError:
        return []
    area, model = estimate_area(params, size), CycleModel(params, size, board)
    return [
        *(params.name, goal, size.lanes, size.batch, size.cipher_units, area.dsps, area.brams),
        f"{model.gates_per_second():.1f}",
        f"{model.level_cycles(1) / board.clock_mhz / 1e3:.1f}",
    ]
