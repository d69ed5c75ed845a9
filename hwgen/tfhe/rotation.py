"""Blind rotation on the CPU: exact, yet by floating-point FFT.

Each key word is cut into limbs, short enough that a product by FFT is within a small fraction of a whole
number. Rounding recovers it, and the limbs are joined modulo the key's modulus. This takes about half the
operations of an NTT in floats. A torus set's primes are multiplied as one: the residues are taken afterwards.
All ciphertexts of a batch take each step together, so the key is read once.
"""

import math
from typing import NamedTuple

import numpy as np

from hwgen.tfhe import cpu_model, fft, reference, residues, simd
from hwgen.tfhe.fft import Floats, inline, kernel
from hwgen.tfhe.ntt import Words
from hwgen.tfhe.params import Params
from hwgen.tfhe.simd import LANES, WIDTH, Vector, load, store

# Ciphertexts that share each load of a key vector.
GROUP = 4
_LINE = fft.CACHE_LINE // 8
# Adding this leaves no bits for a fraction.
_ROUNDER = 1.5 * 2.0**52


class Fixed(NamedTuple):
    """A number with `TORUS_FRACTION` fraction bits, in two floats so that its products stay exact."""

    whole: float
    fraction: float


class Torus(NamedTuple):
    """`reference.to_torus`, for residues that are centred on 0. Primes that the set lacks are 0."""

    primes: tuple[float, ...]
    constants: tuple[Fixed, ...]
    bias: Fixed


class Shape(NamedTuple):
    """What the kernels need of `Params`, in a form that numba takes."""

    degree: int
    polynomials: int
    levels: int
    base_log: int
    word_bits: int
    rescale_shift: int
    digit_bias: int
    modulus: float
    key_modulus: float
    limbs: int
    limb_bits: int
    torus: Torus


def shape_of(params: Params) -> Shape:
    limbs = cpu_model.limbs(params)
    return Shape(
        params.degree,
        params.k + 1,
        params.levels,
        params.base_log,
        params.word_bits,
        params.rescale_shift,
        reference.digit_bias(params.word_bits, params.levels, params.base_log),
        float(params.modulus),
        float(params.key_modulus),
        limbs,
        math.ceil(params.key_bits / limbs),
        _torus_of(params),
    )


