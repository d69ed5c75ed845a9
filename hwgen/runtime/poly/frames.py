"""Rows of residues as AXI4-Stream beats, and the frames with which an NTT core is checked."""

import functools
import itertools
import random
from collections.abc import Iterable, Sequence

from hwgen.arch.poly.core import NttSize, Op
from hwgen.runtime.poly.arithmetic import Row, as_row, forward, inverse, ring_product


def pack_rows(size: NttSize, rows: Iterable[Iterable[int]]) -> list[int]:
    elements = [int(element) for row in rows for element in row]
    beats = (elements[low : low + size.lanes] for low in range(0, len(elements), size.lanes))
    return [sum(element << lane * size.lane_bits for lane, element in enumerate(beat)) for beat in beats]


def unpack_rows(size: NttSize, beats: Sequence[int]) -> list[list[int]]:
    mask = (1 << size.lane_bits) - 1
    elements = [beat >> lane * size.lane_bits & mask for beat in beats for lane in range(size.lanes)]
    return [elements[low : low + size.degree] for low in range(0, len(elements), size.degree)]


def corner_values(modulus: int) -> list[int]:
    """Random operands all but never reach the edges of a reduction's range."""
    width = modulus.bit_length()
    bits = {width - 1, width // 2, 3 * width // 4}
    near_powers = [(1 << bit) - less for bit in bits for less in (0, 1)]
    return sorted({0, 1, 2, modulus // 2, modulus // 2 + 1, modulus - 2, modulus - 1, *near_powers})


@functools.lru_cache(maxsize=1)
def check_rows(size: NttSize) -> tuple[list[tuple[Op, Row]], list[Row]]:
    """Frames for every operation, plain transforms first, and what they give. See `ring_product`."""
    q, chance = size.modulus, random.Random(size.degree)

    def transform(row: Row) -> Row:
        return forward(row, size.root, q)

    pairs = list(itertools.product(corner_values(q), repeat=2))
    pairs = chance.sample(pairs, min(len(pairs), size.degree // 2))
    pairs += [(chance.randrange(q), chance.randrange(q)) for _ in range(size.degree - len(pairs))]
    a, b = (as_row(row, q) for row in zip(*pairs, strict=True))
    top, product = as_row([q - 1] * size.degree, q), ring_product(a, b, q)

    sent = [
        (Op.FORWARD, a),
        (Op.INVERSE, transform(a) * transform(b) % q),
        (Op.FORWARD, top),
        (Op.INVERSE, b),
    ]
    expected = [transform(a), product, transform(top), inverse(b, size.root, q)]
    if size.products:
        sent += [(Op.HOLD, transform(b)), (Op.PRODUCT_INVERSE, transform(a))]
        unreduced = as_row([2**size.field.width - 1] * size.degree, q)
        sent += [(Op.HOLD, b), (Op.PRODUCT, a), (Op.PRODUCT_FORWARD, unreduced)]
        expected += [product, a * b % q, transform(unreduced * b % q)]
    return sent, expected


def check_frames(size: NttSize) -> tuple[list[tuple[int, int]], list[int]]:
    """`check_rows` as the (tdata, tuser) of each beat to send, and the tdata of each to expect."""
    sent, expected = check_rows(size)
    return [(beat, int(op)) for op, row in sent for beat in pack_rows(size, [row])], pack_rows(size, expected)
