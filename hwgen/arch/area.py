"""An engine's hard blocks, estimated without synthesis."""

from dataclasses import dataclass

from hwgen.arch.cycles import pipeline_cycles
from hwgen.arch.layout import Layout
from hwgen.arch.size import EngineSize
from hwgen.tfhe.params import Params

# The widths and depths of an 18-kbit block, on ECP5 and Xilinx alike.
BLOCK_SHAPES = ((36, 512), (18, 1024), (9, 2048), (4, 4096), (2, 8192), (1, 16384))
MAX_LUT_RAM_DEPTH = 32


@dataclass(frozen=True)
class Area:
    multipliers: int
    dsps: int
    brams: int


def estimate_area(params: Params, size: EngineSize) -> Area:
    multipliers = size.multipliers(params)
    switch_dsps = size.switch_lanes * -(-params.ks_bits // size.switch_limb)
    brams = sum(_blocks(width, depth) for width, depth in _memories(params, size))
    return Area(multipliers, multipliers * size.field(params).dsps + switch_dsps, brams)


def bank_depth(width: int, depth: int) -> int:
    """The depth of the shape of block that holds such a memory in the fewest, the deepest of equals."""
    return min(reversed(BLOCK_SHAPES), key=lambda shape: _tiled(width, depth, *shape))[1]


def _blocks(width: int, depth: int) -> int:
    return min(_tiled(width, depth, *shape) for shape in BLOCK_SHAPES) if depth > MAX_LUT_RAM_DEPTH else 0


def _tiled(width: int, depth: int, bits: int, words: int) -> int:
    return -(-width // bits) * -(-depth // words)


def _memories(params: Params, size: EngineSize) -> list[tuple[int, int]]:
    layout, word = Layout(params, size), params.word_bits
    beat, slot, turn = size.lanes * word, size.slot_cycles(params), size.turn_cycles(params)
    rotator = [
        (beat, size.batch * turn),
        (layout.iteration.row_bits, 2 * turn),
        *[(params.levels * beat, 2 * slot)] * (params.k + 1),
        (beat, 2 * slot),
        (beat, slot + 2),
        (beat, pipeline_cycles(params, size) + (params.k + 2) * slot),
        (params.degree.bit_length(), size.batch * params.n),
    ]
    front = [
        (word, max(layout.long_words, layout.short_words)),
        (params.ks_levels * params.ks_base_log, size.batch * params.long_dimension),
        (size.switch_lanes * params.ks_bits, size.batch),
        (size.bus_bits, size.inbox_beats),
    ]
    return rotator + front + _transform_memories(params, size)


def _transform_memories(params: Params, size: EngineSize) -> list[tuple[int, int]]:
    """Two delay lines for each exchange, and a table for each butterfly. Both double from stage to stage."""
    word, slot = params.word_bits, size.slot_cycles(params)
    depths = [slot >> stage for stage in range(slot.bit_length())]
    if size.lanes > 1:
        pairs = size.lanes // 2
        one = [(pairs * word, depth // 2) for depth in depths] * 2 + [
            (word, depth) for depth in depths
        ] * pairs
        return one * (params.levels + 1)
    shared = [(word, depth // 2) for depth in depths] * 3
    folded = [(word, depth) for depth in depths] + [(word, depth // 2) for depth in depths] * 2
    return shared * (params.levels // 2) + folded * (params.levels % 2 + 1)
