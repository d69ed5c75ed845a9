"""What a symbolic run has in hand: the graph so far, the memory, and the secret conditions in force."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from hwgen.dataflow.budget import Budget
from hwgen.dataflow.builder import Builder, Word
from hwgen.dataflow.ranges import Ranges
from hwgen.ir.limits import Limits
from hwgen.ir.signature import Assertion
from hwgen.ir.words import Source

# Copying or clearing this many cells counts as one iteration.
CELLS_PER_ITERATION = 8


@dataclass(eq=False, slots=True)
class Buffer:
    """One cell follows the elements: it is not 0 once the buffer is freed, which a secret may decide."""

    cells: list[Word]
    width: int
    serial: int
    constant: bool = False
    written: bool = False
    tables: dict[Hashable, tuple[Word, ...]] = field(default_factory=dict)


# A function's values, by number. MLIR has checked which are words and which are memrefs.
Frame = list[Any]
# What cells held before they were first written under the current secret condition.
Journal = dict[tuple[Buffer, int], Word]


class State:
    def __init__(self, sources: list[Source], limits: Limits, debug_assertions: bool) -> None:
        self.builder = Builder(sources)
        self.ranges = Ranges(self.builder)
        self.budget = Budget(self.builder, limits)
        self.checking = debug_assertions
        self.failures: dict[Assertion, Word] = {}
        self.frame: Frame = []
        self.guard: Word = 1
        self.journal: Journal = {}
        # Buffers below this serial number are older than the current condition, so it journals them.
        self.older = 0
        self.buffers = 0

    def buffer(self, cells: list[Word], width: int, constant: bool = False) -> Buffer:
        self.buffers += 1
        return Buffer([*cells, 0], width, self.buffers - 1, constant)

    def write(self, buffer: Buffer, address: int, word: Word) -> None:
        if buffer.serial < self.older:
            self.journal.setdefault((buffer, address), buffer.cells[address])
        buffer.cells[address] = word

    def fault(self, message: str, when: Word = 1, detail: str = "") -> None:
        """An error if it is certain to happen, and otherwise an assertion, if those were asked for."""
        if when == 1 and self.guard == 1:
            raise self.builder.error(detail or message)
        self.check(message, when)

    def check(self, message: str, failed: Word) -> None:
        if self.checking and (failed := self.builder.both(self.guard, self.ranges.decide(failed))):
            assertion = Assertion(message, self.builder.sources[self.builder.source].location)
            self.failures[assertion] = self.builder.either(self.failures.get(assertion, 0), failed)
