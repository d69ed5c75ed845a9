"""Programs on `!rns.rns`: each limb must be what the definitions give modulo its own prime."""

import random

import numpy as np
import pytest
import sympy

from hwgen.dataflow import load
from hwgen.errors import HwgenError
from hwgen.tosa_to_arith import lower
from tests.dataflow.test_poly import run, source
from tests.polynomials import schoolbook, values_at_roots

N = 4
FUNCTION = """(%a: tensor<2x!p>, %s: !c, %t: i32, %k: index) -> (!p, tensor<4x!c>) {
  %i0 = arith.constant 0 : index
  %i1 = arith.constant 1 : index
  %x = tensor.extract %a[%i0] : tensor<2x!p>
  %y = tensor.extract %a[%i1] : tensor<2x!p>
  %c = polynomial.constant int<-7 + 100000 x**3> : !p
  %0 = polynomial.mul %x, %c : !p
  %1 = polynomial.mul_scalar %0, %s : !p, !c
  %2 = polynomial.mul_scalar %1, %t : !p, i32
  %3 = polynomial.monic_monomial_mul %2, %k : (!p, index) -> !p
  %4 = polynomial.ntt %y : !p -> tensor<4x!c>
  return %3, %4 : !p, tensor<4x!c> }"""


def types(moduli):
    limbs = ", ".join(f"!mod_arith.int<{modulus} : i64>" for modulus in moduli)
    ring = "<coefficientType = !c, polynomialModulus = <1 + x**4>>"
    return f"!c = !rns.rns<{limbs}>\n!p = !polynomial.polynomial<ring = {ring}>\n"


def wide_primes(count):
    primes = filter(sympy.isprime, range(2**64 - 7, 0, -8))
    return [next(primes) for _ in range(count)]


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.parametrize("moduli", [[7681, 17, 2**61 - 31], wide_primes(64)], ids=len)
def test_each_limb_follows_the_definitions(moduli, bound, tmp_path):
    chance = random.Random(1)
    a = np.array([[[chance.randrange(q) for q in moduli] for _ in range(N)] for _ in range(2)], object)
    s = [-chance.randrange(1, q) for q in moduli]
    bind = {0: lambda port: a.astype(np.uint64).ravel()} if bound else {}
    program = load(source(tmp_path, types(moduli), FUNCTION), bind=bind)

    product, values = run(program, [a, s, -5, 6][bound:])

    assert product.shape == values.shape == (N, len(moduli))
    for limb, q in enumerate(moduli):
        scaled = schoolbook(a[0, :, limb] * s[limb] * -5, [-7, 0, 0, 100000], q)
        assert product[:, limb].tolist() == schoolbook(scaled, [0, 0, -1, 0], q)
        root = min(sympy.nthroot_mod(q - 1, N, q, all_roots=True))
        assert values[:, limb].tolist() == values_at_roots(a[1, :, limb], root, q)


@pytest.mark.parametrize(
    ("moduli", "message"),
    [
        ([17, 34], "must be coprime"),
        ([17, 2**64 + 1], "from 2 to 2.64"),
        (wide_primes(65), "1 to 64 moduli, not 65"),
    ],
)
def test_unusable_moduli_are_refused_where_they_stand(moduli, message, tmp_path):
    with pytest.raises(HwgenError, match=rf"p.mlir:1:.*{message}"):
        load(source(tmp_path, types(moduli), FUNCTION))


def test_what_has_one_modulus_cannot_hold_several(tmp_path):
    function = """(%a: !p) -> tensor<4xi64> {
      %0 = polynomial.to_tensor %a : !p -> tensor<4xi64>
      return %0 : tensor<4xi64> }"""
    with pytest.raises(HwgenError, match=r"i64 cannot hold a residue modulo 17 . 97"):
        load(source(tmp_path, types([17, 97]), function))
    with pytest.raises(HwgenError, match="this ring has several"):
        lower(source(tmp_path, types([17, 97]), FUNCTION))
