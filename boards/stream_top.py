"""An NTT core or a polynomial accelerator on a board: a PLL, a UART, and a queue for each stream."""

from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Elaboratable, Module, ResetSignal, Signal, Value
from amaranth.hdl import DomainRenamer
from amaranth.lib import cdc, fifo, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In

from hwgen.boards import clocks, links
from hwgen.boards.board import Board
from hwgen.boards.host_bus import ACCESS, ControlRegisters, Rom, Switch
from hwgen.records import Json
from hwgen.rtl.poly import AxiStreamTop
from hwgen.runtime.link.addresses import Control, Region, rom_image
from hwgen.runtime.link.streams import CHECKSUM

_QUEUE_WORDS = 256


class _AxiStream(wiring.PureInterface):
    tdata: Signal
    tvalid: Signal
    tready: Signal


class StreamTop(Elaboratable):
    """All of `core`'s ports are AXI4-Stream. `hurry` divides the wait after power-on."""

    def __init__(
        self, board: Board, core: AxiStreamTop, identity: Json, clock: clocks.CoreClock, hurry: int = 1
    ) -> None:
        self._board, self._core, self._identity = board, core, identity
        self._clock, self._hurry = clock, hurry

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains += [ClockDomain("sync"), ClockDomain("host")]
        locked, held = Signal(), Signal(init=1, reset_less=True)
        m.submodules.pll = self._clock.build(
            platform, clocks.oscillator(m, platform), Signal(), ClockSignal("host"), locked
        )
        # The oscillator's pad may belong to the PLL alone, so the wait is counted on the PLL's output.
        waiting = clocks.power_on_reset(m, ClockSignal("host"), clocks.POWER_ON_CYCLES // self._hurry)
        m.submodules.reset = cdc.ResetSynchronizer(waiting | ~locked, domain="host")

        streams = _Streams(self._core)
        description = {
            **self._identity,
            "board": self._board.name,
            "clock_mhz": self._clock.mhz,
            "streams": streams.description,
            "checksum": True,
        }
        rom = Rom(rom_image(description))
        control = ControlRegisters({Control.SCRATCH: 32, Control.CORE_RESET: 1})
        switch = Switch(1, {Region.ROM: rom.bus, Region.CONTROL: control.bus, Region.CORE: streams.bus})
        for name, part in {"rom": rom, "control": control, "switch": switch}.items():
            m.submodules[name] = DomainRenamer("host")(part)
        m.submodules.uart = links.uart_bridge(platform, self._board, switch.links[0], "host", self._clock.mhz)

        m.d.host += held.eq(control.values[Control.CORE_RESET] | ResetSignal("host"))
        m.d.comb += [ClockSignal().eq(ClockSignal("host")), ResetSignal().eq(held)]
        m.submodules.streams = streams
        m.submodules.core = self._core
        return m


class _Streams(wiring.Component):
    """Two registers for each stream: its words, and how many can be written or read without waiting.

    A beat is `tdata`, then any `tuser`, padded to whole words. `tlast` is dropped.
    One more register has the checksum that `hwgen.runtime.link.streams` describes.
    """

    bus: Any

    def __init__(self, core: AxiStreamTop) -> None:
        self._ports = [
            (getattr(core, name), member.flow == In) for name, member in core.signature.members.items()
        ]
        self.description = [
            {"name": name, "data_bits": len(port.tdata), "words": _words(port)}
            for name, (port, _) in zip(core.signature.members, self._ports, strict=True)
        ]
        super().__init__({"bus": In(ACCESS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus = self.bus
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=32).create()
        summing, summed = Signal(), Signal(32, reset_less=True)
        m.d.comb += [crc.valid.eq(summing), crc.data.eq(summed)]
        m.d.sync += [bus.done.eq(bus.start), summing.eq(0)]
        at_checksum = bus.address[:5] == (CHECKSUM - Region.CORE) // 4
        for index, (port, inwards) in enumerate(self._ports):
            m.submodules[f"queue{index}"] = queue = fifo.SyncFIFOBuffered(width=32, depth=_QUEUE_WORDS)
            here = bus.address[1:5] == index
            moved = Signal(name=f"moved{index}")
            m.d.sync += moved.eq(bus.start & here & ~bus.address[0] & (bus.write == int(inwards)))
            if inwards:
                m.d.comb += [queue.w_data.eq(bus.write_data), queue.w_en.eq(moved)]
                _gather(m, queue, port)
                word, count, possible = bus.write_data, _QUEUE_WORDS - queue.w_level, queue.w_rdy
            else:
                m.d.comb += queue.r_en.eq(moved)
                _scatter(m, port, queue)
                word, count, possible = queue.r_data, queue.r_level, queue.r_rdy
            with m.If(moved & possible):
                m.d.sync += [summing.eq(1), summed.eq(word ^ index)]
            with m.If(here & bus.address[0]):
                m.d.sync += bus.read_data.eq(count.as_unsigned()[: len(queue.r_level)])
            with m.Elif(here):
                m.d.sync += bus.read_data.eq(0 if inwards else word)
        with m.If(at_checksum):
            m.d.sync += bus.read_data.eq(crc.crc)
        return m


def _beat(port: _AxiStream) -> Value:
    return Cat(port.tdata, getattr(port, "tuser", Cat()))


def _words(port: _AxiStream) -> int:
    return -(-len(_beat(port)) // 32)


def _gather(m: Module, queue: fifo.SyncFIFOBuffered, port: _AxiStream) -> None:
    words = _words(port)
    beat, filled = Signal(32 * words, reset_less=True), Signal(words)
    m.d.comb += [_beat(port).eq(beat), port.tvalid.eq(filled[0]), queue.r_en.eq(~filled[0])]
    with m.If(port.tvalid & port.tready):
        m.d.sync += filled.eq(0)
    with m.If(queue.r_en & queue.r_rdy):
        m.d.sync += [beat.eq(Cat(beat[32:], queue.r_data)), filled.eq(Cat(filled[1:], 1))]


def _scatter(m: Module, port: _AxiStream, queue: fifo.SyncFIFOBuffered) -> None:
    words = _words(port)
    beat, filled = Signal(32 * words, reset_less=True), Signal(words)
    m.d.comb += [port.tready.eq(~filled[0]), queue.w_data.eq(beat), queue.w_en.eq(filled[0])]
    with m.If(port.tready):
        m.d.sync += [beat.eq(_beat(port)), filled.eq(port.tvalid.replicate(words))]
    with m.Elif(queue.w_rdy):
        m.d.sync += [beat.eq(beat >> 32), filled.eq(filled >> 1)]
