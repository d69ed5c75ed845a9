"""How keys and ciphertexts lie in the engine's memory."""

import math
from dataclasses import dataclass

from hwgen.arch.size import WORD_BITS, EngineSize
from hwgen.tfhe.params import Params

WORD_BYTES = WORD_BITS // 8
ADDRESS_BITS = 32


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


@dataclass(frozen=True)
class Packing:
    """`rows` rows of `row_bits` on a bus, laid out so that unpacking needs no shifter.

    A row has `own` beats to itself. What is left of it lies in a beat that `share` rows have in common,
    and which comes before theirs.
    """

    row_bits: int
    bus_bits: int
    rows: int

    @property
    def share(self) -> int:
        """1 where no beat is shared."""
        rest = self.row_bits % self.bus_bits
        fit = self.bus_bits // round_up(rest, 8) if rest else 1
        return math.gcd(1 << (fit.bit_length() - 1), self.rows)

    @property
    def own(self) -> int:
        return self.row_bits // self.bus_bits if self.share > 1 else -(-self.row_bits // self.bus_bits)

    @property
    def group_beats(self) -> int:
        return self.share * self.own + (self.share > 1)

    @property
    def beats(self) -> int:
        return self.rows // self.share * self.group_beats

    @property
    def cycles(self) -> int:
        """The least time to unpack: a beat or a row a cycle."""
        return max(self.beats, self.rows)


@dataclass(frozen=True)
class Layout:
    """A ciphertext is little-endian 64-bit words. `*_bytes` are strides, padded to whole bursts."""

    params: Params
    size: EngineSize

    @property
    def long_words(self) -> int:
        return round_up(self.params.long_dimension + 1, self.size.beat_words)

    @property
    def short_words(self) -> int:
        return round_up(self.params.n + 1, self.size.beat_words)

    @property
    def accumulator_words(self) -> int:
        return (self.params.k + 1) * self.params.degree

    @property
    def switch_blocks(self) -> int:
        """The key switch makes `switch_lanes` words of every result, then the next so many."""
        return -(-(self.params.n + 1) // self.size.switch_lanes)

    @property
    def long_bytes(self) -> int:
        return self._padded(self.long_words * WORD_BYTES)

    @property
    def short_bytes(self) -> int:
        return self._padded(self.switch_blocks * self.size.switch_lanes * WORD_BYTES)

    @property
    def accumulator_bytes(self) -> int:
        return self._padded(self.accumulator_words * WORD_BYTES)

    @property
    def words(self) -> Packing:
        return Packing(WORD_BITS, self.size.bus_bits, self.size.beat_words)

    @property
    def iteration(self) -> Packing:
        """The rotation key for one bit of the short key. A row is what the products take in a cycle."""
        params, size = self.params, self.size
        words = (params.k + 1) * params.levels * size.lanes
        return Packing(words * params.word_bits, size.bus_bits, size.turn_cycles(params))

    @property
    def iteration_bytes(self) -> int:
        return self._padded(self.iteration.beats * self.size.beat_bytes)

    @property
    def rotation_key_bytes(self) -> int:
        return self.params.n * self.iteration_bytes

    @property
    def switch_key(self) -> Packing:
        """Rows go by block, then bit of the long key, then level."""
        params, size = self.params, self.size
        rows = self.switch_blocks * params.long_dimension * params.ks_levels
        return Packing(size.switch_lanes * params.ks_bits, size.bus_bits, rows)

    @property
    def switch_key_bytes(self) -> int:
        return self._padded(self.switch_key.beats * self.size.beat_bytes)

    @property
    def keys_bytes(self) -> int:
        """The rotation key is at address 0, and the key-switching key follows it."""
        return self.rotation_key_bytes + self.switch_key_bytes

    @property
    def key_turns(self) -> int:
        """Bursts of the rotation key for each other burst, when both want the bus."""
        return max(1, round(self.rotation_key_bytes / self.switch_key_bytes))

    def _padded(self, length: int) -> int:
        return round_up(length, self.size.burst_bytes)
