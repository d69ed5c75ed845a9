"""What each word operation means, and a word graph's result on plain numbers."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import cast

from hwgen.ir.floats import decode, encode
from hwgen.ir.words import Attr, Op, WordGraph


def signed(word: int, width: int) -> int:
    return word - (word >> (width - 1) << width)


def _divide_signed(width: int, a: int, b: int) -> int:
    a, b = signed(a, width), signed(b, width)
    if b == 0:
        return -1
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Each takes the operands' width and the operands. The caller cuts the result to its width.
INTEGER: dict[Op, Callable[..., int]] = {
    Op.ADD: lambda _, a, b: a + b,
    Op.SUB: lambda _, a, b: a - b,
    Op.MUL: lambda _, a, b: a * b,
    Op.DIVU: lambda _, a, b: a // b if b else -1,
    Op.DIVS: _divide_signed,
    Op.REMU: lambda _, a, b: a % b if b else a,
    Op.REMS: lambda width, a, b: a - b * _divide_signed(width, a, b),
    Op.AND: lambda _, a, b: a & b,
    Op.OR: lambda _, a, b: a | b,
    Op.XOR: lambda _, a, b: a ^ b,
    Op.SHL: lambda width, a, b: a << min(b, width),
    Op.SHRU: lambda width, a, b: a >> min(b, width),
    Op.SHRS: lambda width, a, b: signed(a, width) >> min(b, width),
    Op.MINU: lambda _, a, b: min(a, b),
    Op.MINS: lambda width, a, b: min(signed(a, width), signed(b, width)),
    Op.MAXU: lambda _, a, b: max(a, b),
    Op.MAXS: lambda width, a, b: max(signed(a, width), signed(b, width)),
    Op.CLZ: lambda width, a: width - a.bit_length(),
    Op.CTZ: lambda width, a: (a & -a).bit_length() - 1 if a else width,
    Op.POPCOUNT: lambda _, a: a.bit_count(),
    Op.ZEXT: lambda _, a: a,
    Op.SEXT: lambda width, a: signed(a, width),
    Op.TRUNC: lambda _, a: a,
    Op.EQ: lambda _, a, b: a == b,
    Op.LTU: lambda _, a, b: a < b,
    Op.LTS: lambda width, a, b: signed(a, width) < signed(b, width),
    Op.SELECT: lambda _, condition, a, b: a if condition else b,
}

_ARITHMETIC: dict[Op, Callable[[float, float], float]] = {
    Op.FADD: operator.add,
    Op.FMUL: operator.mul,
    Op.FDIV: lambda a, b: a / b if b else a * math.copysign(math.inf, b),
}
_PREDICATES: dict[Op, Callable[[float, float], bool]] = {
    Op.FEQ: operator.eq,
    Op.FLT: operator.lt,
    Op.FUNORDERED: lambda a, b: math.isnan(a) or math.isnan(b),
}
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "even": round,
    "away": lambda x: math.floor(abs(x)) + (abs(x) % 1 >= 0.5),
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
}


def _float(op: Op, width: int, operand_width: int, operands: Sequence[int], attr: Attr) -> int:
    exponent, detail = (attr, attr) if isinstance(attr, int) else cast(tuple[int, int | str], attr)
    if op in (Op.STOF, Op.UTOF):
        return encode(signed(operands[0], operand_width) if op == Op.STOF else operands[0], width, exponent)
    x, *others = (decode(word, operand_width, exponent) for word in operands)
    if op in _ARITHMETIC:
        return encode(_ARITHMETIC[op](x, *others), width, exponent)
    if op in _PREDICATES:
        return _PREDICATES[op](x, *others)
    if op == Op.FCONVERT:
        return encode(x, width, int(detail))
    if op == Op.FROUND:
        return encode(
            math.copysign(_ROUNDINGS[str(detail)](x), x) if math.isfinite(x) else x, width, exponent
        )
    low = -(1 << (width - 1)) if op == Op.FTOS else 0
    return 0 if math.isnan(x) else int(min(max(x, low), low + (1 << width) - 1))


def apply(op: Op, width: int, operand_width: int, operands: Sequence[int], attr: Attr = None) -> int:
    """One operation on unsigned words. `operand_width` is the first operand's."""
    if op in INTEGER:
        result = INTEGER[op](operand_width, *operands)
    elif op == Op.TABLE:
        assert isinstance(attr, tuple)
        result = int(attr[operands[0]])
    elif op == Op.DOT:
        result = sum(map(operator.mul, cast(tuple[int, ...], attr), (1, *operands)))
    else:
        result = _float(op, width, operand_width, operands, attr)
    return result & ((1 << width) - 1)


def evaluate(graph: WordGraph, inputs: Sequence[int]) -> list[int]:
    """Takes an unsigned word for each input element, and gives one for each of `graph.outputs`."""
    values: list[int] = []
    for op, width, args, attr in graph.nodes:
        if args:
            values.append(apply(op, width, graph.nodes[args[0]].width, [values[a] for a in args], attr))
        else:
            assert isinstance(attr, int)
            values.append(int(inputs[attr]) if op == Op.INPUT else attr)
    return [values[node] for node in graph.outputs]
