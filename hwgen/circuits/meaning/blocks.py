"""What an `always` block leaves in a variable: the first matching case wins, and x matches only x."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from hwgen.circuits.design import FLOATING, ONE, UNKNOWN, WILDCARD, Assignment, Case, Process, Signal, Switch
from hwgen.circuits.meaning import bits
from hwgen.circuits.meaning.bits import Bit, Word
from hwgen.circuits.meaning.gates import FALSE, TRUE, Gates
from hwgen.errors import Location

Values = dict[int, Bit]
Reader = Callable[[Signal, Location], Word]
# A tree pays if a switch has a pattern for at least one in so many values of its selector.
_SPARSEST_TREE = 4


@dataclass(eq=False)
class Block:
    """A process's assignments to one wire."""

    process: Process
    assignments: list[Assignment] = field(default_factory=list)

    @property
    def location(self) -> Location:
        return self.process.location

    @cached_property
    def root(self) -> Case:
        """The innermost case that holds them all. Outside it, nothing reads the wire."""
        root = self.assignments[0].case
        for case, _, _ in self.assignments:
            while case is not root:
                root, case = (_parent(root), case) if root.depth >= case.depth else (root, _parent(case))
        return root

    def needs(self) -> list[int]:
        switches: dict[Switch, None] = {}
        for case, _, _ in self.assignments:
            while case is not self.root and case.switch and case.switch not in switches:
                switches[case.switch], case = None, case.switch.parent
        signals = [values for _, _, values in self.assignments] + [switch.selector for switch in switches]
        signals += [pattern for switch in switches for case in switch.cases for pattern in case.patterns]
        return [net for signal in signals for net in signal]


def _parent(case: Case) -> Case:
    assert case.switch
    return case.switch.parent


class Blocks:
    def __init__(self, gates: Gates, read: Reader) -> None:
        self._gates, self._read = gates, read
        self._decisions: dict[Switch, _Decision] = {}

    def run(self, block: Block) -> Values:
        """Walks from each assignment's case to the next one's, since `else if` nests too deeply to recurse.

        Each open switch has what was assigned before it, and what each of its finished cases assigned.
        """
        here, values, opened = block.root, Values(), list[tuple[Values, dict[Case, Values]]]()
        for target, nets, signal in [*block.assignments, Assignment(block.root, (), ())]:
            down = []
            while target is not here:
                if target.depth > here.depth:
                    down.append(target)
                    target = _parent(target)
                    continue
                opened[-1][1][here] = values
                if target.switch is here.switch:
                    here, values = target, {}
                else:
                    self._close(here, opened)
                    here, values = _parent(here), opened.pop()[0]
            for case in reversed(down):
                opened.append((values, {}))
                here, values = case, {}
            values.update(zip(nets, self._read(signal, block.location), strict=True))
        return values

    def _close(self, case: Case, opened: list[tuple[Values, dict[Case, Values]]]) -> None:
        (values, branches), switch = opened[-1], case.switch
        assert switch
        if switch not in self._decisions:
            self._decisions[switch] = _Decision(self._gates, switch, self._read)
        assigned = {net: bit for branch in branches.values() for net, bit in branch.items()}
        for net, whichever in assigned.items():
            before = next((outer[net] for outer, _ in reversed(opened) if net in outer), whichever)
            choices = [
                branches[each].get(net, before) if each in branches else before for each in switch.cases
            ]
            values[net] = self._decisions[switch].choose([*choices, before])


class _Decision:
    """Which case of a switch is taken: by a tree on the selector for a table, else by a chain."""

    def __init__(self, gates: Gates, switch: Switch, read: Reader) -> None:
        self._gates, self._switch, self._read = gates, switch, read
        self._selector = read(switch.selector, switch.location)
        self._index = [bit for bit in dict.fromkeys(self._selector) if bit not in (bits.LOW, bits.HIGH)]
        self._default = next(
            (i for i, case in enumerate(switch.cases) if not case.patterns), len(switch.cases)
        )
        patterns = [
            (i, pattern) for i, case in enumerate(switch.cases[: self._default]) for pattern in case.patterns
        ]
        dense = 1 << len(self._index) <= _SPARSEST_TREE * len(patterns)
        if dense and not switch.is_casex and all(net <= ONE for _, pattern in patterns for net in pattern):
            self._table = self._tabulate(patterns)
        else:
            self._table = []
            self._hits = [
                gates.some(map(self._matches, case.patterns)) for case in switch.cases[: self._default]
            ]

    def choose(self, choices: Word) -> Bit:
        """From a bit for each case, and then one for no match."""
        gates, result = self._gates, choices[self._default]
        if self._table:
            known = bits.pick(gates, [bit.value for bit in self._index], [choices[i] for i in self._table])
            return bits.branch(gates, bits.any_unknown(gates, self._index), result, known)
        for case in reversed(range(self._default)):
            result = bits.branch(gates, self._hits[case], choices[case], result)
        return result

    def _tabulate(self, patterns: list[tuple[int, Signal]]) -> list[int]:
        table = [self._default] * (1 << len(self._index))
        for case, pattern in reversed(patterns):
            wanted = {bits.LOW: FALSE, bits.HIGH: TRUE}
            if all(
                wanted.setdefault(bit, net) == net for bit, net in zip(self._selector, pattern, strict=True)
            ):
                table[sum(wanted[bit] << place for place, bit in enumerate(self._index))] = case
        return table

    def _matches(self, pattern: Signal) -> int:
        gates, switch, terms = self._gates, self._switch, []
        for bit, net in zip(self._selector, pattern, strict=True):
            if net in (WILDCARD, FLOATING):
                terms.append(int(net == WILDCARD))
                continue
            wanted = Bit(FALSE, TRUE) if net == UNKNOWN else self._read([net], switch.location)[0]
            excused = gates.either(bit.unknown, wanted.unknown) if switch.is_casex else FALSE
            terms.append(gates.either(excused, bits.identical(gates, bit, wanted)))
        return gates.every(terms)
