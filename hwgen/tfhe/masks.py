"""The evaluation key's masks, from its public seed.

A torus set draws them from ChaCha20 (RFC 8439, all 20 rounds), in a layout that an engine can follow with
any number of lanes. The seed is the cipher's key, a stream's nonce is three 32-bit words,
its blocks count from 0, and a block is read as one little-endian number of 512 bits.

- Rotation key: a stream for each bit of the short key, with the nonce (1, bit, 0). A block's lowest bits are
  `words_per_block` words of `key_bits`, which are dealt in turn to the bit's (k + 1) levels rows. For each
  prime, a row keeps those of its bit fields that are below the prime, so they are exactly uniform. The first
  kN are its k masks, in the NTT domain.
- Switching key: a stream for each group of `SWITCH_GROUP` columns, with the nonce (2, group, 0), and a
  block for each row. Column t of the group is the `ks_bits` bits from bit t `SWITCH_PITCH` on.

A set with one wide prime draws each key, in the order of its array, from one `Stream`.
"""

import math
import struct
from collections.abc import Iterator

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from numpy.typing import NDArray

from hwgen.tfhe import residues
from hwgen.tfhe.ntt import Words
from hwgen.tfhe.params import MAX_TORUS_KS_BITS, Params
from hwgen.tfhe.sampling import Stream

ROTATION_DOMAIN, SWITCH_DOMAIN = 1, 2
BLOCK_BITS = 512
SWITCH_PITCH = MAX_TORUS_KS_BITS
SWITCH_GROUP = BLOCK_BITS // SWITCH_PITCH
# A row takes its words from at most so many places in a block, which keeps an engine's multiplexers small.
_MAX_PLACES = 5


def chacha(seed: bytes, nonce: tuple[int, int, int], blocks: int) -> bytes:
    """The first blocks of one stream."""
    cipher = Cipher(algorithms.ChaCha20(seed, struct.pack("<4I", 0, *nonce)), mode=None)
    return cipher.encryptor().update(bytes(blocks * BLOCK_BITS // 8))


def words_per_block(params: Params) -> int:
    rows = (params.k + 1) * params.levels
    counts = range(BLOCK_BITS // params.key_bits, 0, -1)
    return next(count for count in counts if count // math.gcd(count, rows) <= _MAX_PLACES)


def rotation_masks(params: Params, seed: bytes) -> Iterator[Words]:
    """For each bit of the short key in turn: input polynomial, level, output polynomial, word."""
    shape = (params.k + 1, params.levels, params.k, params.degree)
    stream = Stream(seed, ROTATION_DOMAIN)
    for bit in range(params.n):
        if params.torus:
            yield _rows(params, seed, bit).reshape(shape)
        else:
            yield stream.uniform(shape, params.modulus)


def switch_masks(params: Params, seed: bytes) -> NDArray[np.uint32]:
    """Bit of the long key, level, column."""
    shape = (params.long_dimension, params.ks_levels, params.n)
    if not params.torus:
        return Stream(seed, SWITCH_DOMAIN).uniform(shape, 1 << params.ks_bits).astype(np.uint32)
    masks = np.empty((shape[0] * shape[1], params.n), np.uint32)
    for group, first in enumerate(range(0, params.n, SWITCH_GROUP)):
        blocks = chacha(seed, (SWITCH_DOMAIN, group, 0), len(masks))
        words = _cut(blocks, SWITCH_PITCH, min(SWITCH_GROUP, params.n - first))
        masks[:, first : first + SWITCH_GROUP] = words & (1 << params.ks_bits) - 1
    return masks.reshape(shape)


def _rows(params: Params, seed: bytes, bit: int) -> Words:
    """For each row of one key bit, its masks end to end."""
    rows, length, count = (params.k + 1) * params.levels, params.long_dimension, words_per_block(params)
    share = min(prime / 2 ** prime.bit_length() for prime in params.primes)
    # Almost always enough. Drawing more gives the same first words.
    rounds = math.ceil((length + math.sqrt(length)) / share / count)
    while True:
        words = _cut(chacha(seed, (ROTATION_DOMAIN, bit, 0), rounds * rows), params.key_bits, count)
        fields = zip(
            residues.split(words.reshape(-1, rows).T.copy(), params.primes), params.primes, strict=True
        )
        kept = [[row[row < prime][:length] for row in drawn] for drawn, prime in fields]
        if all(len(row) == length for drawn in kept for row in drawn):
            return residues.join(map(np.stack, kept), params.primes)
        rounds *= 2


def _cut(blocks: bytes, pitch: int, count: int) -> Words:
    """Each block's first `count` words of `pitch` bits."""
    size, starts = BLOCK_BITS // 8, pitch * np.arange(count)
    # The 64 bits from each byte on hold any word of up to 57 that starts in that byte.
    windows = np.ndarray((len(blocks) // size, size), "<i8", blocks + bytes(8), 0, (size, 1))
    return windows[:, starts // 8] >> starts % 8 & (1 << pitch) - 1
