from fractions import Fraction

import numpy as np
import pytest

from hwgen.tfhe import SECURE, SLOTS, TORUS, TOYS, Stream, decrypt, encrypt, keygen, named, phase, reference


@pytest.mark.parametrize("slots", SLOTS)
@pytest.mark.parametrize("toy", TOYS)
def test_taps_are_a_thermometer_of_every_sum(toy, slots):
    params = named(toy, slots)
    entropy = Stream(bytes(32))
    secret, seeded = keygen(params, entropy)
    key = seeded.expand()
    for total in range(2 * slots):
        long = reference.weighted_sum(params, encrypt(secret, [1, 0, 1], entropy).expand(), [total, 5, -2], 2)
        powers = reference.modulus_switch(params, reference.key_switch(params, key.switch, long))
        accumulator = reference.blind_rotate(params, key.rotation, powers)
        taps = np.eye(slots, dtype=int)
        expected = [(total + tap) % (2 * slots) < slots for tap in range(slots)]
        assert [decrypt(secret, reference.wire(params, accumulator, tap, 0)) for tap in taps] == expected
        assert [
            decrypt(secret, reference.wire(params, accumulator, -tap, 1)) != 1 for tap in taps
        ] == expected


@pytest.mark.parametrize("params", SECURE, ids=lambda params: params.name)
def test_digits_are_balanced_and_round_to_the_nearest(params):
    q = params.modulus
    words = np.append(np.random.default_rng(0).integers(0, q, 500), [0, 1, q // 2, q // 2 + 1, q - 1])
    for levels, base_log in ((params.levels, params.base_log), (params.ks_levels, params.ks_base_log)):
        base = 2**base_log
        digits = reference.decompose(params, words, levels, base_log)
        assert -base // 2 <= digits.min() and digits.max() < base // 2
        for word, column in zip(words.tolist(), digits.T.tolist(), strict=True):
            error = sum(Fraction(d, base ** (j + 1)) for j, d in enumerate(column)) - Fraction(word, q)
            assert abs(error - round(error)) <= 0.502 / base**levels


def test_a_torus_rounds_ties_to_even():
    params = named("torus4")
    ties = (2 * np.arange(-4, 4) + 1 << 4) % params.modulus
    assert reference.decompose(params, ties, 2, 11).tolist() == [[0] * 8, [-4, -2, -2, 0, 0, 2, 2, 4]]


@pytest.mark.parametrize("params", TORUS, ids=lambda params: params.name)
def test_residues_return_to_the_nearest_of_the_torus_without_bias(params):
    q = params.key_modulus
    numbers = np.random.default_rng(0).integers(0, q, 20_000).tolist()
    parts = [np.array([x * pow(q // p, -1, p) % p for x in numbers]) for p in params.primes]
    words = reference.to_torus(params, parts).tolist()
    errors = np.array([(word * q - x * params.modulus) / q for word, x in zip(words, numbers, strict=True)])
    assert np.abs(errors).max() < 0.65
    assert abs(errors.mean()) < 0.006


def test_short_sums_add_plaintexts():
    params = named("tfhe-rs-toy")
    secret, _ = keygen(params)
    total = reference.short_sum(params, encrypt(secret, [1, 1]).expand(), [5, -1], -1)
    assert phase(secret, total) == pytest.approx(3 / 8, abs=1e-4)
