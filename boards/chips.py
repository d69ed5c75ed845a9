"""What each FPGA holds, and what a design takes of it."""

from dataclasses import dataclass
from typing import Literal

Family = Literal["ecp5", "ice40", "xilinx"]


@dataclass(frozen=True)
class Area:
    """`luts` includes those spent on carry chains and on small memories.

    A DSP and a block RAM are 18 x 18 and 18 kbit on an ECP5, 16 x 16 and 4 kbit on an iCE40, and 27 x 18 and
    18 kbit on a Xilinx UltraScale+.
    """

    luts: int
    flip_flops: int
    dsps: int
    brams: int

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {unit}" for unit, count in self.counts().items())

    def counts(self) -> dict[str, int]:
        return {"LUTs": self.luts, "flip-flops": self.flip_flops, "DSPs": self.dsps, "block RAMs": self.brams}

    def excess(self, capacity: "Area") -> list[str]:
        """One phrase for each resource of which `capacity` has too little."""
        return [
            f"{needed:,} {unit} of {held:,}"
            for (unit, needed), held in zip(self.counts().items(), capacity.counts().values(), strict=True)
            if needed > held
        ]


@dataclass(frozen=True)
class Chip:
    family: Family
    nextpnr_flag: str
    capacity: Area


_ECP5_SIZES = {
    25: Area(24_288, 24_288, 28, 56),
    45: Area(43_848, 43_848, 72, 108),
    85: Area(83_640, 83_640, 156, 208),
}

CHIPS = {
    "LFE5U-12F": Chip("ecp5", "--12k", Area(12_144, 12_144, 28, 32)),
    **{
        f"{series}-{size}F": Chip("ecp5", f"--{flag}{size}k", capacity)
        for series, flag in [("LFE5U", ""), ("LFE5UM", "um-"), ("LFE5UM5G", "um5g-")]
        for size, capacity in _ECP5_SIZES.items()
    },
    "iCE40UP5K": Chip("ice40", "--up5k", Area(5_280, 5_280, 8, 30)),
    "iCE40HX8K": Chip("ice40", "--hx8k", Area(7_680, 7_680, 0, 32)),
    "iCE40LP8K": Chip("ice40", "--lp8k", Area(7_680, 7_680, 0, 32)),
}
