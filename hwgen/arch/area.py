"""An engine's hard blocks, estimated without synthesis."""

from dataclasses import dataclass

from hwgen.arch import cipher
from hwgen.arch.blocks import blocks, delay_depth
from hwgen.arch.cycles import pipeline_cycles
from hwgen.arch.layout import WEIGHTS_A_WORD, WORD_BYTES, Layout
from hwgen.arch.size import EngineSize
from hwgen.tfhe.params import Params

Shape = tuple[int, int]
"""A memory's width and depth."""


@dataclass(frozen=True)
class Area:
    multipliers: int
    dsps: int
    brams: int


def estimate_area(params: Params, size: EngineSize) -> Area:
    multipliers, fields = size.multipliers(params), size.fields(params)
    to_torus = sum(len(row) for rows in fields.torus_rows(params) for row in rows)
    dsps = multipliers * fields.dsps + size.lanes * to_torus + size.sum_lanes * sum_lane_dsps(params, size)
    if size.sum_lanes and not params.torus:
        dsps += fields.dsps
    return Area(multipliers, dsps, sum(blocks(*shape) for shape in memories(params, size)))


def sum_lane_dsps(params: Params, size: EngineSize) -> int:
    return -(-params.word_bits // size.limb_bits)


def memories(params: Params, size: EngineSize) -> list[Shape]:
    """All but the short queues."""
    layout, word = Layout(params, size), params.word_bits
    beat, interval = size.lanes * word, size.interval(params)
    rotator = [
        (beat, size.batch * size.turn_cycles(params)),
        *[(params.levels * size.lanes * params.key_bits, 2 * interval)] * (params.k + 1),
        *[(word, 2 * interval)] * size.lanes,
        (beat, delay_depth(interval + 2 + size.lanes.bit_length() // 2)),
        (beat, pipeline_cycles(params, size) + (params.k + 2) * interval),
        (params.degree.bit_length(), size.batch * params.n),
    ]
    sums = (WEIGHTS_A_WORD * layout.sum_bits, size.burst_bytes // WORD_BYTES)
    front = [
        (word, max(layout.long_words, layout.short_words)),
        (params.ks_levels * params.ks_base_log, size.batch * params.long_dimension),
        (size.switch_lanes * params.ks_bits, size.batch),
        (size.bus_bits, size.inbox_beats),
        *[sums] * layout.weight_words,
    ]
    return rotator + front + _key_memories(layout) + _transform_memories(params, size)


def _key_memories(layout: Layout) -> list[Shape]:
    params, size = layout.params, layout.size
    fetched = [(layout.iteration.row_bits, 2 * layout.iteration.rows)]
    if not size.seeded:
        return fetched
    pair = min(2, size.lanes)
    masks = [(pair * prime.bit_length(), 2 * params.k * size.interval(params)) for prime in params.primes]
    return fetched + masks * (cipher.key_rows(params) * size.lanes // pair)


def _transform_memories(params: Params, size: EngineSize) -> list[Shape]:
    """Delay lines for each exchange, and a table for each butterfly. Both double from stage to stage."""
    word, interval = params.key_bits, size.interval(params)
    depths = [interval >> stage for stage in range(interval.bit_length())]
    if size.lanes > 1:
        tables = [(word, depth) for depth in depths] * (size.lanes // 2)
        return ([(size.lanes * word, depth // 2) for depth in depths] + tables) * (params.levels + 1)
    shared = [(width, depth // 2) for depth in depths for width in (2 * word, word)]
    folded = [(word, depth) for depth in depths] + [(word, depth // 2) for depth in depths] * 2
    return shared * (params.levels // 2) + folded * (params.levels % 2 + 1)
