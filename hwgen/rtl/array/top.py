"""The array's top."""

import functools
import operator

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.array import registers as table
from hwgen.arch.layout import Layout
from hwgen.arch.registers import COUNTERS, MAGIC, Control, Status, version_of
from hwgen.arch.size import EngineSize
from hwgen.rtl.array.relocation import Relocation
from hwgen.rtl.array.supervisor import Supervisor
from hwgen.rtl.array.xrt_control import KernelControl
from hwgen.rtl.bus.axi import axi_lite_signature, axi_signature
from hwgen.rtl.bus.register_file import RegisterFile
from hwgen.rtl.engine.runner import Runner
from hwgen.rtl.field import register
from hwgen.tfhe.params import Params


class EngineArray(wiring.Component):
    """`size.engines` engines. Each reads its own keys, and all share one memory for everything else.

    Whatever passes between an engine and the rest has a register of its own, as it may cross a large chip.
    """

    s_axi: wiring.PureInterface
    m_axi: list[wiring.PureInterface]
    irq: Signal

    def __init__(self, params: Params, size: EngineSize) -> None:
        assert size.engines
        self.params, self.size, self.engines = params, size, size.engines
        super().__init__(
            {
                "s_axi": In(axi_lite_signature(table.OFFSET_BITS)),
                "m_axi": Out(axi_signature(size.bus_bits, table.BUS_ADDRESS_BITS)).array(size.engines),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.registers = registers = RegisterFile(table.table(self.engines), table.OFFSET_BITS)
        m.submodules.supervisor = supervisor = Supervisor(self.engines)
        wiring.connect(m, wiring.flipped(self.s_axi), registers.axi)
        runners = [self._engine(m, at, registers, supervisor) for at in range(self.engines)]
        start = Mux(registers["kernel_start"], Control.START.value, 0)
        m.d.comb += [
            registers["magic"].eq(MAGIC),
            registers["version"].eq(version_of(self.params)),
            registers["fingerprint"].eq(self.size.fingerprint(self.params)),
            registers["description"].eq(int.from_bytes(table.description(self.params, self.size), "little")),
            supervisor.control.eq(registers["control"] | start),
            *(registers[name].eq(getattr(supervisor, name)) for name in ("status", "failed", "cycles")),
        ]
        for name in ("instruction", *(counter.name for counter in COUNTERS if counter.name != "cycles")):
            shown = (
                register(m, Mux(registers["select"] == at, runner[name], 0), f"{name}_{at}")
                for at, runner in enumerate(runners)
            )
            m.d.comb += registers[name].eq(functools.reduce(operator.or_, shown))
        self._kernel(m, registers, supervisor)
        return m

    def _engine(self, m: Module, at: int, registers: RegisterFile, supervisor: Supervisor) -> Runner:
        layout = Layout(self.params, self.size)
        m.submodules[f"engine_{at}"] = runner = Runner(self.params, self.size)
        m.submodules[f"relocation_{at}"] = relocation = Relocation(layout)
        wiring.connect(m, runner.m_axi, relocation.i)
        wiring.connect(m, relocation.o, wiring.flipped(self.m_axi[at]))

        def page(address: Value) -> Value:
            return address >> exact_log2(table.PAGE_BYTES) << exact_log2(table.PAGE_BYTES)

        # The host sets these several cycles before it can write START.
        first = Cat(registers["program"], registers["program_high"])[: self.size.address_bits]
        stride = registers["program_stride"]
        skipped = sum(stride << bit for bit in range(at.bit_length()) if at >> bit & 1)
        beyond = (page(registers["work"]) - layout.keys_bytes)[: table.BUS_ADDRESS_BITS]
        m.d.comb += [
            runner["program"].eq(register(m, first + skipped, f"program_{at}")),
            runner["rotation_key"].eq(registers["rotation_key"]),
            runner["switch_key"].eq(registers["switch_key"]),
            relocation.keys.eq(page(registers[f"keys_{at}"])),
            relocation.beyond.eq(register(m, beyond, f"beyond_{at}")),
        ]
        m.d.sync += [
            runner["control"].eq(supervisor.orders),
            runner["met"].eq(supervisor.met),
            supervisor.statuses[at].eq(runner["status"]),
            supervisor.meeting[at].eq(runner["meeting"]),
        ]
        return runner

    def _kernel(self, m: Module, registers: RegisterFile, supervisor: Supervisor) -> None:
        m.submodules.kernel = kernel = KernelControl()
        axi = registers.axi
        m.d.sync += kernel.state_read.eq(axi.arvalid & axi.arready & (axi.araddr[2:] == 0))
        m.d.comb += [
            kernel.running.eq((supervisor.status & Status.RUNNING.value).any()),
            kernel.ends.eq(supervisor.ends),
            kernel.global_enable.eq(registers["global_enable"]),
            kernel.event_enable.eq(registers["event_enable"]),
            kernel.toggle_events.eq(registers["toggle_events"]),
            registers["kernel_state"].eq(kernel.kernel_state),
            registers["events"].eq(kernel.events),
            self.irq.eq(kernel.irq),
        ]