def _torus_of(params: Params) -> Torus:
    one = 1 << reference.TORUS_FRACTION

    def fixed(number: float) -> Fixed:
        return Fixed(float(number // one), number % one / one)

    constants, bias = reference.torus_constants(params)
    bias += sum(constant * (prime // 2) for constant, prime in zip(constants, params.primes, strict=True))
    whole, fraction = fixed(bias % (params.modulus * one))
    lacking = (0,) * (3 - len(constants))
    # Rounding to the nearest then rounds down, and meets no tie.
    floor = Fixed(whole, fraction - 0.5 + 0.5 / one)
    return Torus(tuple(map(float, params.primes + lacking)), tuple(map(fixed, constants + lacking)), floor)


def transform_key(params: Params, rotation_key: Words) -> Floats:
    """The limbs' spectra, in the order that they are read: key bit, vector, output, limb, input."""
    shape, primes = shape_of(params), params.primes
    key, scratch = fft.aligned_zeros(rotation_key.size * shape.limbs), fft.aligned_zeros(shape.degree)
    for words, spectra in zip(rotation_key, key.reshape(params.n, -1), strict=True):
        rows = np.ascontiguousarray(words).reshape(-1, shape.polynomials, shape.degree)
        if params.torus:
            rows = residues.combine(map(residues.backward, residues.split(rows, primes), primes), primes)
        _transform_rows(shape, rows, fft.twiddles(shape.degree), scratch, spectra)
    return key


def blind_rotate(shape: Shape, key: Floats, powers: Words, accumulators: Words) -> Words:
    """Takes each starting accumulator through all of its mask's powers."""
    batch, polynomials, degree = accumulators.shape
    # Each polynomial follows its own last coefficients, negated, so that any rotation is a plain load.
    padded = fft.aligned_zeros(batch * polynomials * (LANES + degree))
    view = padded.reshape(batch, polynomials, LANES + degree)
    view[..., LANES:] = accumulators
    view[..., :LANES] = -accumulators[..., -LANES:]
    widest = max(shape.levels, shape.limbs)
    spectra = fft.aligned_zeros((GROUP * polynomials * widest + 1) * (degree + WIDTH))
    scratch = fft.aligned_zeros(widest * degree)
    _rotate(shape, key, np.ascontiguousarray(powers), fft.twiddles(degree), padded, spectra, scratch)
    return view[..., LANES:].astype(np.int64) % int(shape.modulus)


@kernel(cache=True)
def _transform_rows(shape: Shape, rows: Words, table: Floats, scratch: Floats, key: Floats) -> None:
    inputs, outputs, degree = rows.shape
    modulus, half, points = int(shape.key_modulus), 1 << (shape.limb_bits - 1), degree // 2
    stride = outputs * shape.limbs * inputs * WIDTH
    bias = 0
    for _ in range(shape.limbs - 1):
        bias = (bias << shape.limb_bits) + half
    for row, output, limb in np.ndindex(inputs, outputs, shape.limbs):
        place = (shape.limbs - 1 - limb) * shape.limb_bits
        # The top limb keeps its sign. The others are bit fields, balanced by the bias.
        mask, centre = (-1, 0) if limb == 0 else (2 * half - 1, half)
        for vector, part in np.ndindex(degree // WIDTH, 2):
            for lane in range(LANES):
                word = rows[row, output, part * points + vector * LANES + lane]
                word += bias - modulus * (2 * word > modulus)
                scratch[vector * WIDTH + part * LANES + lane] = ((word >> place & mask) - centre) * (
                    1 / points
                )
        to = ((output * shape.limbs + limb) * inputs + row) * WIDTH
        fft.forward(scratch, 0, degree, table, key, to, stride)


@inline
def _splat(x: float) -> Vector:
    return simd.broadcast(x, x)


@inline
def _round(x: Vector) -> Vector:
    return x + _splat(_ROUNDER) - _splat(_ROUNDER)


@inline
def _reduce(x: Vector, modulus: float) -> Vector:
    """A residue no larger than about half the modulus. The fused step is exact: its result is small."""
    quotient = simd.fma(x, _splat(1 / modulus), _splat(_ROUNDER)) - _splat(_ROUNDER)
    return simd.fma(quotient, _splat(-modulus), x)


@kernel()
def _decompose(shape: Shape, padded: Floats, first: int, power: int, digits: Floats) -> None:
    """The digits of (X^power - 1) times one polynomial, a level after another."""
    degree, points = shape.degree, shape.degree >> 1
    cut, last = shape.word_bits - shape.levels * shape.base_log, (shape.levels - 1) * degree
    for vector in range(degree // WIDTH):
        at = LANES + vector * LANES
        low, high = at - power, at + points - power
        signs = simd.broadcast(1.0 - 2 * (low & degree != 0), 1.0 - 2 * (high & degree != 0))
        rotated = simd.load_parts(padded, first + (low & (degree - 1)), first + (high & (degree - 1)))
        change = rotated * signs - simd.load_parts(padded, first + at, first + at + points)
        store(digits, last + vector * WIDTH, change)
    if shape.torus.primes[0]:
        # Floats round ties to even, and leave the digits in their lowest bits.
        scale, bias, lowest = _splat(1 / (1 << cut)), _splat(float(shape.digit_bias >> cut)), 0
        for at in range(last, last + degree, WIDTH):
            store(digits, at, simd.fma(load(digits, at), scale, _splat(_ROUNDER)) + bias)
    else:
        lowest = cut
        for at in range(last, last + degree, WIDTH):
            residue = simd.add_if_negative(_reduce(load(digits, at), shape.modulus), _splat(shape.modulus))
            store(digits, at, simd.rescale(residue, shape.rescale_shift, shape.digit_bias))
    centre, mask = _splat(2.0**52 + (1 << (shape.base_log - 1))), (1 << shape.base_log) - 1
    for level in range(shape.levels):
        place = lowest + (shape.levels - 1 - level) * shape.base_log
        for at in range(0, degree, WIDTH):
            store(digits, level * degree + at, simd.bit_field(load(digits, last + at), place, mask) - centre)


@inline
def _to_torus(shape: Shape, product: Floats) -> None:
    """In place. Half of q is half of each prime, modulo that prime, so taking it off centres each residue."""
    (p, q, r), (a, b, c), bias = shape.torus
    half = _splat((shape.key_modulus - 1) / 2)
    for at in range(0, shape.degree, WIDTH):
        centred = load(product, at) - half
        x, y = _reduce(centred, p), _reduce(centred, q)
        whole = simd.fma(x, _splat(a.whole), simd.fma(y, _splat(b.whole), _splat(bias.whole)))
        fraction = simd.fma(x, _splat(a.fraction), simd.fma(y, _splat(b.fraction), _splat(bias.fraction)))
        if r:
            z = _reduce(centred, r)
            whole, fraction = simd.fma(z, _splat(c.whole), whole), simd.fma(z, _splat(c.fraction), fraction)
        store(product, at, whole + _round(fraction))


@kernel()
def _accumulate(shape: Shape, limbs: Floats, padded: Floats, first: int) -> None:
    """Short loops, as the processor overlaps their rounds better than it does those of one long loop."""
    degree, points = shape.degree, shape.degree >> 1
    radix = _splat(float(1 << shape.limb_bits))
    for at in range(0, degree, WIDTH):
        store(limbs, at, _round(load(limbs, at)))
    for limb in range(1, shape.limbs):
        for at in range(0, degree, WIDTH):
            lower = _round(load(limbs, limb * degree + at))
            store(limbs, at, _reduce(load(limbs, at) * radix, shape.key_modulus) + lower)
    if shape.torus.primes[0]:
        _to_torus(shape, limbs)
    for vector in range(degree // WIDTH):
        at = first + LANES + vector * LANES
        total = load(limbs, vector * WIDTH) + simd.load_parts(padded, at, at + points)
        simd.store_parts(padded, at, at + points, _reduce(total, shape.modulus))
    last = simd.load_parts(padded, first + degree, first + degree)
    simd.store_parts(padded, first, first, _splat(0.0) - last)


@inline
def _multiply(
    key: Floats, at: int, inputs: int, outputs: int, count: int, spectra: Floats, x: int, y: int
) -> None:
    """One vector of every output of `count` ciphertexts: from their inputs at `x`, to `y`."""
    zero, step = _splat(0.0), inputs * WIDTH
    for output in range(outputs):
        row, to = at + output * step, y + output * WIDTH
        if count == GROUP:
            a = b = c = d = zero
            for term in range(inputs):
                word, digit = load(key, row + term * WIDTH), x + term * WIDTH
                a = simd.multiply_add(word, load(spectra, digit), a)
                b = simd.multiply_add(word, load(spectra, digit + step), b)
                c = simd.multiply_add(word, load(spectra, digit + 2 * step), c)
                d = simd.multiply_add(word, load(spectra, digit + 3 * step), d)
            for member, total in enumerate((a, b, c, d)):
                store(spectra, to + member * outputs * WIDTH, total)
        else:
            for member in range(count):
                total = zero
                for term in range(inputs):
                    digits = load(spectra, x + member * step + term * WIDTH)
                    total = simd.multiply_add(load(key, row + term * WIDTH), digits, total)
                store(spectra, to + member * outputs * WIDTH, total)


@inline
def _prefetch(key: Floats, at: int, lines: int) -> int:
    for line in range(lines):
        simd.prefetch(key, at + line * _LINE)
    return at + lines * _LINE


@kernel(cache=True)
def _rotate(
    shape: Shape, key: Floats, powers: Words, table: Floats, padded: Floats, spectra: Floats, scratch: Floats
) -> None:
    batch, bits = powers.shape
    degree, polynomials, vectors = shape.degree, shape.polynomials, shape.degree // WIDTH
    inputs, outputs = polynomials * shape.levels, polynomials * shape.limbs
    key_step = inputs * outputs * degree
    # An odd number of vectors spreads a transform's strided accesses over the cache's sets.
    stride = (GROUP * max(inputs, outputs) + 1) * WIDTH
    # The next key bit's rows are asked for a little at a time, between this one's transforms. A small
    # batch waits for memory whatever is done, and is faster without.
    lines = key_step // _LINE // (batch * (inputs + outputs)) + 1 if batch >= 2 * GROUP else 0
    for bit in range(bits):
        ahead = (bit + 1) * key_step
        for group in range(0, batch, GROUP):
            count = min(GROUP, batch - group)
            for member, polynomial in np.ndindex(count, polynomials):
                first = ((group + member) * polynomials + polynomial) * (LANES + degree)
                _decompose(shape, padded, first, powers[group + member, bit], scratch)
                for level in range(shape.levels):
                    ahead = _prefetch(key, ahead, lines)
                    to = stride + (member * inputs + polynomial * shape.levels + level) * WIDTH
                    fft.forward(scratch, level * degree, degree, table, spectra, to, stride)
            for vector in range(vectors):
                # A vector's products take the place of the previous one's digits, which is still in cache.
                at, y = bit * key_step + vector * inputs * outputs * WIDTH, vector * stride
                _multiply(key, at, inputs, outputs, count, spectra, y + stride, y)
            for member, polynomial in np.ndindex(count, polynomials):
                for limb in range(shape.limbs):
                    ahead = _prefetch(key, ahead, lines)
                    at = (member * outputs + polynomial * shape.limbs + limb) * WIDTH
                    fft.inverse(spectra, at, stride, degree, table, scratch, limb * degree)
                _accumulate(
                    shape, scratch, padded, ((group + member) * polynomials + polynomial) * (LANES + degree)
                )
