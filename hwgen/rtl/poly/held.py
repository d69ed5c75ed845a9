"""Products with a frame that is held."""

from amaranth import Cat, EnableInserter, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.field import register
from hwgen.rtl.poly.arithmetic import constant_for
from hwgen.rtl.poly.parts import counter, delay_flag
from hwgen.rtl.poly.ports import commanded_beats
from hwgen.rtl.poly.products import Products
from hwgen.rtl.storage import Ram


class HeldProduct(wiring.Component):
    """Keeps the frames that are to be held, and passes the others on, multiplied if their `op` says so.

    Every element goes through a multiplier, so any word comes out as a residue.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, size: NttSize) -> None:
        self.size = size
        super().__init__({"i": In(commanded_beats(size)), "o": Out(commanded_beats(size))})

    def elaborate(self, platform: object) -> Module:
        m, pipeline = Module(), Module()
        size, arithmetic, i, o = self.size, self.size.arithmetic, self.i.p, self.o.p
        advance, holding = Signal(), Signal()
        m.d.comb += advance.eq(self.o.ready | ~self.o.valid)
        m.submodules.pipeline = EnableInserter(advance)(pipeline)

        taken, hold = self.i.valid & self.i.ready, i.op.skip & ~i.op.multiply
        memory = Ram(m, "held", len(i.data), size.beats, latency=1)
        memory.write(counter(m, size.beats, holding, "write_beat")[0], o.data, holding)
        held = memory.read(counter(m, size.beats, taken, "read_beat")[0], advance)
        # A short frame would come for an element that is still on its way to being held.
        settling = Signal()
        if size.beats <= size.product_latency:
            with m.If(taken & hold & i.last):
                m.d.sync += settling.eq(1)
            with m.Elif(holding & o.last):
                m.d.sync += settling.eq(0)
        m.d.comb += self.i.ready.eq(advance & ~settling)

        # What is held must be a multiplier's factor, which is its product with the radix.
        limb, multiply = register(pipeline, i.limb, "limb"), register(pipeline, i.op.multiply, "multiply")
        ones = [arithmetic.factor(1, number) for number in range(size.limbs)]
        radixes = [arithmetic.factor(radix, number) for number, radix in enumerate(arithmetic.radixes)]
        constant = Mux(
            register(pipeline, i.op.skip, "skip"),
            *(constant_for(limb, each, size.width) for each in (radixes, ones)),
        )

        tag, held_back = register(pipeline, Cat(i.op, i.limb, i.last, hold), "tag"), Signal()
        pipeline.submodules.products = products = Products(size, len(tag))
        m.d.comb += [
            products.valid.eq(delay_flag(pipeline, taken, 1, "taken")),
            products.limb.eq(limb),
            products.by_blocks.eq(multiply),
            products.a.eq(register(pipeline, i.data, "elements")),
            products.b.eq(Mux(multiply, held, constant.replicate(size.lanes))),
            products.tag.eq(tag),
            o.data.eq(products.y),
            Cat(o.op, o.limb, o.last, held_back).eq(products.done_tag),
            self.o.valid.eq(products.done & ~held_back),
            holding.eq(products.done & held_back),
        ]
        return m
