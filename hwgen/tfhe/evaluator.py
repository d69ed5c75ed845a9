"""Gates on the CPU, a batch at a time, with the same bits as `reference`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.tfhe import reference, rotation
from hwgen.tfhe.fft import kernel
from hwgen.tfhe.keys import EvalKey
from hwgen.tfhe.ntt import Words

# More accumulators than this no longer fit the second-level cache beside the key's rows.
MAX_BATCH = 32


class Evaluator:
    """Threads may share one: it changes nothing, and its long steps release the interpreter's lock.

    Each call reads a whole key, so a batch of 16 takes far less time than 16 calls.
    """

    def __init__(self, key: EvalKey) -> None:
        self.params = params = key.params
        if (key.rotation.shape, key.switch.shape) != (params.rotation_key_shape, params.switch_key_shape):
            raise ValueError("the key's arrays do not have the shapes of its parameters")
        self._shape = rotation.shape_of(params)
        self._rotation_key = rotation.transform_key(params, key.rotation)
        self._switch_key = np.ascontiguousarray(key.switch, np.uint32).reshape(-1, params.n + 1)

    def switch(self, long: Words) -> Words:
        """Long ciphertexts, one a row, to short ones."""
        params = self.params
        _require_rows(long, params.long_dimension + 1)
        digits = reference.decompose(params, long[:, :-1], params.ks_levels, params.ks_base_log)
        digits = np.ascontiguousarray(digits.transpose(1, 2, 0), dtype=np.uint32)
        short = np.zeros((len(long), params.n + 1), dtype=np.uint32)
        short[:, -1] = reference.rescale(params, long[:, -1]) >> (params.word_bits - params.ks_bits)
        _subtract_rows(self._switch_key, digits.reshape(len(long), len(self._switch_key)), short)
        return short.astype(np.int64) % (1 << params.ks_bits)

    def rotate(self, short: Words, tests: Words | None = None) -> Words:
        """Short ciphertexts, one a row, to their accumulators: the modulus switch and the blind rotation.

        `tests` has a test polynomial for each, unless all are ordinary gates.
        """
        params = self.params
        _require_rows(short, params.n + 1)
        accumulators = np.empty((len(short), params.k + 1, params.degree), dtype=np.int64)
        for first in range(0, len(short), MAX_BATCH):
            some = slice(first, first + MAX_BATCH)
            powers = reference.modulus_switch(params, short[some])
            start = reference.first_accumulator(params, powers[:, -1], None if tests is None else tests[some])
            accumulators[some] = rotation.blind_rotate(self._shape, self._rotation_key, powers[:, :-1], start)
        return accumulators

    def wires(self, accumulator: Words, taps: ArrayLike, offsets: ArrayLike) -> Words:
        """An ordinary gate's long ciphertext for each row of `taps`."""
        halves = np.reshape(taps, (-1, self.params.slots)).astype(np.int64).sum(axis=1)
        halves += 2 * np.asarray(offsets, dtype=np.int64)
        return self.samples(accumulator, taps, halves * self.params.half_unit)

    def samples(self, accumulator: Words, taps: ArrayLike, constants: ArrayLike) -> Words:
        """`reference.samples` for each row of `taps`."""
        params = self.params
        weights = np.array(taps, dtype=np.int64).reshape(-1, params.slots)
        _require_rows(accumulator, params.degree)
        wires = np.zeros((len(weights), accumulator[:-1].size + 1), dtype=np.int64)
        wires[:, -1] = constants
        _add_taps(np.ascontiguousarray(accumulator), weights, wires)
        return wires % params.modulus


def _require_rows(array: Words, width: int) -> None:
    """The kernels check no bounds."""
    if array.ndim != 2 or array.shape[1] != width:
        raise ValueError(f"expected rows of {width} words, not an array of shape {array.shape}")


@kernel(cache=True)
def _subtract_rows(key: NDArray[np.uint32], digits: NDArray[np.uint32], short: NDArray[np.uint32]) -> None:
    """Modulo 2^32. Four rows of the key at a time stay in the first-level cache for the whole batch."""
    for row in range(0, len(key), 4):
        a, b, c, d = key[row], key[row + 1], key[row + 2], key[row + 3]
        for member in range(len(short)):
            out, digit = short[member], digits[member]
            w, x, y, z = digit[row], digit[row + 1], digit[row + 2], digit[row + 3]
            for word in range(len(out)):
                out[word] -= w * a[word] + x * b[word] + y * c[word] + z * d[word]


@kernel(cache=True)
def _add_taps(accumulator: Words, weights: Words, wires: Words) -> None:
    polynomials, degree = accumulator.shape
    for wire, tap in np.ndindex(weights.shape):
        weight, index = weights[wire, tap], tap * degree // weights.shape[1]
        if weight == 0:
            continue
        wires[wire, -1] += weight * accumulator[-1, index]
        for polynomial in range(polynomials - 1):
            mask, out = accumulator[polynomial], wires[wire, polynomial * degree :]
            for word in range(index + 1):
                out[word] += weight * mask[index - word]
            for word in range(index + 1, degree):
                out[word] -= weight * mask[degree + index - word]
