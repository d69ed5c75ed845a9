"""LiteDRAM's controller and ECP5 PHY, with the clocks that they need.

There is no processor: the host initialises and levels the DRAM (`hwgen.runtime.link.dram`).
"""

import math
from collections.abc import Callable
from typing import Any

import migen
from amaranth import ClockSignal, Instance, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from litedram import modules
from litedram.core import LiteDRAMCore
from litedram.core.controller import ControllerSettings
from litedram.init import get_sdram_phy_init_sequence
from litedram.phy.ecp5ddrphy import ECP5DDRPHY
from litex.soc.cores.clock.lattice_ecp5 import ECP5PLL
from litex.soc.interconnect import csr_bus, stream
from migen.genlib.resetsync import AsyncResetSynchronizer

from hwgen.boards.board import Dram
from hwgen.boards.clocks import raw_pins
from hwgen.boards.litex_block import LitexBlock
from hwgen.errors import HwgenError
from hwgen.runtime.link.addresses import MEMORY_WORD_BYTES

# The clock of the PHY's start-up logic.
SLOW_MHZ = 25
WORD_BITS = 8 * MEMORY_WORD_BYTES
# A command that has been taken cannot be stalled: its data must be there, or be taken, at the pulse.
NATIVE = wiring.Signature(
    {
        "valid": Out(1),
        "ready": In(1),
        "write": Out(1),
        "address": Out(26),
        "write_data": Out(WORD_BITS),
        "write_strobes": Out(MEMORY_WORD_BYTES),
        "write_taken": In(1),
        "read_data": In(WORD_BITS),
        "read_valid": In(1),
    }
)

PhyMaker = Callable[[LitexBlock, Any, Dram], Any]

# JEDEC's tRFC for DDR3, by the chip's megabytes.
_REFRESH_NS = {64: 90, 128: 110, 256: 160, 512: 260, 1024: 350}
# JEDEC specifies DDR3 from 300 MHz up with its DLL on, and up to this with it off. Then both latencies are 6,
# and there is no termination on the die.
_DLL_OFF_MHZ, _DLL_OFF_LATENCY = 125, 6
_INJECTOR_REGISTERS = ("control", "pi0_command", "pi0_command_issue", "pi0_address", "pi0_baddress")
# LiteDRAM's name for each pin, its direction, and the name in Amaranth's board files.
_PINS = {
    **{name: ("o", name) for name in ("a", "ba", "dm", "odt")},
    **{f"{name}_n": ("o", name) for name in ("ras", "cas", "we", "cs")},
    "reset_n": ("o", "rst"),
    "clk_p": ("o", "clk"),
    "cke": ("o", "clk_en"),
    "dq": ("io", "dq"),
    "dqs_p": ("io", "dqs"),
}


def memory_chip(dram: Dram) -> Any:
    part = getattr(modules, dram.part, None)
    if not (isinstance(part, type) and issubclass(part, modules.DDR3Module) and hasattr(part, "nrows")):
        raise HwgenError(f"{dram.part} is not a DDR3 part of litedram.modules")
    chip: Any = part(dram.clock_mhz * 1e6, "1:2")
    megabytes = 2 * chip.nbanks * chip.nrows * chip.ncols >> 20
    if megabytes < dram.megabytes:
        raise HwgenError(f"{dram.part} holds {megabytes} MB, not {dram.megabytes}")
    timings = chip.timing_settings
    # LiteDRAM counts some parts' refresh in cycles of their fastest clock: five times too long at ours.
    if megabytes in _REFRESH_NS:
        timings.tRFC = math.ceil(_REFRESH_NS[megabytes] * dram.clock_mhz / 1000) + 1
    # Periodic calibration would be the critical path. At this speed the one at the start is enough.
    timings.tZQCS = None
    return chip


def ecp5_phy(block: LitexBlock, platform: Any, dram: Dram) -> Any:
    pins = platform.request("ddr3", 0, dir="-")
    if len(pins.dq) != 16:
        raise HwgenError(f"the DRAM must have 16 data pins, not {len(pins.dq)}")
    pads = {
        pad: (direction, raw_pins(getattr(pins, name)))
        for pad, (direction, name) in _PINS.items()
        if hasattr(pins, name)
    }
    return phy_on(block.pads(pads), dram)


def dll_off(dram: Dram) -> bool:
    return 2 * dram.clock_mhz <= _DLL_OFF_MHZ


def phy_on(pads: object, dram: Dram) -> ECP5DDRPHY:
    if not dll_off(dram):
        return ECP5DDRPHY(pads, dram.clock_mhz * 1e6)
    phy = ECP5DDRPHY(pads, dram.clock_mhz * 1e6, cl=_DLL_OFF_LATENCY, cwl=_DLL_OFF_LATENCY)
    # Not by `add_electrical_settings`, which keeps the first under a name that nothing reads.
    phy.settings.rtt_nom = phy.settings.rtt_wr = "disabled"
    return phy


