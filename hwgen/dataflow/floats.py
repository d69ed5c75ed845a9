"""The float operations of arith and math, as word operations on their bits."""

import math
from collections.abc import Callable
from functools import partial

from hwgen.dataflow.builder import Builder, Word
from hwgen.dataflow.integers import is_negative
from hwgen.dataflow.site import Action, Handlers, Site
from hwgen.ir.floats import encode
from hwgen.ir.signature import Element
from hwgen.ir.words import Op

HANDLERS = Handlers()


class Floats:
    """Operations on floats of one format."""

    def __init__(self, builder: Builder, element: Element) -> None:
        self.builder, self.width, self.exponent = builder, element.width, element.exponent
        self.fraction = self.width - 1 - self.exponent
        self.sign = 1 << (self.width - 1)
        self.infinity, self.nan = (encode(value, self.width, self.exponent) for value in (math.inf, math.nan))
        self.select = partial(builder.select, self.width)

    def arithmetic(self, op: Op, a: Word, b: Word) -> Word:
        return self.builder.apply(op, self.width, self.width, self.exponent, a, b)

    def test(self, op: Op, a: Word, b: Word) -> Word:
        return self.builder.apply(op, 1, self.width, self.exponent, a, b)

    def bits(self, op: Op, a: Word, b: Word) -> Word:
        return self.builder.binary(op, self.width, a, b)

    def below(self, a: Word, b: Word) -> Word:
        return self.builder.compare(Op.LTU, self.width, a, b)

    def negated(self, a: Word) -> Word:
        return self.bits(Op.XOR, a, self.sign)

    def magnitude(self, a: Word) -> Word:
        return self.bits(Op.AND, a, self.sign - 1)

    def with_sign(self, a: Word, signed: Word) -> Word:
        return self.bits(Op.OR, self.magnitude(a), self.bits(Op.AND, signed, self.sign))

    def is_nan(self, a: Word) -> Word:
        return self.test(Op.FUNORDERED, a, 0)

    def is_finite(self, a: Word) -> Word:
        return self.below(self.magnitude(a), self.infinity)

    def is_tiny(self, a: Word) -> Word:
        return self.below(self.magnitude(a), 1 << self.fraction)

    def extreme(self, a: Word, b: Word, *, greatest: bool, skip_nan: bool) -> Word:
        """-0 is below +0. Bit patterns order as their floats do, but backwards if either is negative."""
        builder = self.builder
        a, b = sorted((a, b))
        backwards = builder.either(is_negative(builder, self.width, a), is_negative(builder, self.width, b))
        less = builder.binary(Op.XOR, 1, self.below(a, b), backwards)
        chosen = self.select(less, b, a) if greatest else self.select(less, a, b)
        if skip_nan:
            return self.select(self.is_nan(a), b, self.select(self.is_nan(b), a, chosen))
        return self.select(self.test(Op.FUNORDERED, a, b), self.nan, chosen)

    def compare(self, predicate: int, a: Word, b: Word) -> Word:
        """By arith's numbering. Each predicate from 8 on is the negation of one below."""
        negation, either = self.builder.negation, self.builder.either
        if predicate >= 8:
            return negation(self.compare((6, 5, 4, 3, 2, 1, 7, 0)[predicate - 8], a, b))
        less, more, equal = self.test(Op.FLT, a, b), self.test(Op.FLT, b, a), self.test(Op.FEQ, a, b)
        unordered = self.test(Op.FUNORDERED, a, b)
        at_least, at_most, differs = (negation(either(bit, unordered)) for bit in (less, more, equal))
        return (0, equal, more, at_least, less, at_most, differs, negation(unordered))[predicate]

    def _unpacked(self, size: Word) -> tuple[Word, Word]:
        """(m, e) such that the size is m 2^e times the least subnormal."""
        scale = self.bits(Op.SUB, self.bits(Op.MAXU, self.bits(Op.SHRU, size, self.fraction), 1), 1)
        return self.bits(Op.SUB, size, self.bits(Op.SHL, scale, self.fraction)), scale

    def remainder(self, a: Word, b: Word) -> Word:
        """C's fmod, which is exact: long division of the significands, a significand's length at a time."""
        builder, digits = self.builder, self.fraction + 1
        size, divisor = self.magnitude(a), self.magnitude(b)
        (rest, high), (modulus, low) = self._unpacked(size), self._unpacked(divisor)
        widen = partial(builder.resize, Op.ZEXT, self.width, 2 * digits)
        rest, gap = widen(rest), self.bits(Op.SUB, high, low)
        for _ in range(0, 1 << self.exponent, digits):
            step = self.bits(Op.MINU, gap, digits)
            shifted = builder.binary(Op.SHL, 2 * digits, rest, widen(step))
            rest, gap = (
                builder.binary(Op.REMU, 2 * digits, shifted, widen(modulus)),
                self.bits(Op.SUB, gap, step),
            )
        rest = builder.resize(Op.ZEXT, 2 * digits, self.width, rest)
        zeros = self.bits(Op.SUB, builder.apply(Op.CLZ, self.width, self.width, None, rest), self.exponent)
        lift = self.bits(Op.MINU, zeros, low)
        scale = self.bits(Op.SHL, self.bits(Op.SUB, low, lift), self.fraction)
        packed = self.select(self.below(0, rest), self.bits(Op.ADD, self.bits(Op.SHL, rest, lift), scale), 0)
        defined = builder.both(self.is_finite(a), self.below(self.bits(Op.SUB, divisor, 1), self.infinity))
        return self.select(
            defined, self.with_sign(self.select(self.below(size, divisor), size, packed), a), self.nan
        )


