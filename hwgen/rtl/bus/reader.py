"""The read half of the engine's AXI master, shared by the rotation key and everything else."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.size import EngineSize
from hwgen.rtl.bus.axi import INCR, channels
from hwgen.rtl.bus.bursts import Bursts, Request, Transfer
from hwgen.rtl.storage import Fifo


class Reader(wiring.Component):
    """Neither client can block the other: `key` asks only for what it can take, and `data` has an inbox.

    When both wait, `key` gets `key_turns` bursts to one. With `halt` set no burst starts, and `quiet`
    says that none is in flight.
    """

    axi: Any
    key_request: Transfer
    data_request: Transfer
    key: stream.Interface
    data: stream.Interface
    halt: Signal
    quiet: Signal
    error: Signal

    def __init__(self, size: EngineSize, key_turns: int) -> None:
        self.size, self.key_turns = size, key_turns
        beats = stream.Signature(size.bus_bits)
        super().__init__(
            {
                "axi": Out(channels(size.bus_bits, size.address_bits, "ar", "r")),
                "halt": In(1),
                "quiet": Out(1),
                "error": Out(1),
            }
            | {"key_request": In(Request(size)), "key": Out(beats)}
            | {"data_request": In(Request(size)), "data": Out(beats)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, axi = self.size, self.axi
        m.submodules.key_bursts = key = Bursts(size)
        m.submodules.data_bursts = data = Bursts(size)
        m.submodules.inbox = inbox = Fifo(size.bus_bits, size.inbox_beats)
        wiring.connect(m, wiring.flipped(self.key_request), key.i)
        wiring.connect(m, wiring.flipped(self.data_request), data.i)
        wiring.connect(m, inbox.o, wiring.flipped(self.data))

        # Bursts are answered in order, so a ring of bits remembers whose each is.
        for_key = Signal(size.reads)
        asked, answered = Signal(range(2 * size.reads)), Signal(range(2 * size.reads))
        claimed, taken = Signal(range(size.inbox_beats + 1)), Signal()
        streak = Signal(range(self.key_turns + 1))
        may_ask, fits = Signal(), Signal()
        # These two lag by a cycle, in which `arvalid` is set and nothing is chosen.
        m.d.sync += may_ask.eq((asked ^ answered) != size.reads)
        m.d.sync += fits.eq(claimed <= size.inbox_beats - size.burst_beats)

        chosen = key.o.ready | data.o.ready
        choose = ~axi.arvalid & ~chosen & may_ask & ~self.halt
        data_waits = data.o.valid & fits
        key_wins = key.o.valid & ~(data_waits & (streak == self.key_turns))
        m.d.sync += [key.o.ready.eq(choose & key_wins), data.o.ready.eq(choose & data_waits & ~key_wins)]
        m.d.comb += [axi.arsize.eq(exact_log2(size.beat_bytes)), axi.arburst.eq(INCR)]
        m.d.sync += axi.arvalid.eq(chosen | axi.arvalid & ~axi.arready)
        with m.If(chosen):
            m.d.sync += [
                axi.araddr.eq(Mux(key.o.ready, key.address, data.address)),
                axi.arlen.eq(Mux(key.o.ready, key.o.payload, data.o.payload)),
                for_key.bit_select(asked[:-1], 1).eq(key.o.ready),
                asked.eq(asked + 1),
                streak.eq(Mux(key.o.ready, streak + (streak != self.key_turns), 0)),
            ]
        m.d.sync += taken.eq(inbox.o.valid & inbox.o.ready)
        with m.If(data.o.ready):
            m.d.sync += claimed.eq(claimed + data.o.payload + ~taken)
        with m.Else():
            m.d.sync += claimed.eq(claimed - taken)

        beat = Signal(size.bus_bits, reset_less=True)
        is_key = for_key.bit_select(answered[:-1], 1)
        arrives = axi.rvalid & axi.rready
        m.d.comb += [
            axi.rready.eq(~self.key.valid | self.key.ready),
            self.quiet.eq((asked == answered) & ~chosen),
        ]
        m.d.comb += [self.key.payload.eq(beat), inbox.word.eq(beat)]
        m.d.sync += [inbox.push.eq(arrives & ~is_key), self.error.eq(arrives & axi.rresp[1])]
        with m.If(axi.rready):
            m.d.sync += [beat.eq(axi.rdata), self.key.valid.eq(axi.rvalid & is_key)]
        with m.If(arrives & axi.rlast):
            m.d.sync += answered.eq(answered + 1)
        return m
