from dataclasses import replace

import pytest

from hwgen import boards, tfhe
from hwgen.arch.sizing import with_lanes
from hwgen.boards.clocks import CoreClock
from hwgen.flow.synth_designs import engine_top
from hwgen.sim.board.probe import probed_top
from hwgen.sim.board.top import SUBSTITUTES, quickened, simulate_board


def run(board, bus_bits):
    return simulate_board(probed_top(board, bus_bits), board, "tests.boards.bench_top", optimise=True)


def test_links_dram_and_bridges():
    assert run(quickened(boards.find("ecpix5")), 64) == 1


@pytest.mark.slow
def test_a_transfer_ends_rightly_on_a_busy_wire():
    board = quickened(boards.find("ecpix5"))
    assert simulate_board(probed_top(board, 64), board, "tests.boards.bench_busy_wire", optimise=True) == 1


@pytest.mark.slow
def test_second_board_with_a_wide_bus_and_no_ethernet():
    assert run(replace(quickened(boards.find("versa-ecp5-5g")), ethernet=None), 128) == 1


@pytest.mark.slow
def test_a_program_runs_from_the_pins_under_the_real_driver():
    board, params = quickened(boards.find("ecpix5")), tfhe.named("toy-2p", 4)
    size = with_lanes(params, board.resources, lanes=2, batch=2, cipher_units=2)
    top = engine_top(board, params, size, CoreClock(board, board.clock_mhz), SUBSTITUTES)
    assert simulate_board(top, board, "tests.boards.bench_program", optimise=True) == 1
