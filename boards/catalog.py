"""The boards that come with hwgen, and users' own."""

import re
import runpy
import traceback
from pathlib import Path

from amaranth_boards.ecpix5 import ECPIX585Platform
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.ulx3s import ULX3S_85F_Platform
from amaranth_boards.versa_ecp5_5g import VersaECP55GPlatform

from hwgen.boards.amd import AMD_BOARDS
from hwgen.boards.board import Board, Dram, Ethernet
from hwgen.errors import HwgenError, Location, UsageError

_BOARDS = [
    Board(
        "ecpix5",
        ECPIX585Platform,
        clock_mhz=115,
        loader="ecpix5",
        dram=Dram("MT41K256M16", megabytes=512, clock_mhz=62.5),
        ethernet=Ethernet(rx_delay_ns=0),
        # The PHY reads its mode from the receive pins at reset; all high advertises every speed.
        pin_attributes={pin: {"PULLMODE": "UP"} for pin in ["B11", "A10", "B10", "A9"]},
    ),
    Board(
        "versa-ecp5-5g",
        VersaECP55GPlatform,
        clock_mhz=100,
        loader="ecp5_evn",
        dram=Dram("MT41K64M16", megabytes=128, clock_mhz=62.5),
        ethernet=Ethernet(tx_delay_ns=0, rx_delay_ns=0),
    ),
    Board("ulx3s", ULX3S_85F_Platform, clock_mhz=75, loader="ulx3s"),
    Board("icebreaker", ICEBreakerPlatform, clock_mhz=24, loader="ice40_generic", pll_on_pad=True),
]
BOARDS = {board.name: board for board in [*_BOARDS, *AMD_BOARDS]}


def find(name: str | Path = "ecpix5") -> Board:
    """A built-in board, or the `board` that a Python file defines. The file is run."""
    if str(name) in BOARDS:
        return BOARDS[str(name)]
    if Path(name).suffix != ".py":
        raise UsageError(f"there is no board {name}", hint=f"name {', '.join(BOARDS)} or a .py file")
    return _load(Path(name))


def _load(path: Path) -> Board:
    if not path.is_file():
        raise HwgenError(f"{path} is not a file")
    try:
        board = runpy.run_path(str(path)).get("board")
        if not isinstance(board, Board):
            raise HwgenError("it must set `board` to a hwgen.boards.Board", hint="see docs/boards.md")
        _check(board)
    except HwgenError as error:
        raise HwgenError(error.message, Location(str(path)), error.hint) from None
    except SyntaxError as error:
        raise HwgenError(error.msg, Location(str(path), error.lineno or 0, error.offset or 0)) from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((frame.lineno for frame in reversed(frames) if frame.filename == str(path)), 0)
        raise HwgenError(f"{type(error).__name__}: {error}", Location(str(path), line or 0)) from None
    return board


def _check(board: Board) -> None:
    if not re.fullmatch(r"\w[\w-]*", board.name) or board.name == "client":
        raise HwgenError(
            f"{board.name!r} cannot name a board, because it names the bitstream's folder",
            hint="use letters, digits, - and _, and a name other than client",
        )
    if board.dram and not (0 < board.dram.megabytes <= 1024 and board.dram.megabytes.bit_count() == 1):
        raise HwgenError("the DRAM's megabytes must be a power of two, up to 1024")
    platform = board.platform()
    if board.chip.family != "ecp5" and (board.dram or board.ethernet):
        raise HwgenError("DRAM and Ethernet need an ECP5")
    board.require_baud(board.clock_mhz)
    if platform.default_clk is None:
        raise HwgenError("the platform has no default_clk")
    for resource, needed in [("uart", True), ("ddr3", board.dram), ("eth_rgmii", board.ethernet)]:
        if needed and (resource, 0) not in platform.resources:
            raise HwgenError(f"the platform has no resource {resource} number 0")
