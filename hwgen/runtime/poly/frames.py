"""Rows of residues as AXI4-Stream beats, and the frames with which an NTT core is checked."""

import functools
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hwgen.arch.poly.arithmetic import recombine
from hwgen.arch.poly.core import Framing, NttSize, Op
from hwgen.arch.poly.helpers import centred
from hwgen.arch.poly.ring import MAX_DEGREE
from hwgen.runtime.poly.arithmetic import Row, as_row, bit_reversed, forward, inverse, ring_product


class Frame(NamedTuple):
    """Words to send with `user`, and those that they must give: none, if the frame is held."""

    user: int
    sent: list[int]
    expected: list[int]


def pack_rows(framing: Framing, rows: Iterable[Iterable[int]]) -> list[int]:
    elements = [int(element) for row in rows for element in row]
    beats = (elements[low : low + framing.lanes] for low in range(0, len(elements), framing.lanes))
    return [sum(element << lane * framing.lane_bits for lane, element in enumerate(beat)) for beat in beats]


def unpack_rows(framing: Framing, beats: Sequence[int]) -> list[list[int]]:
    bits = framing.lane_bits
    elements = [beat >> lane * bits & (1 << bits) - 1 for beat in beats for lane in range(framing.lanes)]
    return [elements[low : low + framing.degree] for low in range(0, len(elements), framing.degree)]


def corner_values(modulus: int) -> list[int]:
    """Random operands all but never reach the edges of a reduction's range."""
    width = modulus.bit_length()
    bits = {width - 1, width // 2, 3 * width // 4}
    near_powers = [(1 << bit) - less for bit in bits for less in (0, 1)]
    corners = [0, 1, 2, modulus // 2, modulus // 2 + 1, modulus - 2, modulus - 1, *near_powers]
    return sorted({corner % modulus for corner in corners})


class _Limb:
    """The frames of one limb. Coefficients are modulo `q`, and a transform's values modulo `inner`."""

    def __init__(self, size: NttSize, limb: int) -> None:
        self.size, self.limb = size, limb
        self.q, self.inner, self.root = size.moduli[limb], size.arithmetic.moduli[limb], size.roots[limb]
        self.chance = random.Random(size.degree + limb)
        self.a, self.b = self._corner_rows(self.q)
        self.a_values, self.b_values = self._lifted(self.a), self._lifted(self.b)
        self.product = ring_product(self.a, self.b, self.q).tolist()

    def transforms(self) -> Iterator[Frame]:
        """The first two use every twiddle."""
        size, q = self.size, self.q
        yield self._frame(Op.FORWARD, self.a.tolist(), self._words(self.a_values))
        yield self._frame(Op.INVERSE, self._words(self._times(self.a_values, self.b_values)), self.product)
        top = self._filled(2 ** (q - 1).bit_length() - 1 if size.helpers else q - 1)
        yield self._frame(Op.FORWARD, top.tolist(), self._words(self._lifted(top % q)))
        if not size.helpers:
            yield self._frame(Op.INVERSE, self.b.tolist(), self._inverse(self.b).tolist())
            return
        # Its square's coefficients run from the least to the greatest that the helper primes must hold.
        half = self._filled(q // 2)
        values = self._lifted(half)
        yield self._frame(
            Op.INVERSE, self._words(self._times(values, values)), ring_product(half, half, q).tolist()
        )

    def products(self) -> Iterator[Frame]:
        """The first two use every constant."""
        size, helpers = self.size, self.size.helpers
        yield self._frame(Op.HOLD, self._words(self.b_values), [])
        yield self._frame(Op.PRODUCT_INVERSE, self._words(self.a_values), self.product)
        left, right = self._corner_rows(self.inner)
        yield self._frame(Op.HOLD, self._words(right), [])
        yield self._frame(Op.PRODUCT, self._words(left), self._words(self._times(left, right)))
        ones = 2**size.width - 1
        unreduced = recombine([2 ** p.bit_length() - 1 for p in helpers], helpers) if helpers else ones
        scaled = self._times(self._filled(unreduced % self.inner), right)
        yield self._frame(Op.PRODUCT_FORWARD, [ones] * size.degree, self._words(self._forward(scaled)))

    def _frame(self, op: Op, sent: list[int], expected: list[int]) -> Frame:
        return Frame(op | self.limb << self.size.op_bits, sent, expected)

    def _corner_rows(self, modulus: int) -> tuple[Row, Row]:
        degree, chance = self.size.degree, self.chance
        pairs = list(itertools.product(corner_values(modulus), repeat=2))
        pairs = chance.sample(pairs, min(len(pairs), degree // 2))
        pairs += [(chance.randrange(modulus), chance.randrange(modulus)) for _ in range(degree - len(pairs))]
        a, b = (as_row(row, modulus) for row in zip(*pairs, strict=True))
        return a, b

    def _filled(self, value: int) -> Row:
        return as_row([value] * self.size.degree, max(self.inner, value))

    def _words(self, values: Row) -> list[int]:
        return list(map(self.size.arithmetic.word, values.tolist()))

    def _ordered(self, values: Row) -> Row:
        return bit_reversed(values, self.size.block) if self.size.in_place else values

    def _forward(self, row: Row) -> Row:
        return self._ordered(forward(row, self.root, self.inner, self.size.block))

    def _inverse(self, values: Row) -> Row:
        return inverse(self._ordered(values), self.root, self.inner, self.size.block)

    def _lifted(self, row: Row) -> Row:
        """The transform of coefficients."""
        return self._forward(
            as_row([centred(each, self.q) % self.inner for each in row.tolist()], self.inner)
        )

    def _times(self, a: Row, b: Row) -> Row:
        """The product of two transforms. That of blocks is made with no formula for them."""
        if self.size.block == 1:
            return a * b % self.inner
        return self._forward(ring_product(self._inverse(a), self._inverse(b), self.inner))


@functools.lru_cache(maxsize=1)
def check_rows(size: NttSize) -> tuple[list[Frame], list[Frame]]:
    """Plain transforms, with another limb in each frame, and frames for the other operations.

    Products of polynomials are expected to be those of `ring_product`, which shares nothing with the core.
    Where the limbs together exceed the longest frame, each gets only its first two frames of either kind.
    """
    limbs = [_Limb(size, limb) for limb in range(size.limbs)]
    each = 2 if size.degree * size.limbs > MAX_DEGREE else None
    turns = zip(*(itertools.islice(limb.transforms(), each) for limb in limbs), strict=True)
    others = [frame for limb in limbs if size.products for frame in itertools.islice(limb.products(), each)]
    return [frame for turn in turns for frame in turn], others


def check_frames(size: NttSize) -> tuple[list[tuple[int, int]], list[int]]:
    """`check_rows` as the (tdata, tuser) of each beat to send, and the tdata of each to expect."""
    frames = list(itertools.chain(*check_rows(size)))
    sent = [(beat, frame.user) for frame in frames for beat in pack_rows(size.framing, [frame.sent])]
    return sent, pack_rows(size.framing, [frame.expected for frame in frames])
