"""The butterflies of the forward and the inverse transform."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.field import Direction, Field
from hwgen.rtl.field.add import add_mod, halve_mod, sub_mod
from hwgen.rtl.field.multiply import MulMod
from hwgen.rtl.field.pipeline import delay, register


class Butterfly(wiring.Component):
    """Takes `a` and `b` every cycle, and gives `x` and `y` `latency` cycles later.

    Forward: x, y = a + b w, a - b w. Inverse: x, y = a + b, (a - b) w. For "both", `inverse` chooses pair
    by pair. `w`, the twiddle's `Field.factor`, comes `twiddle_lag` cycles after its pair.
    With `halving`, which is for "both", the inverse x is (a + b) / 2.
    """

    a: Signal
    b: Signal
    w: Signal
    inverse: Signal
    x: Signal
    y: Signal

    def __init__(self, field: Field, direction: Direction, *, halving: bool = False) -> None:
        self.field = field
        self.direction = direction
        self.halving = halving
        self.latency = field.butterfly_latency(direction)
        self.twiddle_lag = 0 if direction == "forward" else field.add_latency
        word = field.width
        choice = {"inverse": In(1)} if direction == "both" else {}
        super().__init__(
            {"a": In(word), "b": In(word), "w": In(word), **choice, "x": Out(word), "y": Out(word)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        q, both = self.field.modulus, self.direction == "both"
        m.submodules.multiplier = multiplier = MulMod(self.field)

        upper: Value = self.a
        lower: Value = self.b
        if self.direction != "forward":
            total, difference = add_mod(upper, lower, q), sub_mod(upper, lower, q)
            upper = register(m, Mux(self.inverse, total, upper) if both else total, "upper")
            lower = register(m, Mux(self.inverse, difference, lower) if both else difference, "lower")

        m.d.comb += [multiplier.a.eq(lower), multiplier.b.eq(self.w)]
        upper, lower = delay(m, upper, multiplier.latency, "upper"), multiplier.y

        if self.direction != "inverse":
            total, difference = add_mod(upper, lower, q), sub_mod(upper, lower, q)
            if both:
                inverse = delay(m, self.inverse, self.latency - 1, "inverse")
                kept = halve_mod(upper, q) if self.halving else upper
                total, difference = Mux(inverse, kept, total), Mux(inverse, lower, difference)
            upper, lower = register(m, total, "total"), register(m, difference, "difference")

        m.d.comb += [self.x.eq(upper), self.y.eq(lower)]
        return m
