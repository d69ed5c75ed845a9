"""The modular multiplier."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.field import Field
from hwgen.rtl.field.reduce import Reduce
from hwgen.rtl.field.sums import add_terms, multiply_tiles


class MulMod(wiring.Component):
    """Hardware twin of `Field.multiply`: takes a pair every cycle, and gives `y` `latency` cycles later.

    The operands go straight to the DSPs, so drive them from registers. One of them may be unreduced.
    """

    a: Signal
    b: Signal
    y: Signal

    def __init__(self, field: Field) -> None:
        self.field = field
        self.latency = field.multiply_latency
        super().__init__({"a": In(field.width), "b": In(field.width), "y": Out(field.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.reduce = reduce = Reduce(self.field)
        rows = multiply_tiles(m, self.a, self.b, self.field.product_rows, "tile")
        product = add_terms(m, rows, len(reduce.x), "product") if len(rows) > 1 else rows[0].value
        m.d.comb += [reduce.x.eq(product), self.y.eq(reduce.y)]
        return m
