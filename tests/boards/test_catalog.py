import pytest

from hwgen import boards
from hwgen.boards.clocks import CoreClock
from hwgen.boards.dram import memory_chip
from hwgen.errors import HwgenError, UsageError

OWN = """from amaranth_boards.ulx3s import ULX3S_25F_Platform
from amaranth_boards.icestick import ICEStickPlatform
from hwgen.boards import Board, Dram
# Jörg's
board = {}
"""


def test_a_users_board_is_one_file_however_it_was_saved(tmp_path):
    path = tmp_path / "my board é.py"
    text = OWN.format('Board("mine", ULX3S_25F_Platform, clock_mhz=50)')
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    board = boards.find(path)
    assert (board.name, board.chip.capacity.dsps) == ("mine", 28)


@pytest.mark.parametrize(
    ("value", "message", "line"),
    [
        ("None", "must set `board`", 0),
        ("Board(", "never closed", 5),
        ("Bored()", "NameError", 5),
        ('Board("../up", ULX3S_25F_Platform, 50)', "cannot name a board", 0),
        ('Board("a", ICEStickPlatform, 50)', "iCE40HX1K, for which hwgen cannot", 0),
        ('Board("a", ULX3S_25F_Platform, 50, dram=Dram("MT41K64M16", 128))', "no resource ddr3", 0),
        ('Board("a", ULX3S_25F_Platform, 50, dram=Dram("MT41K64M16", 100))', "power of two", 0),
        ('Board("a", ULX3S_25F_Platform, 50, baud=20_000_000)', "baud", 0),
    ],
)
def test_a_bad_board_file_is_located(tmp_path, value, message, line):
    path = tmp_path / "board.py"
    path.write_text(OWN.format(value), encoding="utf-8")
    with pytest.raises(HwgenError, match=message) as caught:
        boards.find(path)
    assert (caught.value.location.file, caught.value.location.line) == (str(path), line)


def test_an_unknown_name_lists_the_boards():
    with pytest.raises(UsageError) as caught:
        boards.find("arty")
    assert "ecpix5" in caught.value.hint


def test_only_a_board_with_dram_holds_an_engine():
    with pytest.raises(HwgenError, match="no DRAM"):
        _ = boards.find("ulx3s").resources


@pytest.mark.parametrize("name", [name for name, board in boards.BOARDS.items() if board.loader])
def test_each_boards_clock_and_refresh(name):
    board = boards.find(name)
    assert CoreClock(board, board.clock_mhz).mhz == board.clock_mhz
    if board.dram:
        # At least the 110 ns of the smaller chip, and under a twentieth of the 7.8 us between refreshes.
        assert 110 <= memory_chip(board.dram).timing_settings.tRFC * 1000 / board.dram.clock_mhz < 390


@pytest.mark.parametrize("dram", [boards.Dram("MT48LC16M16", 32), boards.Dram("MT41K64M16", 256)])
def test_a_wrong_dram_part_is_refused(dram):
    with pytest.raises(HwgenError, match=dram.part):
        memory_chip(dram)


@pytest.mark.parametrize("mhz", [0, -5, 1000, float("nan")])
def test_an_impossible_clock_is_refused(mhz):
    with pytest.raises(UsageError, match="clock must be"):
        CoreClock(boards.find(), mhz)
