from dataclasses import replace

import numpy as np
import pytest

from hwgen.errors import HwgenError
from hwgen.tfhe import Stream, decrypt, encrypt, keygen, named, ntt, phase, residues, trivial

TOY = named("toy")


def centred(words, modulus):
    return (words + modulus // 2) % modulus - modulus // 2


def test_the_stream_is_aes_256():
    # AES-256 of the zero block under the zero key.
    assert Stream(bytes(32)).take(16).hex() == "dc95c078a2408989ad48a21492842087"


def test_uniform_rejects_and_does_not_depend_on_how_it_is_asked():
    whole = Stream(bytes(32)).uniform((90_000,), 3)
    pieces = Stream(bytes(32))
    assert (np.concatenate([pieces.uniform((size,), 3) for size in (7, 89_993)]) == whole).all()
    assert np.bincount(whole) == pytest.approx([30_000] * 3, rel=0.02)


def test_gaussian_has_the_deviation_and_the_tails():
    samples = Stream(bytes(32)).gaussian((400_000,), 1000.0)
    assert samples.std() == pytest.approx(1000, rel=0.01)
    assert np.mean(np.abs(samples) > 3000) == pytest.approx(0.0027, rel=0.1)


def test_nothing_repeats_by_default():
    (first, first_public), (second, second_public) = keygen(TOY), keygen(TOY)
    assert first.identity != second.identity
    assert first_public.seed != second_public.seed
    assert (first.long != second.long).any()
    assert encrypt(first, [1]).seed != encrypt(first, [1]).seed


def test_a_secret_key_does_not_print_its_bits():
    assert "array" not in repr(keygen(TOY)[0])


@pytest.mark.parametrize("name", ["slots4", "slots16", "torus4", "torus16"])
def test_keys_carry_all_the_noise_that_their_security_needs(name):
    params = replace(named(name), n=6)
    secret, seeded = keygen(params, Stream(bytes(32)))
    key, deviation = seeded.expand(), params.key_modulus * 2**params.long_log2_std

    found = []
    parts = residues.split(key.rotation[secret.short == 0], params.key_primes)
    for rows, q in zip(parts, params.key_primes, strict=True):
        values = (
            rows * (residues.gain(params.degree, q) * params.key_modulus // q % q)
            if params.torus
            else ntt.forward(rows, q)
        )
        products = ntt.mul_mod(values[..., :-1, :], ntt.forward(secret.long.reshape(params.k, -1), q), q)
        found.append(centred(ntt.inverse((values[..., -1, :] - products.sum(axis=-2)) % q, q), q))
    assert all((errors == found[0]).all() for errors in found)
    assert found[0].std() == pytest.approx(deviation, rel=0.03)

    rows = key.switch[secret.long == 0].astype(np.int64)
    errors = centred(rows[..., -1] - rows[..., :-1] @ secret.short, 1 << params.ks_bits)
    assert errors.std() == pytest.approx(2 ** (params.ks_bits + params.short_log2_std), rel=0.04)


@pytest.mark.parametrize("name", ["toy", "toy-2p", "tfhe-rs-toy"])
def test_encryption_round_trip_and_noise(name):
    params = named(name)
    entropy = Stream(bytes(32))
    secret, _ = keygen(params, entropy)
    bits = entropy.uniform((3, 1500), 2)
    ciphertexts = encrypt(secret, bits, entropy).expand()
    assert (decrypt(secret, ciphertexts) == bits).all()
    assert (decrypt(secret, trivial(params, bits)) == bits).all()
    errors = (phase(secret, ciphertexts) - bits / 8 + 0.5) % 1 - 0.5
    log2_std = {"toy": -34, "toy-2p": -25, "tfhe-rs-toy": -22}[name]
    assert errors.std() == pytest.approx(2**log2_std, rel=0.05)


def test_another_key_is_refused():
    with pytest.raises(HwgenError, match="another key"):
        decrypt(keygen(TOY)[0], encrypt(keygen(TOY)[0], [0] * 100).expand())
