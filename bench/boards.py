"""The ECPIX-5's DRAM, simulated through its controller; with flags, bitstreams."""

import argparse
import dataclasses
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.common import ROOT, table
from hwgen import boards, tfhe
from hwgen.arch import size_engine
from hwgen.flow.compile import compile_program
from hwgen.flow.ntt import generate_ntt
from hwgen.flow.options import Options
from hwgen.flow.synth import synth
from hwgen.sim.board import quickened, simulate_board
from hwgen.sim.board_probe import probed_top

ROUTED_HEAD = [
    "Board",
    "Design",
    "LUTs",
    "Flip-flops",
    "DSPs",
    "Block RAMs",
    "Clock",
    "Routed",
    "CPU minutes",
]


def _memory(folder: Path) -> Iterator[list[object]]:
    board = dataclasses.replace(quickened(boards.find("ecpix5")), ethernet=None)
    assert board.dram
    assumed = board.resources
    size = size_engine(tfhe.named("slots4"), assumed)
    settings = {
        "burst_beats": size.burst_beats,
        "reads": size.reads,
        "bytes": board.dram.megabytes << 20,
        "results": "figures.json",
    }
    simulate_board(probed_top(board), board, "hwgen.sim.board_memory_bench", settings, workdir=folder)
    figures = json.loads((folder / "figures.json").read_text(encoding="utf-8"))
    for pattern, rate in figures["bytes_per_cycle"].items():
        yield [f"MB/s, {pattern}", round(rate * board.clock_mhz), round(assumed.bandwidth / 1e6)]
    yield [f"Latency, in cycles at {board.clock_mhz:g} MHz", round(figures["latency"]), assumed.latency]


def _routed(folder: Path, board: str, design: str) -> list[object]:
    """The time is a true one only where the cache does not hold the design."""
    before = sum(os.times()[:4])
    report = synth(folder, board).report
    figures = (report[key] for key in ("luts", "flip_flops", "dsps", "brams", "clock_mhz", "fmax_mhz"))
    return [board, design.format_map(report), *figures, (sum(os.times()[:4]) - before) / 60]


def _small(folder: Path) -> Iterator[list[object]]:
    for board, degree, modulus, butterflies in [("icebreaker", 256, 12289, 1), ("ulx3s", 256, 8380417, 2)]:
        generate_ntt(degree, modulus, butterflies, folder / board)
        yield _routed(folder / board, board, "NTT: N = {degree}, q = {modulus}, P = {butterflies}")


def _engine(folder: Path, board: str, slots: int) -> list[object]:
    compile_program(ROOT / "examples" / "threshold.mlir", folder / board, Options(board=board, slots=slots))
    design = "{params}, {multipliers} multipliers, {modelled_gates_per_second} gates/s (modelled)"
    return _routed(folder / board, board, design)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench boards", description=__doc__)
    parser.add_argument("--small", action="store_true", help="route an NTT core for each small board")
    parser.add_argument("--engine", action="store_true", help="route the engine of `make synth`")
    parser.add_argument("--versa", action="store_true", help="route the Versa board's engine")
    given = parser.parse_args(argv)
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        folder = Path(scratch)
        table(["Reads from the ECPIX-5's DRAM", "Simulated", "Sizing assumes"], _memory(folder))
        if given.small:
            table(ROUTED_HEAD, _small(folder))
        if given.engine:
            table([*ROUTED_HEAD, "Target"], [[*_engine(folder, "ecpix5", 4), "60 gates/s, 45 minutes"]])
        if given.versa:
            table(ROUTED_HEAD, [_engine(folder, "versa-ecp5-5g", 2)])
