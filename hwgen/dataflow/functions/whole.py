"""Whole-number arithmetic on words, with Python's operators.

Every word has one generous width, so nothing wraps. That costs nothing: the mapper builds only the bits that
a word's range leaves open and that something reads.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hwgen.dataflow.builder import Builder, Word
from hwgen.ir.words import Op

# A truncated product is a staircase of rows this many bits high.
ROW = 3


@dataclass(frozen=True, slots=True)
class Whole:
    """A signed number. A comparison gives the number 0 or 1, and a shift takes a constant of either sign."""

    builder: Builder
    width: int
    word: Word

    def like(self, number: "Number") -> "Whole":
        return number if isinstance(number, Whole) else self._with(number % (1 << self.width))

    def _with(self, word: Word) -> "Whole":
        return Whole(self.builder, self.width, word)

    def _binary(self, op: Op, other: "Number") -> "Whole":
        return self._with(self.builder.binary(op, self.width, self.word, self.like(other).word))

    def _compare(self, op: Op, other: "Number") -> "Whole":
        return self.widened(self.builder.compare(op, self.width, self.word, self.like(other).word), 1)

    def __add__(self, other: "Number") -> "Whole":
        return self._binary(Op.ADD, other)

    def __sub__(self, other: "Number") -> "Whole":
        return self._binary(Op.SUB, other)

    def __rsub__(self, other: int) -> "Whole":
        return self.like(other) - self

    def __mul__(self, other: "Number") -> "Whole":
        return self._binary(Op.MUL, other)

    def __and__(self, other: "Number") -> "Whole":
        return self._binary(Op.AND, other)

    def __or__(self, other: "Number") -> "Whole":
        return self._binary(Op.OR, other)

    def __xor__(self, other: "Number") -> "Whole":
        return self._binary(Op.XOR, other)

    def __lshift__(self, places: int) -> "Whole":
        return self._binary(Op.SHL, places) if places >= 0 else self._binary(Op.SHRS, -places)

    def __rshift__(self, places: int) -> "Whole":
        return self << -places

    def __lt__(self, other: "Number") -> "Whole":
        return self._compare(Op.LTS, other)

    def __ge__(self, other: "Number") -> "Whole":
        return (self < other) ^ 1

    def equals(self, other: "Number") -> "Whole":
        return self._compare(Op.EQ, other)

    def at_least(self, bound: "Number") -> "Whole":
        return self._binary(Op.MAXS, bound)

    def at_most(self, bound: "Number") -> "Whole":
        return self._binary(Op.MINS, bound)

    def narrowed(self, width: int) -> Word:
        return self.builder.resize(Op.ZEXT, self.width, width, self.word)

    def widened(self, word: Word, width: int, signed: bool = False) -> "Whole":
        """Another word, of this width, as a number."""
        return self._with(self.builder.resize(Op.SEXT if signed else Op.ZEXT, width, self.width, word))

    def low(self, bits: int, signed: bool = False) -> "Whole":
        """The number in the low bits. It also tells the mapper of a bound that ranges cannot prove."""
        return self.widened(self.narrowed(bits), bits, signed) if bits else self.like(0)

    def bit(self, place: int) -> "Whole":
        return (self >> place).low(1)

    def choose(self, if_set: "Number", if_clear: "Number") -> "Whole":
        words = self.like(if_set).word, self.like(if_clear).word
        return self._with(self.builder.select(self.width, self.narrowed(1), *words))

    def complemented(self, bit: "Whole") -> "Whole":
        """-1 minus the number if the bit is set: a negation that is one unit out, but has no carries."""
        return self ^ bit.low(1, signed=True)

    def look_up(self, bits: int, columns: Sequence[Sequence[int]]) -> list["Whole"]:
        """An entry of each column, by the low bits. They are one table, whose cost is mostly its decoder."""
        shapes = [span(column) for column in columns]
        rows, total = [0] * (1 << bits), 0
        for column, (size, _) in zip(columns, shapes, strict=True):
            rows = [row | entry % (1 << size) << total for row, entry in zip(rows, column, strict=True)]
            total += size
        row, found = self.builder.apply(Op.TABLE, total, bits, tuple(rows), self.narrowed(bits)), []
        for size, signed in shapes:
            found.append(self.widened(self.builder.resize(Op.ZEXT, total, size, row), size, signed))
            row = self.builder.binary(Op.SHRU, total, row, size)
        return found


Number = Whole | int


def span(numbers: Sequence[int]) -> tuple[int, bool]:
    """The bits that hold every one of them, and whether one of those is a sign."""
    signed = min(numbers) < 0
    return max(max(max(numbers), ~min(numbers), 0).bit_length() + signed, 1), signed


def shifted_down(number: Whole, places: Whole, most: int) -> Whole:
    """A barrel shifter. `places` is not negative, and `most` of them or more must give the same result."""
    stages = most.bit_length()
    places = places.at_most((1 << stages) - 1)
    for stage in reversed(range(stages)):
        number = places.bit(stage).choose(number >> (1 << stage), number)
    return number


def normalised(number: Whole, bits: int, most: int) -> tuple[Whole, Whole]:
    """Shifts an unsigned number up until the top one of its bits is set, and gives the places.

    It may stop short of that once it has shifted by `most`.
    """
    places = number.like(0)
    for stage in reversed(range(most.bit_length())):
        rest = max(bits - (1 << stage), 0)
        empty = (number >> rest).equals(0)
        number = empty.choose(number.low(rest) << (1 << stage), number)
        places |= empty << stage
    return number, places


def staircase(a_bits: int, b_bits: int, drop: int) -> list[tuple[int, int]]:
    """The rows of `product`: where each starts in `b`, and how many low bits of `a` it leaves out."""
    starts = range(b_bits - ROW, -ROW, -ROW)
    # A row's error is below 2^cut, and so is that of each row that is left out, divided by 2^ROW for each.
    cut = drop - min(len(starts) - 1, (a_bits + b_bits - drop) // ROW + 1).bit_length()
    while sum(1 << min(cut, a_bits + start + ROW) for start in starts if cut > start + ROW) > 1 << drop:
        cut -= 1
    rows = [(start, max(cut - start - ROW, 0)) for start in starts]
    return [(start, skipped) for start, skipped in rows if skipped < a_bits]


def product(a: Number, a_bits: int, b: Whole, b_bits: int, drop: int, plus: Number = 0) -> Whole:
    """a b / 2^drop + plus, to within 1, from about half of the partial products. `b` is unsigned."""
    a = b.like(a)
    total = (b.like(plus) + 1) << drop
    for start, skipped in staircase(a_bits, b_bits, drop):
        first = max(start, 0)
        total += ((a >> skipped) * (b >> first).low(start + ROW - first)) << (skipped + first)
    return total >> drop
