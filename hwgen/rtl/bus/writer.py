"""The write half of the engine's AXI master."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.size import WORD_BITS, EngineSize
from hwgen.rtl.bus.axi import INCR, channels
from hwgen.rtl.bus.bursts import Bursts, Request, Transfer
from hwgen.rtl.storage import Fifo

MAX_UNANSWERED = 15


class Writer(wiring.Component):
    """Writes the words that are pushed, in order, to the places that are requested.

    A word may be pushed up to `SLACK` cycles after `room` was seen. With `halt` set no burst starts;
    `quiet` says that none is in flight, and `idle` that none is left either.
    """

    SLACK = 7

    axi: Any
    request: Transfer
    push: Signal
    word: Signal
    room: Signal
    halt: Signal
    quiet: Signal
    idle: Signal
    error: Signal

    def __init__(self, size: EngineSize, word_bits: int) -> None:
        self.size = size
        super().__init__(
            {
                "axi": Out(channels(size.bus_bits, size.address_bits, "aw", "w", "b")),
                "request": In(Request(size)),
            }
            | {"push": In(1), "word": In(word_bits), "room": Out(1)}
            | {"halt": In(1), "quiet": Out(1), "idle": Out(1), "error": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, axi = self.size, self.axi
        m.submodules.bursts = bursts = Bursts(size)
        m.submodules.outbox = outbox = Fifo(len(self.word), 16, self.SLACK)
        wiring.connect(m, wiring.flipped(self.request), bursts.i)
        m.d.comb += [outbox.push.eq(self.push), outbox.word.eq(self.word), self.room.eq(outbox.room)]

        sending = Signal()
        more = Signal(range(size.burst_beats), reset_less=True)
        unanswered = Signal(range(MAX_UNANSWERED + 1))
        words, full = self._gather(m, outbox.o, sending & axi.wready)
        begins = bursts.o.valid & bursts.o.ready
        m.d.comb += [
            bursts.o.ready.eq(~axi.awvalid & ~sending & ~self.halt & (unanswered != MAX_UNANSWERED)),
            axi.awsize.eq(exact_log2(size.beat_bytes)),
            axi.awburst.eq(INCR),
            axi.wdata.eq(Cat(Cat(word, Const(0, WORD_BITS - len(word))) for word in words)),
            axi.wstrb.eq(-1),
            axi.wvalid.eq(sending & full),
            axi.wlast.eq(more == 0),
            axi.bready.eq(1),
            self.quiet.eq(unanswered == 0),
            self.idle.eq(self.quiet & bursts.i.ready),
        ]
        with m.If(axi.awready):
            m.d.sync += axi.awvalid.eq(0)
        with m.If(axi.wvalid & axi.wready):
            m.d.sync += [more.eq(more - 1), sending.eq(~axi.wlast)]
        with m.If(begins):
            m.d.sync += [axi.awvalid.eq(1), axi.awaddr.eq(bursts.address), axi.awlen.eq(bursts.o.payload)]
            m.d.sync += [sending.eq(1), more.eq(bursts.o.payload)]
        m.d.sync += [
            unanswered.eq(unanswered + begins - axi.bvalid),
            self.error.eq(axi.bvalid & axi.bresp[1]),
        ]
        return m

    def _gather(self, m: Module, words: stream.Interface, taken: Value) -> tuple[list[Value], Value]:
        """The words of a beat, and whether all are there. The last stays in the queue's own register."""
        held = [
            Signal.like(self.word, name=f"held_{i}", reset_less=True) for i in range(self.size.beat_words - 1)
        ]
        count = Signal(range(self.size.beat_words))
        full = count == len(held)
        m.d.comb += words.ready.eq(~full | taken)
        with m.If(words.valid & words.ready):
            m.d.sync += [count.eq(count + 1), Cat(held).eq(Cat(*held[1:], words.payload))]
        return [*held, words.payload], full & words.valid