_maximum = partial(Floats.extreme, greatest=True, skip_nan=False)
_minimum = partial(Floats.extreme, greatest=False, skip_nan=False)

_OF_ONE_FORMAT: dict[str, Callable[..., Word]] = {
    "arith.addf": lambda f, a, b: f.arithmetic(Op.FADD, a, b),
    "arith.subf": lambda f, a, b: f.arithmetic(Op.FADD, a, f.negated(b)),
    "arith.mulf": lambda f, a, b: f.arithmetic(Op.FMUL, a, b),
    "arith.divf": lambda f, a, b: f.arithmetic(Op.FDIV, a, b),
    "arith.remf": Floats.remainder,
    "arith.negf": Floats.negated,
    "arith.maximumf": _maximum,
    "arith.minimumf": _minimum,
    "arith.maxnumf": partial(Floats.extreme, greatest=True, skip_nan=True),
    "arith.minnumf": partial(Floats.extreme, greatest=False, skip_nan=True),
    "arith.flush_denormals": lambda f, a: f.select(f.is_tiny(a), f.with_sign(0, a), a),
    "math.absf": Floats.magnitude,
    "math.copysign": Floats.with_sign,
    "math.clampf": lambda f, a, low, high: _maximum(f, _minimum(f, a, high), low),
    "math.isnan": Floats.is_nan,
    "math.isinf": lambda f, a: f.builder.compare(Op.EQ, f.width, f.magnitude(a), f.infinity),
    "math.isfinite": Floats.is_finite,
    "math.isnormal": lambda f, a: f.builder.both(f.is_finite(a), f.builder.negation(f.is_tiny(a))),
}
_ROUNDINGS = {
    "math.roundeven": "even",
    "math.round": "away",
    "math.floor": "floor",
    "math.ceil": "ceil",
    "math.trunc": "trunc",
}
_WITH_INTEGERS = {
    "arith.fptosi": Op.FTOS,
    "arith.fptoui": Op.FTOU,
    "arith.sitofp": Op.STOF,
    "arith.uitofp": Op.UTOF,
}


def _require_nearest_even(site: Site) -> None:
    if site.attributes.get("roundingmode"):
        raise site.unsupported(" with a rounding mode other than to_nearest_even")


@HANDLERS.of(" ".join(_OF_ONE_FORMAT))
def _of_one_format(site: Site) -> Action:
    _require_nearest_even(site)
    return partial(_OF_ONE_FORMAT[site.operation.name], Floats(site.builder, site.operand))


@HANDLERS.of("arith.cmpf")
def _compare(site: Site) -> Action:
    return partial(Floats(site.builder, site.operand).compare, site.attributes["predicate"])


@HANDLERS.of(" ".join([*_ROUNDINGS, *_WITH_INTEGERS, "arith.extf arith.truncf arith.convertf"]))
def _convert(site: Site) -> Action:
    _require_nearest_even(site)
    name, old, new = site.operation.name, site.operand, site.result
    if name in _ROUNDINGS:
        op, attr = Op.FROUND, (old.exponent, _ROUNDINGS[name])
    elif name in _WITH_INTEGERS:
        op, attr = _WITH_INTEGERS[name], old.exponent or new.exponent
    else:
        op, attr = Op.FCONVERT, (old.exponent, new.exponent)
    return partial(site.builder.apply, op, new.width, old.width, attr)
