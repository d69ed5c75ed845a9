"""Which values a word can take, given those of its operands."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, cast

from hwgen.ir.signature import Port
from hwgen.ir.words import Attr, Op, WordGraph
from hwgen.ir.words_eval import apply


class Range(NamedTuple):
    """The word is one of the integers from `low` to `high`, modulo 2^width. The ends may lie anywhere."""

    low: int
    high: int

    def shift_into(self, width: int, signed: bool) -> int | None:
        """The multiple of 2^width that moves the range among the signed or unsigned values, if any."""
        least = -(1 << (width - 1)) if signed else 0
        shift = -((self.low - least) >> width) << width
        return shift if self.high + shift < least + (1 << width) else None

    def read(self, width: int, signed: bool) -> "Range":
        """Bounds on the word's value as a signed or an unsigned number."""
        shift = self.shift_into(width, signed)
        if shift is None:
            least = -(1 << (width - 1)) if signed else 0
            return Range(least, least + (1 << width) - 1)
        return Range(self.low + shift, self.high + shift) if shift else self

    def shape(self, width: int) -> tuple[int, bool]:
        """The fewest low bits that the word extends, and whether it extends their sign."""
        plain = self.read(width, False).high.bit_length()
        low, high = self.read(width, True)
        with_sign = max(~low if low < 0 else 0, high, 0).bit_length() + 1
        return (with_sign, True) if with_sign < plain else (plain, False)

    def times(self, other: "Range") -> "Range":
        (a, b), (c, d) = self, other
        corners = (a * c, b * c) if c == d else (a * c, a * d, b * c, b * d)
        return Range(min(corners), max(corners))

    def union(self, other: "Range", width: int) -> "Range":
        """Holds every word of either."""
        return _narrowest(
            *(Range(min(a.low, b.low), max(a.high, b.high)) for a, b in _readings(self, other, width))
        )

    def meet(self, other: "Range", width: int) -> "Range":
        """Holds every word that is in both."""
        common = (Range(max(a.low, b.low), min(a.high, b.high)) for a, b in _readings(self, other, width))
        return _narrowest(self, other, *(found for found in common if found.low <= found.high))


SIGNED_OPS = frozenset({Op.SEXT, Op.SHRS, Op.MINS, Op.MAXS, Op.LTS, Op.DIVS, Op.REMS})
EXTREMES = {Op.MINU: min, Op.MINS: min, Op.MAXU: max, Op.MAXS: max}


def analyse(graph: WordGraph) -> list[Range]:
    """Each node's range, while every input is within the bounds that its port declares."""
    nodes, ranges, ports = graph.nodes, [], graph.signature.inputs
    starts = list(itertools.accumulate((port.size for port in ports), initial=0))
    declared = {
        position: input_range(port)
        for port, start in zip(ports, starts, strict=False)
        if port.bounds
        for position in range(start, start + port.size)
    }
    for op, width, args, attr in nodes:
        if op is Op.INPUT and attr in declared:
            ranges.append(declared[attr])
        else:
            operands = [ranges[arg] for arg in args]
            ranges.append(transfer(op, width, nodes[args[0]].width if args else 0, operands, attr))
    return ranges


def input_range(port: Port) -> Range:
    return Range(*port.bounds) if port.bounds else full(port.element.width)


def transfer(op: Op, width: int, operand_width: int, operands: Sequence[Range], attr: Attr) -> Range:
    """The range of an operation's result. `operand_width` is the first operand's."""
    found = _range(op, width, operand_width, operands, attr)
    if found is None or (found.high - found.low) >> width:
        return full(width)
    if (found.low >> width) in (0, -1):
        return found
    return Range(found.low % (1 << width), found.low % (1 << width) + found.high - found.low)


def full(width: int) -> Range:
    return Range(0, (1 << width) - 1)


def constant(found: Range, width: int) -> int | None:
    """The word, unsigned, if it can have only one value."""
    return found.low & ((1 << width) - 1) if found.low == found.high else None


def _nearest(found: Range, width: int) -> Range:
    """The same words, as integers close to zero."""
    shift = -((found.low + (1 << (width - 1))) >> width) << width
    return Range(found.low + shift, found.high + shift) if shift else found


def _narrowest(*ranges: Range) -> Range:
    return min(ranges, key=lambda found: found.high - found.low)


