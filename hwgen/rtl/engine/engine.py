"""The gate-bootstrapping engine."""

from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.layout import Layout
from hwgen.arch.registers import MAGIC, OFFSET_BITS, REGISTERS, VERSION, Control, Status
from hwgen.arch.size import EngineSize
from hwgen.rtl.bus.axi import axi_lite_signature, axi_signature
from hwgen.rtl.bus.register_file import RegisterFile
from hwgen.rtl.engine.core import ACTIVITIES, Core
from hwgen.tfhe.params import Params


class Engine(wiring.Component):
    """Runs programs of whole gates from the memory on `m_axi`, as the registers on `s_axi` tell it.

    However a run ends, the bursts in flight end first, so the bus is fit for the next.
    """

    s_axi: Any
    m_axi: Any
    irq: Signal

    def __init__(self, params: Params, size: EngineSize) -> None:
        self.params, self.size = params, size
        super().__init__(
            {
                "s_axi": In(axi_lite_signature(OFFSET_BITS)),
                "m_axi": Out(axi_signature(size.bus_bits)),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        resting, stopped, clear = Signal(init=1), Signal(), Signal()
        faults = Signal(len(Status))
        m.submodules.registers = registers = RegisterFile(REGISTERS.values())
        core = Core(Layout(self.params, self.size))
        m.submodules.core = ResetInserter(resting)(core)
        wiring.connect(m, wiring.flipped(self.s_axi), registers.axi)
        wiring.connect(m, core.axi, wiring.flipped(self.m_axi))
        m.d.comb += [
            registers["magic"].eq(MAGIC),
            registers["version"].eq(VERSION),
            registers["fingerprint"].eq(self.size.fingerprint(self.params)),
            registers["status"].eq(
                faults | Mux(resting, 0, Status.RUNNING.value) | Mux(stopped, Status.STOPPED.value, 0)
            ),
            core.program.eq(registers["program"]),
            core.rotation_key.eq(registers["rotation_key"]),
            core.switch_key.eq(registers["switch_key"]),
        ]
        m.d.sync += [self.irq.eq(stopped & registers["interrupt_enable"]), clear.eq(0)]

        start, abort, acknowledge = ((registers["control"] & flag.value).any() for flag in Control)
        causes = {
            Status.BAD_INSTRUCTION: core.bad & ~core.halt,
            Status.READ_ERROR: core.read_error,
            Status.WRITE_ERROR: core.write_error,
            Status.ABORTED: abort,
        }
        with m.If(acknowledge):
            m.d.sync += stopped.eq(0)
        with m.If(resting):
            with m.If(start):
                m.d.sync += [resting.eq(0), stopped.eq(0), faults.eq(0), core.halt.eq(0), clear.eq(1)]
        with m.Else():
            with m.If(~core.halt):
                m.d.sync += registers["instruction"].eq(core.instruction)
            with m.If(core.halted):
                m.d.sync += core.halt.eq(1)
            for flag, cause in causes.items():
                with m.If(cause):
                    m.d.sync += [faults[flag.value.bit_length() - 1].eq(1), core.halt.eq(1)]
            with m.If(core.halt & core.quiet):
                m.d.sync += [resting.eq(1), stopped.eq(1)]

        for name, event in {"cycles": 1, **{name: getattr(core, name) for name in ACTIVITIES}}.items():
            counts = Signal(name=f"{name}_counts")
            m.d.sync += counts.eq(~resting & event)
            with m.If(clear):
                m.d.sync += registers[name].eq(0)
            with m.Elif(counts):
                m.d.sync += registers[name].eq(registers[name] + 1)
        since = Signal.like(registers["period"])
        m.d.sync += since.eq(Mux(clear | core.batch_begins, 1, since + 1))
        with m.If(clear | core.batch_begins):
            m.d.sync += registers["period"].eq(Mux(clear, 0, since))
        return m
