"""Interval arithmetic on words of up to 64 bits, for many intervals at once.

An interval bounds a word's signed value. A result holds every word that the operation can give, and is the
whole type where nothing better is known.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from hwgen.ir.words import Node, Op
from hwgen.ir.words_eval import signed

WIDEST = 64
Lanes = NDArray[np.int64]


class Interval(NamedTuple):
    low: Lanes
    high: Lanes

    @classmethod
    def of(cls, value: int) -> "Interval":
        lanes = np.array([value], np.int64)
        return cls(lanes, lanes)

    @property
    def point(self) -> NDArray[np.bool_]:
        return self.low == self.high

    @property
    def span(self) -> NDArray[np.float64]:
        return (self.high - self.low).view(np.uint64).astype(np.float64)


def _known(width: int, sure: NDArray[np.bool_], low: Lanes, high: Lanes) -> Interval:
    half = 1 << width - 1
    return Interval(np.where(sure, low, -half), np.where(sure, high, half - 1))


def _wrapped(width: int, low: Lanes, high: Lanes, span: NDArray[np.float64]) -> Interval:
    """The ends are right modulo 2^64, and `span` is about their true distance."""
    low, high = (end << WIDEST - width >> WIDEST - width for end in (low, high))
    # Above 2^53 the span is rounded, so it must stay well clear of a whole turn.
    return _known(width, (span < 2.0 ** (width - (width > 52))) & (low <= high), low, high)


def add(width: int, a: Interval, b: Interval) -> Interval:
    return _wrapped(width, a.low + b.low, a.high + b.high, a.span + b.span)


def _subtract(width: int, a: Interval, b: Interval) -> Interval:
    return _wrapped(width, a.low - b.high, a.high - b.low, a.span + b.span)


def multiply(width: int, a: Interval, b: Interval) -> Interval:
    factor = np.where(b.point, b.low, a.low)
    low, high = (np.where(b.point, x, y) * factor for x, y in zip(a, b, strict=True))
    span = np.where(a.point | b.point, (a.span + b.span) * np.abs(factor.astype(np.float64)), np.inf)
    return _wrapped(width, np.where(factor < 0, high, low), np.where(factor < 0, low, high), span)


def _amount(width: int, b: Interval) -> tuple[NDArray[np.bool_], Lanes]:
    sure = b.point & (b.low >= 0) & (b.low < width)
    return sure, np.where(sure, b.low, 0)


def _shift_left(width: int, a: Interval, b: Interval) -> Interval:
    sure, amount = _amount(width, b)
    return _known(width, sure, *multiply(width, a, Interval(1 << amount, 1 << amount)))


def _shift_signed(width: int, a: Interval, b: Interval) -> Interval:
    sure, amount = _amount(width, b)
    return _known(width, sure, a.low >> amount, a.high >> amount)


def _shift_unsigned(width: int, a: Interval, b: Interval) -> Interval:
    sure, amount = _amount(width, b)
    kept = np.where(amount > 0, ~(-1 << width - np.maximum(amount, 1)), -1)
    return _known(width, sure & (a.low ^ a.high >= 0), a.low >> amount & kept, a.high >> amount & kept)


def _divide(width: int, a: Interval, b: Interval) -> Interval:
    sure = b.point & (b.low > 0)
    divisor = np.where(sure, b.low, 1)
    return _known(width, sure, *((end - np.fmod(end, divisor)) // divisor for end in a))


def _divide_unsigned(width: int, a: Interval, b: Interval) -> Interval:
    return _known(width, a.low >= 0, *_divide(width, a, b))


def _remainder(divide: "_Binary") -> "_Binary":
    return lambda width, a, b: _subtract(width, a, multiply(width, divide(width, a, b), b))


def _bitwise(combine: Callable[[Lanes, Lanes, Lanes, Lanes], tuple[Lanes, Lanes]]) -> "_Binary":
    """`combine` takes the bits that each operand must have and may have, and gives the result's."""

    def bits(a: Interval) -> tuple[Lanes, Lanes]:
        varying = a.low ^ a.high
        for shift in (1, 2, 4, 8, 16, 32):
            varying = varying | varying >> shift
        return a.low & ~varying, a.low | varying

    def apply(width: int, a: Interval, b: Interval) -> Interval:
        must, may = combine(*bits(a), *bits(b))
        return _known(width, must ^ may >= 0, must, may)

    return apply


