"""A kernel between its two buffers."""

from typing import Any

from amaranth import EnableInserter, Module
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.poly.iterative import IterativeKernel
from hwgen.rtl.poly.parts import beat_layout, delay_flag
from hwgen.rtl.poly.reorder import Reorder
from hwgen.rtl.poly.streaming import StreamingKernel


class BufferedKernel(wiring.Component):
    """Transforms frames that come and go in natural order, at any pace."""

    i: Any
    o: Any

    def __init__(self, size: NttSize) -> None:
        self.size = size
        i, o = beat_layout(size, inverse=1), beat_layout(size, last=1)
        super().__init__({"i": In(stream.Signature(i)), "o": Out(stream.Signature(o))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = self.size
        waiting, finished = size.buffer_frames
        m.submodules.source = source = Reorder(size.loading, size.field.width, waiting)
        m.submodules.directions = directions = SyncFIFO(width=1, depth=waiting)
        m.submodules.kernel = kernel = (IterativeKernel if size.kind == "iterative" else StreamingKernel)(
            size
        )
        m.submodules.sink = sink = Reorder(size.unloading, size.field.width, finished)
        flags, latency = Module(), size.unloading.read_latency
        m.submodules.flags = EnableInserter(sink.advance)(flags)

        m.d.comb += [
            self.i.ready.eq(source.room),
            source.write.eq(self.i.valid & source.room),
            source.claim.eq(source.write & source.write_last),
            source.i_data.eq(self.i.p.data),
            directions.w_en.eq(source.claim),
            directions.w_data.eq(self.i.p.inverse),
        ]
        m.d.comb += [
            kernel.filled.eq(source.filled),
            kernel.inverse.eq(directions.r_data),
            kernel.i_data.eq(source.o_data),
            source.read.eq(kernel.read),
            source.advance.eq(1),
            directions.r_en.eq(kernel.read & source.read_last),
        ]
        m.d.comb += [
            kernel.room.eq(sink.room),
            sink.claim.eq(kernel.claim),
            sink.write.eq(kernel.write),
            sink.i_data.eq(kernel.o_data),
        ]
        m.d.comb += [
            sink.read.eq(sink.filled),
            sink.advance.eq(self.o.ready | ~self.o.valid),
            self.o.valid.eq(delay_flag(flags, sink.filled, latency, "valid")),
            self.o.p.last.eq(delay_flag(flags, sink.read_last, latency, "last")),
            self.o.p.data.eq(sink.o_data),
        ]
        return m
