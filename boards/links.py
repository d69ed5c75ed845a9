"""LiteX's UART and Ethernet bridges, as masters of the host bus."""

from types import SimpleNamespace
from typing import Any

import migen
from amaranth import ClockDomain, ClockSignal, Instance, Module, ResetSignal, Signal, Value
from amaranth.hdl import DomainRenamer, IOValue
from amaranth.lib import cdc
from liteeth.common import eth_phy_description
from liteeth.core import LiteEthUDPIPCore
from liteeth.core.udp import LiteEthUDPUserPort
from liteeth.frontend.etherbone import LiteEthEtherbone
from liteeth.mac.gap import LiteEthMACGap
from liteeth.phy.ecp5rgmii import LiteEthPHYRGMII
from litex.soc.cores.uart import RS232PHY, Stream2Wishbone
from litex.soc.interconnect import stream
from litex.soc.interconnect.packet import PacketFIFO

from hwgen.boards.board import Board, Ethernet
from hwgen.boards.clocks import raw_pins
from hwgen.boards.frame_filter import BUFFER_BYTES, MAC_PREFIX, FrameFilter
from hwgen.boards.litex_block import LitexBlock
from hwgen.runtime.link.addresses import UDP_PORT

RGMII_MHZ = 125
# PHYs want their reset held for 10 ms.
_PHY_RESET_SECONDS = 0.012


def uart_bridge(platform: Any, board: Board, link: Any, domain: str, clock_mhz: float) -> Instance:
    board.require_baud(clock_mhz)
    block = LitexBlock("uart_bridge", board.chip.family)
    block.domain("sys", ClockSignal(domain), ResetSignal(domain))
    pins = platform.request("uart", 0, dir="-")
    pads = block.pads({"rx": ("i", raw_pins(pins.rx)), "tx": ("o", raw_pins(pins.tx))})
    phy = RS232PHY(pads, clock_mhz * 1e6, board.baud)
    # The line cannot be stalled, so bytes wait here while a write waits for the DRAM's refresh.
    waiting = stream.SyncFIFO([("data", 8)], 4)
    bridge = Stream2Wishbone(SimpleNamespace(source=waiting.source, sink=phy.sink), clock_mhz * 1e6)
    block.module.submodules += [phy, waiting, bridge]
    block.module.comb += phy.source.connect(waiting.sink)
    _join(block, bridge.wishbone, link)
    return block.instance(platform)


def ethernet_bridge(
    platform: Any,
    ethernet: Ethernet,
    link: Any,
    ip_address: Value,
    restart: Value,
    domain: str,
    clock_mhz: float,
    hurry: int,
) -> Module:
    """Etherbone at `ip_address`. `hurry` divides the time for which the PHY is reset after power-on.

    `restart`, from any clock, resets all but the PHY, which would take seconds to negotiate again.
    """
    m, block = Module(), LitexBlock("ethernet_bridge")
    m.domains.wire = wire = ClockDomain(local=True)
    cycles = int(_PHY_RESET_SECONDS * clock_mhz * 1e6) // hurry
    waited, phy_running, stack_reset = Signal(range(cycles + 1)), Signal(), Signal()
    m.d[domain] += phy_running.eq(waited == cycles)
    with m.If(waited != cycles):
        m.d[domain] += waited.eq(waited + 1)
    m.submodules.restart = cdc.FFSynchronizer(restart | ~phy_running, stack_reset, o_domain=domain, init=1)
    block.domain("sys", ClockSignal(domain), stack_reset)

    clocks, pads, reset_pin = _rgmii_pads(block, platform)
    delays = {"tx_delay": ethernet.tx_delay_ns * 1e-9, "rx_delay": ethernet.rx_delay_ns * 1e-9}
    phy = LiteEthPHYRGMII(clocks, pads, with_hw_init_reset=False, with_inband_status=False, **delays)
    block.module.comb += [
        phy.crg._reset.storage.eq(migen.ResetSignal()),
        block.output("wire_clock", wire.clk).eq(phy.crg.cd_eth_rx.clk),
        block.output("wire_reset", wire.rst).eq(phy.crg.cd_eth_rx.rst),
    ]
    if reset_pin is not None:
        block.module.comb += block.output("rst_n", reset_pin).eq(block.input("phy_running", phy_running))
    frames = FrameFilter()
    m.submodules.frames = DomainRenamer("wire")(frames)
    m.d.comb += frames.ip_address.eq(ip_address)
    source, sink = _filtered(block, phy, frames), _sending_whole_frames(block.module, phy)

    address = block.input("ip_address", ip_address)
    mac = migen.Signal(48)
    block.module.comb += mac.eq(migen.Cat(address, migen.Constant(MAC_PREFIX, 16)))
    # The stack takes a byte a cycle of a slow clock: its handshakes run deep, and this leaves almost nothing
    # at 125 MHz. That is below the line's rate, so whole frames are buffered in both directions.
    stack = LiteEthUDPIPCore(
        SimpleNamespace(dw=8, sink=sink, source=source, integrated_ifg_inserter=True),
        mac,
        address,
        clock_mhz * 1e6,
        with_icmp=False,
        with_ip_broadcast=False,
        with_sys_datapath=True,
        tx_cdc_depth=16,
        rx_cdc_depth=16,
    )
    udp = _replying_to_sender(block.module, stack.udp.crossbar.get_port(UDP_PORT, dw=32))
    etherbone = LiteEthEtherbone(udp, UDP_PORT, buffer_depth=256)
    block.module.submodules += [phy, stack, etherbone]

    _join(block, etherbone.wishbone.bus, link)
    m.submodules.stack = block.instance(platform)
    return m


