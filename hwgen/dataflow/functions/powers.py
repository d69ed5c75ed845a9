"""Roots, exponentials, logarithms and powers.

A result is within 1 ulp if it is within half an ulp before it is rounded: a relative error of 2^-(p+1) for
p digits, or an error of 2^-p in a significand from 1 to 2. The comments share that out.
"""

from functools import cache

from mpmath import mp

from hwgen.dataflow.builder import Word
from hwgen.dataflow.functions.parts import Parts, Unrounded, unrounded
from hwgen.dataflow.functions.piecewise import Curve, Real, approximate, scaled
from hwgen.dataflow.functions.whole import Whole, product, shifted_down
from hwgen.ir.words import Op

# The base of natural logarithms, where a base is given as a whole number.
NATURAL = 0


def _ln(base: int) -> Real:
    return mp.log(base) if base else mp.mpf(1)


def _root(x: Real, sign: int) -> Real:
    """The first half of the domain is the significands from 1 to 2, and the second those from 2 to 4."""
    root = mp.sqrt(1 + 2 * x if x < 0.5 else 4 * x)
    return root if sign > 0 else 2 / root


def _approximate_root(x: Parts, sign: int) -> tuple[Unrounded, Whole]:
    """Its square root, or for sign -1 the reciprocal of that; and the significand whose root is taken."""
    significand, point, exponent = x.normal()
    odd = exponent.low(1)
    root, fraction = approximate(
        Curve(_root, (sign,)), odd << point | significand.low(point), x.digits, x.digits
    )
    halved = exponent >> 1
    return Unrounded(root, fraction, halved if sign > 0 else halved ^ -1), odd.choose(
        significand << 1, significand
    )


def sqrt(x: Parts) -> Word:
    """Correctly rounded: the answer is c or c + 1, and (c + 1/2)^2 < X just when c^2 + c < X."""
    (root, point, exponent), square = _approximate_root(x, 1)
    below = root >> (point - x.digits + 1)
    # The difference is small, so its low bits hold its sign.
    up = (below * below + below - (square << (x.digits - 1))).bit(x.digits + 2)
    size = x.rounded(Unrounded(below << 1 | up, x.digits, exponent))
    cases = [(x.is_zero, 0), (x.is_endless, x.infinity)]
    return x.result(x.negative, size, cases, x.is_nan | x.negative & (x.is_zero ^ 1))


def rsqrt(x: Parts) -> Word:
    size = x.rounded(_approximate_root(x, -1)[0])
    cases = [(x.is_zero, x.infinity), (x.is_endless, 0)]
    return x.result(x.negative, size, cases, x.is_nan | x.negative & (x.is_zero ^ 1))


def _two_to(x: Real) -> Real:
    return mp.power(2, x)


def power_of_two(x: Parts, power: Whole, point: int) -> Whole:
    """2^(power / 2^point) in x's format. It uses half of the error; the power may be 2^-(p+1) / 1.39 out."""
    significand, fraction = approximate(Curve(_two_to), power.low(point), point, x.digits + 1)
    return x.rounded(Unrounded(significand, fraction, power >> point))


@cache
def _log_ratio(top: int, bottom: int, point: int) -> int:
    return scaled(lambda: _ln(top) / _ln(bottom), point)


def binary_exponent(x: Parts, base: int, point: int) -> Whole:
    """|x| log2(base) 2^point, from 1.4 too low to 0.4 too high, for |x| below 2^(the exponent's width)."""
    significand, fraction, exponent = x.size
    below = x.floats.exponent
    if base != 2:
        fraction = point + below + 1
        factor = _log_ratio(base, 2, fraction + 1)
        significand = product(factor, fraction + 2, significand, x.digits, x.digits)
    return Unrounded(significand, fraction, exponent).fixed(point, below)


def exp(x: Parts, base: int = NATURAL) -> Word:
    point = x.digits + 3
    size = power_of_two(x, binary_exponent(x, base, point).complemented(x.negative), point)
    return x.result(0, size, [(x.reaches(x.floats.exponent), x.negative.choose(0, x.infinity))], x.is_nan)


def _log_slope(x: Real, base: int) -> Real:
    """log(1 + u) / u, where 1 + u is the significand 1 + x, halved if that is nearer to 1."""
    u = x if x < 0.5 else (x - 1) / 2
    return mp.log1p(u) / u / _ln(base)


