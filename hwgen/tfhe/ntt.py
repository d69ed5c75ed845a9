"""Exact arithmetic on polynomials modulo X^N + 1 and a prime of at most 50 bits, in plain NumPy."""

import functools
import itertools

import numpy as np
from numpy.typing import ArrayLike, NDArray

Words = NDArray[np.int64]


def mul_mod(a: ArrayLike, b: ArrayLike, modulus: int) -> Words:
    """For |a|, |b| < 2^50 a float's quotient is off by under 2, so the wrapped remainder is exact."""
    a, b = np.asarray(a, dtype=np.int64), np.asarray(b, dtype=np.int64)
    quotient = (a * (b / modulus)).astype(np.int64)
    return (np.multiply(a, b) - np.multiply(quotient, modulus)) % modulus


@functools.cache
def root(degree: int, modulus: int) -> int:
    """The smallest primitive 2N-th root of unity."""
    candidates = (pow(g, (modulus - 1) // (2 * degree), modulus) for g in itertools.count(2))
    psi = next(c for c in candidates if pow(c, degree, modulus) == modulus - 1)
    return min(pow(psi, odd, modulus) for odd in range(1, 2 * degree, 2))


def bit_reversal(size: int) -> Words:
    bits = size.bit_length() - 1
    return np.array([int(f"{i:0{bits}b}"[::-1], 2) for i in range(size)], dtype=np.int64)


@functools.cache
def _twiddles(degree: int, modulus: int, sign: int) -> Words:
    psi = root(degree, modulus)
    return np.array([pow(psi, sign * int(e), modulus) for e in bit_reversal(degree)], dtype=np.int64)


def forward(polynomials: ArrayLike, modulus: int) -> Words:
    """Along the last axis, element i becomes the value at psi^(2 bit_reversal(i) + 1)."""
    x = np.asarray(polynomials, dtype=np.int64) % modulus
    shape, degree = x.shape, x.shape[-1]
    for blocks in (1 << stage for stage in range(degree.bit_length() - 1)):
        x = x.reshape(-1, blocks, 2, degree // (2 * blocks))
        low = x[:, :, 0]
        high = mul_mod(x[:, :, 1], _twiddles(degree, modulus, 1)[blocks : 2 * blocks, None], modulus)
        x = np.stack([low + high, low - high], axis=2) % modulus
    return x.reshape(shape)


def inverse(values: ArrayLike, modulus: int) -> Words:
    x = np.asarray(values, dtype=np.int64)
    shape, degree = x.shape, x.shape[-1]
    for blocks in (degree >> stage for stage in range(1, degree.bit_length())):
        x = x.reshape(-1, blocks, 2, degree // (2 * blocks))
        low, high = x[:, :, 0], x[:, :, 1]
        twiddles = _twiddles(degree, modulus, -1)[blocks : 2 * blocks, None]
        x = np.stack([(low + high) % modulus, mul_mod(low - high, twiddles, modulus)], axis=2)
    return mul_mod(x.reshape(shape), pow(degree, -1, modulus), modulus)


def times_monomial(polynomials: Words, power: int, modulus: int) -> Words:
    """The polynomials times X^power, for a power of either sign."""
    both_signs = np.concatenate([polynomials, -polynomials % modulus], axis=-1)
    return np.roll(both_signs, power, axis=-1)[..., : polynomials.shape[-1]]
