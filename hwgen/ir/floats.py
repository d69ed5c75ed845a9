"""IEEE 754 formats up to 64 bits wide, between bit patterns and Python numbers.

A double holds every value of these formats. It also has over twice the precision of the narrower ones, so
a sum, product or quotient that is rounded to a double and then to the format is rounded correctly.
"""

import math


def decode(bits: int, width: int, exponent: int) -> float:
    fraction_bits = width - 1 - exponent
    top = (1 << exponent) - 1
    fraction = bits & ((1 << fraction_bits) - 1)
    biased = bits >> fraction_bits & top
    if biased == top:
        size = math.nan if fraction else math.inf
    else:
        significand = fraction | bool(biased) << fraction_bits
        size = math.ldexp(significand, max(biased, 1) - (top >> 1) - fraction_bits)
    return -size if bits >> (width - 1) else size


def encode(value: float | int, width: int, exponent: int) -> int:
    """Rounds to nearest even, also from an integer too long for a double. NaN is the positive quiet one."""
    fraction_bits = width - 1 - exponent
    top = (1 << exponent) - 1
    infinity = top << fraction_bits
    if value != value:
        return infinity | 1 << (fraction_bits - 1)
    sign = int(value < 0 or (value == 0 and math.copysign(1, value) < 0)) << (width - 1)
    if value == 0 or abs(value) == math.inf:
        return sign | (infinity if value else 0)

    numerator, denominator = abs(value).as_integer_ratio()
    scale = denominator.bit_length() - 1
    biased = max(numerator.bit_length() - 1 - scale + (top >> 1), 1)
    dropped = biased - (top >> 1) - fraction_bits + scale
    if dropped > 0:
        significand = (numerator + (1 << (dropped - 1)) - 1 + (numerator >> dropped & 1)) >> dropped
    else:
        significand = numerator << -dropped
    # The leading one, and a carry out of the rounding, add into the exponent.
    return sign | min(((biased - 1) << fraction_bits) + significand, infinity)
