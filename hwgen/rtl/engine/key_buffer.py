"""Two iterations of the rotation key on the chip: one in use, one on its way."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.layout import ADDRESS_BITS, Layout
from hwgen.rtl.bus.bursts import Request
from hwgen.rtl.bus.unpack import Unpacker
from hwgen.rtl.storage import Ram

BUFFERS = 2


class KeyBuffer(wiring.Component):
    """After `start`, fetches every iteration of the key at `address`, and pulses `loaded` for each.

    From `LATENCY` cycles after `rewind`, `row` gives the rows of the oldest. `advance` makes the next
    `rewind` take the one after, and `release` says that the oldest may be written over.
    """

    LATENCY = 3

    start: Signal
    address: Signal
    request: Any
    beats: stream.Interface
    loaded: Signal
    rewind: Signal
    advance: Signal
    release: Signal
    row: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(
            {"start": In(1), "address": In(ADDRESS_BITS), "request": Out(Request())}
            | {"beats": In(stream.Signature(layout.size.bus_bits)), "loaded": Out(1)}
            | {"rewind": In(1), "advance": In(1), "release": In(1), "row": Out(layout.iteration.row_bits)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._fetch(m)
        packing = self.layout.iteration
        m.submodules.unpacker = unpacker = Unpacker(packing)
        wiring.connect(m, wiring.flipped(self.beats), unpacker.i)
        ram = Ram(m, "rows", packing.row_bits, BUFFERS * packing.rows)

        filling = Signal(range(BUFFERS * packing.rows))
        ends = [filling == packing.rows - 1, filling == BUFFERS * packing.rows - 1]
        m.d.comb += unpacker.o.ready.eq(1)
        ram.write(filling, unpacker.o.payload, unpacker.o.valid)
        with m.If(unpacker.o.valid):
            m.d.sync += filling.eq(Mux(ends[1], 0, filling + 1))
        m.d.sync += self.loaded.eq(unpacker.o.valid & (ends[0] | ends[1]))

        second, reading = Signal(), Signal.like(filling)
        m.d.sync += [second.eq(second ^ self.advance), reading.eq(reading + 1)]
        with m.If(self.rewind):
            m.d.sync += reading.eq(Mux(second, packing.rows, 0))
        m.d.comb += self.row.eq(ram.read(reading))
        return m

    def _fetch(self, m: Module) -> None:
        layout, request = self.layout, self.request
        left, free = Signal(range(layout.params.n + 1)), Signal(range(BUFFERS + 1), init=BUFFERS)
        sent = request.valid & request.ready
        m.d.comb += request.more.eq(layout.iteration.beats - 1)
        m.d.sync += [request.valid.eq((left != 0) & (free != 0) & ~sent), free.eq(free + self.release - sent)]
        with m.If(self.start):
            m.d.sync += [left.eq(layout.params.n), request.address.eq(self.address)]
        with m.Elif(sent):
            m.d.sync += [left.eq(left - 1), request.address.eq(request.address + layout.iteration_bytes)]
