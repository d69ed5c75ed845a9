"""How memories are tiled with blocks of RAM."""

# The widths and depths of an 18-kbit block, on ECP5 and Xilinx alike.
BLOCK_SHAPES = ((36, 512), (18, 1024), (9, 2048), (4, 4096), (2, 8192), (1, 16384))
MAX_LUT_RAM_DEPTH = 32
# A delay line that is this little longer than a block's depth ends in registers.
MAX_OVERHANG = 4


def blocks(width: int, depth: int) -> int:
    return min(_tiled(width, depth, *shape) for shape in BLOCK_SHAPES) if depth > MAX_LUT_RAM_DEPTH else 0


def bank_depth(width: int, depth: int) -> int:
    """The depth of the shape of block that holds such a memory in the fewest, the deepest of equals."""
    return min(reversed(BLOCK_SHAPES), key=lambda shape: _tiled(width, depth, *shape))[1]


def delay_depth(words: int) -> int:
    """How many of a delay line's words its RAM holds."""
    whole, overhang = divmod(words, BLOCK_SHAPES[0][1])
    return words - overhang if whole and overhang <= MAX_OVERHANG else words


def _tiled(width: int, depth: int, bits: int, words: int) -> int:
    return -(-width // bits) * -(-depth // words)
