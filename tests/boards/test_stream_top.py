import json

import pytest

from hwgen import boards
from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.sizing import size_ntt
from hwgen.boards.clocks import CoreClock
from hwgen.flow.poly.folder import PolyBuild
from hwgen.flow.poly.program import compile_poly
from hwgen.flow.synth_designs import stream_design
from hwgen.sim.board.top import SUBSTITUTES, quickened, simulate_board
from tests.flow.test_poly import square
from tests.polynomials import schoolbook

BENCH = "tests.boards.bench_streams"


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
    assert simulate_board(design.top(), board, BENCH, only="selftest") == 1


@pytest.mark.slow
def test_the_command_runs_a_program_and_no_spoilt_word_gets_through(tmp_path):
    board, moduli = quickened(boards.find("icebreaker")), (97, 41)
    compile_poly(square(16, moduli), tmp_path, board=board)
    a = [[k * k % q for q in moduli] for k in range(16)]
    limbs = [schoolbook(row, row, q) for row, q in zip(zip(*a, strict=True), moduli, strict=True)]
    vectors = tmp_path / "vectors.json"
    vectors.write_text(json.dumps({"vectors": [{"inputs": [a], "outputs": [[*zip(*limbs, strict=True)]]}]}))
    command = ["run", str(tmp_path), "--inputs", str(vectors), "--backend", "board", "--link", "simulated"]
    size = PolyBuild.open(tmp_path).require_schedule().size
    design = stream_design(size, board, CoreClock(board, board.clock_mhz), SUBSTITUTES.hurry)
    assert simulate_board(design.top(), board, BENCH, {"command": command}) == 2
