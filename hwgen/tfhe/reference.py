"""The definition of a gate, one ciphertext at a time. The engine and the fast path give these very bits.

A ciphertext is its mask, then its body; its phase is the body minus the mask dotted with the key.
A gate is `weighted_sum`, `key_switch`, `modulus_switch` and `blind_rotate`, then `wire` for each output.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from hwgen.tfhe import ntt, residues
from hwgen.tfhe.ntt import Words
from hwgen.tfhe.params import Params

# The fraction bits of the constants that take residues to the torus.
TORUS_FRACTION = 20


def weighted_sum(
    params: Params, wires: Words, weights: ArrayLike, offset: int = 0, constant: int = 0
) -> Words:
    """The sum of long ciphertexts, one a row, plus a plain `offset` in units and a `constant` residue."""
    # In halves, as words of 50 bits times large weights would overflow.
    halves = np.divmod(wires.reshape(-1, params.long_dimension + 1), 1 << 25)
    high, low = (np.asarray(weights, dtype=np.int64) @ half for half in halves)
    total = ntt.mul_mod(high % params.modulus, 1 << 25, params.modulus) + low
    total[-1] += offset * params.unit + constant
    return total % params.modulus


def short_sum(params: Params, wires: Words, weights: ArrayLike, offset: int) -> Words:
    """The sum of short ciphertexts, plus a plain `offset`."""
    total = np.asarray(weights, dtype=np.int64) @ wires
    total[-1] += (offset << params.ks_bits) // (2 * params.slots)
    return total % (1 << params.ks_bits)


def rescale(params: Params, words: Words) -> Words:
    """From residues in [0, modulus) to the same fractions of 2^word_bits. It never carries out."""
    return words + (words >> params.rescale_shift)


def digit_bias(word_bits: int, levels: int, base_log: int) -> int:
    """Half of each digit's range, to balance it, and half of the last place, to round."""
    return sum(1 << (word_bits - level * base_log - 1) for level in range(levels + 1))


