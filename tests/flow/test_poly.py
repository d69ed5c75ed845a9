import json
import random
import re
from pathlib import Path

import pytest

from hwgen import boards
from hwgen.arch.poly.sizing import size_ntt
from hwgen.errors import HwgenError, MismatchError
from hwgen.export.rings import accelerator_package
from hwgen.flow.poly.core import load_size
from hwgen.flow.poly.folder import PolyBuild
from hwgen.flow.poly.program import VERILOG_FILE, _size_core, compile_poly, run_poly
from hwgen.ir.poly import PolyOp, input_rows
from hwgen.runtime.poly.evaluate import evaluate, feed_rows
from hwgen.schedule.poly.instructions import schedule_poly
from tests.polynomials import Builder, random_program, schoolbook
from tests.schedule.test_poly import execute

VERSION_2 = Path(__file__).parents[1] / "fixtures/version-2/rings"
PROGRAMS = [
    "cases/poly_mul_1024",
    "cases/poly_ntt_tensor",
    *(f"reported/poly_add_{form}" for form in ("tensor", "linalg", "affine", "current")),
    *(f"rings/{name}" for name in ("ml_kem", "three_limbs", "torus32")),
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


@pytest.mark.parametrize("modulus", [2**64 - 2**32 + 1, (97, 2**64 - 2**32 + 1, 41), 2**64])
def test_a_build_is_read_back_as_it_was_written(tmp_path, modulus):
    program = random_program(random.Random(1), 16, modulus, 40, transforms=False)
    schedule = schedule_poly(program, size_ntt(16, modulus, 1, products=False))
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


def test_a_degree_with_no_core_runs_only_in_numpy(tmp_path):
    program = square(12, 2**32)
    with pytest.raises(HwgenError, match=r"ring.mlir:1:9: an NTT core's degree is a power of two"):
        compile_poly(program, tmp_path)
    compile_poly(program, tmp_path, accelerator=False)
    a = [2**32 - k for k in range(1, 13)]
    (((result,), _),) = run_poly(tmp_path, [[a]], backend="clear")
    assert result.tolist() == [schoolbook(a, a, 2**32)]


def test_the_header_has_every_bit_of_a_long_instruction():
    program = square(16, 2**64 - 2**32 + 1)
    schedule = schedule_poly(program, size_ntt(16, program.modulus, 1, products=False))
    header = accelerator_package(program, schedule, "asic").extras["hwgen_engine.h"]
    listed = [
        int(high + low.zfill(16), 16) for low, high in re.findall(r"0x(\w{1,16})u, 0x(\w{1,16})u,", header)
    ]
    assert listed == list(map(schedule.size.encode, schedule.instructions))


def test_folders_of_the_second_version_open():
    """Each program is its argument's square, plus x^3 - 2."""
    a = list(range(1, 17))
    for name, moduli in {"limbs": (17, 97), "torus": (2**32,)}.items():
        build = PolyBuild.open(VERSION_2 / name)
        rows = input_rows(build.program, [[[each] * len(moduli) for each in a]])
        expected = [
            [(x + {0: -2, 3: 1}.get(k, 0)) % q for k, x in enumerate(schoolbook(a, a, q))] for q in moduli
        ]
        assert evaluate(build.program, rows).tolist() == expected
        assert execute(build.schedule, feed_rows(build.program, build.schedule, rows)) == expected
    size = load_size(VERSION_2 / "core")
    assert (size.moduli, size.block, size.order, size.twiddles) == ((17, 97), 2, "bit-reversed", "generated")


def test_twiddles_are_stored_if_there_is_no_multiplier_to_generate_them():
    program = square(65536, 786433)
    assert [_size_core(program, count, None).twiddles for count in (2, 3)] == ["stored", "generated"]
