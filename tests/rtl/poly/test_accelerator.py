import random

import pytest

from hwgen.arch.poly.sizing import size_ntt
from hwgen.export.verilog import to_verilog
from hwgen.ir.poly import input_rows
from hwgen.rtl.poly import Accelerator, AxiStreamTop
from hwgen.schedule.poly.instructions import schedule_poly
from hwgen.sim.poly.accelerator import TOP, run_accelerator
from tests.polynomials import random_arguments, random_program


@pytest.mark.parametrize(
    ("degree", "modulus", "butterflies"),
    [
        (16, 12289, 8),
        pytest.param(32, 0x7FE01001, 1, marks=pytest.mark.slow),
        pytest.param(64, 2**64 - 2**32 + 1, 2, marks=pytest.mark.slow),
        (16, (41, 97), 1),
        pytest.param(16, 17, 4, marks=pytest.mark.slow),
        pytest.param(16, 2**32, 1, marks=pytest.mark.slow),
        pytest.param(16, 1000, 4, marks=pytest.mark.slow),
    ],
)
def test_a_random_program_matches_numpy_and_the_cycle_model(degree, modulus, butterflies):
    chance = random.Random(degree)
    core = size_ntt(degree, modulus, butterflies, products=False)
    program = random_program(chance, degree, modulus, 60, transforms=core.block == 1 and not core.helpers)
    schedule = schedule_poly(program, core)
    assert any(each.reduce for each in schedule.instructions) == bool(core.helpers)
    sources = {"top.v": to_verilog(AxiStreamTop(Accelerator(schedule.size)), TOP)}
    vectors = [input_rows(program, random_arguments(chance, program)) for _ in range(2)]

    stalled, _ = run_accelerator(program, schedule, sources, vectors, stall=0.6)
    (free,) = run_accelerator(program, schedule, sources, vectors[:1])

    assert free.cycles == pytest.approx(schedule.size.cycles(schedule.instructions), rel=0.02)
    assert stalled.cycles > free.cycles