def _logarithm(x: Parts, base: int, accuracy: int) -> tuple[Whole, int]:
    """log |x| in fixed point, with a relative error below 2^-accuracy, and its point.

    |x| is 2^n (1 + u) with u from -1/4 to 1/2. As u is exact, u times the slope is accurate even near 1.
    """
    significand, fraction, exponent = x.normal()
    halved = significand.bit(fraction - 1)
    u = (halved.choose(significand, significand << 1) - (1 << x.digits)).low(x.digits, signed=True)
    # The slope is over 0.8 / ln(base), and adding n log 2 can make its error count 1.41 times.
    point = accuracy + 2 + 2 * (base > 2) - (base == 2)
    slope, finer = approximate(Curve(_log_slope, (base,)), significand.low(fraction), fraction, point)
    slope = (slope + (1 << finer - point - 1)) >> (finer - point)
    doubling = _log_ratio(2, base, point + 4) << (x.digits - 4)
    return u * slope + (exponent + halved) * doubling, point + x.digits


def _log_size(x: Parts, total: Whole, point: int) -> tuple[Whole, Unrounded]:
    """Its sign and its size, which is over 2^-(p+2) unless x is 1."""
    negative, bits = total < 0, point + (x.bias + x.digits).bit_length()
    return negative, unrounded(total.complemented(negative), point, 0, bits, bits - point + x.digits + 1)


def log(x: Parts, base: int = NATURAL) -> Word:
    negative, size = _log_size(x, *_logarithm(x, base, x.digits + 1))
    cases = [(x.is_zero | x.is_endless, x.infinity), (x.magnitude.equals(x.one), 0)]
    return x.result(negative, x.rounded(size), cases, x.is_nan | x.negative & (x.is_zero ^ 1))


def cbrt(x: Parts) -> Word:
    """2 to the power of the logarithm to base 8, whose whole part must be as accurate as its fraction."""
    power, point = _logarithm(x, 8, x.digits + x.floats.exponent)
    size = power_of_two(x, power >> (point - x.digits - 3), x.digits + 3)
    return x.result(x.negative, size, [(x.is_zero, 0), (x.is_endless, x.infinity)], x.is_nan)


def _parity(y: Parts) -> tuple[Whole, Whole]:
    """Whether it is a whole number, and whether an odd one. Infinities count as even."""
    significand, point, exponent = y.size
    # The bit of the significand that counts ones, with a mask of those below it.
    unit = shifted_down(significand.like(1 << point), exponent.at_least(0), y.digits)
    mask = shifted_down(significand.like((1 << point) - 1), exponent.at_least(0), y.digits)
    whole = y.reaches(0) & (significand & mask).equals(0)
    return whole, whole & ((significand & unit).equals(0) ^ 1)


def power(x: Parts, y: Parts) -> Word:
    """2^(y log2 |x|), with C's special cases. The product's whole part has up to `below` bits."""
    if y.word == y.one + (1 << y.floats.fraction):
        return x.floats.arithmetic(Op.FMUL, x.word, x.word)
    below, point = x.floats.exponent, x.digits + 4
    less_than_one, (logarithm, fraction, exponent) = _log_size(x, *_logarithm(x, 2, x.digits + below + 1))
    finer = point + below + 1
    size = product(logarithm, fraction + 1, y.size.significand, y.digits, fraction + y.size.point - finer)
    exponent += y.size.exponent
    shrinks = less_than_one ^ y.negative
    power = Unrounded(size.at_least(0), finer, exponent).fixed(point, below).complemented(shrinks)

    whole, odd = _parity(y)
    is_one = y.is_zero | x.bits.equals(x.one)
    extreme = x.is_zero | x.is_endless | y.is_endless | (exponent >= below)
    cases = [(y.is_zero | x.magnitude.equals(x.one), x.one), (extreme, shrinks.choose(0, x.infinity))]
    no_root = x.negative & ((whole | x.is_zero | x.is_endless) ^ 1)
    invalid = (x.is_nan | y.is_nan | no_root) & (is_one ^ 1)
    return x.result(x.negative & odd, power_of_two(x, power, point), cases, invalid)
