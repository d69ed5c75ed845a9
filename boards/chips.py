"""What each FPGA holds."""

from dataclasses import dataclass
from typing import Literal

from hwgen.arch.resources import Area

Family = Literal["ecp5", "ice40", "xilinx"]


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
