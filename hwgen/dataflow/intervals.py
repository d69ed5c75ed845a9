"""Intervals of words. (low, high) holds the integers from low to high, taken modulo 2^width."""

from hwgen.ir.words import Attr, Op
from hwgen.ir.words_eval import signed as as_signed

Interval = tuple[int, int]


def full(width: int) -> Interval:
    return 0, (1 << width) - 1


def unsigned(interval: Interval, width: int) -> Interval:
    low = interval[0] % (1 << width)
    high = low + interval[1] - interval[0]
    return full(width) if high >> width else (low, high)


def signed(interval: Interval, width: int) -> Interval:
    half = 1 << (width - 1)
    low, high = unsigned((interval[0] + half, interval[1] + half), width)
    return low - half, high - half


def _fitted(low: int, high: int, width: int) -> Interval:
    start = as_signed(low % (1 << width), width)
    return full(width) if (high - low + 1) >> width else (start, start + high - low)


def _narrowest(*intervals: Interval) -> Interval:
    return min(intervals, key=lambda interval: interval[1] - interval[0])


def meet(a: Interval, b: Interval, width: int) -> Interval:
    """An interval that holds every word that is in both."""
    views = [(view(a, width), view(b, width)) for view in (unsigned, signed)]
    common = [(max(x[0], y[0]), min(x[1], y[1])) for x, y in views]
    return _narrowest(a, b, *(interval for interval in common if interval[0] <= interval[1]))


def _hull(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


def _extent(*corners: int) -> Interval:
    return min(corners), max(corners)


_SIGNED = {Op.DIVS, Op.REMS, Op.SHRS, Op.MINS, Op.MAXS, Op.SEXT, Op.LTS}


def transfer(op: Op, width: int, operand_width: int, operands: list[Interval], attr: Attr) -> Interval:
    """An interval for an operation's result, given one for each operand."""
    if not operands:
        return (attr, attr) if op is Op.CONST and isinstance(attr, int) else full(width)
    if op is Op.SELECT:
        (never, always), a, b = unsigned(operands[0], 1), operands[1], operands[2]
        if never == always:
            return a if always else b
        return _narrowest(*(_hull(view(a, width), view(b, width)) for view in (unsigned, signed)))
    if op is Op.TABLE:
        assert isinstance(attr, tuple)
        entries = [int(entry) for entry in attr]
        return _narrowest(_extent(*entries), _extent(*(as_signed(entry, width) for entry in entries)))
    if op is Op.EQ:
        views = [[view(operand, operand_width) for operand in operands] for view in (unsigned, signed)]
        if any(a[1] < b[0] or b[1] < a[0] for a, b in views):
            return 0, 0
        return int(len({*views[0][0], *views[0][1]}) == 1), 1
    if op not in (Op.ADD, Op.SUB, Op.MUL, Op.TRUNC):
        view = signed if op in _SIGNED else unsigned
        operands = [view(operand, operand_width) for operand in operands]
    bounds = _bounds(op, width, *operands[0], *operands[-1])
    return _fitted(*bounds, width) if bounds else full(width)


def _bounds(op: Op, width: int, a0: int, a1: int, b0: int, b1: int) -> Interval | None:
    match op:
        case Op.ZEXT | Op.SEXT | Op.TRUNC:
            return a0, a1
        case Op.ADD:
            return a0 + b0, a1 + b1
        case Op.SUB:
            return a0 - b1, a1 - b0
        case Op.MUL:
            return _extent(a0 * b0, a0 * b1, a1 * b0, a1 * b1)
        case Op.DIVU | Op.DIVS if b0 > 0:
            return _extent(*(a // b if a >= 0 else -(-a // b) for a in (a0, a1) for b in (b0, b1)))
        case Op.REMU | Op.REMS:
            most = b1 - 1 if b0 > 0 else max(-a0, a1)
            return max(min(a0, 0), -most), min(max(a1, 0), most)
        case Op.AND:
            return (a0 & b0 if a0 == a1 and b0 == b1 else 0), min(a1, b1)
        case Op.XOR if a0 == a1 and b0 == b1:
            return a0 ^ b0, a0 ^ b0
        case Op.OR | Op.XOR:
            return max(a0, b0) * (op is Op.OR), min(a1 + b1, (1 << max(a1, b1).bit_length()) - 1)
        case Op.SHL if b1 < width:
            return a0 << b0, a1 << b1
        case Op.SHRU | Op.SHRS:
            amounts = (min(b0, width), min(b1, width)) if b0 >= 0 else (0, width)
            return _extent(*(a >> amount for a in (a0, a1) for amount in amounts))
        case Op.MINU | Op.MINS:
            return min(a0, b0), min(a1, b1)
        case Op.MAXU | Op.MAXS:
            return max(a0, b0), max(a1, b1)
        case Op.CLZ | Op.CTZ | Op.POPCOUNT:
            return 0, width
        case Op.LTU | Op.LTS:
            return int(a1 < b0), int(a0 < b1)
    return None
