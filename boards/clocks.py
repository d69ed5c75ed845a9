"""The board's oscillator, the power-on reset, and the PLL that clocks the core."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, IOBufferInstance, Module, Signal, Value
from amaranth.lib import io
from litex.soc.cores.clock.lattice_ecp5 import ECP5PLL
from litex.soc.cores.clock.lattice_ice40 import iCE40PLL
from migen import ClockDomain as MigenDomain
from migen import Signal as MigenSignal

from hwgen.boards.board import Board
from hwgen.boards.litex_block import LitexBlock
from hwgen.errors import UsageError

_MARGINS = (1e-9, 0.005, 0.01, 0.02)
_CLOCK_RANGE_MHZ = (18, 275)
POWER_ON_CYCLES = 2**16 - 1


def raw_pins(port: Any) -> Any:
    """Lattice's tools want only the positive pin of a differential pair."""
    return port.p if isinstance(port, io.DifferentialPort) else port.io


def oscillator(m: Module, platform: Any) -> Signal:
    clock = Signal(name="oscillator")
    pins = raw_pins(platform.request(platform.default_clk, dir="-"))
    m.submodules.oscillator = IOBufferInstance(pins, i=clock)
    return clock


def power_on_reset(m: Module, clock: Value, cycles: int) -> Signal:
    """High for the first `cycles` of the clock, while the supplies settle."""
    m.domains.power_on = ClockDomain(reset_less=True, local=True)
    m.d.comb += ClockSignal("power_on").eq(clock)
    remaining = Signal(range(cycles + 1), init=cycles, name="power_on_remaining")
    reset = Signal(init=1, name="power_on_reset")
    m.d.power_on += [remaining.eq(remaining - reset), reset.eq(reset & (remaining != 0))]
    return reset


class CoreClock:
    """A PLL setting within 2% of what was asked for. `mhz` is what it gives."""

    def __init__(self, board: Board, wanted_mhz: float) -> None:
        self._board, self._wanted_hz = board, wanted_mhz * 1e6
        low, high = _CLOCK_RANGE_MHZ
        if not low <= wanted_mhz <= high:
            raise UsageError(f"the clock must be from {low} to {high} MHz, not {wanted_mhz:g}")
        for self._margin in _MARGINS:
            try:
                config = self._pll(MigenSignal(), MigenDomain("core")).compute_config()
            except ValueError:
                continue
            self.mhz: float = round(config.get("clko0_freq", config.get("clkout_freq")) / 1e6, 3)
            return
        raise UsageError(f"the PLL of {board.name} cannot make {wanted_mhz:g} MHz", hint="try a round number")

    def _pll(self, source: Any, domain: Any) -> Any:
        if self._board.chip.family == "ecp5":
            pll = ECP5PLL()
        else:
            pll = iCE40PLL("SB_PLL40_PAD" if self._board.pll_on_pad else "SB_PLL40_CORE")
        pll.register_clkin(source, self._board.platform().default_clk_frequency)
        pll.create_clkout(domain, self._wanted_hz, margin=self._margin, with_reset=False)
        return pll

    def build(self, platform: Any, source: Signal, reset: Any, clock: Any, locked: Signal) -> Any:
        block = LitexBlock("core_pll", self._board.chip.family)
        domain = block.domain("core")
        block.module.submodules.pll = pll = self._pll(block.input("source", source), domain)
        block.module.comb += [
            pll.reset.eq(block.input("reset", reset)),
            block.output("clock", clock).eq(domain.clk),
            block.output("locked", locked).eq(pll.locked),
        ]
        return block.instance(platform)
