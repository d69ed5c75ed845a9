"""The engine's AXI4-Lite registers, on its own clock, as a device of the host bus."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In

from hwgen.boards.host_bus import ACCESS, region_offset


class AxiRegisters(wiring.Component):
    """Only the two pulses cross clocks through synchronisers: the rest is steady while it is looked at."""

    bus: Any

    def __init__(self, axi: Any, bus_domain: str) -> None:
        self._axi, self._domain = axi, bus_domain
        super().__init__({"bus": In(ACCESS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi, bus = self._axi, self.bus
        m.submodules.start = start = cdc.PulseSynchronizer(self._domain, "sync")
        m.submodules.done = done = cdc.PulseSynchronizer("sync", self._domain)
        answer = Signal(32, reset_less=True)
        m.d.comb += [start.i.eq(bus.start), bus.done.eq(done.o), bus.read_data.eq(answer)]
        m.d.comb += [axi.awaddr.eq(region_offset(bus) << 2), axi.araddr.eq(region_offset(bus) << 2)]
        m.d.comb += [axi.wdata.eq(bus.write_data), axi.wstrb.eq(0xF), axi.bready.eq(1), axi.rready.eq(1)]
        m.d.comb += done.i.eq(axi.bvalid | axi.rvalid)

        for valid, ready, wanted in [
            (axi.awvalid, axi.awready, bus.write),
            (axi.wvalid, axi.wready, bus.write),
            (axi.arvalid, axi.arready, ~bus.write),
        ]:
            m.d.sync += valid.eq(start.o & wanted | valid & ~ready)
        with m.If(axi.rvalid):
            m.d.sync += answer.eq(axi.rdata)
        return m
