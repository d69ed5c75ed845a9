import random

import pytest
import sympy

from hwgen.arch.poly.ring import choose_root
from hwgen.errors import HwgenError
from hwgen.ir.poly import PolyOp, input_rows
from hwgen.runtime.poly.arithmetic import as_row, forward, inverse, ring_product
from hwgen.runtime.poly.evaluate import evaluate
from tests.polynomials import Builder, schoolbook, values_at_roots

RINGS = [(2, 5), (16, 97), (64, 0x7FE01001), (32, 2**32 - 2**20 + 1), (64, 2**64 - 2**32 + 1)]


def rows(degree, q):
    chance = random.Random(degree)
    return [[q - 1] * degree, *([chance.randrange(q) for _ in range(degree)] for _ in range(2))]


@pytest.mark.parametrize(("degree", "q"), [*RINGS, (12, 2**32), (1, 7)])
def test_the_ring_product_is_the_schoolbook_one(degree, q):
    top, a, b = rows(degree, q)
    for left, right in [(top, top), (a, b)]:
        assert ring_product(as_row(left, q), as_row(right, q), q).tolist() == schoolbook(left, right, q)


@pytest.mark.parametrize(("degree", "q"), RINGS)
def test_a_transform_is_the_values_at_the_odd_powers_of_the_root(degree, q):
    root = choose_root(degree, q, None)
    for row in rows(degree, q):
        values = values_at_roots(row, root, q)
        assert forward(as_row(row, q), root, q).tolist() == values
        assert inverse(as_row(values, q), root, q).tolist() == row


@pytest.mark.parametrize(("degree", "q", "block"), [(16, 17, 2), (32, 41, 8), (256, 3329, 2)])
def test_an_incomplete_transform_is_the_remainders_by_the_factors(degree, q, block):
    root, (_, row, _) = choose_root(degree // block, q, None), rows(degree, q)
    x, blocks = sympy.Symbol("x"), forward(as_row(row, q), root, q, block)
    for k in (0, 1, degree // block - 1):
        remainder = sympy.Poly(row[::-1], x, modulus=q) % sympy.Poly(
            x**block - root ** (2 * k + 1), x, modulus=q
        )
        assert blocks.reshape(-1, block)[k].tolist() == [remainder.nth(j) % q for j in range(block)]
    assert inverse(blocks, root, q, block).tolist() == row


def test_a_program_may_name_its_root():
    builder = Builder(16, 97)
    program = builder.finish(builder.add(PolyOp.NTT, builder.argument()), root=28)
    _, a, _ = rows(16, 97)
    assert evaluate(program, input_rows(program, [a])).tolist() == [values_at_roots(a, 28, 97)]


def test_only_a_written_transform_needs_a_root():
    builder = Builder(4, 256)
    a = builder.argument()
    program = builder.finish(builder.add(PolyOp.MUL, a, a))
    given = input_rows(program, [[1, 2, 3, 200]])
    assert evaluate(program, given).tolist() == [schoolbook(given[0], given[0], 256)]
    with pytest.raises(HwgenError, match=r"ring.mlir:1:9: the modulus 256 is not prime"):
        evaluate(builder.finish(builder.add(PolyOp.NTT, a)), given)
