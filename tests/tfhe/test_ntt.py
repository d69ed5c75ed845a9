import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hwgen.tfhe import ntt
from hwgen.tfhe.params import PRIME_36, PRIME_50

PRIMES = pytest.mark.parametrize("q", [PRIME_36, PRIME_50])
FACTORS = st.integers(1 - PRIME_50, PRIME_50 - 1)


@given(FACTORS, FACTORS)
@example(PRIME_50 - 1, PRIME_50 - 1)
@example(1 - PRIME_50, PRIME_50 - 1)
def test_mul_mod_is_exact(a, b):
    assert ntt.mul_mod([a], [b], PRIME_50) == a * b % PRIME_50


@PRIMES
def test_forward_evaluates_at_odd_powers_of_the_root(q):
    coefficients = np.random.default_rng(0).integers(0, q, 64)
    psi = ntt.root(64, q)
    points = [pow(psi, 2 * int(k) + 1, q) for k in ntt.bit_reversal(64)]
    values = [sum(int(c) * pow(x, i, q) for i, c in enumerate(coefficients)) % q for x in points]
    assert ntt.forward(coefficients, q).tolist() == values


@PRIMES
def test_products_are_negacyclic(q):
    a, b = np.random.default_rng(1).integers(0, q, (2, 64))
    full = np.append(np.convolve(a.astype(object), b.astype(object)), 0)
    product = ntt.inverse(ntt.mul_mod(ntt.forward(a, q), ntt.forward(b, q), q), q)
    assert product.tolist() == ((full[:64] - full[64:]) % q).tolist()


@pytest.mark.parametrize(
    ("power", "expected"), [(1, [13, 1, 2, 3]), (-1, [2, 3, 4, 16]), (5, [4, 16, 15, 14])]
)
def test_times_monomial(power, expected):
    assert ntt.times_monomial(np.array([1, 2, 3, 4]), power, 17).tolist() == expected
