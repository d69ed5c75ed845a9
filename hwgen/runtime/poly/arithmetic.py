"""Arithmetic modulo q and x^N + 1, on rows of residues in NumPy."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.poly.ring import powers

Row = NDArray[Any]


def as_row(values: Any, modulus: int) -> Row:
    """In a type that holds a product of two residues, and a residue more."""
    return np.asarray(values, np.uint64).astype(np.int64 if modulus < 1 << 31 else object)


def ring_product(a: Row, b: Row, modulus: int) -> Row:
    """The schoolbook product, for any N and q. Python does it, as one product of two long integers."""
    degree = len(a)
    size = -(-(2 * modulus.bit_length() + degree.bit_length()) // 8)

    def pack(row: Row) -> int:
        return int.from_bytes(b"".join(int(value).to_bytes(size, "little") for value in row), "little")

    packed = (pack(a) * pack(b)).to_bytes(2 * degree * size, "little")
    sums = [int.from_bytes(packed[low : low + size], "little") for low in range(0, len(packed), size)]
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


def forward(row: Row, root: int, modulus: int) -> Row:
    """Element k is the value at root^(2k + 1)."""
    twist = _powers(root, len(row), modulus)
    return _cyclic(row * twist % modulus, twist, modulus)


def inverse(row: Row, root: int, modulus: int) -> Row:
    twist = _powers(pow(root, -1, modulus), len(row), modulus)
    return _cyclic(row, twist, modulus) * twist % modulus * pow(len(row), -1, modulus) % modulus
