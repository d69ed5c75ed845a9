"""The host's way into the DRAM: single words, and the checksum of a range."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from hwgen.boards.dram import NATIVE, WORD_BITS
from hwgen.boards.host_bus import ACCESS
from hwgen.runtime.link.addresses import Checksum


class HostMemory(wiring.Component):
    """One DRAM access at a time. `words` must be left alone while a checksum runs."""

    words: Any
    checksum: Any
    dram: Any

    def __init__(self) -> None:
        super().__init__({"words": In(ACCESS), "checksum": In(ACCESS), "dram": Out(NATIVE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        words, registers, dram = self.words, self.checksum, self.dram
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=32).create()
        # Both count 32-bit words.
        position, remaining = Signal(28), Signal(29)
        summing, waiting, feed = Signal(), Signal(), Signal()
        lane = Signal(2, reset_less=True)
        line = Signal(WORD_BITS, reset_less=True)
        word = Signal(32, reset_less=True)

        m.d.comb += [dram.write_data.eq(words.write_data.replicate(4)), words.read_data.eq(word)]
        m.d.comb += [crc.data.eq(word), crc.valid.eq(feed)]
        m.d.sync += [
            dram.write_strobes.eq(0xF << Cat(Const(0, 2), lane)),
            word.eq(line.word_select(lane, 32)),
        ]
        m.d.sync += [words.done.eq(0), feed.eq(0)]
        with m.If(dram.read_valid):
            m.d.sync += line.eq(dram.read_data)
        with m.If(words.start):
            m.d.sync += waiting.eq(1)

        with m.FSM() as fsm:
            with m.State("idle"):
                m.d.sync += [summing.eq(~waiting), dram.write.eq(waiting & words.write)]
                with m.If(waiting):
                    m.d.sync += [dram.address.eq(words.address[2:]), lane.eq(words.address), waiting.eq(0)]
                with m.Else():
                    m.d.sync += [dram.address.eq(position[2:]), lane.eq(position)]
                with m.If(waiting | (remaining != 0)):
                    m.next = "command"
            with m.State("command"):
                m.d.comb += dram.valid.eq(1)
                with m.If(dram.ready):
                    m.next = "data"
            with m.State("data"):
                with m.If(dram.read_valid | dram.write_taken):
                    m.next = "deliver"
            with m.State("deliver"):
                m.d.sync += [words.done.eq(~summing), feed.eq(summing), lane.eq(lane + 1)]
                with m.If(summing):
                    m.d.sync += [position.eq(position + 1), remaining.eq(remaining - 1)]
                with m.If(~summing | (lane == 3) | (remaining <= 1)):
                    m.next = "idle"

        m.d.sync += registers.done.eq(registers.start)
        written = registers.start & registers.write
        with m.Switch(registers.address[:2]):
            with m.Case(Checksum.START // 4 % 4):
                with m.If(written):
                    m.d.sync += position.eq(registers.write_data[2:])
            with m.Case(Checksum.BYTES // 4 % 4):
                m.d.comb += registers.read_data.eq((remaining != 0) | feed | ~fsm.ongoing("idle"))
                with m.If(written):
                    m.d.sync += remaining.eq(registers.write_data[2:])
                    m.d.comb += crc.start.eq(1)
            with m.Case(Checksum.RESULT // 4 % 4):
                m.d.comb += registers.read_data.eq(crc.crc)
        return m
