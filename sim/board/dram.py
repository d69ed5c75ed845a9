"""A DDR3 chip and its PHY, for the board top's simulation.

The storage is LiteDRAM's model, which knows banks and rows. Around it is what makes the host's work matter:
the chip gives nonsense until it has been initialised, and a byte lane does so outside its sampling window.
The PHY's serialisers and the analogue behaviour of the pins are not modelled.
"""

import copy
from typing import Any

import migen
from litedram.common import GeomSettings
from litedram.phy.dfi import Interface
from litedram.phy.ecp5ddrphy import ECP5DDRPHYInit
from litedram.phy.model import SDRAMPHYModel

from hwgen.boards.board import Dram
from hwgen.boards.dram import memory_chip, phy_on
from hwgen.boards.litex_block import LitexBlock

# For each lane and bitslip, what each delay reads: `#` right data, `d` right data but no strobe burst.
WINDOWS = (
    ("......##", "..#####.", "........", "........"),
    ("dddddddd", "........", "....###.", "#......."),
)
_PAD_WIDTHS = {"a": 16, "ba": 3, "dq": 16, "dm": 2, "dqs_p": 2, "clk_p": 1, "ras_n": 1, "cas_n": 1, "we_n": 1}
_MODE_REGISTER, _CALIBRATE = 0b000, 0b110


class ModelPhy(migen.Module):
    """Has the settings and the registers of the real PHY."""

    comb: Any
    sync: Any
    submodules: Any

    def __init__(self, block: LitexBlock, platform: Any, dram: Dram) -> None:
        self._real = real = phy_on(migen.Record(list(_PAD_WIDTHS.items())), dram)
        self.settings = settings = real.settings
        self.init = ECP5DDRPHYInit()

        chip = copy.copy(memory_chip(dram))
        whole = chip.geom_settings
        rowbits = (dram.megabytes << 19).bit_length() - 1 - whole.bankbits - whole.colbits
        chip.geom_settings = GeomSettings(whole.bankbits, rowbits, whole.colbits)
        chip.geom_settings.addressbits = whole.addressbits
        storage = SDRAMPHYModel(chip, settings)
        self.submodules += [self.init, storage]

        self.dfi = Interface(whole.addressbits, whole.bankbits, 1, settings.dfi_databits, settings.nphases)
        awake = self._initialised(slow=2 * dram.clock_mhz <= 125)
        valid = storage.dfi.p0.rddata_valid
        readable = [self._lane(lane, rows, valid) & awake for lane, rows in enumerate(WINDOWS)]
        spoiled = migen.Cat(*[migen.Replicate(~ok, 8) for ok in readable] * 4)
        for outer, inner in zip(self.dfi.phases, storage.dfi.phases, strict=True):
            self.comb += outer.connect(inner, omit={"rddata", "rddata_valid"})
            self.comb += [outer.rddata.eq(inner.rddata ^ spoiled), outer.rddata_valid.eq(valid)]

    def get_csrs(self) -> list[Any]:
        return self._real.get_csrs()

    def _initialised(self, slow: bool) -> Any:
        """JEDEC's order: mode registers 2, 3, 1 and 0 with the PHY's latencies, then a long calibration.

        A `slow` clock needs the DLL off, a write latency of 6, and both kinds of termination off.
        """
        phase, settings = self.dfi.p0, self.settings
        command, word = migen.Cat(phase.we_n, phase.cas_n, phase.ras_n), phase.address
        loads = command == _MODE_REGISTER
        steps = [
            loads & (phase.bank == 2) & (word[3:6] == settings.cwl - 5) & ((word[3:11] == 1) if slow else 1),
            loads & (phase.bank == 3),
            loads & (phase.bank == 1) & (word[0] == slow) & ((word & 0x244 == 0) if slow else 1),
            loads & (phase.bank == 0) & (word[4:7] == settings.cl - 4) & (word[:2] == 0) & word[8],
            (command == _CALIBRATE) & word[10],
        ]
        done = migen.Signal(max=len(steps) + 1)
        for index, step in enumerate(steps):
            self.sync += migen.If((done == index) & step & phase.cke & ~phase.cs_n, done.eq(index + 1))
        self.sync += migen.If(~phase.reset_n, done.eq(0))
        return done == len(steps)

    def _lane(self, lane: int, rows: tuple[str, ...], reading: Any) -> Any:
        phy = self._real
        selected = phy._dly_sel.storage[lane]
        delay, bitslip = migen.Signal(max=self.settings.delays), migen.Signal(max=self.settings.bitslips)
        for value, step, reset in [
            (delay, phy._rdly_dq_inc, phy._rdly_dq_rst),
            (bitslip, phy._rdly_dq_bitslip, phy._rdly_dq_bitslip_rst),
        ]:
            self.sync += migen.If(selected & step.re, value.eq(value + 1))
            self.sync += migen.If(selected & reset.re, value.eq(0))

        def marked(marks: str) -> Any:
            table = migen.Array(migen.Constant(mark in marks, 1) for mark in "".join(rows))
            return table[migen.Cat(delay, bitslip)] & ~selected

        seen = phy._burstdet_seen.status[lane]
        self.sync += migen.If(phy._burstdet_clr.re, seen.eq(0)).Elif(reading & marked("#"), seen.eq(1))
        return marked("#d")
