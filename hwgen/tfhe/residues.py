"""Polynomials modulo a product of small primes, as one residue for each prime.

A stored word holds its residues as bit fields, each as wide as its prime, the first prime's lowest.

Whole keys are transformed here, by the four-step NTT (Bailey, "FFTs in external or hierarchical memory",
1990) as two matrix products in floats. A sum of at most 128 products of 18-bit residues is below 2^43,
so it is exact.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from hwgen.tfhe import ntt
from hwgen.tfhe.ntt import Words

Floats = NDArray[np.float64]


def places(primes: Sequence[int]) -> list[int]:
    """The lowest bit of each residue's field."""
    return [0, *itertools.accumulate(prime.bit_length() for prime in primes[:-1])]


def split(words: Words, primes: Sequence[int]) -> list[Words]:
    fields = zip(places(primes), primes, strict=True)
    return [words >> place & (1 << prime.bit_length()) - 1 for place, prime in fields]


def join(residues: Iterable[Words], primes: Sequence[int]) -> Words:
    fields = (residue << place for residue, place in zip(residues, places(primes), strict=True))
    return functools.reduce(np.bitwise_or, fields)


def combine(residues: Iterable[Words], primes: Sequence[int]) -> Words:
    """The number below the primes' product that has these residues, by Garner's algorithm."""
    parts = iter(residues)
    number = next(parts)
    for count, residue in enumerate(parts, start=1):
        prime, below = primes[count], math.prod(primes[:count])
        number = number + below * _modulo((residue - number) * pow(below, -1, prime), prime)
    return number


def forward(polynomials: Words, prime: int) -> Words:
    """`ntt.forward`, for coefficients smaller than 2^27 in size."""
    columns, rows = _matrices(polynomials.shape[-1], prime, 1)
    x = _by_row(polynomials, len(columns))
    x = _smaller(columns @ x.reshape(len(x), -1), prime).reshape(x.shape) @ rows
    return _modulo(x.swapaxes(0, 1).astype(np.int64, order="C"), prime).reshape(polynomials.shape)


def gain(degree: int, prime: int) -> int:
    """N / 2^w for a prime of w bits: the factor that an engine leaves on a product of polynomials.

    Its inverse transform does not divide by N, and Montgomery's reduction of each product divides by 2^w.
    """
    return degree * pow(2, -prime.bit_length(), prime) % prime


def backward(values: Words, prime: int) -> Words:
    """`ntt.inverse`, times the `gain`."""
    columns, rows = _matrices(values.shape[-1], prime, -1)
    x = _smaller(_by_row(values, len(columns)) @ rows.swapaxes(1, 2), prime)
    columns = columns.T * pow(2, -prime.bit_length(), prime) % prime
    x = (columns @ x.reshape(len(x), -1)).reshape(x.shape)
    return _modulo(x.swapaxes(0, 1).astype(np.int64, order="C"), prime).reshape(values.shape)


@functools.cache
def _matrices(degree: int, prime: int, sign: int) -> tuple[Floats, Floats]:
    """With a polynomial as R rows of C: one R by R matrix for its columns, and a C by C one for each row."""
    height = 1 << degree.bit_length() // 2
    width, psi = degree // height, pow(ntt.root(degree, prime), sign, prime)
    powers = np.array([pow(psi, exponent, prime) for exponent in range(2 * degree)], dtype=np.float64)
    points = 2 * ntt.bit_reversal(degree).reshape(height, width) + 1
    columns = points[:, :1] * width * np.arange(height)
    rows = points[:, None, :] * np.arange(width)[:, None]
    return powers[columns % (2 * degree)], powers[rows % (2 * degree)]


def _by_row(polynomials: Words, height: int) -> Floats:
    """Row, polynomial, column."""
    rows = polynomials.reshape(-1, height, polynomials.shape[-1] // height)
    return rows.swapaxes(0, 1).astype(np.float64, order="C")


def _smaller(x: Floats, prime: int) -> Floats:
    x -= np.rint(x * (1 / prime)) * prime
    return x


def _modulo(x: Words, prime: int) -> Words:
    """NumPy vectorises division by a constant, but not `%`."""
    return x - x // prime * prime
