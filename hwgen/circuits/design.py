"""A flat design: wires, word-level cells and `always` blocks, much as in Yosys's RTLIL.

A signal is a list of nets, lowest bit first. The first few nets are the constants.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hwgen.errors import HwgenError, Location
from hwgen.ir.signature import Element, Port

# 0, 1, x, z, and the wildcard of a case's pattern.
ZERO, ONE, UNKNOWN, FLOATING, WILDCARD = range(5)
FIRST_NET = 5

Signal = Sequence[int]


class FinalError(HwgenError):
    """A refusal that no other way of parsing the source could lift."""


@dataclass(eq=False)
class Wire:
    """`indices` are what the source calls its bits. `initial` holds until something drives the wire."""

    name: str
    nets: range
    location: Location
    direction: str = ""
    signed: bool = False
    indices: range = range(0)
    initial: Signal | None = None

    @property
    def hidden(self) -> bool:
        """Whether the parser made it up."""
        return self.name.startswith("$")


@dataclass(eq=False)
class Cell:
    """`flags` are the parameters that are 1. A `$cover` is 1 on its `cubes`, as in BLIF."""

    kind: str
    location: Location
    pins: dict[str, Signal] = field(default_factory=dict)
    flags: set[str] = field(default_factory=set)
    cubes: list[str] = field(default_factory=list)

    @property
    def result(self) -> Signal:
        return self.pins.get("Y") or self.pins.get("Q", ())

    def reads(self, *pins: str) -> list[int]:
        return [net for pin in pins for net in self.pins.get(pin, ())]


@dataclass(eq=False)
class Case:
    """One branch of a switch, or with no switch the body of a block. With no patterns it always matches."""

    switch: "Switch | None" = None
    patterns: Sequence[Signal] = ()
    depth: int = 0


@dataclass(eq=False)
class Switch:
    """An `if` or a `case`: the first match is taken. In a `casex`, an x in the selector matches anything."""

    parent: Case
    selector: Signal
    location: Location
    cases: list[Case] = field(default_factory=list)
    is_casex: bool = False


class Assignment(NamedTuple):
    case: Case
    targets: Signal
    values: Signal


@dataclass(eq=False)
class Process:
    """The logic of an `always` block. Of the assignments whose cases are taken, the last one counts."""

    location: Location
    assignments: list[Assignment] = field(default_factory=list)


class Terminal(NamedTuple):
    """A port of the top module, with its nets in the order of the port's bits."""

    port: Port
    nets: Signal
    location: Location


@dataclass(eq=False)
class Design:
    """`copies` are pairs of a net and the net that drives it.

    `promising` has the blocks whose author promised a complete case, as `unique` and `full_case` do.
    `short_tables` has, by a memory's name, the refusal for reading a word that its file did not reach.
    """

    name: str
    location: Location
    wires: list[Wire] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    copies: list[tuple[int, int]] = field(default_factory=list)
    inputs: list[Terminal] = field(default_factory=list)
    outputs: list[Terminal] = field(default_factory=list)
    promising: set[Location] = field(default_factory=set)
    short_tables: dict[str, FinalError] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add_wire(self, name: str, width: int, location: Location, direction: str = "") -> Wire:
        first = self.wires[-1].nets.stop if self.wires else FIRST_NET
        self.wires.append(Wire(name, range(first, first + width), location, direction, indices=range(width)))
        return self.wires[-1]


def terminals(wires: Iterable[Wire]) -> list[Terminal]:
    """A port for each wire, but that netlists' x[0], x[1] and so on make one."""
    named = {wire.name: wire for wire in wires}
    groups: dict[str, dict[int, Wire]] = {}
    for name, wire in named.items():
        bit = re.fullmatch(r"(.+)\[(\d+)\]", name)
        port, index = (bit[1], int(bit[2])) if bit and bit[1] not in named else (name, 0)
        groups.setdefault(port, {})[index] = wire
    ports = []
    for name, group in groups.items():
        nets, top = [net for index in sorted(group) for net in group[index].nets], group[max(group)]
        element = Element("int" if top.signed else "unsigned", len(nets))
        ports.append(Terminal(Port(name, element), nets, top.location))
    return ports
