"""A design's outputs as logic, built from the outputs back, so that what nothing reads is never judged."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from hwgen.circuits.design import FIRST_NET, FLOATING, ONE, UNKNOWN, Cell, Design, FinalError, Signal
from hwgen.circuits.meaning import bits, operators
from hwgen.circuits.meaning.bits import Bit, Word
from hwgen.circuits.meaning.blocks import Block, Blocks
from hwgen.circuits.meaning.gates import FALSE, Gates, LoopError
from hwgen.circuits.meaning.machine import Machine, State
from hwgen.circuits.meaning.nets import Driver, Nets, loop_error
from hwgen.circuits.meaning.registers import ASYNCHRONOUS_PINS, CLOCKED_PINS, Register, is_register
from hwgen.errors import HwgenError, Location
from hwgen.ir.limits import Limits

# Sizes are rough until the circuit is mapped, so a small limit is left to the mapper.
_ALWAYS_BUILT = 1_000_000


class Kind(Enum):
    VALUE = auto()
    START = auto()
    LATCH = auto()


@dataclass(eq=False)
class Cause:
    """One source of x. It gives x only while the variable `switch` is true, so that it can be blamed.

    A latch is x where it would keep an old value, and `nets` are its own.
    """

    kind: Kind
    text: str
    location: Location
    variable: str
    switch: int
    nets: set[int] = field(default_factory=set)


class Elaboration:
    """`faults` are variables for what cannot run. They matter only if an output depends on them."""

    def __init__(self, design: Design, limits: Limits) -> None:
        _check_size(design, limits)
        self.design, self.gates, self.nets = design, Gates(), Nets(design)
        self.causes: dict[tuple[str, Location], Cause] = {}
        self.faults: dict[int, HwgenError] = {}
        self.clocks: dict[Register, int | None] = {}
        self.inputs = [[self.gates.variable() for _ in terminal.nets] for terminal in design.inputs]
        self._bits = {
            net: Bit(variable)
            for terminal, variables in zip(design.inputs, self.inputs, strict=True)
            for net, variable in zip(terminal.nets, variables, strict=True)
        }
        self._blocks, self._started = Blocks(self.gates, self._read), set[Driver]()
        # Words may feed each other in a circle though no bit does. Such a net is read before it is built.
        self._early: dict[int, Bit] = {}
        self._wired: dict[int, int] = {}
        self._states: dict[int, State] = {}
        self._unclocked: list[Register] = []
        self.outputs = [self.word(terminal.nets, terminal.location) for terminal in design.outputs]
        self._reset_after_ticks()

    def word(self, signal: Signal, where: Location) -> Word:
        self._build(signal)
        while self._unclocked:
            register = self._unclocked.pop()
            self._build(register.cell.reads(*CLOCKED_PINS))
            self.clocks[register] = register.tick()
            self._states |= register.states
        return self._read(signal, where)

    def machine(self, outputs: Sequence[int], fixed: Mapping[int, int]) -> Machine:
        """`fixed` has constants for some variables, by node."""
        return Machine.behind(self.gates, outputs, self._states, self._rewriter(dict(fixed)))

    def _rewriter(self, image: dict[int, int]) -> Callable[[int], int]:
        def rewrite(literal: int) -> int:
            while True:
                try:
                    return self.gates.substitute(literal, image, self._wired)
                except LoopError as loop:
                    self._cut(set(loop.nodes))

        return rewrite

    def _cut(self, loop: set[int]) -> None:
        """One x spoils a whole sum, so `unknown` can have a loop that the values lack."""
        for bit in self._early.values():
            if bit.unknown >> 1 in loop:
                self._wired[bit.unknown >> 1] = FALSE
                return
        nets = [net for net, bit in self._early.items() if bit.value >> 1 in loop]
        raise loop_error(self.nets.known_as(nets), self.nets.drivers[nets[0]]) from None

    def _reset_after_ticks(self) -> None:
        """A reset that logic makes can act just after a tick, while the old inputs last, and then end."""
        ports = {variable >> 1 for variables in self.inputs for variable in variables}
        plain = self._rewriter({})
        late = [r for r in self.clocks if any(plain(literal) >> 1 not in ports for literal in r.conditions)]
        if late:
            ticked = self._rewriter({node: plain(state.next) for node, state in self._states.items()})
            for node, shown in (pair for register in late for pair in register.showing.items()):
                self._states[node] = self._states[node]._replace(next=ticked(shown))

    def _build(self, signal: Signal) -> None:
        stack: list[tuple[Driver | None, Iterator[int]]] = [(None, iter(signal))]
        while stack:
            for net in stack[-1][1]:
                driver = self.nets.drivers.get(self.nets.source(net))
                if driver and driver not in self._started:
                    self._started.add(driver)
                    stack.append((driver, iter(_needs(driver))))
                    break
            else:
                if driver := stack.pop()[0]:
                    self._finish(driver)

    def _finish(self, driver: Driver) -> None:
        if isinstance(driver, Block):
            results = self._blocks.run(driver)
        else:
            results = dict(zip(driver.result, self._cell(driver), strict=True))
        self._bits |= results
        for net in results.keys() & self._early.keys():
            self._wired |= {
                early >> 1: real for early, real in zip(self._early[net], results[net], strict=True)
            }

    def _cell(self, cell: Cell) -> Word:
        gates, where = self.gates, cell.location

        def read(pin: str) -> Word:
            return self._read(cell.pins[pin], where)

        if is_register(cell):
            self._unclocked.append(Register(gates, cell, read, [self._initial(net) for net in cell.result]))
            return self._unclocked[-1].output
        if cell.kind == "$dlatch":
            enable = read("EN")[0] if "EN_POLARITY" in cell.flags else bits.negated(read("EN")[0])
            pairs = zip(read("D"), (self._held(net, where) for net in cell.result), strict=True)
            return [bits.branch(gates, bits.holds(gates, enable), *pair) for pair in pairs]
        pins = {pin: read(pin) for pin in "ABS" if pin in cell.pins}
        blame = functools.partial(self._cause, Kind.VALUE, where=where)
        if (
            word := operators.Operation(gates, cell, pins, lambda text: blame(text).switch).result()
        ) is not None:
            return word
        fault = (
            self._floating(where)
            if cell.kind == "$tribuf"
            else self._fault(f"{cell.kind} is no logic", where)
        )
        return [fault] * len(cell.result)

    def _read(self, signal: Signal, where: Location) -> Word:
        return [self._bit(net, where) for net in signal]

    def _bit(self, net: int, where: Location) -> Bit:
        if net < 0:
            return self._held(~net, where)
        if net == UNKNOWN:
            return Bit(
                FALSE, self._cause(Kind.VALUE, "this has an x, or an index out of range", where).switch
            )
        if net < FIRST_NET:
            return Bit(net) if net <= ONE else self._floating(where)
        nets, net = self.nets, self.nets.source(net)
        if net in nets.contested:
            return self._fault(f"{nets.name(net)} has more than one driver", nets.wire(net).location)
        if net in self._bits:
            return self._bits[net]
        if net in nets.drivers:
            if net not in self._early:
                self._early[net] = Bit(self.gates.variable(), self.gates.variable())
            return self._early[net]
        self._bits[net] = self._constant(net)
        return self._bits[net]

    def _constant(self, net: int) -> Bit:
        nets, wire = self.nets, self.nets.wire(net)
        value = nets.constants.get(net, wire.initial[net - wire.nets.start] if wire.initial else None)
        if value is None:
            return self._fault(f"{nets.name(net)} is used, but nothing drives it", wire.location)
        if value != UNKNOWN or wire.hidden:
            return self._bit(value, wire.location)
        name = nets.variable(net)
        return Bit(
            FALSE, self._cause(Kind.VALUE, f"{name} is x, or is never set", wire.location, name).switch
        )

    def _initial(self, net: int) -> Bit:
        wire, name = self.nets.wire(net), self.nets.variable(net)
        value = wire.initial[net - wire.nets.start] if wire.initial else UNKNOWN
        if value not in (UNKNOWN, FLOATING):
            return Bit(value)
        return Bit(FALSE, self._cause(Kind.START, f"{name} has no initial value", wire.location, name).switch)

    def _held(self, net: int, where: Location) -> Bit:
        name = self.nets.variable(net)
        cause = self._cause(Kind.LATCH, f"{name} is not assigned on every path", where, name)
        cause.nets.add(net)
        return Bit(FALSE, cause.switch)

    def _cause(self, kind: Kind, text: str, where: Location, variable: str = "") -> Cause:
        if (text, where) not in self.causes:
            self.causes[text, where] = Cause(kind, text, where, variable, self.gates.variable())
        return self.causes[text, where]

    def _floating(self, where: Location) -> Bit:
        return self._fault("this drives high impedance (z)", where, "use a multiplexer")

    def _fault(self, message: str, where: Location, hint: str | None = None) -> Bit:
        variable = self.gates.variable()
        self.faults[variable >> 1] = HwgenError(message, where, hint)
        return Bit(variable)


def _needs(driver: Driver) -> list[int]:
    if isinstance(driver, Block):
        return driver.needs()
    return driver.reads(*ASYNCHRONOUS_PINS) if is_register(driver) else driver.reads("A", "B", "S", "D", "EN")


def _check_size(design: Design, limits: Limits) -> None:
    total = 0
    for cell in design.cells:
        total += operators.size(cell)
        if total > max(limits.gates, _ALWAYS_BUILT):
            message = f"the circuit passes the limit of {limits.gates:,} gates here"
            raise FinalError(message, cell.location, "raise the limit with --max-gates")
