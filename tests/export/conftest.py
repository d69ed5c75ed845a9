import functools
import shutil

import pytest

from hwgen.flow.options import Options
from hwgen.flow.poly.core import generate_ntt
from hwgen.flow.verbs.compile import compile_program
from hwgen.flow.verbs.export import export

PROGRAM = """func.func @main(%a: tensor<2xi4>, %b: i4) -> (tensor<2xi4>, i1) {
  %c0 = arith.constant 0 : index
  %bs = tensor.splat %b : tensor<2xi4>
  %product = arith.muli %a, %bs : tensor<2xi4>
  %sum = arith.addi %product, %a : tensor<2xi4>
  %first = tensor.extract %sum[%c0] : tensor<2xi4>
  %less = arith.cmpi slt, %first, %b : i4
  return %sum, %less : tensor<2xi4>, i1
}
"""
POLYNOMIALS = """!c = !mod_arith.int<97 : i32>
!p = !polynomial.polynomial<ring = <coefficientType = !c, polynomialModulus = <1 + x**16>>>
func.func @main(%a: !p, %b: !p, %s: !c) -> !p {
  %0 = polynomial.mul %a, %b : !p
  %1 = polynomial.mul_scalar %0, %s : !p, !c
  %2 = polynomial.sub %1, %a : !p
  return %2 : !p
}
"""


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    @functools.cache
    def build(text=PROGRAM):
        folder = tmp_path_factory.mktemp("build")
        (folder / "program.mlir").write_text(text)
        options = Options(multipliers=4) if text == POLYNOMIALS else Options(params="toy", slots=4)
        compile_program(folder / "program.mlir", folder / "out", options)
        return folder / "out"

    return build


@pytest.fixture(scope="session")
def made(built, tmp_path_factory):
    @functools.cache
    def make(design, target):
        folder = tmp_path_factory.mktemp(design) / "an export"
        if design == "ntt":
            generate_ntt(16, 97, 1, folder, target=target)
        elif design == "accelerator":
            export(built(POLYNOMIALS), folder, target=target)
        elif design == "pipeline":
            export(built(), folder, what="circuit", target=target, stages=3)
        else:
            export(built(), folder, what=design, target=target)
        return folder

    return make


@pytest.fixture
def exported(made, tmp_path):
    """A copy of an export, which a test may change."""
    return lambda design, target="asic": shutil.copytree(made(design, target), tmp_path / f"the {design}")
