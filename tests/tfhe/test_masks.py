"""The masks' layout, read off the cipher's blocks with plain integers."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from hwgen.tfhe import masks, named, ntt, residues

SEED = bytes(range(32))


def test_the_cipher_is_that_of_rfc_8439():
    # Its section 2.3.2, whose block has the number 1.
    block = masks.chacha(SEED, (0x09000000, 0x4A000000, 0), 2)[64:]
    assert block[:16].hex() + block[-8:].hex() == "10f1e7e4d13b5915500fdd1fa32071c4" + "cbd083e8a2503c4e"


@pytest.mark.parametrize(("name", "k", "count"), [("toy-2p", 3, 12), ("toy-3p", 2, 9), ("toy-3p", 1, 10)])
def test_rotation_masks_are_the_first_fields_kept(name, k, count):
    """So many key bits include some for which the first draw is too short."""
    params = replace(named(name), n=40, k=k)
    for bit, drawn in enumerate(masks.rotation_masks(params, SEED)):
        stream, rows = masks.chacha(SEED, (1, bit, 0), 200), (k + 1) * params.levels
        kept = {prime: [[] for _ in range(rows)] for prime in params.primes}
        turns = itertools.cycle(range(rows))
        for first in range(0, len(stream), 64):
            block = int.from_bytes(stream[first : first + 64], "little")
            for row in itertools.islice(turns, count):
                for prime in params.primes:
                    block, field = divmod(block, 2 ** prime.bit_length())
                    kept[prime][row] += [field] * (field < prime)
        for prime, part in zip(params.primes, residues.split(drawn, params.primes), strict=True):
            assert part.reshape(rows, -1).tolist() == [row[: k * params.degree] for row in kept[prime]]


def test_switch_masks_take_a_block_for_each_row_and_group():
    params = replace(named("toy-2p"), n=53)
    drawn = masks.switch_masks(params, SEED).reshape(-1, params.n)
    for row, column in itertools.product((0, 1, len(drawn) - 1), range(params.n)):
        block = int.from_bytes(masks.chacha(SEED, (2, column // 24, 0), row + 1)[-64:], "little")
        assert drawn[row, column] == (block >> 21 * (column % 24)) % 2**params.ks_bits


@pytest.mark.parametrize("degree", [64, 128, 2048])
def test_matrix_transforms_equal_the_plain_ones(degree):
    primes = named("torus16").primes
    numbers = np.random.default_rng(0).integers(0, np.prod(primes), (2, 3, degree))
    numbers[0, 0] = np.prod(primes) - 1
    parts = [numbers % prime for prime in primes]
    assert (residues.combine(residues.split(residues.join(parts, primes), primes), primes) == numbers).all()
    for part, prime in zip(parts, primes, strict=True):
        assert (residues.forward(part, prime) == ntt.forward(part, prime)).all()
        undone = residues.backward(part, prime) * 2 ** prime.bit_length() % prime
        assert (undone == ntt.inverse(part, prime) * degree % prime).all()
