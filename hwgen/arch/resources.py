"""What a chip and its memory offer an engine."""

from dataclasses import dataclass, field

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
    {"ports": int, "luts": int, "flip_flops": int, "urams": int},
)


@dataclass(frozen=True)
class Area:
    """`luts` includes those spent on carry chains and on small memories.

    A DSP and a block RAM are 18 x 18 and 18 kbit on an ECP5, 16 x 16 and 4 kbit on an iCE40, and 27 x 18 and
    18 kbit on a Xilinx UltraScale+, which also has UltraRAMs of 288 kbit.
    """

    luts: int
    flip_flops: int
    dsps: int
    brams: int
    urams: int = field(default=0, kw_only=True)

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {unit}" for unit, count in self.counts().items())

    def __mul__(self, copies: int) -> "Area":
        return Area(**{name: count * copies for name, count in vars(self).items()})

    def counts(self) -> dict[str, int]:
        usual = {
            "LUTs": self.luts,
            "flip-flops": self.flip_flops,
            "DSPs": self.dsps,
            "block RAMs": self.brams,
        }
        return usual | ({"UltraRAMs": self.urams} if self.urams else {})

    def excess(self, capacity: "Area") -> list[str]:
        """One phrase for each resource of which `capacity` has too little."""
        held = capacity.counts()
        return [
            f"{needed:,} {unit} of {held.get(unit, 0):,}"
            for unit, needed in self.counts().items()
            if needed > held.get(unit, 0)
        ]


@dataclass(frozen=True)
class Resources:
    """`brams` counts 18-kbit blocks, and `family` is a key of `DSP_SHAPES`.

    `bandwidth` is what the memory sustains, in bytes a second. `latency` is in cycles of the engine's
    clock, from a read's address to its first data.

    A chip with `ports` holds an array of up to so many engines. The memory's figures are then each port's,
    and `luts`, `flip_flops` and `urams` bound the array too.
    """

    dsps: int
    brams: int
    clock_mhz: float
    bandwidth: float
    latency: int
    bus_bits: int = 64
    family: str = "ecp5"
    ports: int = 0
    luts: int = 0
    flip_flops: int = 0
    urams: int = 0

    @property
    def room(self) -> Area:
        return Area(self.luts, self.flip_flops, self.dsps, self.brams, urams=self.urams)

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
