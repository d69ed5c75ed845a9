"""The boolean keys and ciphertexts of tfhe-rs 1.8, as bincode 1 writes them, to and from hwgen's.

Its words are modulo 2^32 and its bits are -1/8 and +1/8. An imported bit is 0 or 1/4, which at 4 slots is
the value 2; `gates.short_key` gives a program first gates that take it.
"""

import hashlib
import math
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from hwgen.errors import HwgenError, Location
from hwgen.tfhe import EvalKey, Params
from hwgen.tfhe.keys import IDENTITY_BYTES
from hwgen.tfhe.ntt import Words
from hwgen.tfhe.sets import TFHE_RS

EIGHTH = 1 << 29
# A modulus is a 128-bit value, which is 0 for 2^32, and the width of a word.
_NATIVE_MODULUS = bytes(16) + struct.pack("<Q", 32)
_ENCRYPTED, _TRIVIAL = 0, 1


class _Reader:
    def __init__(self, path: Path, rust_type: str) -> None:
        self.path, self.rust_type = path, rust_type
        self.data = path.read_bytes()
        self.at = 0

    def error(self, reason: str) -> HwgenError:
        return HwgenError(
            f"this is not a {self.rust_type} of tfhe-rs 1.8: {reason}",
            Location(str(self.path)),
            f"write it with bincode::serialize, from tfhe::boolean's {self.rust_type}",
        )

    def take(self, count: int) -> bytes:
        if count > len(self.data) - self.at:
            raise self.error("it ends early")
        self.at += count
        return self.data[self.at - count : self.at]

    def integer(self, size: int = 8) -> int:
        return int.from_bytes(self.take(size), "little")

    def words(self) -> NDArray[np.uint32]:
        return np.frombuffer(self.take(4 * self.integer()), dtype="<u4")

    def modulus(self) -> None:
        if self.take(len(_NATIVE_MODULUS)) != _NATIVE_MODULUS:
            raise self.error("its modulus is not 2^32")

    def seed(self) -> bytes:
        """An AES key, and the block and byte where its stream starts."""
        kind, key, block, byte = self.integer(4), self.take(16), self.integer(16), self.integer()
        if kind or block or byte:
            raise self.error("its seed is not a plain counter's, from zero")
        return key

    def finish(self) -> None:
        if self.at != len(self.data):
            raise self.error("more follows its end")


def read_server_key(path: Path, params: Params) -> EvalKey:
    """From a `CompressedServerKey`. The key's identity is the start of the file's SHA-256."""
    file = _Reader(path, "CompressedServerKey")
    rotation_bodies, rotation_sizes, rotation_seed = (
        file.words(),
        [file.integer() for _ in range(4)],
        file.seed(),
    )
    file.modulus()
    switch_bodies, switch_sizes, switch_seed = file.words(), [file.integer() for _ in range(3)], file.seed()
    file.modulus()
    sizes = [len(rotation_bodies), *rotation_sizes, len(switch_bodies), *switch_sizes, file.integer(4)]
    file.finish()
    if sizes != _key_sizes(params):
        theirs = next((known.name for known in TFHE_RS if _key_sizes(known) == sizes), None)
        raise HwgenError(
            f"this key has {f'the parameters {theirs}' if theirs else 'unknown parameters'}, "
            f"and the program is compiled for {params.name}",
            Location(str(path)),
            f"compile with --params {theirs}"
            if theirs
            else "use one of the sets in tfhe::boolean::parameters",
        )
    n, polynomials, levels, _, degree = params.rotation_key_shape
    rotation = _expand(rotation_seed, rotation_bodies.reshape(n, levels, polynomials, 1, degree), params.k, 3)
    switch = _expand(switch_seed, switch_bodies.reshape(-1, params.ks_levels, 1), n, 2)
    # Its levels run from the least significant, and come before the input polynomial.
    rotation = _to_prime(params, rotation[:, ::-1].swapaxes(1, 2))
    identity = hashlib.sha256(file.data).digest()[:IDENTITY_BYTES]
    return EvalKey(params, identity, rotation, np.ascontiguousarray(switch[:, ::-1]))


def read_ciphertexts(path: Path, params: Params) -> Words:
    """From a `Vec<Ciphertext>`, one a row."""
    file = _Reader(path, "Vec<Ciphertext>")
    length, rows = params.port_dimension + 1, []
    for index in range(file.integer()):
        variant = file.integer(4)
        if variant == _ENCRYPTED:
            row = file.words()
            file.modulus()
        elif variant == _TRIVIAL and (bit := file.integer(1)) < 2:
            row = np.zeros(length, dtype=np.uint32)
            row[-1] = EIGHTH if bit else 7 * EIGHTH
        else:
            raise file.error(f"element {index} is neither Encrypted nor Trivial")
        if len(row) != length:
            message = f"ciphertext {index} has {len(row)} words, not the {length} of {params.name}"
            raise HwgenError(
                message, Location(str(path)), "encrypt with the key that the program is compiled for"
            )
        rows.append(row)
    file.finish()
    words = np.array(rows, dtype=np.uint32).reshape(-1, length)
    words[:, -1] += EIGHTH
    return words.astype(np.int64) if params.short_key_ports else _to_prime(params, words)


def write_ciphertexts(file: BinaryIO, params: Params, vectors: Sequence[Words]) -> None:
    """A `Vec<Ciphertext>` of a program's results, one vector after another."""
    file.write(struct.pack("<Q", sum(map(len, vectors))))
    for vector in vectors:
        quarters = vector * (params.slots // 2) % params.port_modulus
        words = np.rint(quarters * (2**32 / params.port_modulus)).astype(np.int64).astype("<u4")
        words[:, -1] -= EIGHTH
        for row in words:
            file.write(struct.pack("<IQ", _ENCRYPTED, len(row)) + row.tobytes() + _NATIVE_MODULUS)


def _key_sizes(params: Params) -> list[int]:
    """The numbers in a key's file, in their order. The last says which key its ciphertexts are under."""
    rotation = [params.k + 1, params.degree, params.base_log, params.levels]
    switch = [params.ks_base_log, params.ks_levels, params.n + 1]
    bodies = (
        params.n * params.levels * (params.k + 1) * params.degree,
        params.long_dimension * params.ks_levels,
    )
    return [bodies[0], *rotation, bodies[1], *switch, int(params.short_key_ports)]


def _expand(seed: bytes, bodies: NDArray[np.uint32], masks: int, axis: int) -> NDArray[np.uint32]:
    """Puts its masks before each body. They are the stream of AES-128 on a little-endian counter."""
    shape = (*bodies.shape[:axis], masks, *bodies.shape[axis + 1 :])
    count = math.prod(shape)
    counters = np.zeros((count // 4 + 1, 2), dtype="<u8")
    counters[:, 0] = np.arange(len(counters))
    stream = Cipher(algorithms.AES128(seed), modes.ECB()).encryptor().update(counters.tobytes())
    return np.concatenate([np.frombuffer(stream, dtype="<u4", count=count).reshape(shape), bodies], axis=axis)


def _to_prime(params: Params, words: NDArray[np.uint32]) -> Words:
    """The nearest multiple of 1/modulus. A float's error here is 2^-17 of one."""
    return np.rint(words * (params.modulus / 2**32)).astype(np.int64, order="C") % params.modulus
