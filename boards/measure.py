"""Area and clock of a bare component, with no board top around it."""

from dataclasses import dataclass

from amaranth import Cat, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.boards.board import Board
from hwgen.boards.chips import Area, Family
from hwgen.boards.routing import place_and_route
from hwgen.boards.synthesis import TOP, synthesise
from hwgen.progress import SILENT, Progress


@dataclass(frozen=True)
class Measurement(Area):
    """Routed figures. They include about a flip-flop for each bit of the component's ports."""

    fmax_mhz: float
    critical_path: str


def area(component: wiring.Component, family: Family = "ecp5") -> Area:
    """What the component takes after synthesis."""
    return synthesise({"top.il": rtlil.convert(component, TOP, emit_src=False)}, family).area


def route(
    component: wiring.Component, board: Board, clock_mhz: float, seed: int = 1, progress: Progress = SILENT
) -> Measurement:
    """Place and route the component, between registers, on the board's chip."""
    sources = {"top.il": rtlil.convert(_Registered(component), TOP, emit_src=False)}
    design = synthesise(sources, board.chip.family, dsps=board.chip.capacity.dsps > 0)
    routed = place_and_route(design, board, None, clock_mhz=clock_mhz, seed=seed, progress=progress)
    slowest = min(routed.clocks, key=lambda timing: timing.fmax_mhz)
    return Measurement(**vars(routed.area), fmax_mhz=slowest.fmax_mhz, critical_path=slowest.critical_path)


class _Registered(wiring.Component):
    """Two pins stand for any number of ports: inputs are shifted in, and outputs folded to their parity."""

    i: Signal
    o: Signal

    def __init__(self, core: wiring.Component) -> None:
        self.core = core
        super().__init__({"i": In(1), "o": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = self.core
        ports = [
            (member.flow, Value.cast(value)) for _, member, value in self.core.signature.flatten(self.core)
        ]
        inputs = Cat(value for flow, value in ports if flow == In and isinstance(value, Signal))
        outputs = Cat(value for flow, value in ports if flow == Out)

        shifted = Signal(len(inputs), reset_less=True)
        m.d.sync += shifted.eq(Cat(self.i, shifted))
        m.d.comb += inputs.eq(shifted)
        # Each output joins a running parity at a stage of its own, so that equal outputs cannot cancel.
        parity = Signal(len(outputs), reset_less=True)
        m.d.sync += parity.eq(parity << 1 ^ outputs)
        m.d.comb += self.o.eq(parity[-1])
        return m
