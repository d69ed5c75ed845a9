"""A dot product modulo the prime, with one reduction for all of its terms."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from hwgen.arch.field import Field
from hwgen.rtl.field import delay, register
from hwgen.rtl.field.reduce import Reduce
from hwgen.rtl.field.sums import add_terms, multiply_tiles


class Dot(wiring.Component):
    """`y` is the sum of `Field.multiply(a[i], b[i])`, `latency` cycles later."""

    a: list[Signal]
    b: list[Signal]
    y: Signal

    def __init__(self, field: Field, terms: int) -> None:
        self.field = field
        self.latency = field.dot_latency(terms)
        word = field.width
        super().__init__({"a": In(word).array(terms), "b": In(word).array(terms), "y": Out(word)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        field, word, excess = self.field, self.field.width, ceil_log2(len(self.a))
        products = [
            multiply_tiles(m, a, b, field.product_rows, f"tile_{index}")
            for index, (a, b) in enumerate(zip(self.a, self.b, strict=True))
        ]
        # Like rows side by side keep the adders of the short ones short.
        rows = [row for alike in zip(*products, strict=True) for row in alike]
        total = add_terms(m, rows, 2 * word + excess, "total")

        # The high half is below 2^excess q, and the reduction wants it below q.
        high: Value = total[word:]
        for bit in reversed(range(excess)):
            over = high[bit:] - field.modulus
            high = register(m, Cat(high[:bit], Mux(over[-1], high[bit:], over)[:word]), f"high_{bit}")
        m.submodules.reduce = reduce = Reduce(field)
        m.d.comb += [reduce.x.eq(Cat(delay(m, total[:word], excess, "low"), high)), self.y.eq(reduce.y)]
        return m
