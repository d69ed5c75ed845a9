"""A kernel between its two buffers."""

from amaranth import Cat, EnableInserter, Module
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.poly.iterative import IterativeKernel
from hwgen.rtl.poly.parts import delay_flag
from hwgen.rtl.poly.ports import beats, commanded_beats, job_bits
from hwgen.rtl.poly.reorder import Reorder
from hwgen.rtl.poly.streaming import StreamingKernel

_KERNELS = {"iterative": IterativeKernel, "streaming": StreamingKernel}


class BufferedKernel(wiring.Component):
    """Transforms frames that come and go in natural order, at any pace."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self, size: NttSize) -> None:
        self.size = size
        super().__init__({"i": In(commanded_beats(size)), "o": Out(beats(size.framing, last=1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = self.size
        waiting, finished = size.buffer_frames
        m.submodules.source = source = Reorder(size.loading, size.width, waiting)
        m.submodules.jobs = jobs = SyncFIFO(width=job_bits(size), depth=waiting)
        m.submodules.kernel = kernel = _KERNELS[size.kind](size)
        m.submodules.sink = sink = Reorder(size.unloading, size.width, finished)
        flags, latency = Module(), size.unloading.read_latency
        m.submodules.flags = EnableInserter(sink.advance)(flags)
        wiring.connect(m, kernel.source, source.o)
        wiring.connect(m, kernel.sink, sink.i)

        m.d.comb += [
            self.i.ready.eq(source.i.room),
            source.i.write.eq(self.i.valid & source.i.room),
            source.i.claim.eq(source.i.write & source.write_last),
            source.i.data.eq(self.i.p.data),
            source.advance.eq(1),
        ]
        m.d.comb += [
            jobs.w_en.eq(source.i.claim),
            jobs.w_data.eq(Cat(self.i.p.op.inverse, self.i.p.limb)),
            jobs.r_en.eq(source.o.read & source.read_last),
            kernel.job.eq(jobs.r_data),
        ]
        m.d.comb += [
            sink.o.read.eq(sink.o.filled),
            sink.advance.eq(self.o.ready | ~self.o.valid),
            self.o.valid.eq(delay_flag(flags, sink.o.filled, latency, "valid")),
            self.o.p.last.eq(delay_flag(flags, sink.read_last, latency, "last")),
            self.o.p.data.eq(sink.o.data),
        ]
        return m
