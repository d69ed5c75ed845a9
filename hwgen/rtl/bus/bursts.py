"""Cutting a transfer into AXI bursts."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.size import EngineSize


class Transfer(wiring.PureInterface):
    """`more + 1` beats from `address`. It starts a burst's worth of memory, or ends inside one."""

    address: Signal
    more: Signal
    valid: Signal
    ready: Signal


class Request(wiring.Signature):
    """The signature of a `Transfer`."""

    def __init__(self, size: EngineSize) -> None:
        super().__init__(
            {"address": Out(size.address_bits), "more": Out(24), "valid": Out(1), "ready": In(1)}
        )


class Bursts(wiring.Component):
    """`o.payload` is a burst's length less one, as AXI has it, and `address` is where it starts."""

    i: Transfer
    o: stream.Interface
    address: Signal

    def __init__(self, size: EngineSize) -> None:
        self.size = size
        length = stream.Signature(range(size.burst_beats))
        super().__init__({"i": In(Request(size)), "o": Out(length), "address": Out(size.address_bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        in_beat, in_burst = exact_log2(self.size.beat_bytes), exact_log2(self.size.burst_beats)
        beat = Signal(self.size.address_bits - in_beat, reset_less=True)
        more = Signal.like(self.i.more, reset_less=True)
        last = Signal(reset_less=True)
        active = Signal()

        m.d.comb += [
            self.i.ready.eq(~active),
            self.address.eq(Cat(Const(0, in_beat), beat)),
            self.o.payload.eq(Mux(last, more, self.size.burst_beats - 1)),
        ]
        with m.If(~active):
            m.d.sync += [active.eq(self.i.valid), beat.eq(self.i.address[in_beat:]), more.eq(self.i.more)]
        with m.Elif(~self.o.valid):
            m.d.sync += [self.o.valid.eq(1), last.eq(more[in_burst:] == 0)]
        with m.Elif(self.o.ready):
            m.d.sync += [self.o.valid.eq(0), active.eq(~last)]
            m.d.sync += [beat[in_burst:].eq(beat[in_burst:] + 1), more[in_burst:].eq(more[in_burst:] - 1)]
        return m