class DramController:
    """Drives the clocks and resets of `domain`, which is its own, and of `slow_domain`.

    `description` is what the host needs to initialise it.
    """

    def __init__(self, platform: Any, dram: Dram, make_phy: PhyMaker, domain: str, slow_domain: str) -> None:
        self._platform, self._dram, self._domains = platform, dram, (domain, slow_domain)
        self._block = block = LitexBlock("dram_controller")
        chip = memory_chip(dram)
        block.module.submodules.phy = self._phy = phy = make_phy(block, platform, dram)
        # The ports stream through one bank at a time, so a short queue for each bank loses nothing.
        settings = ControllerSettings(cmd_buffer_depth=2, with_auto_precharge=False)
        block.module.submodules.core = self._core = LiteDRAMCore(
            phy, chip.geom_settings, chip.timing_settings, dram.clock_mhz * 1e6, controller_settings=settings
        )
        injector = [csr for csr in self._core.dfii.get_csrs() if csr.name in _INJECTOR_REGISTERS]
        self._registers = [*injector, *phy.get_csrs()]
        sequence, _ = get_sdram_phy_init_sequence(phy.settings, chip.timing_settings)
        self.description = {
            "bytes": dram.megabytes << 20,
            "registers": [csr.name for csr in self._registers],
            # Bit 0 of mode register 1 turns the DLL off.
            "init": [
                [address | (bank == 1 and dll_off(dram)), bank, flags]
                for _, address, bank, flags, _ in sequence
            ],
            "delays": phy.settings.delays,
            "bitslips": phy.settings.bitslips,
        }

    def build(self, oscillator: Signal, reset: Signal, control: Any, ports: list[Any]) -> Instance:
        """`control` is a host bus `ACCESS`, and each of `ports` is `NATIVE`."""
        self._add_clocks(oscillator, reset)
        self._add_registers(control)
        for index, port in enumerate(ports):
            self._add_port(f"port{index}", port)
        return self._block.instance(self._platform)

    def _add_clocks(self, oscillator: Signal, reset: Signal) -> None:
        block, init = self._block, self._phy.init
        system, edge, free_edge, slow = map(block.domain, ["sys", "sys2x", "sys2x_free", "init"])
        block.module.submodules.pll = pll = ECP5PLL()
        pll.register_clkin(block.input("oscillator", oscillator), self._platform.default_clk_frequency)
        pll.create_clkout(free_edge, 2e6 * self._dram.clock_mhz, with_reset=False)
        pll.create_clkout(slow, SLOW_MHZ * 1e6)
        # The PHY stops the edge clock and resets its divider to bring all of its gearboxes into step.
        block.module.specials += [
            migen.Instance("ECLKSYNCB", i_ECLKI=free_edge.clk, i_STOP=init.stop, o_ECLKO=edge.clk),
            migen.Instance(
                "CLKDIVF", p_DIV="2.0", i_ALIGNWD=0, i_CLKI=edge.clk, i_RST=init.reset, o_CDIVX=system.clk
            ),
            AsyncResetSynchronizer(system, ~pll.locked | init.reset),
        ]
        block.module.comb += pll.reset.eq(block.input("power_on", reset))
        for name, inside in zip(self._domains, [system, slow], strict=True):
            block.module.comb += block.output(f"{name}_clock", ClockSignal(name)).eq(inside.clk)
            block.module.comb += block.output(f"{name}_reset", ResetSignal(name)).eq(inside.rst)

    def _add_registers(self, control: Any) -> None:
        block, bus = self._block, csr_bus.Interface(data_width=32)
        block.module.submodules.registers = csr_bus.CSRBank(self._registers, bus=bus)
        start = block.input("control_start", control.start)
        block.module.comb += [
            bus.adr.eq(block.input("control_address", control.address[: len(self._registers).bit_length()])),
            bus.we.eq(start & block.input("control_write", control.write)),
            bus.dat_w.eq(block.input("control_write_data", control.write_data)),
            block.output("control_read_data", control.read_data).eq(bus.dat_r),
        ]
        block.module.sync += block.output("control_done", control.done).eq(start)

    def _add_port(self, name: str, outside: Any) -> None:
        block, port = self._block, self._core.crossbar.get_port()
        # The crossbar's `ready` comes late in the cycle.
        queue = stream.Buffer(port.cmd.description, pipe_valid=True, pipe_ready=True)
        block.module.submodules += queue
        block.module.comb += queue.source.connect(port.cmd)
        inside = {
            "valid": queue.sink.valid,
            "ready": queue.sink.ready,
            "write": queue.sink.we,
            "address": queue.sink.addr,
            "write_data": port.wdata.data,
            "write_strobes": port.wdata.we,
            "write_taken": port.wdata.ready,
            "read_data": port.rdata.data,
            "read_valid": port.rdata.valid,
        }
        for field, signal in inside.items():
            if NATIVE.members[field].flow == Out:
                block.module.comb += signal.eq(block.input(f"{name}_{field}", getattr(outside, field)))
            else:
                block.module.comb += block.output(f"{name}_{field}", getattr(outside, field)).eq(signal)
