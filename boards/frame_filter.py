"""Keeps, of all that an Ethernet wire carries, the whole and undamaged frames that are for the board.

The wire cannot be stalled, and the stack behind this takes a fifth of its rate. So a frame is written to a
ring buffer as it comes, and shown to the reader only once its end has proved it good. Otherwise the write
pointer goes back, and the frame has cost no room. A frame that does not fit is dropped whole in that way too.
"""

from collections.abc import Mapping

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import crc, data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.runtime.link.addresses import UDP_PORT

# Locally administered; the board's IP address makes up the other four bytes.
MAC_PREFIX = 0x0268
BUFFER_BYTES = 2048
# IEEE 802.3's bounds on a frame, with its checksum.
SHORTEST, LONGEST = 64, 1518
_START_OF_FRAME = 0xD5
# `full` is two cycles old when it stops the writes.
_SLACK = 4

BYTE = data.StructLayout({"data": 8, "last": 1})


def _wanted(ip_address: Value) -> list[Mapping[int, Value]]:
    """Etherbone, and ARP: the fields that each must have, by their offsets in the frame."""
    etherbone = {
        0: Cat(ip_address, Const(MAC_PREFIX, 16)),
        12: Const(0x0800_45, 24),  # IPv4 with no options
        23: Const(17, 8),  # UDP
        30: ip_address,
        36: Const(UDP_PORT, 16),
        42: Const(0x4E6F, 16),
    }
    return [etherbone, {12: Const(0x0806, 16), 38: ip_address}]


class FrameFilter(wiring.Component):
    """`i` is valid all through a frame and its preamble. `o` gives it from its start-of-frame byte on."""

    i: stream.Interface
    o: stream.Interface
    ip_address: Signal

    def __init__(self) -> None:
        ports = {"i": In(stream.Signature(8, always_ready=True)), "o": Out(stream.Signature(BYTE))}
        super().__init__({**ports, "ip_address": In(32)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.buffer = buffer = memory.Memory(shape=BYTE, depth=BUFFER_BYTES, init=[])
        m.submodules.checksum = checksum = crc.catalog.CRC32_ETHERNET(8).create()
        write, read = buffer.write_port(), buffer.read_port()
        head, kept, tail = (Signal(range(2 * BUFFER_BYTES), name=name) for name in ("head", "kept", "tail"))
        offset, byte = Signal(range(LONGEST + 1)), Signal(8)
        hunting, in_body, storing, full, long_enough, spoiled, good = (Signal() for _ in range(7))

        m.d.sync += [byte.eq(self.i.payload), in_body.eq(0), storing.eq(0)]
        m.d.sync += full.eq((head - tail)[: len(head)] >= BUFFER_BYTES - _SLACK)
        m.d.comb += [checksum.start.eq(hunting), checksum.valid.eq(in_body), checksum.data.eq(byte)]
        m.d.comb += [
            write.addr.eq(head),
            write.data.eq(Cat(byte, ~self.i.valid)),
            write.en.eq(storing & ~full),
        ]
        with m.If(write.en):
            m.d.sync += head.eq(head + 1)
        with m.If(storing & full):
            m.d.sync += spoiled.eq(1)
        header = in_body & ~long_enough
        matches = [_matching(m, fields, offset, byte, header, hunting) for fields in _wanted(self.ip_address)]

        with m.FSM():
            with m.State("hunt"):
                m.d.comb += hunting.eq(1)
                m.d.sync += [offset.eq(0), long_enough.eq(0), spoiled.eq(0)]
                with m.If(self.i.valid & (self.i.payload == _START_OF_FRAME)):
                    m.d.sync += storing.eq(1)
                    m.next = "body"
            with m.State("body"):
                with m.If(self.i.valid):
                    m.d.sync += [storing.eq(1), in_body.eq(1), offset.eq(offset + 1)]
                    with m.If(offset == SHORTEST - 1):
                        m.d.sync += long_enough.eq(1)
                    with m.If(offset == LONGEST):
                        m.d.sync += spoiled.eq(1)
                with m.Else():
                    m.next = "judge"
            with m.State("judge"):
                m.d.sync += good.eq(checksum.match_detected & long_enough & ~spoiled & Cat(*matches).any())
                m.next = "keep or drop"
            with m.State("keep or drop"):
                with m.If(good):
                    m.d.sync += kept.eq(head)
                with m.Else():
                    m.d.sync += head.eq(kept)
                m.next = "hunt"

        m.d.comb += [
            read.addr.eq(tail),
            read.en.eq(self.o.ready | ~self.o.valid),
            self.o.payload.eq(read.data),
        ]
        with m.If(read.en):
            m.d.sync += self.o.valid.eq(tail != kept)
            with m.If(tail != kept):
                m.d.sync += tail.eq(tail + 1)
        return m


def _matching(
    m: Module, fields: Mapping[int, Value], offset: Value, byte: Value, header: Value, restart: Value
) -> Signal:
    """Whether the frame so far has these fields. `byte` and `header` are a cycle behind `offset`."""
    expected, checked, matches = Signal(8), Signal(), Signal()
    m.d.sync += [expected.eq(0), checked.eq(0)]
    with m.Switch(offset[: (SHORTEST - 1).bit_length()]):
        for start, field in fields.items():
            for index, place in enumerate(reversed(range(len(field) // 8)), start):
                with m.Case(index):
                    m.d.sync += [expected.eq(field.word_select(place, 8)), checked.eq(1)]
    with m.If(restart):
        m.d.sync += matches.eq(1)
    with m.Elif(header & checked & (byte != expected)):
        m.d.sync += matches.eq(0)
    return matches
