import json
import random
import re

import pytest

from hwgen import boards
from hwgen.arch.poly.core import size_ntt
from hwgen.errors import HwgenError, MismatchError
from hwgen.flow.poly.folder import PolyBuild
from hwgen.flow.poly.program import VERILOG_FILE, compile_poly, run_poly
from hwgen.ir.poly import PolyOp
from hwgen.schedule.poly.instructions import schedule_poly
from tests.polynomials import Builder, random_program, schoolbook

PROGRAMS = [
    "cases/poly_mul_1024",
    "cases/poly_ntt_tensor",
    *(f"reported/poly_add_{form}" for form in ("tensor", "linalg", "affine", "current")),
]


def square(degree, modulus):
    builder = Builder(degree, modulus)
    a = builder.argument()
    return builder.finish(builder.add(PolyOp.MUL, a, a))


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("backend", ["clear", pytest.param("rtl", marks=pytest.mark.slow)])
def test_the_corpus_gives_its_vectors(hwgen, corpus, name, backend):
    vectors = corpus / f"{name}.json"
    status, out, _ = hwgen(
        "run", corpus / f"{name}.mlir", "--inputs", vectors, "--backend", backend, "--json"
    )
    assert status == 0
    expected = json.loads(vectors.read_bytes())["vectors"]
    assert [each["outputs"] for each in json.loads(out)["vectors"]] == [each["outputs"] for each in expected]


@pytest.mark.slow
def test_a_folder_runs_its_own_verilog_and_a_fault_in_that_is_caught(tmp_path):
    report = compile_poly(square(16, 97), tmp_path)
    a = list(range(80, 96))
    (((result,), cycles),) = run_poly(tmp_path, [[a]], backend="rtl", waves=tmp_path / "waves")
    assert result.tolist() == [schoolbook(a, a, 97)]
    assert cycles == report["cycles"]
    assert (tmp_path / "waves" / "dump.vcd").stat().st_size

    verilog = (tmp_path / VERILOG_FILE).read_text()
    faulty, count = re.subn(r"(assign m_axis_tdata = )", r"\1 8'd1 ^ ", verilog)
    assert count == 1
    (tmp_path / VERILOG_FILE).write_text(faulty)
    with pytest.raises(MismatchError, match="vector 0: element"):
        run_poly(tmp_path, [[a]], backend="rtl")


def test_a_build_is_read_back_as_it_was_written(tmp_path):
    program = random_program(random.Random(1), 16, 2**64 - 2**32 + 1, 40)
    schedule = schedule_poly(program, size_ntt(16, program.modulus, 1, products=False))
    PolyBuild(program, schedule, "ulx3s").write(tmp_path)
    build = PolyBuild.open(tmp_path)
    assert (build.schedule, build.board) == (schedule, "ulx3s")
    assert {**vars(build.program), "picks": build.program.picks.tolist()} == {
        **vars(program),
        "picks": program.picks.tolist(),
    }


def test_the_accelerator_fits_its_budget(tmp_path):
    assert compile_poly(square(256, 12289), tmp_path, multipliers=3)["butterflies"] == 2
    assert compile_poly(square(256, 8380417), tmp_path, board=boards.find("icebreaker"))["dsps"] <= 8
    with pytest.raises(HwgenError, match="smallest accelerator has 2 multipliers"):
        compile_poly(square(256, 12289), tmp_path, multipliers=1)


def test_a_ring_with_no_transform_runs_only_in_numpy(tmp_path):
    program = square(16, 2**32)
    with pytest.raises(HwgenError, match=r"ring.mlir:1:9: the modulus 4294967296 is not prime"):
        compile_poly(program, tmp_path)
    compile_poly(program, tmp_path, accelerator=False)
    a = [2**32 - k for k in range(1, 17)]
    (((result,), _),) = run_poly(tmp_path, [[a]], backend="clear")
    assert result.tolist() == [schoolbook(a, a, 2**32)]
