"""An array's area on an UltraScale+, estimated without synthesis."""

from collections import Counter

from hwgen.arch import cipher
from hwgen.arch.area import estimate_area, memories
from hwgen.arch.blocks import ultrascale_tiles
from hwgen.arch.resources import Area
from hwgen.arch.size import EngineSize
from hwgen.tfhe.params import Params

# The links' queues, and others too short for `memories` to list.
_OTHER_BRAMS = 8


def array_area(params: Params, size: EngineSize) -> Area:
    """The costs are read from Yosys's counts for each module, rounded up. `bench.chips` checks them."""
    fields, products = size.fields(params), cipher.key_rows(params) * size.lanes
    multipliers = size.multipliers(params)
    # An 18-bit residue is one bit too wide for a DSP48E2, and that bit's tile is made of LUTs.
    tiles = (tile for field in fields.each for row in field.product_rows for tile in row)
    thin = sum(min(len(tile.a), len(tile.b)) == 1 for tile in tiles)
    # How much there is of each part, and the LUTs and flip-flops that one takes.
    parts = [
        ((multipliers - products) * params.key_bits, 14.5, 14),
        (products * params.key_bits, 5.5, 5),
        (multipliers * (fields.dsps - thin - len(fields.each)), 50, 70),
        (size.lanes * params.word_bits, 16, 55),
        (size.switch_lanes * params.ks_bits, 2.2, 4.5),
        (size.sum_lanes * params.word_bits, 2.5, 7),
        (size.cipher_units, 2250, 4400),
        (size.seeded * products, 42, 130),
        (size.bus_bits, 4, 12),
        (1, 4500, 4000),
    ]
    rams = Counter[str]()
    for shape in memories(params, size):
        style, count = ultrascale_tiles(*shape)
        rams[style] += count
    one = Area(
        round(sum(count * luts for count, luts, _ in parts)) + rams["distributed"],
        round(sum(count * flip_flops for count, _, flip_flops in parts)),
        estimate_area(params, size).dsps - multipliers * thin,
        rams["block"] + _OTHER_BRAMS,
        urams=rams["ultra"],
    )
    return one * size.copies
