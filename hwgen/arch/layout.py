"""How keys and ciphertexts lie in the engine's memory."""

import math
from dataclasses import dataclass

from hwgen.arch.size import WORD_BITS, EngineSize
from hwgen.errors import HwgenError
from hwgen.tfhe.params import Params

WORD_BYTES = WORD_BITS // 8
# The batch summer reads its terms in chunks of so many, and their weights have so many bits.
CHUNK_TERMS, WEIGHT_BITS = 16, 16
WEIGHTS_A_WORD = WORD_BITS // WEIGHT_BITS
# Where masks are made on the chip, the rest of the traffic is small, and should not starve.
SEEDED_KEY_TURNS = 3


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

    def __post_init__(self) -> None:
        if self.size.seeded and not self.params.torus:
            raise HwgenError(f"an engine cannot make the masks of {self.params.name}, which is no torus set")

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
    def table_bytes(self) -> int:
        """Of a test polynomial."""
        return self._padded(self.params.degree * WORD_BYTES)

    @property
    def weight_words(self) -> int:
        """For each term of the batch summer."""
        return -(-self.size.sum_lanes // WEIGHTS_A_WORD)

    @property
    def chunk_words(self) -> int:
        """A chunk has its terms' addresses, then the first word of each one's weights, and so on."""
        return CHUNK_TERMS * (1 + self.weight_words)

    @property
    def chunk_bytes(self) -> int:
        return self._padded(self.chunk_words * WORD_BYTES)

    @property
    def sum_blocks(self) -> int:
        """The batch summer makes a burst of every result, then the next."""
        return self.long_bytes // self.size.burst_bytes

    @property
    def log2_most_terms(self) -> int:
        """Of one list. A prime's one reduction takes a total of up to 2^word_bits times the prime."""
        return 20 if self.params.torus else min(20, self.params.word_bits - WEIGHT_BITS)

    @property
    def sum_bits(self) -> int:
        """Of the batch summer's totals. On a torus they wrap, and modulo a prime they are whole numbers."""
        return self.params.word_bits + (0 if self.params.torus else WEIGHT_BITS + self.log2_most_terms)

    @property
    def words(self) -> Packing:
        return Packing(WORD_BITS, self.size.bus_bits, self.size.beat_words)

    @property
    def iteration(self) -> Packing:
        """What is read of the rotation key for one bit of the short key: all, or the bodies alone.

        A row is what the products take in a cycle.
        """
        params, size = self.params, self.size
        words = (params.k + 1) * params.levels * size.lanes
        rows = size.interval(params) if size.seeded else size.turn_cycles(params)
        return Packing(words * params.key_bits, size.bus_bits, rows)

    @property
    def iteration_bytes(self) -> int:
        return self._padded(self.iteration.beats * self.size.beat_bytes)

    @property
    def seed_bytes(self) -> int:
        """The seed comes before the rotation key's first iteration."""
        return self.size.burst_bytes if self.size.seeded else 0

    @property
    def rotation_key_bytes(self) -> int:
        return self.seed_bytes + self.params.n * self.iteration_bytes

    @property
    def block_rows(self) -> int:
        """Of the switching key: one for each bit of the long key, and level."""
        return self.params.long_dimension * self.params.ks_levels

    @property
    def switch_key(self) -> Packing:
        """What is read of it: each block's rows in turn, or the bodies alone."""
        bits, size = self.params.ks_bits, self.size
        if size.seeded:
            return Packing(bits, size.bus_bits, self.block_rows)
        return Packing(size.switch_lanes * bits, size.bus_bits, self.switch_blocks * self.block_rows)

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
        if self.size.seeded:
            return SEEDED_KEY_TURNS
        return max(1, round(self.rotation_key_bytes / self.switch_key_bytes))

    def _padded(self, length: int) -> int:
        return round_up(length, self.size.burst_bytes)
