"""The twiddle factors of each stage, in the order in which its butterflies want them."""

from dataclasses import dataclass

from hwgen.arch.field import Field
from hwgen.arch.poly.order import Order, spread


@dataclass(frozen=True)
class TwiddleTable:
    """`rows[r][butterfly]`, where r is made of the bits `beat_bits` of the beat's number."""

    beat_bits: tuple[int, ...]
    rows: list[list[int]]


def twiddle_table(field: Field, root_powers: list[int], order: Order, *, inverse: bool) -> TwiddleTable:
    """For the stage that works in `order`. `root_powers` are the first 2N powers of psi.

    A forward twiddle depends only on the index bits that earlier stages paired, and an inverse one on those
    that later stages will. Each inverse stage also halves, which makes up the factor 1/N.
    """
    paired, bits = order.lanes[-1], order.bits
    stage = bits - 1 - paired

    def twiddle(index: int) -> int:
        if inverse:
            exponent = (2 * (index % (1 << paired)) + 1) << stage
            return root_powers[-exponent] * ((field.modulus + 1) // 2)
        return root_powers[int(f"{1 << stage | index >> paired + 1:0{bits}b}"[::-1], 2)]

    beat_bits = tuple(j for j, bit in enumerate(order.time) if (bit < paired) == inverse)
    lanes = [spread(lane, order.lanes) for lane in range(1 << len(order.lanes) - 1)]
    starts = [spread(spread(row, beat_bits), order.time) for row in range(1 << len(beat_bits))]
    return TwiddleTable(
        beat_bits, [[field.factor(twiddle(start | lane)) for lane in lanes] for start in starts]
    )
