"""Arithmetic modulo q and x^N + 1, on rows of residues in NumPy."""

import decimal
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.poly.ring import powers

Row = NDArray[Any]


def as_row(values: Row | Sequence[int], modulus: int) -> Row:
    """In a type that holds a product of two residues, and a residue more."""
    return np.array(values, np.int64 if modulus < 1 << 31 else object)


def ring_product(a: Row, b: Row, modulus: int) -> Row:
    """The schoolbook product, for any N and q, as one product of two long numbers (Kronecker's method).

    They are decimal because Python multiplies those in n log n steps, and its integers in n^1.6.
    """
    degree, digits = len(a), len(str(len(a) * modulus**2))
    exact = decimal.Context(decimal.MAX_PREC, Emax=decimal.MAX_EMAX)
    left, right = (
        decimal.Decimal("".join(f"{each:0{digits}}" for each in row[::-1].tolist())) for row in (a, b)
    )
    packed = f"{exact.multiply(left, right):f}".zfill(2 * degree * digits)
    sums = [int(packed[end - digits : end]) for end in range(len(packed), 0, -digits)]
    return as_row([(sums[k] - sums[degree + k]) % modulus for k in range(degree)], modulus)


@functools.lru_cache(maxsize=4)
def _powers(base: int, count: int, modulus: int) -> Row:
    return as_row(powers(base, count, modulus), modulus)


def _cyclic(row: Row, twist: Row, modulus: int) -> Row:
    """The values at the even powers of the root whose first N powers are `twist`.

    Column c of `values` is the transform of `row[c::columns]`, and each step joins two columns.
    """
    values = row.reshape(1, -1)
    while (columns := values.shape[1]) > 1:
        even, odd = values[:, : columns // 2], values[:, columns // 2 :] * twist[::columns, None]
        values = np.vstack([even + odd, even - odd]) % modulus
    return values.ravel()


def forward(row: Row, root: int, modulus: int, block: int = 1) -> Row:
    """Block k is the remainder by x^block - root^(2k + 1): for blocks of one, the value at that power."""
    twist = _powers(root, len(row) // block, modulus)
    columns = [_cyclic(row[j::block] * twist % modulus, twist, modulus) for j in range(block)]
    return np.stack(columns, axis=1).ravel()


def inverse(row: Row, root: int, modulus: int, block: int = 1) -> Row:
    twist = _powers(pow(root, -1, modulus), len(row) // block, modulus)
    columns = [_cyclic(row[j::block], twist, modulus) * twist % modulus for j in range(block)]
    return np.stack(columns, axis=1).ravel() * pow(len(twist), -1, modulus) % modulus


def bit_reversed(row: Row, block: int) -> Row:
    """The blocks, each at the place whose number has the bits of its own reversed."""
    bits = (len(row) // block).bit_length() - 1
    return row.reshape(*[2] * bits, block).transpose(*reversed(range(bits)), bits).ravel()
