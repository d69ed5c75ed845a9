"""A polynomial program as tasks for the pointwise unit and the NTT core."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from hwgen.arch.poly.accelerator import Alu, Target
from hwgen.arch.poly.core import NttSize
from hwgen.ir.poly import PolyNode, PolyOp, PolyProgram
from hwgen.schedule.poly.domains import Domain, choose_domains, single_term
from hwgen.schedule.poly.exact import on_integers


class Feed(NamedTuple):
    """A row that the host sends: an input, or a constant in a domain."""

    node: int
    domain: Domain
    limb: int = 0


@dataclass(frozen=True)
class Task:
    """An `Instruction` on the results of earlier tasks, with a `scalar` that is a plain number."""

    alu: Alu
    args: tuple[int, ...]
    target: Target = Target.MEMORY
    scalar: int = 1
    rotation: int = 0
    limb: int = 0
    reduce: bool = False


class _Scaled(NamedTuple):
    """The row that is meant is `factor` times the result of `task`.

    Constant factors and Montgomery's radix ride along until an addition or an output takes them up for free.
    """

    task: int
    factor: int = 1


def lower_to_tasks(program: PolyProgram, core: NttSize) -> list[Task | Feed]:
    """Each follows its operands closely. Those whose target is the output are in the program's order."""
    tasks: list[Task | Feed] = []
    for limb, part in enumerate(program.by_limb()):
        part, origins = on_integers(part, core.helpers) if core.helpers else (part, range(len(part.nodes)))
        lowering = _Lowering(part, core, limb, origins, tasks)
        for output in part.outputs:
            lowering.reach(output)
            row = lowering.form(output, Domain.PLAIN)
            lowering.emit(Task(Alu.SCALE, (row.task,), Target.OUTPUT, row.factor))
    return tasks


class _Lowering:
    """Adds one limb's tasks to `tasks`. `origins` has each node's number in the user's program."""

    def __init__(
        self,
        program: PolyProgram,
        core: NttSize,
        limb: int,
        origins: Mapping[int, int] | range,
        tasks: list[Task | Feed],
    ) -> None:
        self.nodes, self.modulus, self.domains = program.nodes, program.modulus, choose_domains(program)
        self.core, self.limb, self.origins, self.tasks = core, limb, origins, tasks
        self.forms: dict[int, dict[Domain, _Scaled]] = {}
        # Sethi and Ullman's count of the rows that are live at once while a node is made.
        self.needs: list[int] = []
        for node in self.nodes:
            needs = sorted((self.needs[arg] for arg in node.args), reverse=True)
            self.needs.append(max((need + held for held, need in enumerate(needs)), default=1))

    def emit(self, task: Task) -> int:
        self.tasks.append(replace(task, limb=self.limb))
        return len(self.tasks) - 1

    def feed(self, number: int, domain: Domain) -> _Scaled:
        self.tasks.append(Feed(self.origins[number], domain, self.limb))
        return _Scaled(len(self.tasks) - 1)

    def reach(self, goal: int) -> None:
        """Lower what `goal` needs, depth first and the needier operand first."""
        stack = [goal]
        while stack:
            number = stack.pop()
            node = self.nodes[number]
            if number in self.forms or node.op == PolyOp.CONST:
                continue
            missing = [
                arg for arg in node.args if arg not in self.forms and self.nodes[arg].op != PolyOp.CONST
            ]
            if missing:
                stack += [number, *sorted(reversed(missing), key=self.needs.__getitem__)]
            else:
                self.forms[number] = {self.domains[number][1]: self._lower(number, node)}

    def form(self, number: int, domain: Domain) -> _Scaled:
        """A constant is sent for each use, which takes no longer than reading it and needs no memory.

        Its transform modulo helper primes is too wide for the input, so that is made here, once.
        """
        if self.nodes[number].op == PolyOp.CONST:
            if domain == Domain.PLAIN or not self.core.helpers:
                return self.feed(number, domain)
            if number not in self.forms:
                self.forms[number] = {Domain.PLAIN: self.feed(number, Domain.PLAIN)}
        forms = self.forms[number]
        if domain not in forms:
            (other,) = forms.values()
            target = Target.FORWARD if domain == Domain.TRANSFORMED else Target.INVERSE
            forms[domain] = other._replace(task=self.emit(Task(Alu.SCALE, (other.task,), target)))
        return forms[domain]

    def _lower(self, number: int, node: PolyNode) -> _Scaled:
        domain = self.domains[number][0]
        if node.op == PolyOp.INPUT:
            return self.feed(number, Domain.PLAIN)
        if node.op == PolyOp.REDUCE:
            row = self.form(node.args[0], domain)
            return _Scaled(self.emit(Task(Alu.SCALE, (row.task,), scalar=row.factor, reduce=True)))
        if node.op in (PolyOp.NTT, PolyOp.INTT):
            return self.form(node.args[0], domain)
        left, right = node.args
        if node.op in (PolyOp.ADD, PolyOp.SUB):
            a, b = self.form(left, domain), self.form(right, domain)
            return self._sum(a, b if node.op == PolyOp.ADD else b._replace(factor=-b.factor % self.modulus))
        if node.op == PolyOp.SCALE and isinstance(copies := self.nodes[right].attr, tuple):
            return self._times_term(self.form(left, domain), copies[0], 0)
        if node.op == PolyOp.MUL:
            for row, other in ((left, right), (right, left)):
                if (term := single_term(self.nodes[other])) and (domain == Domain.PLAIN or term[1] == 0):
                    return self._times_term(self.form(row, domain), *term)
        a, b = self.form(left, domain), self.form(right, Domain.PLAIN if node.op == PolyOp.SCALE else domain)
        alu = Alu.BLOCKS if node.op == PolyOp.MUL and self.core.block > 1 else Alu.MUL
        product = self.emit(Task(alu, (a.task, b.task)))
        return _Scaled(product, a.factor * b.factor * self.core.arithmetic.radixes[self.limb] % self.modulus)

    def _times_term(self, row: _Scaled, coefficient: int, power: int) -> _Scaled:
        factor = row.factor * coefficient % self.modulus
        # A factor that rides along may have to be divided by.
        if power == 0 and math.gcd(factor, self.modulus) == 1:
            return row._replace(factor=factor)
        return _Scaled(self.emit(Task(Alu.SCALE, (row.task,), scalar=factor, rotation=power)))

    def _sum(self, a: _Scaled, b: _Scaled) -> _Scaled:
        """Only `a` can be scaled, or come straight from the core, so it is the one that is made later."""
        b, a = sorted((a, b), key=lambda row: (isinstance(self.tasks[row.task], Task), row.task))
        alu, factor = (Alu.SUB, 1) if b.factor == self.modulus - 1 else (Alu.ADD, b.factor)
        scalar = a.factor * pow(factor, -1, self.modulus) % self.modulus
        return _Scaled(self.emit(Task(alu, (a.task, b.task), scalar=scalar)), factor)
