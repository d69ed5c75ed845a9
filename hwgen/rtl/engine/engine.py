"""The gate-bootstrapping engine."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.registers import MAGIC, OFFSET_BITS, REGISTERS, Status, version_of
from hwgen.arch.size import EngineSize
from hwgen.rtl.bus.axi import axi_lite_signature, axi_signature
from hwgen.rtl.bus.register_file import RegisterFile
from hwgen.rtl.engine.runner import INPUTS, OUTPUTS, Runner
from hwgen.tfhe.params import Params


class Engine(wiring.Component):
    """Runs programs of whole gates from the memory on `m_axi`, as the registers on `s_axi` tell it."""

    s_axi: wiring.PureInterface
    m_axi: wiring.PureInterface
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
        m.submodules.registers = registers = RegisterFile(REGISTERS.values())
        m.submodules.runner = runner = Runner(self.params, self.size)
        wiring.connect(m, wiring.flipped(self.s_axi), registers.axi)
        wiring.connect(m, runner.m_axi, wiring.flipped(self.m_axi))
        m.d.comb += [
            registers["magic"].eq(MAGIC),
            registers["version"].eq(version_of(self.params)),
            registers["fingerprint"].eq(self.size.fingerprint(self.params)),
            *(runner[name].eq(registers[name]) for name in INPUTS),
            *(registers[name].eq(runner[name]) for name in OUTPUTS),
        ]
        m.d.sync += self.irq.eq(
            (runner["status"] & Status.STOPPED.value).any() & registers["interrupt_enable"]
        )
        return m
