"""An engine on a board: PLLs, DRAM, and host links over UART and Ethernet."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from amaranth import ClockDomain, ClockSignal, Elaboratable, Module, ResetSignal, Signal
from amaranth.hdl import DomainRenamer
from amaranth.lib import cdc, wiring

from hwgen.boards import clocks, links
from hwgen.boards.axi_memory import AxiMemory
from hwgen.boards.axi_registers import AxiRegisters
from hwgen.boards.board import Board
from hwgen.boards.dram import NATIVE, SLOW_MHZ, DramController, PhyMaker, ecp5_phy
from hwgen.boards.host_bus import ACCESS, ControlRegisters, Rom, Switch, Window
from hwgen.boards.host_memory import HostMemory
from hwgen.runtime.link.addresses import MAX_WINDOW_BYTES, Control, Region, rom_image

_REGISTERS = {Control.SCRATCH: 32, Control.CORE_RESET: 1, Control.DRAM_READY: 1}
_ETHERNET_REGISTERS = {
    Control.IP_ADDRESS: 32,
    Control.WINDOW_START: 30,
    Control.WINDOW_BYTES: MAX_WINDOW_BYTES.bit_length(),
    Control.ETHERNET_RESET: 1,
}


@dataclass(frozen=True)
class Substitutes:
    """What a simulation changes: the DRAM's PHY, and a divisor for the waits after power-on."""

    phy: PhyMaker = ecp5_phy
    hurry: int = 1


class EngineTop(Elaboratable):
    """`engine` has an AXI4 master `m_axi` and AXI4-Lite registers `s_axi`; `identity` goes into the ROM.

    The engine is in `sync`, on a PLL of its own, so that neither it nor the DRAM slows the other.
    The host bus is in `host`, on the DRAM controller's clock, and the Ethernet stack in `slow`.
    """

    def __init__(
        self,
        board: Board,
        engine: Any,
        identity: Mapping[str, Any],
        clock: clocks.CoreClock,
        substitutes: Substitutes | None = None,
    ) -> None:
        self._board, self._engine, self._identity, self._clock = board, engine, identity, clock
        self._substitutes = substitutes or Substitutes()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        board, engine, hurry = self._board, self._engine, self._substitutes.hurry
        assert board.dram
        m.domains += [ClockDomain(name) for name in ("sync", "host", "slow", "engine_port")]
        on_host = DomainRenamer("host")
        oscillator = clocks.oscillator(m, platform)
        power_on = clocks.power_on_reset(m, oscillator, clocks.POWER_ON_CYCLES // hurry)
        dram = DramController(platform, board.dram, self._substitutes.phy, "host", "slow")

        description = {
            **self._identity,
            "board": board.name,
            "clock_mhz": self._clock.mhz,
            "dram": dram.description,
            "ethernet": board.ethernet is not None,
        }
        rom, memory = Rom(rom_image(description)), HostMemory()
        control = ControlRegisters({**_REGISTERS, **(_ETHERNET_REGISTERS if board.ethernet else {})})
        registers = AxiRegisters(engine.s_axi, "engine_port")
        dram_control, dram_port = ACCESS.create(path=("dram_control",)), NATIVE.create(path=("dram_port",))
        switch = Switch(
            1 + (board.ethernet is not None),
            {
                Region.ROM: rom.bus,
                Region.CONTROL: control.bus,
                Region.CORE: registers.bus,
                Region.DRAM_CONTROL: dram_control,
                Region.CHECKSUM: memory.checksum,
                Region.MEMORY: memory.words,
            },
        )
        parts: dict[str, wiring.Component] = {
            "rom": rom,
            "control": control,
            "memory": memory,
            "switch": switch,
        }
        for name, part in parts.items():
            m.submodules[name] = on_host(part)
        m.submodules.dram = dram.build(oscillator, power_on, dram_control, [memory.dram, dram_port])
        m.submodules.uart = links.uart_bridge(platform, board, switch.links[0], "host", board.dram.clock_mhz)
        if board.ethernet:
            address, start, length, restart = (control.values[register] for register in _ETHERNET_REGISTERS)
            m.submodules.window = window = Window(start, length, "slow", "host")
            wiring.connect(m, window.o, switch.links[1])
            m.submodules.ethernet = links.ethernet_bridge(
                platform, board.ethernet, window.i, address, restart, "slow", SLOW_MHZ, hurry
            )

        locked, held = Signal(), Signal(init=1, reset_less=True)
        m.submodules.pll = self._clock.build(platform, oscillator, power_on, ClockSignal(), locked)
        m.submodules.locked = cdc.FFSynchronizer(locked, seen_locked := Signal(), o_domain="host")
        m.d.host += held.eq(control.values[Control.CORE_RESET] | ~seen_locked | ResetSignal("host"))
        m.d.comb += [ClockSignal("engine_port").eq(ClockSignal("host")), ResetSignal("engine_port").eq(held)]
        m.submodules.reset = cdc.FFSynchronizer(held, ResetSignal(), init=1, stages=3)

        m.submodules.engine = engine
        m.submodules.registers = registers
        m.submodules.port = AxiMemory(engine.m_axi, dram_port, "engine_port", board.dram.megabytes << 20)
        return m
