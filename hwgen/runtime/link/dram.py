"""DDR3 initialisation and read levelling, over the UART.

The PHY samples each byte lane at one of a few delays, and then slips the sampled bits. Which settings work
depends on the board, the chip and the temperature, so all are tried on a pattern that the controller writes.

The JEDEC sequence is LiteDRAM's own, from the board's ROM. LiteX levels in its BIOS, which is C for a soft
processor; the engine leaves no block RAM for one, so the host does it.
"""

import hashlib
import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass

from hwgen.errors import HwgenError
from hwgen.records import Json
from hwgen.runtime.link.addresses import MEMORY_WORD_BYTES, Region
from hwgen.runtime.link.bridges import SerialLink

LANES = 2
_ALL_LANES = 2**LANES - 1
_CONTROL = {"SEL": 1, "CKE": 2, "ODT": 4, "RESET_N": 8}
_COMMAND = {"CS": 1, "WE": 2, "CAS": 4, "RAS": 8}
# Longer than every wait that JEDEC asks for, of which the longest is 500 us.
_WAIT_SECONDS = 0.001
_PATTERN = hashlib.shake_128(b"read levelling").digest(3 * MEMORY_WORD_BYTES)


@dataclass(frozen=True)
class Lane:
    """`scan[bitslip][delay]` says whether that setting read the pattern."""

    bitslip: int
    delay: int
    scan: Sequence[Sequence[bool]]

    def __str__(self) -> str:
        return f"bitslip {self.bitslip}, delay {self.delay} of {_chart(self.scan)}"


def _chart(scan: Sequence[Sequence[bool]]) -> str:
    return "|" + "|".join("".join(".#"[works] for works in row) for row in scan) + "|"


class DramSetup:
    """`description` is the `dram` entry of the bitstream's ROM."""

    def __init__(self, link: SerialLink, description: Json) -> None:
        self._link, self._description = link, description
        self._registers = {
            name: Region.DRAM_CONTROL + 4 * index for index, name in enumerate(description["registers"])
        }

    def _set(self, register: str, value: int = 1) -> None:
        self._link.set(self._registers[register], value)

    def _wait(self) -> None:
        # Writes are not acknowledged, so only a read shows that they have arrived.
        self._link.get(self._registers["control"])
        time.sleep(_WAIT_SECONDS)

    def initialise(self) -> None:
        """Reset the chip, load its mode registers and calibrate it; then hand it to the controller."""
        self._set("control", 0)
        self._wait()
        for address, bank, flags in self._description["init"]:
            self._set("pi0_address", address)
            self._set("pi0_baddress", bank)
            names = [flag.split("_", 2)[2] for flag in flags.split("|")]
            if flags.startswith("DFII_CONTROL"):
                self._set("control", sum(_CONTROL[name] for name in names))
            else:
                self._set("pi0_command", sum(_COMMAND[name] for name in names))
                self._set("pi0_command_issue")
            self._wait()
        self._set("control", _CONTROL["SEL"])

    def level(self) -> list[Lane]:
        """Put each lane in the middle of its widest window. This overwrites the memory's first bytes."""
        self._link.write(Region.MEMORY, _PATTERN)
        rows = [self._scan(bitslip) for bitslip in range(self._description["bitslips"])]
        lanes = [_centre(lane, [[works[lane] for works in row] for row in rows]) for lane in range(LANES)]
        for index, lane in enumerate(lanes):
            self._choose(1 << index, lane.bitslip, lane.delay)
        if not all(self._lanes_working()):
            raise HwgenError("the DRAM does not read back at the settings that read levelling chose")
        return lanes

    def _scan(self, bitslip: int) -> list[list[bool]]:
        self._choose(_ALL_LANES, bitslip, 0)
        row = []
        for _ in range(self._description["delays"]):
            row.append(self._lanes_working())
            self._adjust(_ALL_LANES, ["rdly_dq_inc"])
        return row

    def _choose(self, lanes: int, bitslip: int, delay: int) -> None:
        slips = ["rdly_dq_bitslip_rst", *["rdly_dq_bitslip"] * bitslip]
        self._adjust(lanes, [*slips, "rdly_dq_rst", *["rdly_dq_inc"] * delay])

    def _adjust(self, lanes: int, strobes: Sequence[str]) -> None:
        self._set("dly_sel", lanes)
        for strobe in strobes:
            self._set(strobe)
        # Selecting a lane pauses its strobe buffer. Releasing all together leaves them in step.
        if lanes != _ALL_LANES:
            self._set("dly_sel", _ALL_LANES)
        self._set("dly_sel", 0)

    def _lanes_working(self) -> list[bool]:
        """Right data is not enough: the PHY must also have seen the strobe's burst within its window."""
        self._set("burstdet_clr")
        found = self._link.read(Region.MEMORY, len(_PATTERN))
        seen = self._link.get(self._registers["burstdet_seen"])
        return [
            found[lane::LANES] == _PATTERN[lane::LANES] and bool(seen >> lane & 1) for lane in range(LANES)
        ]


def _centre(lane: int, scan: list[list[bool]]) -> Lane:
    windows = [
        (bitslip, list(delays))
        for bitslip, row in enumerate(scan)
        for works, delays in itertools.groupby(range(len(row)), key=row.__getitem__)
        if works
    ]
    if not windows:
        raise HwgenError(
            f"read levelling found no setting at which the DRAM's byte lane {lane} works",
            hint="load the bitstream again; then check the board's DRAM part and pins (docs/boards.md)",
        )
    bitslip, delays = max(windows, key=lambda window: len(window[1]))
    return Lane(bitslip, delays[(len(delays) - 1) // 2], scan)
