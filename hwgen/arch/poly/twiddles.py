"""The powers of the root that each stage, and the product of blocks, wants on each beat.

Every exponent is a sum, with a term for each set bit of the element's index. So a table of 2^(a + b) rows is
the product of two of 2^a and 2^b, which is how twiddles are *generated*: by one multiplication, from tables
of about the square root of the size.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from hwgen.arch.poly.order import Order


@dataclass(frozen=True)
class TwiddleTable:
    """The root to the power `base`, plus the step of each set bit of the lane's and of the beat's number.

    `beat_steps` has (bit, step) for only the bits that matter, which make the number of the row.
    """

    base: int
    lane_steps: tuple[int, ...]
    beat_steps: tuple[tuple[int, int], ...]
    halved: bool = False

    @property
    def lanes(self) -> int:
        return 1 << len(self.lane_steps)

    @property
    def depth(self) -> int:
        return 1 << len(self.beat_steps)

    def factors(self) -> tuple["TwiddleTable", "TwiddleTable"]:
        """Two of about equal size whose product this is. The second has one lane, which serves all."""
        kept = max(0, len(self.beat_steps) - len(self.lane_steps)) // 2
        return replace(self, beat_steps=self.beat_steps[:kept]), TwiddleTable(0, (), self.beat_steps[kept:])

    def rows(self, root: int, modulus: int) -> list[list[int]]:
        words = [pow(root, self.base, modulus) * pow(2, -self.halved, modulus) % modulus]
        for step in (*self.lane_steps, *(step for _, step in self.beat_steps)):
            factor = pow(root, step, modulus)
            words += [word * factor % modulus for word in words]
        return [words[low : low + self.lanes] for low in range(0, len(words), self.lanes)]


def _table(
    base: int, steps: Mapping[int, int], lanes: tuple[int, ...], time: tuple[int, ...]
) -> TwiddleTable:
    """`steps` is by bit of the index."""
    beat_steps = tuple((place, steps[bit]) for place, bit in enumerate(time) if bit in steps)
    return TwiddleTable(base, tuple(steps.get(bit, 0) for bit in lanes), beat_steps)


def forward_table(order: Order, stages: int) -> TwiddleTable:
    """Cooley and Tukey's, with the root merged in: it depends on the bits that earlier stages paired."""
    *lanes, paired = order.lanes
    steps = {bit: 1 << stages + paired - bit for bit in range(paired + 1, order.bits)}
    return _table(1 << stages + paired - order.bits, steps, tuple(lanes), order.time)


def undoing_table(order: Order, stages: int) -> TwiddleTable:
    """Undoes the forward stage of the same order, as the inverse from bit-reversed order does."""
    table = forward_table(order, stages)
    beat_steps = tuple((bit, -step) for bit, step in table.beat_steps)
    return TwiddleTable(-table.base, tuple(-step for step in table.lane_steps), beat_steps, halved=True)


def inverse_table(order: Order, stages: int) -> TwiddleTable:
    """For the inverse from natural order, where it depends on the bits that later stages will pair.

    Each inverse stage also halves, which makes up the factor 2^-stages.
    """
    *lanes, paired = order.lanes
    stage, lowest = order.bits - 1 - paired, order.bits - stages
    steps = {bit: -(2 << bit - lowest + stage) for bit in range(lowest, paired)}
    return replace(_table(-(1 << stage), steps, tuple(lanes), order.time), halved=True)


def block_table(order: Order, stages: int, *, bit_reversed: bool) -> TwiddleTable:
    """What x^d is in each block: root^(2k + 1). It has a lane for each block of a beat."""
    lowest = order.bits - stages
    steps = {lowest + bit: 1 << (stages - bit if bit_reversed else bit + 1) for bit in range(stages)}
    return _table(1, steps, order.lanes[lowest:], order.time)
