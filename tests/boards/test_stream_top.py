import pytest

from hwgen import boards
from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.core import size_ntt
from hwgen.boards.clocks import CoreClock
from hwgen.flow.synth_designs import stream_design
from hwgen.sim.board.top import SUBSTITUTES, quickened, simulate_board


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("icebreaker", size_ntt(16, 97, 1)),
        # Its beats take several words, and its rows overfill the link's queues.
        ("ulx3s", AcceleratorSize(size_ntt(256, 2**36 - 2**20 + 1, 1, products=False), 2)),
    ],
)
def test_the_selftest_passes_from_the_pins(name, size):
    board = quickened(boards.find(name))
    design = stream_design(size, board, CoreClock(board, board.clock_mhz), SUBSTITUTES.hurry)
    assert simulate_board(design.top(), board, "tests.boards.bench_streams") == 1
