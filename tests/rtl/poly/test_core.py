"""The cores' Verilog under cocotb: every operation, with corner operands, stalls and back-pressure."""

import pytest

from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.sizing import size_ntt
from hwgen.arch.poly.twiddles import TwiddleTable
from hwgen.errors import MismatchError
from hwgen.sim.poly.core import Timing, verify_core

GOLDILOCKS = 2**64 - 2**32 + 1


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("degree", "modulus", "butterflies", "core", "family"),
    [
        (16, GOLDILOCKS, 1, "iterative", "ecp5"),
        (16, 0x7FE01001, 4, "streaming", "xilinx"),
        (32, 65089, 3, "iterative", "ice40"),
        (64, 33538049, 12, "streaming", "ecp5"),
        (256, 2**32 - 2**20 + 1, 2, "iterative", "xilinx"),
        (256, 8380417, 4, "iterative", "ecp5"),
        slow(512, 12289, 8, "iterative", "ice40"),
        slow(128, 2**64 - 2**10 + 1, 2, "iterative", "ecp5"),
        slow(256, 0xB5C48001, 6, "iterative", "xilinx"),
        slow(256, 12289, 64, "streaming", "ecp5"),
        slow(4096, 40961, 32, "iterative", "ecp5"),
    ],
)
def test_a_core_is_right_and_keeps_to_its_model(degree, modulus, butterflies, core, family):
    size = size_ntt(degree, modulus, butterflies, DSP_SHAPES[family], core)
    timing = verify_core(size)
    assert timing == Timing(pytest.approx(size.period), size.latency)
    if degree >= 256:
        assert timing.cycles_per_transform <= 1.05 * degree / 2 * (degree.bit_length() - 1) / butterflies


REVERSED, GENERATED = {"order": "bit-reversed"}, {"twiddles": "generated"}


@pytest.mark.parametrize(
    ("degree", "modulus", "butterflies", "choices"),
    [
        # Blocks that are wider than a beat, as wide, and narrower.
        (32, [17, 113, 97], 1, GENERATED),
        slow(16, 17, 6, {"core": "streaming"} | GENERATED),
        slow(256, 3329, 7, {}),
        slow(64, [17, 241], 1, REVERSED),
        # In place, with a beat at the ports that is a part of a row, a row, and several.
        slow(512, 12289, 8, REVERSED | GENERATED),
        slow(512, 257, 8, REVERSED | {"products": False}),
        slow(16, [97, 193], 7, REVERSED),
        # Primes of different widths, whose few common zeros take many steps to reduce.
        slow(256, [2**64 - 2**10 + 1, 12289, 68719403009], 2, {}),
        # Helper primes.
        (16, 2**13, 1, {}),
        slow(16, 2**64, 1, {"products": False}),
        slow(16, 2**61 - 1, 1, REVERSED | GENERATED),
        slow(256, 6, 2, {}),
    ],
)
def test_so_is_a_core_of_another_ring(degree, modulus, butterflies, choices):
    size = size_ntt(degree, modulus, butterflies, **choices)
    timing = verify_core(size)
    assert timing == Timing(pytest.approx(size.period), size.latency)
    if degree >= 256:
        assert timing.cycles_per_transform <= 1.05 * size.ideal_period


def test_a_wrong_twiddle_is_caught(monkeypatch):
    def faulty(*args):
        *rows, last = made(*args)
        return [*rows, [w ^ 1 for w in last]]

    made = TwiddleTable.rows
    monkeypatch.setattr(TwiddleTable, "rows", faulty)
    with pytest.raises(MismatchError, match=r"element \d+ of frame 0"):
        verify_core(size_ntt(16, 97, 1, products=False))
