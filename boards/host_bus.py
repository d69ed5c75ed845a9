"""The bus between the host links and a board top's registers, at `runtime.link.addresses`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from amaranth import Array, Module, Mux, Signal, Value
from amaranth.lib import cdc, memory, wiring
from amaranth.lib.wiring import In, Out

from hwgen.runtime.link.addresses import REGION_BYTES, Control, Region

# Word addresses. `request` is held until `ack`, as in Wishbone.
LINK = wiring.Signature(
    {
        "request": Out(1),
        "write": Out(1),
        "address": Out(30),
        "write_data": Out(32),
        "ack": In(1),
        "read_data": In(32),
    }
)
# `start` and `done` are pulses. The request stays steady from one to the other.
ACCESS = wiring.Signature(
    {
        "start": Out(1),
        "write": Out(1),
        "address": Out(28),
        "write_data": Out(32),
        "done": In(1),
        "read_data": In(32),
    }
)


def region_offset(bus: Any) -> Any:
    """The word's number within its region."""
    return bus.address[: (REGION_BYTES // 4 - 1).bit_length()]


class Switch(wiring.Component):
    """Serves one link at a time. An address that no device has reads as 0.

    A link that gives up on a device frees the switch, so a stuck device does not take the others with it.
    """

    links: list[Any]

    def __init__(self, links: int, devices: Mapping[Region, Any]) -> None:
        self._devices = devices
        super().__init__({"links": In(LINK).array(links)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        turn = Signal(range(len(self.links)))
        link = Array(self.links)[turn]
        write = Signal(reset_less=True)
        address = Signal(30, reset_less=True)
        write_data = Signal(32, reset_less=True)
        read_data = Signal(32, reset_less=True)
        chosen = Signal(len(self._devices))
        start, ack = Signal(), Signal()

        for index, each in enumerate(self.links):
            m.d.comb += [each.read_data.eq(read_data), each.ack.eq(ack & (turn == index))]
        done, answer = chosen == 0, 0
        for selected, bus in zip(chosen, self._devices.values(), strict=True):
            m.d.comb += [bus.start.eq(start & selected), bus.write.eq(write)]
            m.d.comb += [bus.address.eq(address), bus.write_data.eq(write_data)]
            done |= selected & bus.done
            answer |= selected.replicate(32) & bus.read_data

        m.d.sync += [start.eq(0), ack.eq(0), read_data.eq(answer)]
        with m.FSM():
            with m.State("idle"):
                m.d.sync += [write.eq(link.write), address.eq(link.address), write_data.eq(link.write_data)]
                with m.If(link.request):
                    m.next = "decode"
                with m.Else():
                    m.d.sync += turn.eq(turn + 1)
            with m.State("decode"):
                for selected, region in zip(chosen, self._devices, strict=True):
                    size = Region.MEMORY if region == Region.MEMORY else REGION_BYTES
                    m.d.sync += selected.eq(address[(size // 4 - 1).bit_length() :] == region // size)
                m.d.sync += start.eq(1)
                m.next = "wait"
            with m.State("wait"):
                with m.If(done | ~link.request):
                    m.d.sync += ack.eq(link.request)
                    m.next = "acknowledge"
            with m.State("acknowledge"):
                m.next = "idle"
        return m


class Window(wiring.Component):
    """Lets a link on another clock reach `length` bytes of the memory from `start`, and nothing else.

    Etherbone does not check who sent a frame, so the host opens the window only on the chunk that it is
    moving, and checksums that over the UART afterwards.
    """

    i: Any
    o: Any

    def __init__(self, start: Value, length: Value, i_domain: str, o_domain: str) -> None:
        self._start, self._length, self._domains = start, length, (i_domain, o_domain)
        super().__init__({"i": In(LINK), "o": Out(LINK)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        near, far = (m.d[domain] for domain in self._domains)
        m.submodules.begin = begin = cdc.PulseSynchronizer(*self._domains)
        m.submodules.end = end = cdc.PulseSynchronizer(*reversed(self._domains))
        busy, address = Signal(), Signal(30, reset_less=True)
        inside = i.address < self._length[2:]
        shifted = (self._start[2:] + i.address[: len(self._length) - 2])[:28] | Region.MEMORY // 4
        near += [busy.eq(i.request & ~i.ack), address.eq(Mux(inside, shifted, Region.NOTHING // 4))]
        m.d.comb += [begin.i.eq(i.request & ~busy), end.i.eq(o.ack), i.ack.eq(end.o)]
        m.d.comb += [o.address.eq(address), o.write.eq(i.write), o.write_data.eq(i.write_data)]
        far += o.request.eq(begin.o | o.request & ~o.ack)
        with m.If(o.ack):
            far += i.read_data.eq(o.read_data)
        return m


class Rom(wiring.Component):
    bus: Any

    def __init__(self, image: bytes) -> None:
        self._words: Sequence[int] = np.frombuffer(image, "<u4").tolist()
        super().__init__({"bus": In(ACCESS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A round depth keeps the netlist the same when only the clock in the description changes.
        depth = 1 << (len(self._words) - 1).bit_length()
        m.submodules.words = words = memory.Memory(
            shape=32, depth=depth, init=self._words, attrs={"rom_style": "block"}
        )
        port = words.read_port()
        m.d.comb += [port.addr.eq(self.bus.address), self.bus.read_data.eq(port.data)]
        m.d.sync += self.bus.done.eq(self.bus.start)
        return m


class ControlRegisters(wiring.Component):
    bus: Any

    def __init__(self, widths: Mapping[Control, int]) -> None:
        self.values = {
            register: Signal(width, name=register.name.lower()) for register, width in widths.items()
        }
        super().__init__({"bus": In(ACCESS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += self.bus.done.eq(self.bus.start)
        with m.Switch(self.bus.address[: (len(Control) - 1).bit_length()]):
            for register, value in self.values.items():
                with m.Case((register - Region.CONTROL) // 4):
                    m.d.comb += self.bus.read_data.eq(value)
                    with m.If(self.bus.start & self.bus.write):
                        m.d.sync += value.eq(self.bus.write_data)
        return m
