"""Random words: public masks from a seed, and secrets and noise that never come from that seed."""

import math
import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from hwgen.tfhe.ntt import Words

SEED_BYTES = 32


class Stream:
    """The key stream of AES-256-CTR. The counter starts at `domain` times 2^64, and is big-endian."""

    def __init__(self, seed: bytes | None = None, domain: int = 0) -> None:
        """Without a seed, it takes one from the operating system."""
        self.seed = secrets.token_bytes(SEED_BYTES) if seed is None else seed
        counter = (domain << 64).to_bytes(16, "big")
        self._cipher = Cipher(algorithms.AES256(self.seed), modes.CTR(counter)).encryptor()

    def take(self, count: int) -> bytes:
        return self._cipher.update(bytes(count))

    def _words(self, count: int) -> NDArray[np.uint64]:
        return np.frombuffer(self.take(8 * count), dtype="<u8")

    def uniform(self, shape: tuple[int, ...], modulus: int) -> Words:
        """The low bits of successive little-endian 64-bit words, skipping those not below the modulus."""
        mask = (1 << (modulus - 1).bit_length()) - 1
        result = np.empty(math.prod(shape), dtype=np.int64)
        filled = 0
        while filled < len(result):
            words = self._words(min(len(result) - filled, 1 << 16)).view("<i8") & mask
            words = words[words < modulus]
            result[filled : filled + len(words)] = words
            filled += len(words)
        return result.reshape(shape)

    def gaussian(self, shape: tuple[int, ...], deviation: float) -> Words:
        """Rounded normal samples, by the Box-Muller transform."""
        radius, angle = (self._words(2 * math.prod(shape)).reshape(2, *shape) + 0.5) * 2.0**-64
        normal = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
        return np.rint(deviation * normal).astype(np.int64)
