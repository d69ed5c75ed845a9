"""LiteX's UART and Ethernet bridges, as masters of the host bus."""

from types import SimpleNamespace
from typing import Any

import migen
from amaranth import ClockSignal, Instance, ResetSignal, Value
from liteeth.common import eth_phy_description
from liteeth.core import LiteEthUDPIPCore
from liteeth.core.udp import LiteEthUDPUserPort
from liteeth.frontend.etherbone import LiteEthEtherbone
from liteeth.mac.gap import LiteEthMACGap
from liteeth.phy.common import LiteEthPHYHWReset
from liteeth.phy.ecp5rgmii import LiteEthPHYRGMII
from litex.soc.cores.uart import RS232PHY, Stream2Wishbone
from litex.soc.interconnect import stream
from litex.soc.interconnect.packet import PacketFIFO

from hwgen.boards.board import Board, Ethernet
from hwgen.boards.clocks import raw_pins
from hwgen.boards.litex_block import LitexBlock
from hwgen.runtime.link.addresses import UDP_PORT

RGMII_MHZ = 125
# Locally administered; the board's IP address makes up the other four bytes.
MAC_PREFIX = 0x0268
# PHYs want their reset held for 10 ms.
_PHY_RESET_SECONDS = 0.012
_FRAME_BYTES = 2048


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
    platform: Any, ethernet: Ethernet, link: Any, ip_address: Value, domain: str, clock_mhz: float, hurry: int
) -> Instance:
    """Etherbone at `ip_address`. `hurry` divides the time for which the PHY is reset."""
    block = LitexBlock("ethernet_bridge")
    block.domain("sys", ClockSignal(domain), ResetSignal(domain))
    clocks, pads = _rgmii_pads(block, platform)
    delays = {"tx_delay": ethernet.tx_delay_ns * 1e-9, "rx_delay": ethernet.rx_delay_ns * 1e-9}
    phy = LiteEthPHYRGMII(clocks, pads, with_hw_init_reset=False, with_inband_status=False, **delays)
    phy_reset = LiteEthPHYHWReset(int(_PHY_RESET_SECONDS * clock_mhz * 1e6) // hurry)
    block.module.sync += phy.crg._reset.storage.eq(phy_reset.reset)

    address = block.input("ip_address", ip_address)
    mac = migen.Signal(48)
    block.module.comb += mac.eq(migen.Cat(address, migen.Constant(MAC_PREFIX, 16)))
    # The stack takes a byte a cycle of a slow clock: its handshakes run deep, and this leaves almost nothing
    # at 125 MHz. That is below the line's rate, so whole frames are buffered in both directions.
    stack = LiteEthUDPIPCore(
        _sending_whole_frames(block.module, phy),
        mac,
        address,
        clock_mhz * 1e6,
        with_icmp=False,
        with_ip_broadcast=False,
        with_sys_datapath=True,
        tx_cdc_depth=16,
        rx_cdc_depth=_FRAME_BYTES,
    )
    udp = _replying_to_sender(block.module, stack.udp.crossbar.get_port(UDP_PORT, dw=32))
    etherbone = LiteEthEtherbone(udp, UDP_PORT, buffer_depth=256)
    block.module.submodules += [phy, phy_reset, stack, etherbone]

    _join(block, etherbone.wishbone.bus, link)
    return block.instance(platform)


def _rgmii_pads(block: LitexBlock, platform: Any) -> tuple[Any, Any]:
    pins = platform.request("eth_rgmii", 0, dir="-")
    platform.add_clock_constraint(raw_pins(pins.rx_clk), RGMII_MHZ * 1e6)
    clocks = block.pads({"rx": ("i", raw_pins(pins.rx_clk)), "tx": ("o", raw_pins(pins.tx_clk))})
    # Amaranth's board files spell the control pins both ways, and not all have a reset.
    spellings = {
        "rx_ctl": ("i", ["rx_ctl", "rx_ctrl"]),
        "tx_ctl": ("o", ["tx_ctl", "tx_ctrl"]),
        "rx_data": ("i", ["rx_data"]),
        "tx_data": ("o", ["tx_data"]),
        "rst_n": ("o", ["rst"]),
    }
    return clocks, block.pads(
        {
            pad: (direction, raw_pins(getattr(pins, name)))
            for pad, (direction, names) in spellings.items()
            for name in names
            if hasattr(pins, name)
        }
    )


def _sending_whole_frames(module: Any, phy: Any) -> Any:
    layout = eth_phy_description(8)
    stages = [
        PacketFIFO(layout, _FRAME_BYTES, param_depth=2, buffered=True),
        stream.Buffer(layout, pipe_ready=True),
        LiteEthMACGap(8),
        stream.Buffer(layout),
    ]
    module.submodules += [*map(migen.ClockDomainsRenamer("eth_tx"), stages), stream.Pipeline(*stages, phy)]
    return SimpleNamespace(dw=8, sink=stages[0].sink, source=phy.source, integrated_ifg_inserter=True)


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
