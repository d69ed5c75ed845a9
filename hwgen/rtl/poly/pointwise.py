"""One lane of the accelerator's pointwise unit."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.field import Field
from hwgen.arch.poly.accelerator import Alu
from hwgen.rtl.field import MulMod, add_mod, delay, register, sub_mod


class PointwiseLane(wiring.Component):
    """Registers `a`, `b` and `scalar`, multiplies, then adds. `alu` stands while anything is inside."""

    alu: Signal
    a: Signal
    b: Signal
    scalar: Signal
    y: Signal

    def __init__(self, field: Field) -> None:
        self.field = field
        word = In(field.width)
        super().__init__({"alu": In(2), "a": word, "b": word, "scalar": word, "y": Out(field.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        q = self.field.modulus
        m.submodules.multiplier = multiplier = MulMod(self.field)
        m.d.comb += multiplier.a.eq(register(m, self.a, "element"))
        m.d.comb += multiplier.b.eq(register(m, Mux(self.alu == Alu.MUL, self.b, self.scalar), "factor"))
        subtract = register(m, self.alu == Alu.SUB, "subtract")
        term = Mux(subtract | (self.alu == Alu.ADD), self.b, 0)
        term, product = delay(m, term, 1 + multiplier.latency, "term"), multiplier.y
        result = Mux(subtract, sub_mod(product, term, q), add_mod(product, term, q))
        m.d.comb += self.y.eq(register(m, result, "result"))
        return m
