"""Starting, stopping and counting an engine's runs."""

from amaranth import Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.layout import Layout
from hwgen.arch.registers import COUNTERS, REGISTERS, Control, Status
from hwgen.arch.size import EngineSize
from hwgen.rtl.bus.axi import axi_signature
from hwgen.rtl.engine.core import ACTIVITIES, RESET_CYCLES, Core
from hwgen.rtl.field import register
from hwgen.tfhe.params import Params

INPUTS = ("control", "program", "rotation_key", "switch_key")
OUTPUTS = ("status", "instruction", *(counter.name for counter in COUNTERS))


class Runner(wiring.Component):
    """An engine with a plain port for each register of `INPUTS` and `OUTPUTS`.

    However a run ends, the bursts in flight end first, so the bus is fit for the next. In an array it holds
    `meeting` high at each `MEET`, until `met` pulses.
    """

    m_axi: wiring.PureInterface

    def __init__(self, params: Params, size: EngineSize) -> None:
        self.layout = Layout(params, size)
        bits = {name: each.bits for name, each in REGISTERS.items()} | {"program": size.address_bits}
        super().__init__(
            {"m_axi": Out(axi_signature(size.bus_bits, size.address_bits))}
            | {name: In(bits[name]) for name in INPUTS}
            | {name: Out(bits[name]) for name in OUTPUTS}
            | ({"meeting": Out(1), "met": In(1)} if size.engines else {})
        )

    def __getitem__(self, name: str) -> Signal:
        return getattr(self, name)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        resting, stopped, clear = Signal(init=1), Signal(), Signal(init=1)
        # The core leaves its reset so many cycles into a run, however soon that follows the last.
        asleep, faults = Signal(RESET_CYCLES, init=-1 % 2**RESET_CYCLES), Signal(len(Status))
        core = Core(self.layout)
        m.submodules.core = ResetInserter(asleep[0])(core)
        wiring.connect(m, core.axi, wiring.flipped(self.m_axi))
        m.d.comb += [
            self["status"].eq(
                faults | Mux(resting, 0, Status.RUNNING.value) | Mux(stopped, Status.STOPPED.value, 0)
            ),
            core.program.eq(self["program"]),
            core.rotation_key.eq(self["rotation_key"]),
            core.switch_key.eq(self["switch_key"]),
        ]
        drained = Signal()
        m.d.sync += [clear.eq(0), drained.eq(core.halt & core.quiet & ~resting)]
        if self.layout.size.engines:
            m.d.comb += [self["meeting"].eq(core.meeting), core.met.eq(self["met"])]

        start, abort, acknowledge = ((self["control"] & flag.value).any() for flag in Control)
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
            m.d.sync += asleep.eq(asleep >> 1)
            with m.If(~core.halt):
                m.d.sync += self["instruction"].eq(core.instruction)
            with m.If(core.halted):
                m.d.sync += core.halt.eq(1)
            for flag, cause in causes.items():
                with m.If(cause):
                    m.d.sync += [faults[flag.value.bit_length() - 1].eq(1), core.halt.eq(1)]
            with m.If(drained):
                m.d.sync += [resting.eq(1), stopped.eq(1), asleep.eq(-1)]
        self._count(m, core, ~asleep[0], clear)
        return m

    def _count(self, m: Module, core: Core, awake: Value, clear: Value) -> None:
        """`clear` is set during a reset too, so the counters need none of their own."""

        def counter(name: str, counts: Value, restart: Value, first: int = 0) -> Signal:
            count = Signal(REGISTERS[name].bits, name=f"{name}_count", reset_less=True)
            with m.If(restart):
                m.d.sync += count.eq(first)
            with m.Elif(counts):
                m.d.sync += count.eq(count + 1)
            return count

        for name, event in {"cycles": 1, **{name: getattr(core, name) for name in ACTIVITIES}}.items():
            m.d.comb += self[name].eq(counter(name, register(m, awake & event, f"{name}_counts"), clear))
        began = register(m, core.batch_begins, "began")
        begins = register(m, clear | core.batch_begins, "begins")
        since, period = counter("period", Const(1), begins, 1), Signal.like(self["period"], reset_less=True)
        with m.If(clear):
            m.d.sync += period.eq(0)
        with m.Elif(began):
            m.d.sync += period.eq(since)
        m.d.comb += self["period"].eq(period)
