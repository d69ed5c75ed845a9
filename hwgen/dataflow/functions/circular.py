"""Sine, cosine, tangent and arctangent.

An angle is reduced as in Payne and Hanek, "Radian reduction for trigonometric functions": its exponent picks
the bits of 2/pi that matter modulo four quarter turns. So the largest float is as accurate as the smallest.
"""

import math
from functools import cache

from mpmath import mp

from hwgen.dataflow.builder import Word
from hwgen.dataflow.functions.parts import Parts, Unrounded, unrounded
from hwgen.dataflow.functions.piecewise import Curve, Real, scaled
from hwgen.dataflow.functions.sigmoids import proportional
from hwgen.dataflow.functions.whole import product
from hwgen.ir.floats import encode
from hwgen.ir.words import Op


@cache
def _windows(bias: int, point: int) -> list[int]:
    """For each biased exponent, 2^exponent 2/pi modulo 2^(digits + 1), where `point` includes the digits."""
    bits = scaled(lambda: 2 / mp.pi, bias + 1 + point)
    return [bits >> (2 * bias + 1 - max(biased, 1)) for biased in range(2 * bias + 2)]


def _sine_slope(x: Real) -> Real:
    return mp.sinpi(x / 2) / x


def _sine(x: Parts, quarters: int) -> Word:
    """Of the size plus so many quarter turns. Only the sine itself takes x's sign."""
    digits = x.digits
    # No float but 0 is nearer to a multiple of a quarter turn than 2^-cancelled of one.
    cancelled = digits + x.floats.exponent - 1
    point = cancelled + digits + 6
    window_bits = point + digits + 2
    windows = [window % (1 << window_bits) for window in _windows(x.bias, point + 1)]
    (window,) = x.biased.look_up(x.floats.exponent, [windows])
    turns = product(window, window_bits, x.size.significand, digits, digits, quarters << point)
    rest = turns.complemented(turns.bit(point)).low(point)
    significand, fraction, exponent = unrounded(rest, point, 0, point, cancelled)
    size = Unrounded(significand >> (fraction - digits - 4), digits + 4, exponent)
    size = proportional(x, size, Curve(_sine_slope), rest >> (point - digits - 5), digits + 5, 0)
    if quarters:
        return x.result(turns.bit(point + 1), size, [], x.is_endless)
    # Below this, x^2 / 6 is under a quarter of an ulp.
    tiny = x.reaches(-1 - digits // 2) ^ 1
    negative = x.negative ^ turns.bit(point + 1)
    return x.result(negative, size, [(tiny, x.magnitude)], x.is_endless)


def sin(x: Parts) -> Word:
    return _sine(x, 0)


def cos(x: Parts) -> Word:
    return _sine(x, 1)


def tan(x: Parts) -> Word:
    return x.floats.arithmetic(Op.FDIV, sin(x), cos(x))


def _arctangent_slope(x: Real) -> Real:
    return mp.atan(x) / x


def atan2(y: Parts, x: Parts) -> Word:
    """The arctangent of the lesser size over the greater, taken from or added to a multiple of pi/2."""
    floats, point = x.floats, x.digits + 3
    steep = x.magnitude < y.magnitude
    lesser, greater = x.magnitude.at_most(y.magnitude), x.magnitude.at_least(y.magnitude)
    quotient = floats.arithmetic(Op.FDIV, lesser.narrowed(floats.width), greater.narrowed(floats.width))
    level = lesser.equals(0).choose(0, x.one).narrowed(floats.width)
    ratio = Parts(floats, floats.select(lesser.equals(greater).narrowed(1), level, quotient))
    place = ratio.size.fixed(point, 1).at_most((1 << point) - 1)
    angle = ratio.is_zero.choose(0, proportional(x, ratio.size, Curve(_arctangent_slope), place, point, 1))
    right, straight = (encode(math.pi / part, floats.width, floats.exponent) for part in (2, 1))
    start = steep.choose(right, x.negative.choose(straight, 0))
    step = angle | (steep ^ x.negative) << (floats.width - 1)
    size = x.bits.widened(
        floats.arithmetic(Op.FADD, *(n.narrowed(floats.width) for n in (start, step))), floats.width
    )
    return x.result(y.negative, size, [], x.is_nan | y.is_nan)


def atan(x: Parts) -> Word:
    return atan2(x, Parts(x.floats, x.one))
