"""What hwgen needs to know of a board. A user's own board is a Python file that makes one of these."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hwgen.arch.resources import Resources
from hwgen.boards.chips import CHIPS, Chip
from hwgen.errors import HwgenError
from hwgen.runtime.link.addresses import BAUD, MEMORY_WORD_BYTES

# Of the DRAM's peak, what is left after refresh and row changes; and a read's latency in the controller's
# cycles. Both are from `make bench TOPIC=dram`, rounded to the safe side.
DRAM_EFFICIENCY = 0.85
DRAM_LATENCY = 32
# The links, the ROM and the engine's read buffer.
TOP_BRAMS = 10
# The UART bridge drops a command after 100 ms.
MIN_BAUD = 115_200
# Its receiver samples up to two cycles past a bit's middle. With fewer than this, it misses the next start
# bit of a sender that is 1% fast.
MIN_CYCLES_A_BIT = 8


@dataclass(frozen=True)
class Dram:
    """One 16-bit DDR3 chip on the platform's `ddr3` resource.

    `part` names a class of `litedram.modules`. The controller runs at `clock_mhz` and the chip at twice that.
    JEDEC specifies a chip with its DLL off up to 62.5 here, and with it on from 150.
    """

    part: str
    megabytes: int
    clock_mhz: float = 75


@dataclass(frozen=True)
class Ethernet:
    """A gigabit PHY on the platform's `eth_rgmii` resource, and the delays that the FPGA must add to it."""

    tx_delay_ns: float = 2
    rx_delay_ns: float = 2


@dataclass(frozen=True)
class Board:
    """`platform` is an Amaranth platform class with a default clock and a `uart` resource.

    `clock_mhz` is what the engine or accelerator runs at unless asked otherwise, and `loader` is
    openFPGALoader's name for the board. `pin_attributes` adds constraints to pins, by the pin's name.
    `pll_on_pad` says that an iCE40's clock comes in on the pad that belongs to its PLL.
    """

    name: str
    platform: Callable[[], Any]
    clock_mhz: float
    loader: str | None = None
    dram: Dram | None = None
    ethernet: Ethernet | None = None
    baud: int = BAUD
    pin_attributes: Mapping[str, Mapping[str, str]] = field(default_factory=dict, hash=False)
    pll_on_pad: bool = False

    @cached_property
    def chip(self) -> Chip:
        device = self.platform().device
        if device not in CHIPS:
            raise HwgenError(
                f"board {self.name} has a {device}, for which hwgen cannot build a bitstream",
                hint=f"it builds for {', '.join(CHIPS)}",
            )
        return CHIPS[device]

    def require_baud(self, link_mhz: float) -> None:
        most = int(link_mhz * 1e6 / MIN_CYCLES_A_BIT)
        if not MIN_BAUD <= self.baud <= most:
            raise HwgenError(
                f"at {link_mhz:g} MHz the UART runs at {MIN_BAUD:,} to {most:,} baud, not {self.baud:,}"
            )

    @property
    def resources(self) -> Resources:
        """What the board leaves for an engine."""
        return self.resources_at(self.clock_mhz)

    def resources_at(self, clock_mhz: float) -> Resources:
        if self.dram is None:
            raise HwgenError(
                f"{self.name} has no DRAM that hwgen drives, and an engine needs it for the keys",
                hint="it can hold an NTT accelerator; for an engine, use ecpix5, kv260 or alveo-u55c",
            )
        # A word takes two of the controller's cycles.
        peak = self.dram.clock_mhz * 1e6 * MEMORY_WORD_BYTES / 2
        return Resources(
            dsps=self.chip.capacity.dsps,
            brams=self.chip.capacity.brams - TOP_BRAMS,
            clock_mhz=clock_mhz,
            bandwidth=DRAM_EFFICIENCY * peak,
            latency=round(DRAM_LATENCY * clock_mhz / self.dram.clock_mhz),
        )
