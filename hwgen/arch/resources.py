"""What a chip and its memory offer an engine."""

from dataclasses import dataclass

from hwgen.records import Json, Record

_RECORD = Record(
    "a target's resources",
    {
        "dsps": int,
        "brams": int,
        "clock_mhz": float,
        "bandwidth": float,
        "latency": float,
        "bus_bits": int,
        "family": str,
    },
)


@dataclass(frozen=True)
class Resources:
    """`brams` counts 18-kbit blocks, and `family` is a key of `DSP_SHAPES`.

    `bandwidth` is what the memory sustains, in bytes a second. `latency` is in cycles of the engine's
    clock, from a read's address to its first data.
    """

    dsps: int
    brams: int
    clock_mhz: float
    bandwidth: float
    latency: int
    bus_bits: int = 64
    family: str = "ecp5"

    @property
    def bytes_per_cycle(self) -> float:
        return min(self.bandwidth / (self.clock_mhz * 1e6), self.bus_bits / 8)

    def to_json(self) -> Json:
        return _RECORD.write(self)

    @classmethod
    def from_json(cls, fields: object) -> "Resources":
        return _RECORD.read(cls, fields)


# Where no board is named: room for any engine, and a memory so fast that a lone gate need not wait for keys.
SIMULATED = Resources(dsps=10**6, brams=10**6, clock_mhz=100, bandwidth=6.4e9, latency=20, bus_bits=512)
