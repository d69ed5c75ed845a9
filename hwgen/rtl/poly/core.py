"""The NTT core: pointwise products, then kernels that take frames in turn."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.poly.buffered import BufferedKernel
from hwgen.rtl.poly.parts import Skid, beat_layout, counter, select, tally
from hwgen.rtl.poly.product import OP_BITS, HeldProduct


class NttCore(wiring.Component):
    """Does to each frame what `user`, an `Op` read with its first beat, says. Frames keep their order.

    Without `size.products`, `user` is the one bit of `Op.INVERSE`, and elements must be residues.
    """

    i: Any
    o: Any

    def __init__(self, size: NttSize) -> None:
        self.size = size
        i, o = beat_layout(size, user=OP_BITS.size if size.products else 1), beat_layout(size, last=1)
        super().__init__({"i": In(stream.Signature(i)), "o": Out(stream.Signature(o))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = self.size
        m.submodules.skid = skid = Skid(self.o.payload.shape())
        wiring.connect(m, skid.o, wiring.flipped(self.o))

        taken = self.i.valid & self.i.ready
        _, last = counter(m, size.beats, taken, "beat")
        first, latched = Signal(init=1), Signal.like(self.i.p.user, name="latched", reset_less=True)
        op = Mux(first, self.i.p.user, latched)
        with m.If(taken):
            m.d.sync += [first.eq(last), latched.eq(op)]

        if not size.products:
            self._transform(m, self.i, op, last, skid.i)
            return m

        m.submodules.product = product = HeldProduct(size)
        m.d.comb += [product.i.valid.eq(self.i.valid), self.i.ready.eq(product.i.ready)]
        m.d.comb += [product.i.p.data.eq(self.i.p.data), product.i.p.op.eq(op), product.i.p.last.eq(last)]

        beat = product.o.p
        entry = stream.Signature(beat_layout(size)).create(path=("entry",))
        m.d.comb += [entry.valid.eq(product.o.valid & ~beat.op.skip), entry.p.data.eq(beat.data)]
        self._transform(m, entry, beat.op.inverse, beat.last, skid.i)

        # A product that skips the kernels waits until they are empty. A frame can be in either buffer or
        # between them, and short ones fit whole in the output buffer's pipeline.
        most = size.kernels * (sum(size.buffer_frames) + 1 + size.unloading.read_latency)
        busy, leaving = Signal(), Signal()
        inside = tally(m, most, entry.valid & entry.ready & beat.last, leaving, "inside")
        m.d.comb += [busy.eq(inside != 0), leaving.eq(busy & skid.i.valid & skid.i.ready & skid.i.p.last)]
        m.d.comb += product.o.ready.eq(Mux(beat.op.skip, skid.i.ready & ~busy, entry.ready))
        with m.If(~busy):
            m.d.comb += skid.i.valid.eq(product.o.valid & beat.op.skip)
            m.d.comb += [skid.i.p.data.eq(beat.data), skid.i.p.last.eq(beat.last)]
        return m

    def _transform(self, m: Module, i: Any, inverse: Value, last: Value, o: Any) -> None:
        kernels = [BufferedKernel(self.size) for _ in range(self.size.kernels)]
        loading, _ = counter(m, len(kernels), i.valid & i.ready & last, "loading")
        leaving = Signal(name="frame_leaving")
        unloading, _ = counter(m, len(kernels), leaving, "unloading")
        for number, kernel in enumerate(kernels):
            m.submodules[f"kernel_{number}"] = kernel
            m.d.comb += [
                kernel.i.valid.eq(i.valid & (loading == number)),
                kernel.i.p.data.eq(i.p.data),
                kernel.i.p.inverse.eq(inverse),
                kernel.o.ready.eq(o.ready & (unloading == number)),
            ]
        valid = select(unloading, [kernel.o.valid for kernel in kernels])
        m.d.comb += [
            i.ready.eq(select(loading, [kernel.i.ready for kernel in kernels])),
            o.valid.eq(valid),
            o.payload.eq(select(unloading, [Cat(kernel.o.payload) for kernel in kernels])),
            leaving.eq(valid & o.ready & o.p.last),
        ]
