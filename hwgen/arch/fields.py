"""The rotator's arithmetic: a residue for each prime of the key, side by side in one word.

By the Chinese remainder theorem, the primes' fields work apart. Digits enter them through tables, and
products leave them for the torus through constants. A set with one wide prime needs neither.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hwgen.arch.field import Field
from hwgen.arch.field_tiles import DSP_SHAPES, Dsp, Tile, sum_latency, tile_rows
from hwgen.tfhe import reference, residues
from hwgen.tfhe.params import Params

# The bits of a digit that one table of residues takes: the inputs of a small LUT.
TABLE_BITS = 4


@dataclass(frozen=True)
class Fields:
    """Units for different primes are padded to the latency of the slowest."""

    each: tuple[Field, ...]

    @classmethod
    def of(cls, primes: Sequence[int], dsp: Dsp = DSP_SHAPES["ecp5"]) -> "Fields":
        return cls(tuple(Field(prime, dsp) for prime in primes))

    @property
    def width(self) -> int:
        return sum(field.width for field in self.each)

    @property
    def places(self) -> list[slice]:
        """Where each residue lies in a word."""
        lows = residues.places([field.modulus for field in self.each])
        return [slice(low, low + field.width) for low, field in zip(lows, self.each, strict=True)]

    @property
    def dsps(self) -> int:
        """In one multiplier of whole words."""
        return sum(field.dsps for field in self.each)

    @property
    def butterfly_latency(self) -> int:
        return max(field.butterfly_latency for field in self.each)

    def dot_latency(self, terms: int) -> int:
        return max(field.dot_latency(terms) for field in self.each)

    def digit_latency(self, base_log: int) -> int:
        """A cycle, and one more for each table that a digit too wide for a prime needs."""
        excess = max(base_log - field.width + 1 for field in self.each)
        return 1 + max(0, -(-excess // TABLE_BITS))

    def torus_rows(self, params: Params) -> list[list[list[Tile]]]:
        """For each prime, the tiles of a residue's product with its constant. None for one wide prime."""
        if not params.torus:
            return []
        pairs = zip(self.each, reference.torus_constants(params)[0], strict=True)
        return [tile_rows(field.width, constant.bit_length(), field.dsp) for field, constant in pairs]

    def torus_latency(self, params: Params) -> int:
        rows = sum(map(len, self.torus_rows(params)))
        return 1 + sum_latency(rows + 1) if rows else 0
