"""Keys, and their generation."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hwgen.tfhe import masks, ntt, residues
from hwgen.tfhe.ntt import Words
from hwgen.tfhe.params import Params
from hwgen.tfhe.sampling import SEED_BYTES, Stream

IDENTITY_BYTES = 16


@dataclass(frozen=True, eq=False)
class SecretKey:
    """Both keys, as bits. `identity` is a random public name that its other keys and ciphertexts carry."""

    params: Params
    identity: bytes
    short: Words = field(repr=False)
    long: Words = field(repr=False)


@dataclass(frozen=True, eq=False)
class EvalKey:
    """The public keys in full: `params.rotation_key_shape` and `params.switch_key_shape`.

    The rotation key is coefficients, or in a torus set the packed `residues` of values in the NTT domain.
    """

    params: Params
    identity: bytes
    rotation: Words
    switch: NDArray[np.uint32]


@dataclass(frozen=True, eq=False)
class SeededEvalKey:
    """The bodies of an `EvalKey`, [n, k + 1, levels, N] and [kN, ks_levels], and the seed of its masks."""

    params: Params
    identity: bytes
    seed: bytes
    rotation_bodies: Words
    switch_bodies: NDArray[np.uint32]

    def expand(self) -> EvalKey:
        params = self.params
        rotation = np.empty(params.rotation_key_shape, dtype=np.int64)
        for rows, drawn in zip(rotation, masks.rotation_masks(params, self.seed), strict=True):
            rows[:, :, :-1] = drawn
        rotation[:, :, :, -1] = self.rotation_bodies
        switch = np.empty(params.switch_key_shape, dtype=np.uint32)
        switch[:, :, :-1] = masks.switch_masks(params, self.seed)
        switch[:, :, -1] = self.switch_bodies
        return EvalKey(params, self.identity, rotation, switch)


def keygen(params: Params, entropy: Stream | None = None) -> tuple[SecretKey, SeededEvalKey]:
    """New keys. Only a test that must repeat itself should give `entropy`."""
    entropy = entropy or Stream()
    short, long = entropy.uniform((params.n,), 2), entropy.uniform((params.long_dimension,), 2)
    secret = SecretKey(params, entropy.take(IDENTITY_BYTES), short, long)
    seed = entropy.take(SEED_BYTES)
    bodies = _rotation_bodies(secret, seed, entropy), _switch_bodies(secret, seed, entropy)
    return secret, SeededEvalKey(params, secret.identity, seed, *bodies)


def _rotation_bodies(secret: SecretKey, seed: bytes, entropy: Stream) -> Words:
    """Row (i, c, j) encrypts short bit i over B^(j + 1), times -S_c for a mask and 1 for the body.

    The message goes in the body. Added to a mask, as it often is, the seed would give it away.
    """
    params, q = secret.params, secret.params.key_modulus
    key = secret.long.reshape(params.k, params.degree)
    factors = np.vstack([-key, np.eye(1, params.degree, dtype=np.int64)])
    gadget = np.array([round(q / 2 ** (params.base_log * (j + 1))) for j in range(params.levels)])
    bodies = secret.short[:, None, None, None] * factors[:, None] * gadget[:, None]
    bodies += entropy.gaussian(bodies.shape, q * 2**params.long_log2_std)
    spectra = [residues.forward(key, prime) for prime in params.primes]
    for rows, drawn in zip(bodies, masks.rotation_masks(params, seed), strict=True):
        if params.torus:
            rows[:] = _torus_bodies(params, drawn, spectra, rows)
        else:
            rows[:] = (rows + _dot_with_key(drawn, key, q)) % q
    return bodies


def _torus_bodies(params: Params, drawn: Words, spectra: list[Words], noisy: Words) -> Words:
    """Each row is divided by q/p and the gain, modulo each prime p, as `reference.external_product` needs.

    A uniform mask stays uniform under that division, so the drawn masks count as already divided.
    """
    bodies = []
    for prime, mask, key in zip(params.primes, residues.split(drawn, params.primes), spectra, strict=True):
        factor = pow(residues.gain(params.degree, prime) * params.key_modulus // prime, -1, prime)
        bodies.append(((mask * key).sum(axis=-2) + residues.forward(noisy % prime, prime) * factor) % prime)
    return residues.join(bodies, params.primes)


def _dot_with_key(drawn: Words, key: Words, modulus: int) -> Words:
    """The sum of masks times key polynomials, by FFT: limbs below 2^25 keep its error under 2^-10."""
    degree = key.shape[-1]
    twist = np.exp(1j * np.pi * np.arange(degree // 2) / degree)

    def spectrum(x: Words) -> NDArray[np.complex128]:
        return np.fft.fft((x[..., : degree // 2] + 1j * x[..., degree // 2 :]) * twist)

    high, low = np.divmod(drawn, 1 << 25)
    folded = np.fft.ifft((spectrum(np.stack([high, low])) * spectrum(key)).sum(axis=-2)) / twist
    high, low = np.rint(np.concatenate([folded.real, folded.imag], axis=-1)).astype(np.int64)
    return ntt.mul_mod(high, 1 << 25, modulus) + low


def _switch_bodies(secret: SecretKey, seed: bytes, entropy: Stream) -> NDArray[np.uint32]:
    params = secret.params
    places = params.ks_bits - params.ks_base_log * np.arange(1, params.ks_levels + 1)
    messages = secret.long[:, None] << places
    noise = entropy.gaussian(messages.shape, 2 ** (params.ks_bits + params.short_log2_std))
    # The product wraps modulo 2^32, which the modulus divides.
    bodies = masks.switch_masks(params, seed) @ secret.short.astype(np.uint32) + messages + noise
    return (bodies % (1 << params.ks_bits)).astype(np.uint32)
