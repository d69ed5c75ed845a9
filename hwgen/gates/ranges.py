"""Which values each node can take."""

from typing import NamedTuple

from hwgen.ir.words import Node, Op, WordGraph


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

    def union(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high))


SIGNED_OPS = frozenset({Op.SEXT, Op.SHRS, Op.MINS, Op.MAXS, Op.LTS, Op.DIVS, Op.REMS})
EXTREMES = {Op.MINU: min, Op.MINS: min, Op.MAXU: max, Op.MAXS: max}


def analyse(graph: WordGraph) -> list[Range]:
    ranges: list[Range] = []
    for node in graph.nodes:
        found = _range(node, graph.nodes, ranges)
        if found is None or (found.high - found.low) >> node.width:
            found = Range(0, (1 << node.width) - 1)
        elif (found.low >> node.width) not in (0, -1):
            found = Range(
                found.low % (1 << node.width), found.low % (1 << node.width) + found.high - found.low
            )
        ranges.append(found)
    return ranges


def constant(found: Range, width: int) -> int | None:
    """The word, unsigned, if it can have only one value."""
    return found.low & ((1 << width) - 1) if found.low == found.high else None


def _nearest(found: Range, width: int) -> Range:
    """The same words, as integers close to zero."""
    shift = -((found.low + (1 << (width - 1))) >> width) << width
    return Range(found.low + shift, found.high + shift) if shift else found


def _range(node: Node, nodes: list[Node], ranges: list[Range]) -> Range | None:
    op, width, args, attr = node
    if not args:
        return Range(attr, attr) if op == Op.CONST and isinstance(attr, int) else None
    a, b = ranges[args[0]], ranges[args[-1]]
    if op == Op.ADD:
        return Range(a.low + b.low, a.high + b.high)
    if op == Op.MUL:
        return _nearest(a, width).times(_nearest(b, width))
    if op == Op.SUB:
        return Range(a.low - b.high, a.high - b.low)
    if op == Op.TRUNC:
        return a
    if op == Op.SELECT:
        return _select(node, nodes, ranges)
    operand_width, signed = nodes[args[0]].width, op in SIGNED_OPS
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
        return min((Range(min(e), max(e)) for e in (entries, centred)), key=lambda r: r.high - r.low)
    if op == Op.POPCOUNT:
        return Range(int(a.low > 0), a.high.bit_length())
    if op == Op.CLZ:
        return Range(width - a.high.bit_length(), width - a.low.bit_length())
    if op == Op.CTZ:
        return Range(0, a.high.bit_length() - 1 if a.low else width)
    return _binary(op, a, b.read(operand_width, signed))


def _binary(op: Op, a: Range, b: Range) -> Range | None:
    """Takes the operands as the operation reads them."""
    if op in EXTREMES:
        return Range(EXTREMES[op](a.low, b.low), EXTREMES[op](a.high, b.high))
    if op in (Op.LTU, Op.LTS):
        return Range(int(a.high < b.low), int(a.low < b.high))
    if op == Op.EQ:
        return Range(int(a.low == a.high and a == b), int(a.low <= b.high and b.low <= a.high))
    if op in (Op.DIVU, Op.DIVS) and b.low > 0:
        corners = [x // y if x >= 0 else -(-x // y) for x in a for y in b]
        return Range(min(corners), max(corners))
    if op in (Op.REMU, Op.REMS):
        most = b.high - 1 if b.low > 0 else max(-a.low, a.high)
        return Range(max(min(a.low, 0), -most), min(max(a.high, 0), most))
    return None


def _bitwise(op: Op, width: int, a: Range, b: Range) -> Range:
    x, y = a.read(width, False).high, b.read(width, False).high
    plain = Range(0, min(x, y) if op == Op.AND else (1 << (x | y).bit_length()) - 1)
    half = 1 << max(max(~end, end).bit_length() for r in (a, b) for end in r.read(width, True))
    return plain if plain.high < 2 * half else Range(-half, half - 1)


def _select(node: Node, nodes: list[Node], ranges: list[Range]) -> Range:
    condition, if_set, if_clear = node.args
    known = constant(ranges[condition], 1)
    if known is not None:
        return ranges[if_set if known else if_clear]
    test = nodes[condition]
    if test.op in (Op.LTU, Op.LTS) and test.args in ((if_set, if_clear), (if_clear, if_set)):
        pick = min if test.args[0] == if_set else max
        a, b = (ranges[arm].read(node.width, test.op == Op.LTS) for arm in test.args)
        return Range(pick(a.low, b.low), pick(a.high, b.high))
    readings = (
        ranges[if_set].read(node.width, signed).union(ranges[if_clear].read(node.width, signed))
        for signed in (False, True)
    )
    return min(readings, key=lambda found: found.high - found.low)
