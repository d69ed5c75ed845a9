"""A whole board top under cocotb, seen from its pins. Benches begin with `pins.power_up`."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from amaranth import Elaboratable
from amaranth.build import DiffPairs

from hwgen import tools
from hwgen.boards.board import MIN_CYCLES_A_BIT, Board
from hwgen.boards.engine_top import Substitutes
from hwgen.boards.project import prepare
from hwgen.boards.synthesis import TOP
from hwgen.sim.board.dram import ModelPhy
from hwgen.sim.runner import simulate

SUBSTITUTES = Substitutes(ModelPhy, hurry=1000)
_MEGABYTES = 4


def quickened(board: Board) -> Board:
    """The board with little memory, and with a UART that is as fast as its clock allows."""
    link_mhz = board.dram.clock_mhz if board.dram else board.clock_mhz
    dram = board.dram and replace(board.dram, megabytes=_MEGABYTES)
    return replace(board, dram=dram, baud=int(link_mhz * 1e6 / MIN_CYCLES_A_BIT))


def simulate_board(
    top: Elaboratable, board: Board, bench: str, settings: Mapping[str, Any] | None = None, **options: Any
) -> int:
    """Run a bench on the same sources that a bitstream is built from. `options` are those of `simulate`."""
    sources = prepare(top, board).sources
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        Path(scratch, "top.il").write_text(sources.pop(f"{TOP}.il"), encoding="utf-8")
        steps = ["read_rtlil top.il", "proc -nomux -norom", "memory_collect", "write_verilog -noattr top.v"]
        tools.yosys(steps, Path(scratch))
        sources[f"{TOP}.v"] = Path(scratch, "top.v").read_text(encoding="utf-8")
    sources["cells.v"] = resources.files(__package__).joinpath("cells.v").read_text(encoding="utf-8")
    platform = board.platform()
    differential = isinstance(platform.lookup(platform.default_clk).ios[0], DiffPairs)
    pins = {
        "oscillator": f"{platform.default_clk}_0__{'p' if differential else 'io'}",
        "oscillator_hz": platform.default_clk_frequency,
        "baud": board.baud,
    }
    return simulate(sources, bench, top=TOP, settings={**(settings or {}), "board": pins}, **options)
