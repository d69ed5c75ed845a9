"""Flip-flops as state variables.

In each cycle the inputs arrive, asynchronous resets act, the outputs are read, and then the clock ticks.
"""

from collections.abc import Callable
from dataclasses import dataclass

from hwgen.circuits.design import Cell
from hwgen.circuits.meaning import bits
from hwgen.circuits.meaning.bits import HIGH, LOW, Bit, Word
from hwgen.circuits.meaning.gates import FALSE, TRUE, Gates
from hwgen.circuits.meaning.machine import State

ASYNCHRONOUS_PINS = ("ARST", "ALOAD", "AD", "SET", "CLR")
CLOCKED_PINS = ("CLK", "D", "EN", "SRST")


def is_register(cell: Cell) -> bool:
    return "ff" in cell.kind and "Q" in cell.pins


@dataclass(eq=False)
class Register:
    """`read` gives a pin's bits. `showing` has what each state variable is once the resets have acted."""

    gates: Gates
    cell: Cell
    read: Callable[[str], Word]
    initial: Word

    def __post_init__(self) -> None:
        gates, width = self.gates, len(self.initial)
        self._stored = [Bit(gates.variable(), gates.variable()) for _ in range(width)]
        # Each is a condition and a value for every bit. The last one wins.
        self._loads: list[tuple[list[int], Word]] = []
        for pin, value in (("SET", [HIGH] * width), ("CLR", [LOW] * width)):
            if pin in self.cell.pins:
                self._loads.append((self._active(pin), value))
        for pin, value in (("ARST", "ARST_VALUE"), ("ALOAD", "AD")):
            if pin in self.cell.pins:
                self._loads.append((self._active(pin) * width, self.read(value)))
        self.conditions = {condition for conditions, _ in self._loads for condition in conditions}
        self.states: dict[int, State] = {}
        self.showing: dict[int, int] = {}

        self.output = self._stored
        for conditions, values in self._loads:
            if any(bit.value > TRUE for bit in values):
                # A simulator loads on the edge, and then misses changes of the value until the clock ticks.
                was = gates.variable()
                self.states[was >> 1], self.showing[was >> 1] = State(FALSE, conditions[0]), conditions[0]
                conditions = [gates.both(conditions[0], was ^ 1)] * width
            self.output = self._where(conditions, values, self.output)

    def tick(self) -> int | None:
        """Completes `states`. Gives the literal that rises when the register ticks, if it names its clock."""
        cell, width, word = self.cell, len(self.initial), self.read("D")
        for pin in ("SRST", "EN") if cell.kind == "$sdffce" else ("EN", "SRST"):
            if pin in cell.pins:
                pair = (word, self.output) if pin == "EN" else (self.read("SRST_VALUE"), word)
                word = self._where(self._active(pin) * width, *pair)
        for conditions, values in self._loads:
            word = self._where(conditions, values, word)
        for four in zip(self._stored, self.initial, word, self.output, strict=True):
            for variable, initial, following, shown in zip(*four, strict=True):
                self.states[variable >> 1], self.showing[variable >> 1] = State(initial, following), shown
        return self.read("CLK")[0].value ^ ("CLK_POLARITY" not in cell.flags) if "CLK" in cell.pins else None

    def _active(self, pin: str) -> list[int]:
        high = f"{pin}_POLARITY" in self.cell.flags
        return [bits.holds(self.gates, bit if high else bits.negated(bit)) for bit in self.read(pin)]

    def _where(self, conditions: list[int], taken: Word, otherwise: Word) -> Word:
        return [bits.branch(self.gates, *three) for three in zip(conditions, taken, otherwise, strict=True)]
