"""IEEE 754 arithmetic, comparisons and conversions, exact to the bit. NaN results are positive and quiet."""

from amaranth import Cat, Const, Module, Mux, Value

from hwgen.rtl.datapath.bits import divide_fractions, named, negated_if, padded
from hwgen.rtl.datapath.rounding import (
    LOW,
    Float,
    Format,
    Sticky,
    Unrounded,
    align,
    normalise,
    pack,
    place,
    with_specials,
)
from hwgen.rtl.values import resized


def add(m: Module, form: Format, a: Value, b: Value) -> Value:
    swap = named(m, "swap", a[:-1] < b[:-1])
    big = Float(m, form, named(m, "big", Mux(swap, b, a)))
    small = Float(m, form, named(m, "small", Mux(swap, a, b)))
    subtract = named(m, "subtract", a[-1] ^ b[-1])

    # Two guard bits and a sticky one suffice: a sum that cancels further was aligned exactly.
    gap = named(m, "gap", (big.exponent - small.exponent)[: form.exponent])
    aligned = align(m, small.significand, gap, form.precision + 2)
    width = form.precision + 4
    addend = Cat(aligned.inexact, aligned.bits, LOW) ^ subtract.replicate(width)
    total = named(m, "total", (padded(big.significand, width - 1) + addend + subtract)[:width])

    significand, distance = normalise(m, total, form.precision + 1, room=big.exponent)
    exponent = (big.exponent + 1 - distance)[: form.exponent]
    sign = big.sign & ~(subtract & ~total.any())
    nan = big.nan | (small.special & subtract)
    return pack(m, form, sign, Unrounded(significand, exponent), big.special, nan)


def multiply(m: Module, form: Format, a: Value, b: Value) -> Value:
    product = Float(m, form, a).significand * Float(m, form, b).significand
    return round_product(m, form, a, b, named(m, "product", product))


def round_product(m: Module, form: Format, a: Value, b: Value, product: Value) -> Value:
    """`a * b`, given the product of their significands."""
    x, y = Float(m, form, a), Float(m, form, b)
    exponent = named(m, "top_exponent", x.exponent + y.exponent - (form.bias - 1))
    # Two subnormals underflow, so only one factor can bring leading zeros.
    number = place(m, form, Sticky(product), exponent, zeros=form.precision)
    nan = x.nan | y.nan | (x.special & y.zero) | (y.special & x.zero)
    return pack(m, form, x.sign ^ y.sign, number, x.special | y.special, nan)


def divide(m: Module, form: Format, a: Value, b: Value) -> Value:
    x, y = Float(m, form, a), Float(m, form, b)
    dividend, x_zeros = normalise(m, x.significand, form.precision)
    divisor, y_zeros = normalise(m, y.significand, form.precision)
    quotient, inexact = divide_fractions(m, dividend.bits, divisor.bits, form.precision + 2)
    exponent = named(m, "top_exponent", x.exponent - x_zeros - y.exponent + y_zeros + form.bias)
    finite = Sticky(named(m, "quotient", Mux(y.special, 0, quotient)), named(m, "inexact", inexact))
    number = place(m, form, finite, exponent, zeros=1)
    nan = x.nan | y.nan | (x.special & y.special) | (x.zero & y.zero)
    return pack(m, form, x.sign ^ y.sign, number, x.special | y.zero, nan)


def unordered(m: Module, form: Format, a: Value, b: Value) -> Value:
    return Float(m, form, a).nan | Float(m, form, b).nan


def equal(m: Module, form: Format, a: Value, b: Value) -> Value:
    x, y = Float(m, form, a), Float(m, form, b)
    return (x.magnitude == y.magnitude) & ~x.nan & ((x.sign == y.sign) | x.zero)


