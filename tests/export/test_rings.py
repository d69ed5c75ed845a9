"""The exports of other rings: clean for linters, and free of unknown values in a four-state simulator."""

import pytest

from hwgen.flow.options import Options
from hwgen.flow.poly.core import generate_ntt
from hwgen.flow.verbs.compile import compile_program
from hwgen.flow.verbs.export import export
from tests.export.checks import accept, in_icarus
from tests.export.conftest import POLYNOMIALS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("modulus", "choices"), [([17, 97, 41], {"order": "bit-reversed", "twiddles": "generated"}), (10, {})]
)
def test_a_core(modulus, choices, tmp_path):
    generate_ntt(16, modulus, 1, tmp_path / "core", **choices)

    accept(tmp_path / "core")
    assert "PASS" in in_icarus(tmp_path / "core")


@pytest.mark.parametrize(
    "coefficient",
    ["!rns.rns<!mod_arith.int<17 : i32>, !mod_arith.int<97 : i32>>", "!mod_arith.int<256 : i32>"],
)
def test_an_accelerator(coefficient, tmp_path):
    (tmp_path / "program.mlir").write_text(POLYNOMIALS.replace("!mod_arith.int<97 : i32>", coefficient))
    compile_program(tmp_path / "program.mlir", tmp_path / "build", Options(multipliers=4))
    export(tmp_path / "build", tmp_path / "export")

    accept(tmp_path / "export")
    assert "PASS" in in_icarus(tmp_path / "export")
