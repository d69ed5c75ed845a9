"""The negacyclic FFT, vectorised within one polynomial.

Coefficients j and j + N/2 make one complex number, which gives a polynomial modulo X^(N/2) - i. Each stage
splits X^2m - w^2 into X^m - w and X^m + w, so there is no twist. The splits form a binary tree, numbered
from 1. The last stages work on four vectors in registers, and leave an order that only `inverse` needs.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import compiler
from hwgen.tfhe import simd
from hwgen.tfhe.simd import LANES, WIDTH, Vector, butterfly, load, store, unbutterfly

Floats = NDArray[np.float64]
Quad = tuple[Vector, Vector, Vector, Vector]
CACHE_LINE = 64
# The stages that pair lanes of one vector, and their table's floats for a pair of vectors.
_LANE_STAGES = LANES.bit_length() - 1
_PAIR_TABLE = _LANE_STAGES * WIDTH
_EXCHANGE_1, _EXCHANGE_2, _EXCHANGE_4 = map(simd.exchange, (1, 2, 4))

# These run millions of times on arrays that outlive them, so they count no references.
kernel: Any = functools.partial(compiler, cache=False, _nrt=False, error_model="numpy")
inline: Any = kernel(forceinline=True)


def aligned_zeros(count: int) -> Floats:
    """A vector that straddles two cache lines takes twice as long to load."""
    spare = np.zeros(count + CACHE_LINE // 8)
    first = -spare.ctypes.data % CACHE_LINE // 8
    return spare[first : first + count]


@functools.cache
def twiddles(degree: int) -> Floats:
    """Each node's w as two floats; then, from `degree` on, each pair of vectors' roots for its lanes."""
    points = degree // 2
    turns = np.zeros(points)
    turns[1] = 1 / 8
    for node in range(2, points):
        turns[node] = turns[node // 2] / 2 + node % 2 / 4
    roots = np.exp(2j * np.pi * turns)
    index = np.arange(points).reshape(-1, WIDTH)
    stages = []
    for distance in (LANES >> stage for stage in range(1, _LANE_STAGES + 1)):
        index = index[:, simd.exchanged(distance)]
        lanes = roots[(points + index[:, :LANES]) // (2 * distance)]
        stages += [np.real(lanes), np.imag(lanes)]
    table = aligned_zeros(degree + _LANE_STAGES * points)
    table[:degree] = roots.view(np.float64)
    table[degree:] = np.stack(stages, axis=1).ravel()
    return table


@inline
def _root(table: Floats, node: int) -> Vector:
    return simd.broadcast(table[np.uint64(2 * node)], table[np.uint64(2 * node + 1)])


@inline
def _load4(data: Floats, at: int, step: int) -> Quad:
    return load(data, at), load(data, at + step), load(data, at + 2 * step), load(data, at + 3 * step)


@inline
def _store4(data: Floats, at: int, step: int, x: Quad) -> None:
    store(data, at, x[0])
    store(data, at + step, x[1])
    store(data, at + 2 * step, x[2])
    store(data, at + 3 * step, x[3])


@inline
def _split4(x: Quad, table: Floats, node: int) -> Quad:
    a, c = butterfly(x[0], x[2], _root(table, node))
    b, d = butterfly(x[1], x[3], _root(table, node))
    return butterfly(a, b, _root(table, 2 * node)) + butterfly(c, d, _root(table, 2 * node + 1))


@inline
def _merge4(x: Quad, table: Floats, node: int) -> Quad:
    a, b = unbutterfly(x[0], x[1], _root(table, 2 * node))
    c, d = unbutterfly(x[2], x[3], _root(table, 2 * node + 1))
    a, c = unbutterfly(a, c, _root(table, node))
    b, d = unbutterfly(b, d, _root(table, node))
    return a, b, c, d


@inline
def _split_pairs(x: Quad, table: Floats, at: int) -> Quad:
    return butterfly(x[0], x[1], load(table, at)) + butterfly(x[2], x[3], load(table, at + _PAIR_TABLE))


@inline
def _merge_pairs(x: Quad, table: Floats, at: int) -> Quad:
    return unbutterfly(x[0], x[1], load(table, at)) + unbutterfly(x[2], x[3], load(table, at + _PAIR_TABLE))


@inline
def _split_lanes(x: Quad, table: Floats, at: int) -> Quad:
    """The stages within vectors. Two pairs go in step, as one alone would wait on its own results."""
    if LANES == 8:
        x = _split_pairs(_EXCHANGE_4(x[0], x[1]) + _EXCHANGE_4(x[2], x[3]), table, at)
    x = _split_pairs(_EXCHANGE_2(x[0], x[1]) + _EXCHANGE_2(x[2], x[3]), table, at + _PAIR_TABLE - 2 * WIDTH)
    return _split_pairs(_EXCHANGE_1(x[0], x[1]) + _EXCHANGE_1(x[2], x[3]), table, at + _PAIR_TABLE - WIDTH)


@inline
def _merge_lanes(x: Quad, table: Floats, at: int) -> Quad:
    x = _merge_pairs(x, table, at + _PAIR_TABLE - WIDTH)
    x = _merge_pairs(_EXCHANGE_1(x[0], x[1]) + _EXCHANGE_1(x[2], x[3]), table, at + _PAIR_TABLE - 2 * WIDTH)
    x = _EXCHANGE_2(x[0], x[1]) + _EXCHANGE_2(x[2], x[3])
    if LANES == 8:
        x = _merge_pairs(x, table, at)
        x = _EXCHANGE_4(x[0], x[1]) + _EXCHANGE_4(x[2], x[3])
    return x


@inline
def _split8(data: Floats, at: int, step: int, table: Floats, node: int) -> None:
    x, y, w = _load4(data, at, step), _load4(data, at + 4 * step, step), _root(table, node)
    a, b = butterfly(x[0], y[0], w), butterfly(x[1], y[1], w)
    c, d = butterfly(x[2], y[2], w), butterfly(x[3], y[3], w)
    _store4(data, at, step, _split4((a[0], b[0], c[0], d[0]), table, 2 * node))
    _store4(data, at + 4 * step, step, _split4((a[1], b[1], c[1], d[1]), table, 2 * node + 1))


@inline
def _merge8(data: Floats, at: int, step: int, table: Floats, node: int) -> None:
    x = _merge4(_load4(data, at, step), table, 2 * node)
    y = _merge4(_load4(data, at + 4 * step, step), table, 2 * node + 1)
    w = _root(table, node)
    a, b = unbutterfly(x[0], y[0], w), unbutterfly(x[1], y[1], w)
    c, d = unbutterfly(x[2], y[2], w), unbutterfly(x[3], y[3], w)
    _store4(data, at, step, (a[0], b[0], c[0], d[0]))
    _store4(data, at + 4 * step, step, (a[1], b[1], c[1], d[1]))


@kernel()
def forward(data: Floats, first: int, degree: int, table: Floats, out: Floats, to: int, stride: int) -> None:
    """Transforms the vectors of `data` from `first` on, spoiling them. Vector v goes to `to + v * stride`."""
    size, blocks = degree, 1
    # Eight vectors at once need the 32 registers that come with eight lanes.
    while LANES == 8 and size >= 32 * WIDTH:
        step = size >> 3
        for block in range(blocks):
            for vector in range(step // WIDTH):
                _split8(data, first + block * size + vector * WIDTH, step, table, blocks + block)
        size, blocks = step, 8 * blocks
    while size >= 16 * WIDTH:
        step = size >> 2
        for block in range(blocks):
            for vector in range(step // WIDTH):
                at = first + block * size + vector * WIDTH
                _store4(data, at, step, _split4(_load4(data, at, step), table, blocks + block))
        size, blocks = step, 4 * blocks
    if size > 4 * WIDTH:
        step = size >> 1
        for block in range(blocks):
            for vector in range(step // WIDTH):
                at = first + block * size + vector * WIDTH
                a, b = butterfly(load(data, at), load(data, at + step), _root(table, blocks + block))
                store(data, at, a)
                store(data, at + step, b)
        size, blocks = step, 2 * blocks
    for block in range(blocks):
        x = _split4(_load4(data, first + 4 * WIDTH * block, WIDTH), table, blocks + block)
        x = _split_lanes(x, table, degree + 2 * _PAIR_TABLE * block)
        _store4(out, to + 4 * stride * block, stride, x)


@kernel()
def inverse(
    spectra: Floats, at: int, stride: int, degree: int, table: Floats, data: Floats, first: int
) -> None:
    """Undoes `forward`, but for a factor of N/2."""
    size, blocks = 4 * WIDTH, degree // (4 * WIDTH)
    for block in range(blocks):
        x = _load4(spectra, at + 4 * stride * block, stride)
        x = _merge_lanes(x, table, degree + 2 * _PAIR_TABLE * block)
        _store4(data, first + size * block, WIDTH, _merge4(x, table, blocks + block))
    while LANES == 8 and blocks >= 8:
        step, size, blocks = size, 8 * size, blocks >> 3
        for block in range(blocks):
            for vector in range(step // WIDTH):
                _merge8(data, first + block * size + vector * WIDTH, step, table, blocks + block)
    while blocks >= 4:
        step, size, blocks = size, 4 * size, blocks >> 2
        for block in range(blocks):
            for vector in range(step // WIDTH):
                low = first + block * size + vector * WIDTH
                _store4(data, low, step, _merge4(_load4(data, low, step), table, blocks + block))
    if blocks > 1:
        step, size, blocks = size, 2 * size, blocks >> 1
        for block in range(blocks):
            for vector in range(step // WIDTH):
                low = first + block * size + vector * WIDTH
                a, b = unbutterfly(load(data, low), load(data, low + step), _root(table, blocks + block))
                store(data, low, a)
                store(data, low + step, b)