def _truth(must: NDArray[np.bool_], may: NDArray[np.bool_]) -> Interval:
    """As a signed word of one bit, true is -1."""
    return Interval(-may.astype(np.int64), -must.astype(np.int64))


def _flipped(width: int, a: Interval) -> Interval:
    """With the top bit flipped, signed order is what unsigned order was."""
    return add(width, a, Interval.of(-1 << width - 1))


def _unsigned(op: Op) -> "_Binary":
    def apply(width: int, a: Interval, b: Interval) -> Interval:
        result = _BINARY[op](width, _flipped(width, a), _flipped(width, b))
        return result if op == Op.LTS else _flipped(width, result)

    return apply


# Each takes its operands' width.
_Binary = Callable[[int, Interval, Interval], Interval]
_BINARY: dict[Op, _Binary] = {
    Op.ADD: add,
    Op.SUB: _subtract,
    Op.MUL: multiply,
    Op.SHL: _shift_left,
    Op.SHRS: _shift_signed,
    Op.SHRU: _shift_unsigned,
    Op.DIVS: _divide,
    Op.DIVU: _divide_unsigned,
    Op.REMS: _remainder(_divide),
    Op.REMU: _remainder(_divide_unsigned),
    Op.AND: _bitwise(lambda a, may_a, b, may_b: (a & b, may_a & may_b)),
    Op.OR: _bitwise(lambda a, may_a, b, may_b: (a | b, may_a | may_b)),
    Op.XOR: _bitwise(lambda a, may_a, b, may_b: (a & ~may_b | b & ~may_a, may_a & ~b | may_b & ~a)),
    Op.MINS: lambda _, a, b: Interval(np.minimum(a.low, b.low), np.minimum(a.high, b.high)),
    Op.MAXS: lambda _, a, b: Interval(np.maximum(a.low, b.low), np.maximum(a.high, b.high)),
    Op.LTS: lambda _, a, b: _truth(a.high < b.low, a.low < b.high),
    Op.EQ: lambda _, a, b: _truth(
        a.point & b.point & (a.low == b.low), (a.low <= b.high) & (b.low <= a.high)
    ),
    Op.MINU: _unsigned(Op.MINS),
    Op.MAXU: _unsigned(Op.MAXS),
    Op.LTU: _unsigned(Op.LTS),
}
OPS = frozenset({*_BINARY, Op.ZEXT, Op.SEXT, Op.TRUNC, Op.SELECT, Op.DOT})


def truncate(width: int, a: Interval) -> Interval:
    return _wrapped(width, *a, a.span)


def evaluate(steps: Sequence[Node], root: Interval) -> list[Interval]:
    """Each step's interval, given the first's. The others are constants or have operations of `OPS`."""
    found = [root]
    for op, width, args, attr in steps[1:]:
        operands = [found[arg] for arg in args]
        if op == Op.CONST:
            found.append(Interval.of(signed(cast(int, attr), width)))
        elif op in _BINARY:
            found.append(_BINARY[op](steps[args[0]].width, *operands))
        elif op == Op.DOT:
            total, *factors = (
                Interval.of(signed(w % (1 << width), width)) for w in cast(tuple[int, ...], attr)
            )
            for factor, operand in zip(factors, operands, strict=True):
                total = add(width, total, multiply(width, operand, factor))
            found.append(total)
        elif op == Op.SELECT:
            (may, must), a, b = operands
            low = np.where(must, a.low, np.where(may, np.minimum(a.low, b.low), b.low))
            found.append(
                Interval(low, np.where(must, a.high, np.where(may, np.maximum(a.high, b.high), b.high)))
            )
        elif op == Op.ZEXT:
            (low, high), mask = operands[0], (1 << steps[args[0]].width) - 1
            found.append(
                Interval(np.where(low ^ high < 0, 0, low & mask), np.where(low ^ high < 0, mask, high & mask))
            )
        else:
            found.append(truncate(width, operands[0]) if op == Op.TRUNC else operands[0])
    return found