def decompose(params: Params, words: Words, levels: int, base_log: int) -> Words:
    """Digits in [-B/2, B/2) along a new first axis. Digit j is worth 1/B^(j + 1) of the modulus.

    A short torus has many ties, and rounds them to even: a bias would add up along the key's set bits.
    """
    biased = rescale(params, words) + digit_bias(params.word_bits, levels, base_log)
    if params.torus:
        biased += (words >> (params.word_bits - levels * base_log) & 1) - 1
    base = 1 << base_log
    places = [params.word_bits - (level + 1) * base_log for level in range(levels)]
    return np.stack([(biased >> place) % base - base // 2 for place in places])


def key_switch(params: Params, switch_key: np.ndarray, long: Words) -> Words:
    """`switch_key[i, j]` is a short ciphertext of bit i of the long key, over B^(j + 1)."""
    digits = decompose(params, long[:-1], params.ks_levels, params.ks_base_log)
    short = -np.einsum("ji,ijw->w", digits, switch_key)
    short[-1] += rescale(params, long[-1]) >> (params.word_bits - params.ks_bits)
    return short % (1 << params.ks_bits)


def modulus_switch(params: Params, short: Words) -> Words:
    """From a short ciphertext to powers of X, modulo 2N, with the phase in the middle of its slot.

    Masks are rounded. Half of the key's bits are set, so half of the total error comes off the body.
    The body is rounded down, since the test polynomial changes sign between coefficients.
    """
    shift = params.ks_bits - params.degree.bit_length()
    masks = (short[..., :-1] + (1 << (shift - 1))) >> shift
    error = (short[..., :-1] - (masks << shift)).sum(axis=-1, keepdims=True)
    body = ((short[..., -1:] - (error >> 1)) >> shift) + params.degree // (2 * params.slots)
    return np.concatenate([masks, body], axis=-1) % (2 * params.degree)


def first_accumulator(params: Params, body: Words, test: Words | None = None) -> Words:
    """No masks, and the test polynomial times X^-body. An ordinary gate's is half a unit throughout."""
    accumulator = np.zeros((*body.shape, params.k + 1, params.degree), dtype=np.int64)
    signs, index = np.divmod(body[..., None] + np.arange(params.degree), params.degree)
    taken = params.half_unit if test is None else np.take_along_axis(test, index, axis=-1)
    accumulator[..., -1, :] = (1 - signs % 2 * 2) * taken % params.modulus
    return accumulator


def torus_constants(params: Params) -> tuple[tuple[int, ...], int]:
    """Each prime's C = modulus / p with `TORUS_FRACTION` more bits, and the bias that rounds their sum.

    The bias also takes off the mean error that the constants' own rounding gives uniform residues.
    """
    one = params.modulus << TORUS_FRACTION
    constants = tuple((2 * one + prime) // (2 * prime) for prime in params.primes)
    drift = sum((c * p - one) * (p - 1) / (2 * p) for c, p in zip(constants, params.primes, strict=True))
    return constants, (1 << (TORUS_FRACTION - 1)) - round(drift)


def to_torus(params: Params, parts: Iterable[Words]) -> Words:
    """The sum of r / p modulo 1, for a residue r in [0, p) of each prime p."""
    constants, bias = torus_constants(params)
    total = bias + np.sum([part * constant for part, constant in zip(parts, constants, strict=True)], axis=0)
    return (total >> TORUS_FRACTION) % params.modulus


def external_product(params: Params, key_rows: Words, polynomials: Words) -> Words:
    """`key_rows[c, j]` is what digit j of polynomial c multiplies: k + 1 polynomials.

    By the Chinese remainder theorem, x / q is the sum of r / p modulo 1, where r is x divided by q/p modulo
    p. A torus set's key is divided so already, and by the `residues.gain` that its products then have.
    """
    digits = decompose(params, polynomials, params.levels, params.base_log).swapaxes(0, 1)

    def product(values: Words, prime: int) -> Words:
        terms = ntt.mul_mod(ntt.forward(digits, prime)[:, :, None], values, prime)
        return ntt.inverse(terms.sum(axis=(0, 1)) % prime, prime)

    if not params.torus:
        return product(ntt.forward(key_rows, params.modulus), params.modulus)
    parts = zip(residues.split(key_rows, params.primes), params.primes, strict=True)
    return to_torus(params, (product(values, p) * residues.gain(params.degree, p) % p for values, p in parts))


def blind_rotate(params: Params, rotation_key: Words, powers: Words, test: Words | None = None) -> Words:
    """The accumulator: k masks and a body that encrypt the test polynomial times X^-phase."""
    q = params.modulus
    accumulator = first_accumulator(params, powers[-1], test)
    for key_rows, power in zip(rotation_key, powers[:-1], strict=True):
        change = (ntt.times_monomial(accumulator, power, q) - accumulator) % q
        accumulator = (accumulator + external_product(params, key_rows, change)) % q
    return accumulator


def extract(params: Params, accumulator: Words, index: int) -> Words:
    """The long ciphertext of one coefficient. Mask word i of a polynomial is its coefficient index - i."""
    masks = ntt.times_monomial(accumulator[:-1, ::-1], index + 1, params.modulus)
    return np.append(-masks % params.modulus, accumulator[-1, index])


def samples(params: Params, accumulator: Words, taps: ArrayLike, constant: int) -> Words:
    """A signed sum of coefficients jN/slots, with the weights `taps[j]`, plus a `constant` residue."""
    step = params.degree // params.slots
    extracted = np.stack([extract(params, accumulator, tap * step) for tap in range(params.slots)])
    return weighted_sum(params, extracted, taps, constant=constant)


def wire(params: Params, accumulator: Words, taps: ArrayLike, offset: int) -> Words:
    """An ordinary gate's signed sum of taps. Tap j is half a unit plus its sample, which is +-half a unit."""
    halves = int(np.sum(taps, dtype=np.int64)) + 2 * int(offset)
    return samples(params, accumulator, taps, halves * params.half_unit)
