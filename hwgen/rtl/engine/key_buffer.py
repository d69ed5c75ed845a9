"""Two iterations of the rotation key on the chip: one in use, one on its way."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch import cipher
from hwgen.arch.layout import Layout
from hwgen.rtl.bus.bursts import Request, Transfer
from hwgen.rtl.bus.unpack import Unpacker
from hwgen.rtl.engine.mask_rows import MaskDealer, MaskRow
from hwgen.rtl.engine.mask_source import Draws, draws
from hwgen.rtl.storage import Ram
from hwgen.rtl.values import split

BUFFERS = 2


class KeyBuffer(wiring.Component):
    """After `start`, fetches every iteration of the key at `address`, and pulses `loaded[0]` for each.

    A seeded engine fetches only bodies, `draws` the masks, and pulses `loaded[1]` for those.

    From `latency` cycles after `rewind`, `row` gives the rows of the oldest. `advance` makes the next
    `rewind` take the one after, and `release` says that the oldest may be written over.
    """

    start: Signal
    address: Signal
    request: Transfer
    beats: stream.Interface
    draws: Draws
    loaded: Signal
    rewind: Signal
    advance: Signal
    release: Signal
    row: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout, seeded = layout, layout.size.seeded
        self.latency = MaskRow.LATENCY if seeded else 3
        super().__init__(
            {"start": In(1), "address": In(layout.size.address_bits), "request": Out(Request(layout.size))}
            | {"beats": In(stream.Signature(layout.size.bus_bits)), "loaded": Out(1 + seeded)}
            | {"rewind": In(1), "advance": In(1), "release": In(1), "row": Out(layout.iteration.row_bits)}
            | ({"draws": Out(draws(1))} if seeded else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._fetch(m)
        packing, seeded = self.layout.iteration, self.layout.size.seeded
        m.submodules.unpacker = unpacker = Unpacker(packing)
        wiring.connect(m, wiring.flipped(self.beats), unpacker.i)
        ram = Ram(m, "rows", packing.row_bits, BUFFERS * packing.rows, latency=1 if seeded else 2)

        filling, fetched = Signal(range(BUFFERS * packing.rows)), Signal()
        ends = [filling == packing.rows - 1, filling == BUFFERS * packing.rows - 1]
        m.d.comb += [unpacker.o.ready.eq(1), self.loaded[0].eq(fetched)]
        ram.write(filling, unpacker.o.payload, unpacker.o.valid)
        with m.If(unpacker.o.valid):
            m.d.sync += filling.eq(Mux(ends[1], 0, filling + 1))
        m.d.sync += fetched.eq(unpacker.o.valid & (ends[0] | ends[1]))

        second, reading = Signal(), Signal.like(filling)
        # Bodies alone fill an interval, so their address comes round again with each polynomial.
        running = reading[:-1] if seeded else reading
        m.d.sync += [second.eq(second ^ self.advance), running.eq(running + 1)]
        with m.If(self.rewind):
            m.d.sync += reading.eq(Mux(second, packing.rows, 0))
        stored = ram.read(reading)
        if seeded:
            self._add_masks(m, stored, second)
        else:
            m.d.comb += self.row.eq(stored)
        return m

    def _add_masks(self, m: Module, bodies: Value, second: Value) -> None:
        params, size = self.layout.params, self.layout.size
        m.submodules.dealer = dealer = MaskDealer(params, size, BUFFERS)
        wiring.connect(m, dealer.draws, wiring.flipped(self.draws))
        m.d.comb += [
            dealer.start.eq(self.start),
            dealer.release.eq(self.release),
            self.loaded[1].eq(dealer.loaded),
        ]
        width = len(bodies) // cipher.key_rows(params)
        for index, body in enumerate(split(bodies, width)):
            m.submodules[f"row_{index}"] = row = MaskRow(params, size)
            m.d.comb += [
                row.open.eq(dealer.open),
                row.filling.eq(dealer.filling),
                row.word.eq(dealer.words[index]),
                row.fit.eq(dealer.fit[index]),
                dealer.full[index].eq(row.full),
                row.rewind.eq(self.rewind),
                row.oldest.eq(second),
                row.body.eq(body),
                self.row.word_select(index, width).eq(row.o),
            ]

    def _fetch(self, m: Module) -> None:
        layout, request = self.layout, self.request
        left, free = Signal(range(layout.params.n + 1)), Signal(range(BUFFERS + 1), init=BUFFERS)
        sent = request.valid & request.ready
        m.d.comb += request.more.eq(layout.iteration.beats - 1)
        m.d.sync += [request.valid.eq((left != 0) & (free != 0) & ~sent), free.eq(free + self.release - sent)]
        with m.If(self.start):
            m.d.sync += [left.eq(layout.params.n), request.address.eq(self.address + layout.seed_bytes)]
        with m.Elif(sent):
            m.d.sync += [left.eq(left - 1), request.address.eq(request.address + layout.iteration_bytes)]
