"""The size of an engine: all that its hardware depends on besides the scheme's parameters."""

import json
import zlib
from dataclasses import dataclass

from hwgen.arch.field import Field
from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.errors import HwgenError
from hwgen.records import Json, Record
from hwgen.tfhe.params import Params

MAX_BATCH = 255
WORD_BITS = 64
BURST_BYTES = 256
MIN_BURST_BEATS = 16
# The rotator looks up a ciphertext's power while its first polynomial goes by.
MIN_SLOT_CYCLES = 8


_RECORD = Record(
    "an engine's size",
    {
        "lanes": int,
        "batch": int,
        "switch_lanes": int,
        "bus_bits": int,
        "reads": int,
        "family": str,
    },
)


@dataclass(frozen=True)
class EngineSize:
    """The rotator takes `lanes` coefficients a cycle, from each of up to `batch` accumulators in turn.

    The key switch works on `switch_lanes` words at once. `reads` bursts may be in flight on the bus.
    """

    lanes: int
    batch: int
    switch_lanes: int
    bus_bits: int = 64
    reads: int = 4
    family: str = "ecp5"

    def __post_init__(self) -> None:
        powers = (self.lanes, self.switch_lanes, self.bus_bits, self.reads)
        rules = {
            "lanes, switch_lanes, bus_bits and reads must be powers of two": all(
                value > 0 and value.bit_count() == 1 for value in powers
            ),
            f"the batch must be 1 to {MAX_BATCH}": 1 <= self.batch <= MAX_BATCH,
            "the bus must have 64 to 1024 bits": WORD_BITS <= self.bus_bits <= 1024,
            "reads must be 2 to 64": 2 <= self.reads <= 64,
            "switch_lanes must fill a beat of the bus": self.switch_lanes >= self.beat_words,
            f"the family must be one of {', '.join(DSP_SHAPES)}": self.family in DSP_SHAPES,
        }
        for rule, holds in rules.items():
            if not holds:
                raise HwgenError(f"bad engine size: {rule}")

    @property
    def beat_bytes(self) -> int:
        return self.bus_bits // 8

    @property
    def beat_words(self) -> int:
        return self.bus_bits // WORD_BITS

    @property
    def burst_beats(self) -> int:
        return max(MIN_BURST_BEATS, BURST_BYTES // self.beat_bytes)

    @property
    def burst_bytes(self) -> int:
        """Everything in memory starts at a multiple of this, so that no burst crosses 4 kB."""
        return self.burst_beats * self.beat_bytes

    @property
    def inbox_beats(self) -> int:
        """Room for every burst in flight, and as many waiting."""
        return 2 * self.reads * self.burst_beats

    @property
    def switch_limb(self) -> int:
        """The bits of a key word that one DSP multiplies by a signed digit. Xilinx's keeps a sign apart."""
        return DSP_SHAPES[self.family][0] - (self.family != "xilinx")

    def field(self, params: Params) -> Field:
        return Field(params.modulus, DSP_SHAPES[self.family])

    def slot_cycles(self, params: Params) -> int:
        """The rotator's time for one polynomial."""
        if params.degree < MIN_SLOT_CYCLES * self.lanes:
            most = params.degree // MIN_SLOT_CYCLES
            raise HwgenError(f"an engine for degree {params.degree} has at most {most} lanes")
        return params.degree // self.lanes

    def turn_cycles(self, params: Params) -> int:
        """The rotator's time for one iteration on one accumulator."""
        return (params.k + 1) * self.slot_cycles(params)

    def multipliers(self, params: Params) -> int:
        """Modular multipliers in the forward transforms, the products and the inverse transform."""
        stages = params.degree.bit_length() - 1
        forward = -(-params.levels * self.lanes * stages // 2)
        inverse = -(-self.lanes * stages // 2)
        return forward + (params.k + 1) * params.levels * self.lanes + inverse

    def fingerprint(self, params: Params) -> int:
        """32 bits that differ between engines that cannot run each other's images."""
        scheme = params.to_json()
        for unseen in ("name", "max_norm", "short_log2_std", "long_log2_std"):
            del scheme[unseen]
        return zlib.crc32(json.dumps([scheme, self.to_json()], sort_keys=True).encode())

    def to_json(self) -> Json:
        return _RECORD.write(self)

    @classmethod
    def from_json(cls, fields: object) -> "EngineSize":
        return _RECORD.read(cls, fields)
