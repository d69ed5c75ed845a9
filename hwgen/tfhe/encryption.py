"""Bits to the ciphertexts of a program's ports, and back. Their words lie along the last axis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.errors import HwgenError
from hwgen.tfhe.keys import SecretKey
from hwgen.tfhe.ntt import Words
from hwgen.tfhe.params import Params
from hwgen.tfhe.sampling import SEED_BYTES, Stream

# Bounds the masks that encryption holds at once.
_BITS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class SeededCiphertexts:
    """Fresh ciphertexts: a body for each message, in the messages' shape, and the seed of their masks."""

    params: Params
    seed: bytes
    bodies: Words

    def expand(self) -> Words:
        shape = (*self.bodies.shape, self.params.port_dimension)
        masks = Stream(self.seed).uniform(shape, self.params.port_modulus)
        return np.concatenate([masks, self.bodies[..., None]], axis=-1)


def encrypt(secret: SecretKey, bits: ArrayLike, entropy: Stream | None = None) -> SeededCiphertexts:
    """Only a test that must repeat itself should give `entropy`."""
    return encrypt_messages(secret, np.asarray(bits, dtype=np.int64) * secret.params.port_unit, entropy)


def encrypt_messages(secret: SecretKey, messages: Words, entropy: Stream | None = None) -> SeededCiphertexts:
    """Each message is a residue, at whatever scale its reader wants."""
    params, q = secret.params, secret.params.port_modulus
    key = secret.short if params.short_key_ports else secret.long
    entropy = entropy or Stream()
    masks = Stream(entropy.take(SEED_BYTES))
    bodies = messages.ravel() + entropy.gaussian((messages.size,), q * 2**params.fresh_log2_std)
    for first in range(0, len(bodies), _BITS_AT_ONCE):
        some = bodies[first : first + _BITS_AT_ONCE]
        some += masks.uniform((len(some), len(key)), q) @ key
    return SeededCiphertexts(params, masks.seed, (bodies % q).reshape(messages.shape))


def trivial(params: Params, bits: ArrayLike) -> Words:
    """Plain bits in the form of ciphertexts, with no mask and no noise."""
    return trivial_messages(params, np.asarray(bits, dtype=np.int64) * params.port_unit)


def trivial_messages(params: Params, messages: Words) -> Words:
    ciphertexts = np.zeros((*messages.shape, params.port_dimension + 1), dtype=np.int64)
    ciphertexts[..., -1] = messages % params.port_modulus
    return ciphertexts


def phase(secret: SecretKey, ciphertexts: Words) -> NDArray[np.float64]:
    """Message plus noise, as a fraction of the modulus in [0, 1). The length tells short from long."""
    params = secret.params
    short = ciphertexts.shape[-1] == params.n + 1
    key, modulus = (secret.short, 1 << params.ks_bits) if short else (secret.long, params.modulus)
    return (ciphertexts[..., -1] - ciphertexts[..., :-1] @ key) % modulus / modulus


def decrypt(secret: SecretKey, ciphertexts: Words) -> NDArray[np.uint8]:
    steps = 2 * secret.params.slots
    values = np.rint(phase(secret, ciphertexts) * steps).astype(np.int64) % steps
    if (values > 1).any():
        raise HwgenError("the ciphertexts do not decrypt to bits: they are damaged, or under another key")
    return values.astype(np.uint8)
