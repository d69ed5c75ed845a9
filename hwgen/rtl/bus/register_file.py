"""An AXI4-Lite slave made from a table of registers."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.registers import OFFSET_BITS, Register
from hwgen.rtl.bus.axi import axi_lite_signature
from hwgen.rtl.field import register as held


class RegisterFile(wiring.Component):
    """Has a port for each register. Other offsets read as zero, and writes to them do nothing."""

    axi: Any

    def __init__(self, registers: Iterable[Register], offset_bits: int = OFFSET_BITS) -> None:
        self.registers = list(registers)
        ports = {r.name: (In if r.access == "read" else Out)(r.bits) for r in self.registers}
        super().__init__({"axi": In(axi_lite_signature(offset_bits)), **ports})

    def __getitem__(self, name: str) -> Signal:
        return getattr(self, name)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._write(m)
        self._read(m)
        return m

    def _write(self, m: Module) -> None:
        axi = self.axi
        m.d.comb += axi.wready.eq(axi.awready)
        m.d.sync += axi.awready.eq(axi.awvalid & axi.wvalid & ~axi.awready & ~axi.bvalid)
        m.d.sync += axi.bvalid.eq(axi.awready | axi.bvalid & ~axi.bready)
        for register in self.registers:
            value = self[register.name]
            if register.access == "pulse":
                m.d.sync += value.eq(0)
            if register.access == "read":
                continue
            for index, offset in enumerate(register.offsets):
                word = value[32 * index :][:32]
                lanes = range(-(-len(word) // 8))
                merged = Cat(Mux(axi.wstrb[i], axi.wdata.word_select(i, 8), word[8 * i :][:8]) for i in lanes)
                with m.If(axi.awready & (axi.awaddr[2:] == offset // 4)):
                    m.d.sync += word.eq(merged)

    def _read(self, m: Module) -> None:
        axi = self.axi
        asked = Signal()
        m.d.comb += axi.arready.eq(~asked & ~axi.rvalid)
        m.d.sync += asked.eq(axi.arvalid & axi.arready)
        m.d.sync += axi.rvalid.eq(asked | axi.rvalid & ~axi.rready)
        words = [
            Mux(
                held(m, axi.araddr[2:] == offset // 4, f"reads_{offset}"),
                self[register.name][32 * index :][:32],
                0,
            )
            for register in self.registers
            if register.access != "pulse"
            for index, offset in enumerate(register.offsets)
        ]
        with m.If(asked):
            m.d.sync += axi.rdata.eq(functools.reduce(operator.or_, words))