def _readings(a: Range, b: Range, width: int) -> list[tuple[Range, Range]]:
    return [(a.read(width, signed), b.read(width, signed)) for signed in (False, True)]


def _range(op: Op, width: int, operand_width: int, operands: Sequence[Range], attr: Attr) -> Range | None:
    if not operands:
        return Range(attr, attr) if op == Op.CONST and isinstance(attr, int) else None
    if op == Op.DOT:
        return _dot(width, operands, cast(tuple[int, ...], attr))
    a, b = operands[0], operands[-1]
    if op == Op.ADD:
        return Range(a.low + b.low, a.high + b.high)
    if op == Op.MUL:
        return _nearest(a, width).times(_nearest(b, width))
    if op == Op.SUB:
        return Range(a.low - b.high, a.high - b.low)
    if op == Op.TRUNC:
        return a
    if op == Op.SELECT:
        known = constant(a, 1)
        return operands[1].union(b, width) if known is None else operands[2 - known]
    if a.low == a.high and b.low == b.high:
        value = apply(op, width, operand_width, [low % (1 << operand_width) for low, _ in operands], attr)
        return Range(value, value)
    if op == Op.EQ:
        return Range(0, int(Range(a.low - b.high, a.high - b.low).read(operand_width, False).low == 0))
    signed = op in SIGNED_OPS
    if op == Op.SHL:
        low, high = b.read(width, False)
        return _nearest(a, width).times(Range(1 << min(low, width), 1 << min(high, width)))
    if op in (Op.AND, Op.OR, Op.XOR):
        return _bitwise(op, width, a, b)
    a = a.read(operand_width, signed)
    if op in (Op.ZEXT, Op.SEXT):
        return a
    if op in (Op.SHRU, Op.SHRS):
        corners = [x >> min(amount, width) for x in a for amount in b.read(width, False)]
        return Range(min(corners), max(corners))
    if op == Op.TABLE and isinstance(attr, tuple):
        entries = [int(entry) for entry in attr[a.low : a.high + 1]]
        centred = [entry - (entry >> (width - 1) << width) for entry in entries]
        return _narrowest(*(Range(min(values), max(values)) for values in (entries, centred)))
    if op == Op.POPCOUNT:
        return Range(int(a.low > 0), a.high.bit_length())
    if op == Op.CLZ:
        return Range(width - a.high.bit_length(), width - a.low.bit_length())
    if op == Op.CTZ:
        return Range(0, a.high.bit_length() - 1 if a.low else width)
    return _binary(op, a, b.read(operand_width, signed))


def _dot(width: int, operands: Sequence[Range], factors: tuple[int, ...]) -> Range:
    """Moving an operand's range by 2^width moves the sum's by a multiple of that, so any reading will do."""
    low = high = factors[0]
    for (least, most), weight in zip(operands, factors[1:], strict=True):
        if weight < 0:
            least, most = most, least
        low += weight * least
        high += weight * most
    return _nearest(Range(low, high), width)


def _binary(op: Op, a: Range, b: Range) -> Range | None:
    """Takes the operands as the operation reads them."""
    if op in EXTREMES:
        return Range(EXTREMES[op](a.low, b.low), EXTREMES[op](a.high, b.high))
    if op in (Op.LTU, Op.LTS):
        return Range(int(a.high < b.low), int(a.low < b.high))
    if op in (Op.DIVU, Op.DIVS) and b.low > 0:
        corners = [x // y if x >= 0 else -(-x // y) for x in a for y in b]
        return Range(min(corners), max(corners))
    if op in (Op.REMU, Op.REMS):
        most = b.high - 1 if b.low > 0 else max(-a.low, a.high)
        return Range(max(min(a.low, 0), -most), min(max(a.high, 0), most))
    return None


def _bitwise(op: Op, width: int, a: Range, b: Range) -> Range:
    x, y = a.read(width, False), b.read(width, False)
    either = min(x.high + y.high, (1 << (x.high | y.high).bit_length()) - 1)
    plain = Range(max(x.low, y.low) if op == Op.OR else 0, min(x.high, y.high) if op == Op.AND else either)
    half = 1 << max(max(~end, end).bit_length() for r in (a, b) for end in r.read(width, True))
    return _narrowest(plain, Range(-half, half - 1))
