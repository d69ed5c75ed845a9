"""Finds inputs for which a simulator gives x, and the line to blame.

An x that can reach no output is harmless, such as the default of a complete case. So each question goes to a
model checker, and an answer comes with the inputs that show it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hwgen.circuits.meaning.elaboration import Cause, Elaboration, Kind
from hwgen.circuits.meaning.gates import FALSE, TRUE
from hwgen.errors import HwgenError
from hwgen.gates.logic.synthesis import UndecidedError, satisfy
from hwgen.ir.words_eval import signed

_MOST_QUESTIONS, _MOST_WARNINGS, _MOST_INPUTS_SHOWN = 4, 10, 8


class _Finding(NamedTuple):
    """The cause makes the bit `place` x. `inputs` has a row for each cycle until then, if any were found."""

    cause: Cause
    place: int
    inputs: list[list[int]]


class Unknowns:
    """`clock` is the place of the input that is no argument."""

    def __init__(self, whole: Elaboration, clock: int | None, cycles: int | None, folder: Path) -> None:
        self._whole, self._cycles, self._folder = whole, cycles, folder
        self._ports = [terminal.port for place, terminal in enumerate(whole.design.inputs) if place != clock]
        self._inputs = [bit for place, word in enumerate(whole.inputs) if place != clock for bit in word]
        self._unknown = [bit.unknown for word in whole.outputs for bit in word]

    def warnings(self) -> list[str]:
        """Refuses a latch, and a table that is read past the end of its file."""
        whole, design = self._whole, self._whole.design
        if not whole.causes:
            return []
        values = [bit.value for word in whole.outputs for bit in word]
        nodes = set(whole.machine([*values, *self._unknown], {}).nodes)
        causes = [cause for cause in whole.causes.values() if cause.switch >> 1 in nodes]
        causes.sort(key=lambda cause: (cause.kind is Kind.START, cause.location.file, cause.location.line))

        latches = [c for c in causes if c.kind is Kind.LATCH and c.location not in design.promising]
        held = [bit.unknown for latch in latches for bit in whole.word(sorted(latch.nets), latch.location)]
        for latch, _, _ in self._find(held, latches):
            hint = "assign it on every path through its block, or give it a default first"
            raise HwgenError(f"{latch.variable} is a latch", latch.location, hint)
        for table, _, _ in self._find(
            self._unknown, [c for c in causes if c.variable in design.short_tables]
        ):
            raise design.short_tables[table.variable]

        causes, findings = [cause for cause in causes if cause not in latches], []
        for _ in range(_MOST_QUESTIONS):
            # Those latches never hold by themselves, but a complete case on an x matches nothing.
            found = self._find(self._unknown, causes, latches)
            findings += found
            if not found or not found[0].inputs:
                break
            causes = [cause for cause in causes if all(cause is not finding.cause for finding in found)]
        return [self._warning(finding) for finding in findings[:_MOST_WARNINGS]]

    def _find(self, bits: list[int], suspects: list[Cause], helpers: Sequence[Cause] = ()) -> list[_Finding]:
        """The suspects that make one of the bits x, on one sequence of inputs that does so."""
        whole = self._whole
        if not suspects:
            return []
        fixed = {cause.switch >> 1: FALSE for cause in whole.causes.values() if cause not in suspects}
        fixed |= {cause.switch >> 1: TRUE for cause in helpers}
        question = whole.machine([whole.gates.some(bits)], fixed | {c.switch >> 1: TRUE for c in suspects})
        if question.outputs == [FALSE]:
            return []
        machine = whole.machine(bits, fixed)
        nodes = set(machine.nodes)
        suspects = [cause for cause in suspects if cause.switch >> 1 in nodes] or suspects
        try:
            rows = satisfy(question.aig(self._inputs), len(question.states), self._cycles or 1, self._folder)
        except UndecidedError:
            return [_Finding(suspects[0], next(i for i, bit in enumerate(machine.outputs) if bit), [])]
        if rows is None:
            return []

        # Run i has suspect i alone. Where x needs several, run n + i has the first i + 1 of them.
        count = len(suspects)
        runs = {cause.switch >> 1: 1 << i | -1 << count + i for i, cause in enumerate(suspects)}
        cycles = [runs | {v >> 1: -bit for v, bit in zip(self._inputs, row, strict=True)} for row in rows]
        alone, together = {}, {}
        for cycle, outputs in enumerate(machine.simulate(cycles), 1):
            for place, output in enumerate(outputs):
                for run in range(2 * count if output else 0):
                    if output >> run & 1:
                        finding = _Finding(suspects[run % count], place, rows[:cycle])
                        (alone if run < count else together).setdefault(run, finding)
        return [alone[run] for run in sorted(alone)] or [together[min(together)]]

    def _warning(self, finding: _Finding) -> str:
        cause, place, inputs = finding
        outputs = [terminal.port for terminal in self._whole.design.outputs]
        name = outputs[int(np.searchsorted(np.cumsum([port.bits for port in outputs]), place, "right"))].name
        if not inputs:
            return f"{cause.location}: {cause.text}, and hwgen cannot prove that {name} is never unknown (x)."
        when = f" in cycle {len(inputs) - 1}" if self._cycles else ""
        if example := self._example(inputs[-1], place):
            when += f", as when {example}"
        advice = " An initial value also saves gates." if cause.kind is Kind.START else ""
        return (
            f"{cause.location}: {cause.text}, so {name} can be unknown (x){when}. "
            f"Do not rely on what hwgen gives there.{advice}"
        )

    def _example(self, row: list[int], place: int) -> str:
        """The inputs that bear on whether this output bit is x."""
        nodes = set(self._whole.machine([self._unknown[place]], {}).nodes)
        shown, start = [], 0
        for port in self._ports:
            width, first, start = port.element.width, start, start + port.bits
            if port.bits <= 64 and any(variable >> 1 in nodes for variable in self._inputs[first:start]):
                words = [sum(row[at + i] << i for i in range(width)) for at in range(first, start, width)]
                numbers = [signed(word, width) if port.element.kind == "int" else word for word in words]
                shown.append(f"{port.name} = {np.array(numbers, object).reshape(port.shape).tolist()}")
        return ", ".join(shown[:_MOST_INPUTS_SHOWN])
