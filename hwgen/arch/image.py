"""A program as the engine runs it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Region:
    """`count` ciphertexts of `words` words, `stride` bytes apart."""

    address: int
    count: int
    words: int
    stride: int

    @property
    def end(self) -> int:
        return self.address + self.count * self.stride


@dataclass(frozen=True)
class Image:
    """The instructions, which belong at `address`, above the keys and every ciphertext.

    `inputs` and `outputs` hold each vector's bits in turn. `fingerprint` is that of the engine.
    """

    fingerprint: int
    vectors: int
    rotations: int
    inputs: Region
    outputs: Region
    address: int
    program: bytes

    @property
    def end(self) -> int:
        return self.address + len(self.program)