def less(m: Module, form: Format, a: Value, b: Value) -> Value:
    x, y = Float(m, form, a), Float(m, form, b)
    # The sign as a last digit turns < into <= for negative numbers, whose order is the opposite of that.
    below = Cat(LOW, x.magnitude) < Cat(x.sign, y.magnitude)
    ordered = Mux(x.sign == y.sign, below ^ x.sign, x.sign & ~(x.zero & y.zero))
    return ordered & ~x.nan & ~y.nan


def round_to_whole(m: Module, form: Format, a: Value, mode: str) -> Value:
    x = Float(m, form, a)
    tiny = named(m, "tiny", x.field < form.bias)
    below_unit = named(
        m, "below_unit", Cat(x.field < form.bias + form.fraction - i for i in range(form.fraction))
    )
    below_half = below_unit >> 1
    unit = Cat(Const(1, 1), below_unit) & ~Cat(below_unit, LOW)
    half = Mux(tiny, x.field == form.bias - 1, (x.fraction & below_unit & ~below_half).any())
    inexact = Mux(tiny, ~x.zero, (x.fraction & below_unit).any())
    odd_or_past_half = Mux(tiny, x.fraction.any(), (x.significand & (unit | below_half)).any())
    up = named(
        m,
        "up",
        {
            "trunc": LOW,
            "floor": inexact & x.sign,
            "ceil": inexact & ~x.sign,
            "away": half,
            "even": half & odd_or_past_half,
        }[mode],
    )
    carried = named(m, "carried", ((x.magnitude | below_unit) + up)[: form.width - 1])
    fraction = carried[: form.fraction] & ~below_unit
    field = Mux(tiny, Mux(up, form.bias, 0), carried[form.fraction :])
    return with_specials(m, form, x.sign, Cat(fraction, field), LOW, x.nan)


def convert(m: Module, source: Format, target: Format, a: Value) -> Value:
    x = Float(m, source, a)
    exponent = x.exponent + (target.bias - source.bias)
    if target.exponent == source.exponent:
        bits, inexact = Sticky(x.magnitude).top(target.width)
        rounded = (bits[1:] + (bits[0] & (inexact | bits[1])))[:-1]
        return with_specials(m, target, x.sign, rounded, LOW, x.nan)
    if target.exponent < source.exponent:
        number = place(m, target, Sticky(x.significand), named(m, "top_exponent", exponent), zeros=0)
    else:
        significand, distance = normalise(m, x.significand, target.precision + 1, exponent - 1)
        number = Unrounded(significand, exponent - distance)
    return pack(m, target, x.sign, number, x.special, x.nan)


def from_integer(m: Module, form: Format, a: Value, is_signed: bool) -> Value:
    sign = a[-1] if is_signed else LOW
    significand, distance = normalise(m, named(m, "magnitude", negated_if(sign, a)), form.precision + 1)
    return pack(m, form, sign, Unrounded(significand, form.bias + len(a) - 1 - distance), LOW, LOW)


def to_integer(m: Module, form: Format, a: Value, width: int, is_signed: bool) -> Value:
    """Towards zero, saturating; NaN gives 0."""
    x = Float(m, form, a)
    power = named(m, "power", x.field - form.bias)
    saturates = named(m, "saturates", x.special | (power >= width - is_signed))
    vanishes = named(m, "vanishes", (power < 0) | x.nan | (LOW if is_signed else x.sign))
    stages = min((width - 1).bit_length(), form.exponent - 1)
    shifted: Value = Cat(x.fraction, Const(1, 1))
    for stage in reversed(range(stages)):
        shifted = named(m, "shifted", Mux(power[stage], shifted << (1 << stage), shifted))
    magnitude = resized(shifted[form.fraction :], width)
    if not is_signed:
        return Mux(vanishes, 0, Mux(saturates, Const(-1, width), magnitude))
    bound = Cat((~x.sign).replicate(width - 1), x.sign)
    return Mux(vanishes, 0, Mux(saturates, bound, negated_if(x.sign, magnitude)))
