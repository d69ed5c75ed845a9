"""Counting, shifting and dividing, shared by the integer and the float operations.

Under encryption a circuit costs its size, not its delay, so each is the smallest known, not the fastest.
"""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from hwgen.rtl.values import resized


def named(m: Module, name: str, value: Value) -> Signal:
    """A signal that carries `value`. Amaranth copies an expression at each use, but not a signal."""
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def padded(value: Value, width: int) -> Value:
    """`value` with zeros below it, so that it is at least `width` bits wide."""
    return Cat(Const(0, max(0, width - len(value))), value)


def negated_if(condition: Value, value: Value) -> Value:
    return ((value ^ condition.replicate(len(value))) + condition)[: len(value)]


def leading_zeros(m: Module, value: Value) -> Value:
    """The zeros above the highest one; the width, for 0."""

    def count(part: Value) -> tuple[Value, Value]:
        if len(part) == 1:
            return ~part, Const(0, 0)
        low_empty, low = count(part[: len(part) // 2])
        high_empty, high = count(part[len(part) // 2 :])
        zeros = Cat(Mux(high_empty, low, high), high_empty) if len(low) else high_empty
        return named(m, "empty", low_empty & high_empty), named(m, "zeros", zeros)

    ones_below = (1 << len(value).bit_length()) - len(value)
    return count(Cat(Const(-1, ones_below), value))[1]


def divide(m: Module, dividend: Value, divisor: Value) -> tuple[Value, Value]:
    """Unsigned quotient and remainder; all ones and the dividend, for a zero divisor as wide as it.

    Restoring division, in which step i works on i + 1 bits only: half the cells of a full array.
    """
    remainder: Value = Const(0, 0)
    quotient = []
    for place in reversed(range(len(dividend))):
        partial = Cat(dividend[place], remainder)
        width = len(partial)
        difference = named(m, "difference", partial - resized(divisor, width))
        fits = named(m, "fits", ~difference[width] & ~divisor[width:].any())
        remainder = named(m, "remainder", Mux(fits, difference[:width], partial)[: len(divisor)])
        quotient.append(fits)
    return Cat(*reversed(quotient)), remainder


def divide_fractions(m: Module, dividend: Value, divisor: Value, digits: int) -> tuple[Value, Value]:
    """The first `digits` bits of a quotient below 2, and whether more follow. Non-restoring."""
    width = len(divisor) + 1
    partial = resized(dividend, width)
    fits: Value = Const(1, 1)
    quotient = []
    for _ in range(digits):
        # -divisor <= remainder < divisor, so one bit more than the divisor's holds it.
        operand = resized(divisor, width) ^ fits.replicate(width)
        remainder = named(m, "remainder", (partial + operand + fits)[:width])
        fits = ~remainder[-1]
        partial = Cat(Const(0, 1), remainder[:-1])
        quotient.append(fits)
    # A quotient that ends has no more digits than the dividend, so its remainder has settled at -divisor.
    exact = ~fits & ~(partial[1:] + divisor)[: len(divisor)].any()
    return Cat(*reversed(quotient)), ~exact
