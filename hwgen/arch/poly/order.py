"""The orders in which a frame's elements travel, and the banking that turns one order into another.

Stage s pairs the elements whose indices differ in bit n - 1 - s, and leaves the results in their places, so
the last stage leaves the blocks in bit-reversed order. Between buffers, both directions start from natural
order. In place, the inverse starts from bit-reversed order, and runs the stages backwards.
"""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Order:
    """Bit j of a lane's number is bit `lanes[j]` of its element's index; bit j of the beat, bit `time[j]`.

    Butterflies pair the lower half of the lanes with the upper half.
    """

    lanes: tuple[int, ...]
    time: tuple[int, ...]

    @property
    def bits(self) -> int:
        return len(self.lanes) + len(self.time)

    def reversed(self, count: int) -> "Order":
        """The same beats, for elements that are numbered with their top `count` index bits reversed."""
        moved = [*range(self.bits - count), *range(self.bits - 1, self.bits - count - 1, -1)]
        return Order(tuple(moved[bit] for bit in self.lanes), tuple(moved[bit] for bit in self.time))


def spread(number: int, bits: tuple[int, ...]) -> int:
    """Bit j of `number` moved to place `bits[j]`."""
    return sum((number >> j & 1) << bit for j, bit in enumerate(bits))


def natural(bits: int, lane_bits: int) -> Order:
    return Order(tuple(range(lane_bits)), tuple(range(lane_bits, bits)))


def shuffled_orders(bits: int, butterfly_bits: int) -> list[Order]:
    """Constant geometry: each stage reads places j and j + N/2, and writes places 2j and 2j + 1."""
    lanes, time = (*range(butterfly_bits), bits - 1), range(butterfly_bits, bits - 1)
    return [
        Order(tuple((bit - stage) % bits for bit in lanes), tuple((bit - stage) % bits for bit in time))
        for stage in range(bits)
    ]


def commuted_orders(bits: int, butterfly_bits: int) -> list[Order]:
    """Each stage trades the bit that was last paired for the next, wherever that travels."""
    orders = shuffled_orders(bits, butterfly_bits)[:1]
    for bit in reversed(range(bits - 1)):
        last, trade = orders[-1], {bit: bit + 1, bit + 1: bit}
        orders.append(Order(*(tuple(trade.get(b, b) for b in part) for part in (last.lanes, last.time))))
    return orders


def in_place_orders(bits: int, butterfly_bits: int) -> list[Order]:
    """A beat is two rows of consecutive elements. Once the rows are neighbours, each stage shuffles them."""
    row = tuple(range(butterfly_bits))
    orders = [
        Order((*row, paired), tuple(bit for bit in range(butterfly_bits, bits) if bit != paired))
        for paired in reversed(range(butterfly_bits, bits))
    ]
    for _ in row:
        last = orders[-1]
        orders.append(Order((last.lanes[-1], *last.lanes[:-1]), last.time))
    return orders


SWITCHES_A_STAGE = 2


@dataclass(frozen=True)
class Banking:
    """A memory that takes a beat in one order, and gives one in another, every cycle.

    Lane bits that both orders have lie within a word. Each other lane bit of the narrower order is `paired`
    with one of the wider, and their XOR is a bit of the bank's number; the wider order's `spare` lane bits
    are the rest of that number. So in either order the words of a beat lie in different banks.
    """

    write: Order
    read: Order

    @cached_property
    def word(self) -> tuple[int, ...]:
        return tuple(bit for bit in self.write.lanes if bit in self.read.lanes)

    def _own(self, order: Order) -> tuple[int, ...]:
        return tuple(bit for bit in order.lanes if bit not in self.word)

    @cached_property
    def paired(self) -> list[tuple[int, int]]:
        """(a lane bit when written, a lane bit when read)."""
        return list(zip(self._own(self.write), self._own(self.read), strict=False))

    @cached_property
    def spare(self) -> tuple[int, ...]:
        return max(self._own(self.write), self._own(self.read), key=len)[len(self.paired) :]

    @cached_property
    def address(self) -> tuple[int, ...]:
        return tuple(bit for bit in self.write.time if bit not in self.spare)

    @cached_property
    def write_latency(self) -> int:
        return len(self.paired) // SWITCHES_A_STAGE

    @cached_property
    def read_latency(self) -> int:
        switches = len(self.paired) + sum(bit in self.read.time for bit in self.spare)
        return 1 + max(1, -(-switches // SWITCHES_A_STAGE))
