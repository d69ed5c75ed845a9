"""Reads the top module of the RTLIL that Yosys writes.

Its JSON has no processes, and lowering them first would lose what a simulator does: Yosys obeys case
pragmas, and treats an `if` on x as it treats `?:`.
"""

import re
from collections.abc import Callable

from hwgen.circuits.design import (
    ONE,
    UNKNOWN,
    ZERO,
    Assignment,
    Case,
    Cell,
    Design,
    Process,
    Signal,
    Switch,
    Wire,
)
from hwgen.errors import Location

# In the order of the constant nets.
_DIGITS = {digit: net for net, digit in enumerate("01xz-")} | {"m": UNKNOWN}
_TOP = re.compile(r"^(?:attribute .*\n)*attribute \\top 1\n(?:attribute .*\n)*module (?s:.*?)^end$", re.M)


def read_rtlil(text: str, place: Callable[[str], Location | None], location: Location) -> Design:
    """`place` finds a `src` attribute in the user's files. What has none is put at `location`."""
    top = _TOP.search(text)
    assert top
    parser = _Parser(place, Design("", location))
    for line in top[0].split("\n"):
        parser.take(*line.split())
    return parser.design


class _Parser:
    def __init__(self, place: Callable[[str], Location | None], design: Design) -> None:
        self.design, self._place = design, place
        self._wires: dict[str, Wire] = {}
        self._attributes: dict[str, str] = {}
        self._cell: Cell | None = None
        self._case = Case()
        self._switches: list[Switch] = []

    def take(self, keyword: str = "", *words: str) -> None:
        design = self.design
        match keyword:
            case "attribute":
                self._attributes[words[0]] = " ".join(words[1:])
                return
            case "module":
                design.name = words[0][1:]
            case "wire":
                self._wire(words)
            case "cell":
                self._cell = Cell(words[0], self._location())
            case "parameter" if self._cell and words[-2].endswith("RST_VALUE"):
                self._cell.pins[words[-2][1:]] = _constant(words[-1])
            case "parameter" if self._cell and words[-1] in ("1", "1'1"):
                self._cell.flags.add(words[-2][1:])
            case "connect" if self._cell:
                self._cell.pins[words[0][1:]] = self._signals(words[1:])[0]
            case "connect":
                design.copies += zip(*self._signals(words), strict=True)
            case "process":
                design.processes.append(Process(self._location()))
                self._case = Case()
            case "assign":
                design.processes[-1].assignments.append(Assignment(self._case, *self._signals(words)))
            case "switch":
                self._switches.append(Switch(self._case, self._signals(words)[0], self._location()))
                design.switches.append(self._switches[-1])
            case "case":
                self._case = Case(self._switches[-1], self._signals(words), len(self._switches))
                self._switches[-1].cases.append(self._case)
            case "end" if self._switches:
                self._case = self._switches.pop().parent
            case "end" if self._cell:
                if self._cell.kind == "$buf":
                    design.copies += zip(self._cell.result, self._cell.pins["A"], strict=True)
                else:
                    design.cells.append(self._cell)
                self._cell = None
        self._attributes = {}

    def _location(self) -> Location:
        return self._place(self._attributes.get("\\src", "")) or self.design.location

    def _wire(self, words: tuple[str, ...]) -> None:
        *traits, name = words

        def number(trait: str, default: int) -> int:
            return int(traits[traits.index(trait) + 1]) if trait in traits else default

        width, offset = number("width", 1), number("offset", 0)
        direction = next((trait for trait in traits if trait in ("input", "output", "inout")), "")
        wire = self.design.add_wire(name.removeprefix("\\"), width, self._location(), direction)
        wire.signed = "signed" in traits
        wire.indices = range(offset, offset + width)[:: -1 if "upto" in traits else 1]
        if initial := self._attributes.get("\\init"):
            wire.initial = _constant(initial)
        elif name.endswith("]") and not direction:
            # A word of a memory, which Yosys's own parser leaves undriven if it is never written.
            wire.initial = [UNKNOWN] * width
        self._wires[name] = wire

    def _signals(self, words: tuple[str, ...]) -> list[Signal]:
        """Each is a constant, a wire, a slice of one, or several of those in braces, highest first."""
        levels: list[list[Signal]] = [[]]
        for word in words:
            if word == "{":
                levels.append([])
            elif word == "}":
                parts = levels.pop()
                levels[-1].append([net for part in reversed(parts) for net in part])
            elif word[0] == "[":
                high, _, low = word[1:-1].partition(":")
                levels[-1][-1] = levels[-1][-1][int(low or high) : int(high) + 1]
            elif word != ",":
                levels[-1].append(self._wires[word].nets if word[0] in "\\$" else _constant(word))
        return levels[0]


def _constant(word: str) -> list[int]:
    width, quote, digits = word.partition("'")
    if not quote:
        return [ONE if int(word) >> bit & 1 else ZERO for bit in range(32)]
    nets = [_DIGITS[digit] for digit in reversed(digits.removeprefix("s"))]
    return (nets + nets[-1:] * (int(width) - len(nets)))[: int(width)]
