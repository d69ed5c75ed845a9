"""The ECPIX-5's DRAM, simulated through its controller."""

import dataclasses
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.common import table
from hwgen import boards, tfhe
from hwgen.arch import size_engine
from hwgen.sim.board.probe import probed_top
from hwgen.sim.board.top import quickened, simulate_board


def _memory(folder: Path) -> Iterator[list[object]]:
    board = dataclasses.replace(quickened(boards.find("ecpix5")), ethernet=None)
    assert board.dram
    assumed = board.resources
    size = size_engine(tfhe.named("torus4"), assumed)
    settings = {
        "burst_beats": size.burst_beats,
        "reads": size.reads,
        "bytes": board.dram.megabytes << 20,
        "results": "figures.json",
    }
    simulate_board(probed_top(board), board, "hwgen.sim.board.memory_bench", settings, workdir=folder)
    figures = json.loads((folder / "figures.json").read_text(encoding="utf-8"))
    for pattern, rate in figures["bytes_per_cycle"].items():
        yield [f"MB/s, {pattern}", round(rate * board.clock_mhz), round(assumed.bandwidth / 1e6)]
    yield [f"Latency, in cycles at {board.clock_mhz:g} MHz", round(figures["latency"]), assumed.latency]


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        table(
            ["Reads from the ECPIX-5's DRAM", "Simulated", "Sizing assumes"],
            _memory(Path(scratch)),
            name="dram.reads",
        )
