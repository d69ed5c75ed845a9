import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from hwgen.tfhe import NAMES, EvalKey, Stream, decrypt, encrypt, keygen, named, reference, residues
from hwgen.tfhe.evaluator import MAX_BATCH, Evaluator


def random_key(params, rng):
    parts = [rng.integers(0, q, params.rotation_key_shape) for q in params.key_primes]
    for part, q in zip(parts, params.key_primes, strict=True):
        part[0, 0, 0, 0, :5] = [0, 1, q // 2, q // 2 + 1, q - 1]
    rotation = residues.join(parts, params.key_primes)
    return EvalKey(
        params, b"", rotation, rng.integers(0, 1 << params.ks_bits, params.switch_key_shape, np.uint32)
    )


def assert_same_bits(key, long, rng):
    params, evaluator = key.params, Evaluator(key)
    short = evaluator.switch(long)
    for one, switched, accumulator in zip(long, short, evaluator.rotate(short), strict=True):
        assert (switched == reference.key_switch(params, key.switch, one)).all()
        powers = reference.modulus_switch(params, switched)
        assert (accumulator == reference.blind_rotate(params, key.rotation, powers)).all()
        taps, offsets = rng.integers(-3, 4, (2, params.slots)), [-1, 2]
        expected = [reference.wire(params, accumulator, *wire) for wire in zip(taps, offsets, strict=True)]
        assert (evaluator.wires(accumulator, taps, offsets) == expected).all()


def random_batch(params, count, rng):
    long = rng.integers(0, params.modulus, (count, params.long_dimension + 1))
    long[0, :-1], long[-1] = 0, params.modulus - 1
    return long


@pytest.mark.parametrize("name", NAMES)
def test_every_set_gives_the_reference_bits(name):
    """A shorter key has fewer of the same steps."""
    params, rng = replace(named(name), n=7), np.random.default_rng(0)
    assert_same_bits(random_key(params, rng), random_batch(params, 7, rng), rng)


@pytest.mark.parametrize("degree", [128, 256, 4096])
def test_every_mix_of_fft_passes(degree):
    params, rng = replace(named("toy"), degree=degree, n=3), np.random.default_rng(1)
    assert_same_bits(random_key(params, rng), random_batch(params, 3, rng), rng)


@pytest.mark.parametrize("count", [1, 2, 3, 4, MAX_BATCH + 1])
def test_every_batch_size(count):
    params, rng = named("toy"), np.random.default_rng(2)
    assert_same_bits(random_key(params, rng), random_batch(params, count, rng), rng)


def test_every_power_of_x():
    params, rng = replace(named("toy"), n=2), np.random.default_rng(3)
    key = random_key(params, rng)
    short = np.repeat(np.arange(128)[:, None] << (params.ks_bits - 7), 3, axis=1)
    expected = [
        reference.blind_rotate(params, key.rotation, reference.modulus_switch(params, s)) for s in short
    ]
    assert (Evaluator(key).rotate(short) == expected).all()


def test_threads_share_an_evaluator():
    params, rng = replace(named("slots4"), n=8), np.random.default_rng(4)
    evaluator = Evaluator(random_key(params, rng))
    batches = rng.integers(0, 1 << params.ks_bits, (8, 5, params.n + 1))
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(evaluator.rotate, batches)), list(map(evaluator.rotate, batches)))


def test_empty_and_misshapen_batches():
    evaluator = Evaluator(random_key(named("toy"), np.random.default_rng(5)))
    assert evaluator.rotate(evaluator.switch(np.zeros((0, 65), np.int64))).shape == (0, 2, 64)
    with pytest.raises(ValueError, match="rows of 9 words"):
        evaluator.rotate(np.zeros((1, 65), np.int64))


@pytest.mark.parametrize("name", ["slots4", pytest.param("torus8", marks=pytest.mark.slow)])
def test_a_whole_secure_gate(name):
    params, entropy = named(name), Stream(bytes(32))
    secret, seeded = keygen(params, entropy)
    key, long = seeded.expand(), encrypt(secret, [1], entropy).expand()
    evaluator = Evaluator(key)
    short = evaluator.switch(long)
    [accumulator] = evaluator.rotate(short)
    assert (
        accumulator
        == reference.blind_rotate(params, key.rotation, reference.modulus_switch(params, short[0]))
    ).all()
    taps = evaluator.wires(accumulator, np.eye(params.slots), 0)
    assert decrypt(secret, taps).tolist() == [1] * (params.slots - 1) + [0]


@pytest.mark.slow
def test_a_processor_without_wide_vectors_or_fma_gives_the_same_bits(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    test = f"{__file__}::test_every_set_gives_the_reference_bits"
    subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=environment, check=True)
