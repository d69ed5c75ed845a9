"""The size of an engine: all that its hardware depends on besides the scheme's parameters."""

import json
import zlib
from dataclasses import dataclass

from hwgen.arch import cipher
from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.fields import Fields
from hwgen.errors import HwgenError
from hwgen.records import Json, Record
from hwgen.tfhe.masks import SWITCH_GROUP
from hwgen.tfhe.params import Params

MAX_BATCH = 255
# Vitis joins at most so many ports to one bank of memory, and all reach that of the ciphertexts.
MAX_ENGINES = 15
ADDRESS_BITS, ARRAY_ADDRESS_BITS = 32, 40
WORD_BITS = 64
BURST_BYTES = 256
MIN_BURST_BEATS = 16
# The rotator looks up a ciphertext's power while its first polynomial goes by.
MIN_INTERVAL = 8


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
    later={"sum_lanes": int, "cipher_units": int, "engines": int},
)


@dataclass(frozen=True)
class EngineSize:
    """The rotator takes `lanes` coefficients a cycle, from each of up to `batch` accumulators in turn.

    The key switch works on `switch_lanes` words at once. `reads` bursts may be in flight on the bus.
    The batch summer makes `sum_lanes` sums at once; with none, gates cannot have test polynomials of their
    own either. With `cipher_units`, which are double rounds of ChaCha20, the keys' masks are made on the
    chip. With none, the keys are read whole.

    With `engines`, this is an array of so many, which has a top of its own and wider addresses.
    """

    lanes: int
    batch: int
    switch_lanes: int
    bus_bits: int = 64
    reads: int = 4
    family: str = "ecp5"
    sum_lanes: int = 0
    cipher_units: int = 0
    engines: int = 0

    def __post_init__(self) -> None:
        groups, rest = divmod(self.switch_lanes, SWITCH_GROUP if self.seeded else 1)
        powers = (self.lanes, groups, self.bus_bits, self.reads)
        rules = {
            f"with a cipher, switch_lanes must be {SWITCH_GROUP} times a power of two": (
                not self.seeded or (not rest and groups.bit_count() == 1)
            ),
            "lanes, switch_lanes, bus_bits and reads must be powers of two": all(
                value > 0 and value.bit_count() == 1 for value in powers
            ),
            f"the batch must be 1 to {MAX_BATCH}": 1 <= self.batch <= MAX_BATCH,
            f"sum_lanes must be 0 to {MAX_BATCH}": 0 <= self.sum_lanes <= MAX_BATCH,
            f"cipher_units must be 0 or one of {cipher.UNITS}": self.cipher_units in (0, *cipher.UNITS),
            f"an array has at most {MAX_ENGINES} engines": 0 <= self.engines <= MAX_ENGINES,
            "the bus must have 64 to 1024 bits": WORD_BITS <= self.bus_bits <= 1024,
            "reads must be 2 to 64": 2 <= self.reads <= 64,
            "switch_lanes must fill a beat of the bus": self.switch_run >= self.beat_words,
            f"the family must be one of {', '.join(DSP_SHAPES)}": self.family in DSP_SHAPES,
        }
        for rule, holds in rules.items():
            if not holds:
                raise HwgenError(f"bad engine size: {rule}")

    @property
    def copies(self) -> int:
        return max(1, self.engines)

    @property
    def width(self) -> int:
        """The gates that all engines rotate together, which is a plan's batch."""
        return self.copies * self.batch

    @property
    def address_bits(self) -> int:
        return ARRAY_ADDRESS_BITS if self.engines else ADDRESS_BITS

    @property
    def ultra(self) -> bool:
        """Whether its RAMs are laid out for an UltraScale+."""
        return self.engines > 0 and self.family == "xilinx"

    @property
    def seeded(self) -> bool:
        return self.cipher_units > 0

    @property
    def switch_run(self) -> int:
        """The words of a result that the key switch writes at once: a power of two, so they stay aligned."""
        return self.switch_lanes & -self.switch_lanes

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
    def limb_bits(self) -> int:
        """The bits of a word that one DSP multiplies by a signed weight. Xilinx's keeps a sign apart."""
        return DSP_SHAPES[self.family][0] - (self.family != "xilinx")

    def fields(self, params: Params) -> Fields:
        return Fields.of(params.key_primes, DSP_SHAPES[self.family])

    def interval(self, params: Params) -> int:
        """The rotator's time for one polynomial."""
        if params.degree < MIN_INTERVAL * self.lanes:
            most = params.degree // MIN_INTERVAL
            raise HwgenError(f"an engine for degree {params.degree} has at most {most} lanes")
        return params.degree // self.lanes

    def turn_cycles(self, params: Params) -> int:
        """The rotator's time for one iteration on one accumulator."""
        return (params.k + 1) * self.interval(params)

    def multipliers(self, params: Params) -> int:
        """Multipliers modulo the key's whole modulus, in the two transforms and the products."""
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
