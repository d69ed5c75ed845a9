"""A reset that travels from unit to unit through registers, so that no one wire crosses the chip."""

from amaranth import ClockDomain, ClockSignal, Elaboratable, Module, Signal, Value
from amaranth.hdl import DomainRenamer

from hwgen.rtl.field import register


class ResetChain:
    """Adds submodules to `m` that are reset some cycles after it, on the same clock."""

    def __init__(self, m: Module) -> None:
        fresh = Signal(init=1)
        m.d.sync += fresh.eq(0)
        self._m, self._late = m, list[Value]([fresh])

    def add(self, name: str, unit: Elaboratable, lag: int) -> None:
        """The unit's cycle 0 is the module's cycle `lag`, which is at least 1."""
        m = self._m
        while len(self._late) < lag:
            self._late.append(register(m, self._late[-1], f"fresh_{len(self._late)}"))
        domain = ClockDomain(name, local=True)
        # Named as every other module's are, so that like units are one module of Verilog.
        domain.clk, domain.rst = clk, rst = Signal(name="clk"), Signal(name="rst")  # pyright: ignore[reportAttributeAccessIssue]
        m.domains += domain
        m.d.comb += [clk.eq(ClockSignal()), rst.eq(self._late[lag - 1])]
        m.submodules[name] = DomainRenamer(name)(unit)
