"""How memories are tiled with blocks of RAM."""

from typing import Literal

# The widths and depths of an 18-kbit block, on ECP5 and Xilinx alike.
BLOCK_SHAPES = ((36, 512), (18, 1024), (9, 2048), (4, 4096), (2, 8192), (1, 16384))
MAX_LUT_RAM_DEPTH = 32
# A delay line that is this little longer than a block's depth ends in registers.
MAX_OVERHANG = 4
# An UltraScale+ also has UltraRAMs, and keeps 64 words of 7 bits in 8 LUTs.
ULTRA_SHAPE, LUT6_RAM_SHAPE, LUT6_RAM_LUTS = (72, 4096), (7, 64), 8

Style = Literal["distributed", "block", "ultra"]


def blocks(width: int, depth: int) -> int:
    return min(_tiled(width, depth, *shape) for shape in BLOCK_SHAPES) if depth > MAX_LUT_RAM_DEPTH else 0


def bank_depth(width: int, depth: int, ultra: bool = False) -> int:
    """The depth of the shape of block that holds such a memory in the fewest, the deepest of equals."""
    if ultra and ultrascale_tiles(width, depth)[0] == "ultra":
        return ULTRA_SHAPE[1]
    return min(reversed(BLOCK_SHAPES), key=lambda shape: _tiled(width, depth, *shape))[1]


def delay_depth(words: int) -> int:
    """How many of a delay line's words its RAM holds."""
    whole, overhang = divmod(words, BLOCK_SHAPES[0][1])
    return words - overhang if whole and overhang <= MAX_OVERHANG else words


def ultrascale_tiles(width: int, depth: int) -> tuple[Style, int]:
    """What holds such a RAM on an UltraScale+, by Vivado's name for it, and how many LUTs or blocks.

    A chip has about four block RAMs for each UltraRAM, so one that saves three is taken.
    """
    if depth <= LUT6_RAM_SHAPE[1]:
        halved = depth <= LUT6_RAM_SHAPE[1] // 2
        return "distributed", LUT6_RAM_LUTS * _tiled(-(-width // (1 + halved)), depth, *LUT6_RAM_SHAPE)
    ultras = _tiled(width, depth, *ULTRA_SHAPE)
    return ("ultra", ultras) if blocks(width, depth) >= 3 * ultras else ("block", blocks(width, depth))


def _tiled(width: int, depth: int, bits: int, words: int) -> int:
    return -(-width // bits) * -(-depth // words)
