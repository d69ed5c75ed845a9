import json
import re

import pytest

from hwgen.boards import Area
from hwgen.boards.synthesis import Synthesised
from hwgen.flow.verbs import synth as synth_module

OWN_BOARD = """from amaranth_boards.icebreaker import ICEBreakerPlatform
from hwgen.boards import Board
board = Board("mine", ICEBreakerPlatform, clock_mhz=24, pll_on_pad=True)
"""


def ntt(hwgen, folder, degree=16, modulus=97, butterflies=1):
    words = ["--degree", degree, "--modulus", modulus, "--butterflies", butterflies, "-o", folder]
    assert hwgen("ntt", *map(str, words))[0] == 0
    return folder


@pytest.fixture
def no_routing(monkeypatch):
    monkeypatch.setattr(synth_module, "place_and_route", lambda *_, **__: pytest.fail("it was routed"))


def test_a_small_bitstream_for_an_own_board_in_a_folder_with_spaces(hwgen, tmp_path, monkeypatch):
    folder = ntt(hwgen, tmp_path / "my core é")
    (tmp_path / "my board.py").write_text(OWN_BOARD)
    status, out, err = hwgen("synth", folder, "--board", tmp_path / "my board.py")
    assert status == 0, err
    assert f"openFPGALoader --cable YOUR_CABLE '{folder}/mine/hwgen.bin'" in out + err
    bitstream = (folder / "mine" / "hwgen.bin").read_bytes()
    # An iCE40's synchronisation word, and the size of a UP5K's configuration.
    assert bytes.fromhex("7eaa997e") in bitstream[:64] and len(bitstream) > 100_000
    report = json.loads((folder / "mine" / "report.json").read_text())
    assert report["fmax_mhz"] >= report["clock_mhz"] == 24
    assert report["luts"] > 500 and report["dsps"] > 0 and report["brams"] > 0

    monkeypatch.setattr("hwgen.tools.run", lambda *_, **__: pytest.fail("the cache was missed"))
    assert hwgen("synth", folder, "--board", tmp_path / "my board.py")[0] == 0
    assert (folder / "mine" / "hwgen.bin").read_bytes() == bitstream


def test_a_missed_clock_names_the_path_and_leaves_nothing(hwgen, tmp_path):
    folder = ntt(hwgen, tmp_path / "core")
    status, _, err = hwgen("synth", folder, "--board", "icebreaker", "--clock", "120")
    assert status == 1 and re.search(r"reaches \d+\.\d MHz, not 120; its critical path is \S+ -> ", err)
    assert "--clock" in err and not (folder / "icebreaker").exists()


def test_too_many_butterflies_are_refused_with_a_size_that_fits(hwgen, tmp_path, no_routing):
    folder = ntt(hwgen, tmp_path / "core", 256, 12289, 16)
    status, _, err = hwgen("synth", folder, "--board", "icebreaker")
    assert status == 1 and re.search(r"needs \d+ DSPs of 8\b", err)
    assert re.search(r"--butterflies [1-7]` should fit", err)


@pytest.mark.parametrize(
    ("board", "words"),
    [("versa-ecp5-5g", ["no engine", "--params slots2"]), ("ulx3s", ["no DRAM", "ecpix5"])],
)
def test_an_engine_that_cannot_fit_is_refused(hwgen, examples, tmp_path, no_routing, board, words):
    assert hwgen("compile", examples / "threshold.mlir", "--slots", "4", "-o", tmp_path / "out")[0] == 0
    status, _, err = hwgen("synth", tmp_path / "out", "--board", board)
    assert status == 1 and all(word in err for word in words), err


def test_an_engine_that_synthesis_finds_too_large_gets_a_smaller_size(
    hwgen, examples, tmp_path, no_routing, monkeypatch
):
    monkeypatch.setattr(synth_module, "prepare", lambda *_: type("Project", (), {"sources": {}}))
    monkeypatch.setattr(
        synth_module, "synthesise", lambda *_, **__: Synthesised(tmp_path, Area(1, 1, 104, 220))
    )
    assert hwgen("compile", examples / "threshold.mlir", "--slots", "4", "-o", tmp_path / "out")[0] == 0
    status, _, err = hwgen("synth", tmp_path / "out", "--batch", "8")
    assert status == 1 and "220 block RAMs of 208" in err and re.search(r"--batch [1-7] would fit", err)


def test_a_folder_that_is_no_build_is_refused(hwgen, tmp_path):
    status, _, err = hwgen("synth", tmp_path)
    assert status == 1 and "not a build folder" in err


@pytest.mark.slow
def test_an_ecp5_bitstream_of_a_polynomial_program(hwgen, examples, tmp_path):
    options = ["--board", "ulx3s", "--multipliers", "2"]
    assert hwgen("compile", examples / "polymul.mlir", *options, "-o", tmp_path / "out")[0] == 0
    status, out, err = hwgen("synth", tmp_path / "out")
    assert status == 0 and "openFPGALoader --board ulx3s" in out + err, err
    assert b"LFE5U-85F" in (tmp_path / "out" / "ulx3s" / "hwgen.bit").read_bytes()[:64]
