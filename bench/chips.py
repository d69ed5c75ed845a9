"""Arrays on AMD's boards: modelled rates beside one core and the HPU, and synthesised area."""

import time

import numpy as np

from bench.common import table
from bench.engine import full_adders
from hwgen import boards, tfhe
from hwgen.arch import CycleModel, EngineSize, size_engine
from hwgen.arch.array.area import array_area
from hwgen.boards.amd_synthesis import synthesise_array
from hwgen.runtime.cpu import run_cpu
from hwgen.tfhe.evaluator import MAX_BATCH, Evaluator

DESIGNS = (("kv260", "torus4"), ("alveo-u55c", "torus16"))
# Zama's figure for its HPU at 400 MHz, with parameters like those of 16 slots.
HPU_GATES_A_SECOND = 14_167


def _one_core(params: tfhe.Params) -> float:
    """Gates a second of CPU time, in full batches."""
    (secret, key), netlist, vectors = tfhe.keygen(params), full_adders(params.slots, 1), 2 * MAX_BATCH
    evaluator, inputs = Evaluator(key.expand()), tfhe.encrypt(secret, np.ones((vectors, 3), int)).expand()
    run_cpu(netlist, evaluator, inputs[:1], 1, threads=1)
    began = time.process_time()
    run_cpu(netlist, evaluator, inputs, vectors, threads=1)
    return vectors / (time.process_time() - began)


def _rates(board: boards.Board, params: tfhe.Params, size: EngineSize) -> list[object]:
    rate, core = CycleModel(params, size, board.resources).gates_per_second(), _one_core(params)
    design = f"{size.engines} of {size.lanes} lanes, batch {size.batch}"
    theirs = HPU_GATES_A_SECOND if params.slots == 16 else ""
    return [board.name, params.name, design, round(rate), round(core), round(rate / core), theirs]


def _areas(board: boards.Board, params: tfhe.Params, size: EngineSize) -> list[list[object]]:
    found, room = synthesise_array(params, size), board.chip.capacity
    rows: list[list[object]] = []
    for label, area in (("synthesised", found.area), ("modelled", array_area(params, size))):
        used = {unit: area.counts().get(unit, 0) for unit in room.counts()}
        shares = (f"{count:,} ({count / room.counts()[unit]:.0%})" for unit, count in used.items())
        depth = "LUTs: {}, DSPs: {}, carry cells: {}".format(*found.depth) if area is found.area else ""
        rows.append([board.name, label, *shares, depth])
    return rows


def main() -> None:
    chosen = [(boards.find(name), tfhe.named(params)) for name, params in DESIGNS]
    designs = [(board, params, size_engine(params, board.resources)) for board, params in chosen]
    head = ["Board", "Parameters", "Engines", "Gates a second, modelled", "One core, measured", "Ratio"]
    table([*head, "HPU, published"], (_rates(*design) for design in designs), name="chips.rates")
    head = ["Board", "Area is", "LUTs", "Flip-flops", "DSPs", "Block RAMs", "UltraRAMs", "Deepest path"]
    table(head, (row for design in designs for row in _areas(*design)), name="chips.area")
