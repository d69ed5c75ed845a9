"""The butterflies of the forward and the inverse transform."""

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.field import Field
from hwgen.rtl.field.add import add_mod, sub_mod
from hwgen.rtl.field.multiply import MulMod
from hwgen.rtl.field.pipeline import delay, register


class Butterfly(wiring.Component):
    """Takes `a` and `b` every cycle, and gives `x` and `y` `latency` cycles later.

    Forward: x, y = a + b w, a - b w. Inverse: x, y = a + b, (a - b) w. `w`, the twiddle's `Field.factor`,
    comes `twiddle_lag` cycles after its pair.
    """

    a: Signal
    b: Signal
    w: Signal
    x: Signal
    y: Signal

    def __init__(self, field: Field, *, inverse: bool) -> None:
        self.field, self.inverse = field, inverse
        self.latency = field.butterfly_latency
        self.twiddle_lag = field.add_latency if inverse else 0
        word = field.width
        super().__init__({"a": In(word), "b": In(word), "w": In(word), "x": Out(word), "y": Out(word)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        q = self.field.modulus
        m.submodules.multiplier = multiplier = MulMod(self.field)

        def crossed(a: Value, b: Value) -> tuple[Value, Value]:
            return register(m, add_mod(a, b, q), "total"), register(m, sub_mod(a, b, q), "difference")

        upper, lower = crossed(self.a, self.b) if self.inverse else (self.a, self.b)
        m.d.comb += [multiplier.a.eq(lower), multiplier.b.eq(self.w)]
        upper, lower = delay(m, upper, multiplier.latency, "upper"), multiplier.y
        x, y = (upper, lower) if self.inverse else crossed(upper, lower)
        m.d.comb += [self.x.eq(x), self.y.eq(y)]
        return m
