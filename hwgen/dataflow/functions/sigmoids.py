"""tanh, erf, erfc and the logistic function; and the functions that are near x when x is small."""

import itertools
import math
from collections.abc import Callable
from functools import cache

from mpmath import mp

from hwgen.dataflow.builder import Word
from hwgen.dataflow.functions.parts import Parts, Unrounded, unrounded
from hwgen.dataflow.functions.piecewise import Curve, Real, approximate
from hwgen.dataflow.functions.powers import NATURAL, binary_exponent, exp, log, power_of_two
from hwgen.dataflow.functions.whole import Whole, product
from hwgen.ir.words import Op


def proportional(x: Parts, size: Unrounded, slope: Curve, place: Whole, bits: int, least: int) -> Whole:
    """The size times the slope at place / 2^bits, which is from 2^-least to 2, in x's format.

    Of the relative error, the slope takes a half and the product a quarter. The caller has the last quarter.
    """
    factor, point = approximate(slope, place, bits, x.digits + 2 + least)
    finer = x.digits + 3 + least
    total = product(factor, point + 1, size.significand, size.point + 1, point + size.point - finer)
    return x.rounded(unrounded(total, finer, size.exponent, finer + 2, least + 1))


def _by_binades(x: Real, function: Callable[[Real], Real], least: int, scale: int) -> Real:
    """The domain has a part for subnormals, and then one for each exponent from `least` to `scale` - 1."""
    place = mp.ldexp(x, (scale - least).bit_length())
    part, fraction = int(place), mp.frac(place)
    exponent = least + max(part - 1, 0)
    if exponent >= scale:
        return mp.mpf(1)
    return mp.ldexp(function(mp.ldexp(fraction + (part > 0), exponent)), -min(exponent, 0))


def _saturating(x: Parts, function: Callable[[Real], Real], scale: int) -> Word:
    """An odd function that rounds to 1 from 2^scale on, and is a straight line below 2^least.

    The exponent is part of the table's index, so the polynomial gives the significand with no shift.
    """
    (significand, fraction, exponent), least = x.size, -(x.digits + 6) // 2
    part = significand.bit(fraction).choose((exponent - least).at_least(0).at_most(scale - least - 1) + 1, 0)
    bits = (scale - least).bit_length() + fraction
    curve = Curve(_by_binades, (function, least, scale))
    value, point = approximate(curve, (part << fraction) + significand.low(fraction), bits, x.digits + 1)
    size = x.rounded(unrounded(value.at_least(0), point, exponent.at_most(0), point + 2, 2))
    return x.result(x.negative, size, [(x.reaches(scale), x.one)], x.is_nan)


def tanh(x: Parts) -> Word:
    """1 - tanh x is below 2 e^(-2x)."""
    return _saturating(x, mp.tanh, math.ceil(math.log2((x.digits + 2) * math.log(2) / 2)))


@cache
def _erfc_scale(bits: int) -> int:
    """The least scale at which erfc(2^scale) is below 2^-bits."""
    return next(scale for scale in itertools.count() if mp.erfc(2**scale) < mp.ldexp(1, -bits))


def erf(x: Parts) -> Word:
    return _saturating(x, mp.erf, _erfc_scale(x.digits + 1))


def _log_erfc(x: Real, scale: int) -> Real:
    """The domain is in two's complement."""
    return mp.log(mp.erfc(mp.ldexp(x if x < 0.5 else x - 1, scale + 1)), 2)


def erfc(x: Parts) -> Word:
    """2 to the power of its logarithm, which keeps the tail accurate. That falls by 3 |x| in a unit."""
    scale = _erfc_scale(x.bias + x.digits - 1)
    point = x.digits + scale + 5
    place = x.size.fixed(point, scale).complemented(x.negative).low(point + scale + 1)
    power, finer = approximate(Curve(_log_erfc, (scale,)), place, point + scale + 1, x.digits + 3)
    size = power_of_two(x, power >> (finer - x.digits - 4), x.digits + 4)
    two = x.one + (1 << x.floats.fraction)
    return x.result(0, size, [(x.reaches(scale), x.negative.choose(two, 0))], x.is_nan)


def _softplus_tail(x: Real, scale: int) -> Real:
    return mp.log1p(mp.power(2, -mp.ldexp(x, scale))) / mp.ln2


def logistic(x: Parts) -> Word:
    """With t = |x| log2 e, it is 2^-h for h = log2(1 + 2^-t), and 2^-(t + h) if x is negative."""
    point, scale = x.digits + 4, (x.digits + 3).bit_length()
    t = binary_exponent(x, NATURAL, point)
    tail, finer = approximate(
        Curve(_softplus_tail, (scale,)), t.low(point + scale), point + scale, x.digits + 3
    )
    tail = (t >> (point + scale)).equals(0).choose(tail >> (finer - point), 0)
    size = power_of_two(x, (tail + x.negative.choose(t, 0)) ^ -1, point)
    return x.result(0, size, [(x.reaches(x.floats.exponent), x.negative.choose(0, x.one))], x.is_nan)


def _expm1_slope(x: Real) -> Real:
    u = 2 * x if x < 0.5 else 2 * x - 2
    return mp.expm1(u) / u


def _log1p_slope(x: Real) -> Real:
    u = x if x < 0.5 else x - 1
    return mp.log1p(u) / u


def _near_zero(x: Parts, slope: Curve, scale: int, otherwise: Word) -> Word:
    """x times the slope while |x| is below 2^scale. The slope's domain is in two's complement."""
    point = x.digits + 4
    place = x.size.fixed(point, scale).complemented(x.negative).low(point + scale + 1)
    size = proportional(x, x.size, slope, place, point + scale + 1, 1)
    small = x.result(x.negative, size, [(x.is_zero, 0)], x.is_nan)
    return x.floats.select(x.reaches(scale).narrowed(1), otherwise, small)


def expm1(x: Parts) -> Word:
    minus_one = x.floats.negated(x.one)
    return _near_zero(x, Curve(_expm1_slope), 0, x.floats.arithmetic(Op.FADD, exp(x), minus_one))


def log1p(x: Parts) -> Word:
    return _near_zero(
        x, Curve(_log1p_slope), -1, log(Parts(x.floats, x.floats.arithmetic(Op.FADD, x.word, x.one)))
    )
