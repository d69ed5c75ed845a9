"""Reduction of a double-width product x < 2^w q. Each kind lands in [-q, q), so one correction is enough."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.field import Field
from hwgen.arch.field_tiles import signed_digits, sum_latency
from hwgen.rtl.field.add import lift
from hwgen.rtl.field.pipeline import delay, register
from hwgen.rtl.field.sums import Term, add_terms, scale


class Reduce(wiring.Component):
    """`y = x / field.radix` modulo q, `field.reduce_latency` cycles later."""

    x: Signal
    y: Signal

    def __init__(self, field: Field) -> None:
        self.field = field
        super().__init__({"x": In(2 * field.width), "y": Out(field.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        field = self.field
        if field.reduction == "proth":
            near = (_montgomery_trinomial if field.is_trinomial else _montgomery)(m, field, self.x)
        else:
            estimate = _shifted_quotient if field.reduction == "solinas" else _barrett_quotient
            quotient, cycles = estimate(m, field, self.x)
            low = delay(m, self.x[: field.width + 1], cycles, "low")
            near = scale(m, field.scalings[-1], quotient, low, "remainder", subtract=True)
        m.d.comb += self.y.eq(register(m, lift(near, field.modulus), "residue"))
        return m


def _montgomery(m: Module, field: Field, x: Value) -> Value:
    """With q = k 2^z + 1, taking (x mod 2^z) q from x clears z bits; as 2z >= w, two steps clear w."""
    zeros = field.two_adicity
    rest = field.width - zeros
    first, second = field.scalings
    x = scale(m, first, x[:zeros], x[zeros:], "first", subtract=True)
    top = scale(m, second, x[:rest], x[zeros:], "second", subtract=True)
    return Cat(delay(m, x[rest:zeros], second.latency, "between"), top)


def _montgomery_trinomial(m: Module, field: Field, x: Value) -> Value:
    """With q = 2^w - 2^z + 1, the multiple of q that clears w bits is u = x (1 + 2^z) mod 2^w.

    The high half of u q is u - (u >> (w - z)) - the carry that was dropped from u.
    """
    width, zeros = field.width, field.two_adicity
    rest = width - zeros
    top = x[zeros:width] + x[:rest]
    multiple = Cat(x[:zeros], top[:rest])
    difference = register(m, x[width:] - multiple, "difference")
    excess = register(m, Cat(top[rest], multiple[rest:]), "excess")
    # The carry enters below the lowest bit, where it meets a one.
    return (Cat(1, difference) + excess)[1:]


def _shifted_quotient(m: Module, field: Field, x: Value) -> tuple[Value, int]:
    """floor(x / q) or one more, from the few signed digits of 1 / q.

    The terms are cut to so many fraction bits that together they lose at most 1/2, and the bias makes up
    for the most that the positive ones can lose.
    """
    digits = signed_digits(field.reciprocal)
    fraction = (len(digits) - 1).bit_length() + 1
    point = 2 * field.width + 1 - fraction
    bias = Const(sum(not negative for _, negative in digits))
    terms = [Term(bias), *(Term(x.shift_right(point - shift), 0, negative) for shift, negative in digits)]
    total = add_terms(m, terms, field.width + 1 + fraction, "quotient")
    return total[fraction:], sum_latency(len(terms))


def _barrett_quotient(m: Module, field: Field, x: Value) -> tuple[Value, int]:
    """floor(x / q) or one more. Dropping w - 2 bits of x loses less than 1/2, and rounding adds 1/2."""
    width, scaling = field.width, field.scalings[0]
    total = scale(m, scaling, x[width - 2 :], Const(4 << width), "quotient", subtract=False)
    return total[width + 3 :], scaling.latency
