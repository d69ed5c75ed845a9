"""From the bus's beats to rows of any width."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.layout import Packing


class Unpacker(wiring.Component):
    """Hardware twin of `Packing`. Rows come straight from registers, a beat or a row every cycle."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self, packing: Packing) -> None:
        self.packing = packing
        super().__init__(
            {"i": In(stream.Signature(packing.bus_bits)), "o": Out(stream.Signature(packing.row_bits))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, own, share = self.packing.bus_bits, self.packing.own, self.packing.share
        beats = Signal(own * bus, reset_less=True)
        shared = Signal(bus if share > 1 else 0, reset_less=True)
        row = Signal(range(share))
        last_row = row == share - 1
        m.d.comb += self.o.payload.eq(Cat(beats, shared))

        if not own:
            m.d.comb += self.i.ready.eq(~self.o.valid | self.o.ready & last_row)
            with m.If(self.i.ready):
                m.d.sync += [shared.eq(self.i.payload), self.o.valid.eq(self.i.valid), row.eq(0)]
            with m.Elif(self.o.ready):
                m.d.sync += [shared.eq(shared >> bus // share), row.eq(row + 1)]
            return m

        beat = Signal(range(own))
        opening = Signal(init=share > 1)
        m.d.comb += self.i.ready.eq(~self.o.valid | self.o.ready)
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [self.o.valid.eq(0), shared.eq(shared >> bus // share)]
        with m.If(self.i.valid & self.i.ready):
            with m.If(opening):
                m.d.sync += [shared.eq(self.i.payload), opening.eq(0)]
            with m.Else():
                m.d.sync += beats.eq(Cat(beats[bus:], self.i.payload))
                m.d.sync += beat.eq(Mux(beat == own - 1, 0, beat + 1))
                with m.If(beat == own - 1):
                    m.d.sync += [self.o.valid.eq(1), row.eq(row + 1), opening.eq(last_row & (share > 1))]
        return m