def _rgmii_pads(block: LitexBlock, platform: Any) -> tuple[Any, Any, IOValue | None]:
    pins = platform.request("eth_rgmii", 0, dir="-")
    platform.add_clock_constraint(raw_pins(pins.rx_clk), RGMII_MHZ * 1e6)
    clocks = block.pads({"rx": ("i", raw_pins(pins.rx_clk)), "tx": ("o", raw_pins(pins.tx_clk))})
    # Amaranth's board files spell the control pins both ways, and not all have a reset.
    spellings = {
        "rx_ctl": ("i", ["rx_ctl", "rx_ctrl"]),
        "tx_ctl": ("o", ["tx_ctl", "tx_ctrl"]),
        "rx_data": ("i", ["rx_data"]),
        "tx_data": ("o", ["tx_data"]),
    }
    pads = block.pads(
        {
            pad: (direction, raw_pins(getattr(pins, name)))
            for pad, (direction, names) in spellings.items()
            for name in names
            if hasattr(pins, name)
        }
    )
    return clocks, pads, raw_pins(pins.rst) if hasattr(pins, "rst") else None


def _filtered(block: LitexBlock, phy: Any, frames: FrameFilter) -> Any:
    buffer = migen.ClockDomainsRenamer("eth_rx")(stream.Buffer(eth_phy_description(8), pipe_ready=True))
    block.module.submodules += buffer
    block.module.comb += [
        block.output("wire_valid", frames.i.valid).eq(phy.source.valid),
        block.output("wire_data", frames.i.payload).eq(phy.source.data),
        block.output("frame_ready", frames.o.ready).eq(buffer.sink.ready),
        buffer.sink.valid.eq(block.input("frame_valid", frames.o.valid)),
        buffer.sink.data.eq(block.input("frame_data", frames.o.payload.data)),
        buffer.sink.last.eq(block.input("frame_last", frames.o.payload.last)),
    ]
    return buffer.source


def _sending_whole_frames(module: Any, phy: Any) -> Any:
    layout = eth_phy_description(8)
    stages = [
        PacketFIFO(layout, BUFFER_BYTES, param_depth=2, buffered=True),
        stream.Buffer(layout, pipe_ready=True),
        LiteEthMACGap(8),
        stream.Buffer(layout),
    ]
    module.submodules += [*map(migen.ClockDomainsRenamer("eth_tx"), stages), stream.Pipeline(*stages, phy)]
    return stages[0].sink


def _replying_to_sender(module: Any, port: Any) -> Any:
    """A UDP core for Etherbone, whose replies would otherwise go to a fixed port that the host must own."""
    inner = LiteEthUDPUserPort(32)
    module.comb += [port.source.connect(inner.source), inner.sink.connect(port.sink, omit={"dst_port"})]
    module.sync += migen.If(port.source.valid, port.sink.dst_port.eq(port.source.src_port))
    return SimpleNamespace(crossbar=SimpleNamespace(dw=32, get_port=lambda *_, **__: inner))


def _join(block: LitexBlock, wishbone: Any, link: Any) -> None:
    block.module.comb += [
        block.output("request", link.request).eq(wishbone.cyc & wishbone.stb),
        block.output("write", link.write).eq(wishbone.we),
        block.output("address", link.address).eq(wishbone.adr),
        block.output("write_data", link.write_data).eq(wishbone.dat_w),
        wishbone.ack.eq(block.input("ack", link.ack)),
        wishbone.dat_r.eq(block.input("read_data", link.read_data)),
    ]
