"""Pointwise products with a frame that is held."""

from typing import Any

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.field import MulMod, delay, register
from hwgen.rtl.poly.parts import beat_layout, counter, delay_flag, ram, split

OP_BITS = data.StructLayout({"inverse": 1, "skip": 1, "multiply": 1})


class HeldProduct(wiring.Component):
    """Keeps the frames that are to be held, and passes the others on, multiplied if their `op` says so.

    Every element goes through a multiplier, so any word comes out as a residue.
    """

    i: Any
    o: Any

    def __init__(self, size: NttSize) -> None:
        self.size = size
        beat = stream.Signature(beat_layout(size, op=OP_BITS, last=1))
        super().__init__({"i": In(beat), "o": Out(beat)})

    def elaborate(self, platform: object) -> Module:
        m, pipeline = Module(), Module()
        size, field, latency = self.size, self.size.field, self.size.product_latency
        advance = Signal()
        m.d.comb += advance.eq(self.o.ready | ~self.o.valid)
        m.submodules.pipeline = EnableInserter(advance)(pipeline)

        op, taken = self.i.p.op, self.i.valid & self.i.ready
        hold = op.skip & ~op.multiply
        holding = delay_flag(pipeline, taken & hold, latency, "holding")
        last = delay(pipeline, self.i.p.last, latency, "last")
        m.d.comb += [
            self.o.valid.eq(delay_flag(pipeline, taken & ~hold, latency, "valid")),
            self.o.p.op.eq(delay(pipeline, Value.cast(op), latency, "op")),
            self.o.p.last.eq(last),
        ]
        # A short frame would come for an element that is still on its way to being held.
        settling = Signal()
        if size.beats <= latency:
            with m.If(taken & hold & self.i.p.last):
                m.d.sync += settling.eq(1)
            with m.Elif(holding & last):
                m.d.sync += settling.eq(0)
        m.d.comb += self.i.ready.eq(advance & ~settling)

        write, read = ram(m, len(self.i.p.data), size.beats, "held")
        m.d.comb += [
            read.addr.eq(counter(m, size.beats, taken, "read_beat")[0]),
            read.en.eq(advance),
            write.addr.eq(counter(m, size.beats, holding, "write_beat")[0]),
            write.data.eq(self.o.p.data),
            write.en.eq(holding),
        ]

        # What is held must be a `Field.factor`, which is its product with the radix.
        constant = Mux(register(pipeline, op.skip, "skip"), field.factor(field.radix), field.factor(1))
        multiply = register(pipeline, op.multiply, "multiply")
        elements = split(delay(pipeline, self.i.p.data, 2, "elements"), field.width)
        products = []
        for lane, held in enumerate(split(read.data, field.width)):
            pipeline.submodules[f"multiplier_{lane}"] = multiplier = MulMod(field)
            factor = register(pipeline, Mux(multiply, held, constant), f"factor_{lane}")
            m.d.comb += [multiplier.a.eq(elements[lane]), multiplier.b.eq(factor)]
            products.append(multiplier.y)
        m.d.comb += self.o.p.data.eq(Cat(products))
        return m
