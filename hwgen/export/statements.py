"""Amaranth's conditional assignments as the `if` and `case` statements that they came from."""

# Amaranth's type stubs leave out its netlist.
# pyright: reportAttributeAccessIssue=false

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from amaranth.hdl._nir import Assignment, Matches, Net, Netlist, PriorityMatch

from hwgen.export.render import literal
from hwgen.export.wires import Wires

_FEWEST_CASES = 3


class Guarded(NamedTuple):
    """`path` has the arm taken in each enclosing switch, outermost first, as a bit of the switch's cell."""

    path: tuple[Net, ...]
    start: int
    value: Sequence[Net]


def indent(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def block(head: str, body: list[str]) -> list[str]:
    # Without `begin`, an inner `if` would take the `else` that follows.
    if len(body) == 1 and (head.startswith("always") or not body[0].startswith("if ")):
        return [f"{head} {body[0]}"]
    return [f"{head} begin", *indent(body), "end"]


def _number(wanted: dict[Net, int]) -> int:
    return sum(bit << place for place, bit in enumerate(wanted.values()))


class Statements:
    def __init__(self, netlist: Netlist, wires: Wires) -> None:
        self._cells = netlist.cells
        self._wires = wires
        self._alternatives = functools.cache(self._find_alternatives)
        self._outcomes = functools.cache(self._find_outcomes)

    def guard(self, assignments: Sequence[Assignment]) -> list[Guarded]:
        """The assignments that can happen, under the conditions that are not constant."""
        guarded = []
        for assignment in assignments:
            path, arm = [], assignment.cond
            while not arm.is_const and (taken := self._outcomes(arm.cell)[arm.bit]) is not False:
                if taken is None:
                    path.append(arm)
                arm = self._cells[arm.cell].en
            if arm == 1 and assignment.value:
                guarded.append(Guarded(tuple(reversed(path)), assignment.start, assignment.value))
        return guarded

    def lines(self, guarded: Sequence[Guarded], assign: Callable[[Guarded], str]) -> list[str]:
        lines = []
        for switch, group in itertools.groupby(guarded, lambda g: g.path[0].cell if g.path else None):
            if switch is None:
                lines += map(assign, group)
                continue
            arms: dict[int, list[Guarded]] = defaultdict(list)
            for item in group:
                arms[item.path[0].bit].append(item._replace(path=item.path[1:]))
            bodies = [self.lines(arms[arm], assign) for arm in range(max(arms) + 1)]
            tests = self._cells[switch].inputs[: len(bodies)]
            lines += self._case(tests, bodies) or self._if(tests, bodies)
        return lines

    def _find_alternatives(self, test: Net) -> list[dict[Net, int]]:
        """The test holds when all the nets of any one alternative have the values given."""
        if test.is_const:
            return [{}] if test == 1 else []
        cell: Matches = self._cells[test.cell]
        alternatives = []
        for pattern in cell.patterns:
            wanted = {Net.from_const(0): 0, Net.from_const(1): 1}
            pairs = [
                (net, int(char)) for net, char in zip(cell.value, pattern[::-1], strict=True) if char != "-"
            ]
            if all(wanted.setdefault(net, bit) == bit for net, bit in pairs):
                alternatives.append({net: bit for net, bit in wanted.items() if not net.is_const})
        return alternatives

    def _known(self, test: Net) -> bool | None:
        alternatives = self._alternatives(test)
        return True if {} in alternatives else None if alternatives else False

    def _find_outcomes(self, switch: int) -> list[bool | None]:
        """Whether each arm is always taken, never, or sometimes (None)."""
        cell: PriorityMatch = self._cells[switch]
        outcomes, earlier = [], set()
        for known in map(self._known, cell.inputs):
            outcomes.append(
                False if known is False or True in earlier else None if None in earlier else known
            )
            earlier.add(known)
        return outcomes

    def _if(self, tests: Sequence[Net], bodies: list[list[str]]) -> list[str]:
        def holds(wanted: dict[Net, int], alone: bool) -> str:
            if list(wanted.values()) == [1] and alone:
                return self._wires.whole(list(wanted))
            nets, value = self._wires.text(list(wanted)), _number(wanted)
            return (
                f"{nets} == {literal(value, len(wanted))}"
                if len(wanted) > 1
                else nets
                if value
                else f"!{nets}"
            )

        lines: list[str] = []
        for test, body in zip(tests, bodies, strict=True):
            if self._known(test):
                lines += block("else", body)
            elif alternatives := self._alternatives(test):
                condition = " || ".join(holds(wanted, len(alternatives) == 1) for wanted in alternatives)
                lines += block(f"{'else ' if lines else ''}if ({condition})", body)
        return lines

    def _case(self, tests: Sequence[Net], bodies: list[list[str]]) -> list[str] | None:
        """A `case`, where several arms compare the same nets with whole numbers."""
        default = [";"]
        if self._known(tests[-1]):
            tests, bodies, default = tests[:-1], bodies[:-1], bodies[-1]
        arms = [self._alternatives(test) for test in tests]
        subjects = {tuple(wanted) for arm in arms for wanted in arm}
        if len(arms) < _FEWEST_CASES or len(subjects) != 1:
            return None
        subject, seen, lines = subjects.pop(), set(), []
        for arm, body in zip(arms, bodies, strict=True):
            values = set(map(_number, arm)) - seen
            seen |= values
            if values and (body or default != [";"]):
                lines += block(
                    ", ".join(literal(value, len(subject)) for value in sorted(values)) + ":", body
                )
        return [f"case ({self._wires.text(subject)})", *indent(lines + block("default:", default)), "endcase"]
