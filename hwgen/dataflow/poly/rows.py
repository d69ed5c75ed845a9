"""Builds a polynomial program's nodes, and gathers single residues back into the rows that they came from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError
from hwgen.ir.poly import InputRow, PolyNode, PolyOp


class Given(NamedTuple):
    """An element of the arguments, counted over all of them."""

    element: int


class Lane(NamedTuple):
    node: int
    lane: int


class Pending(NamedTuple):
    """Arithmetic on two residues, by their numbers. It is done when a whole row of such is wanted."""

    op: PolyOp
    a: int
    b: int


# An `int` is a constant.
Residue = int | Given | Lane | Pending


class Rows:
    """Equal nodes are shared, and node 0 is the zero polynomial. Residues are known by number."""

    def __init__(self, degree: int, modulus: int) -> None:
        self.degree, self.modulus = degree, modulus
        self.nodes: list[PolyNode] = []
        self.residues: list[Residue] = []
        self._numbers: dict[object, int] = {}
        self._recipes: dict[InputRow, int] = {}
        self._rows: dict[tuple[int, ...], int] = {}
        self.constant([0] * degree)

    def node(self, op: PolyOp, *args: int, attr: int | tuple[int, ...] | None = None) -> int:
        if op in (PolyOp.ADD, PolyOp.MUL, PolyOp.POINTWISE):
            args = tuple(sorted(args))
        if op == PolyOp.ADD and args[0] == 0:
            return args[1]
        node = PolyNode(op, args, attr)
        if (number := self._numbers.setdefault(node, len(self.nodes))) == len(self.nodes):
            self.nodes.append(node)
        return number

    def constant(self, coefficients: Sequence[int]) -> int:
        return self.node(PolyOp.CONST, attr=tuple(coefficients))

    def input(self, recipe: InputRow) -> int:
        return self.node(PolyOp.INPUT, attr=self._recipes.setdefault(recipe, len(self._recipes)))

    def residue(self, residue: Residue) -> int:
        if (number := self._numbers.setdefault((type(residue), residue), len(self.residues))) == len(
            self.residues
        ):
            self.residues.append(residue)
        return number

    def lanes(self, node: int) -> list[Residue]:
        op, _, attr = self.nodes[node]
        if op == PolyOp.CONST and isinstance(attr, tuple):
            return list(attr)
        return [Lane(node, lane) for lane in range(self.degree)]

    def row(self, numbers: Sequence[int]) -> int:
        """The node whose first lanes are these residues. Other lanes are whatever is easiest."""
        # A loop can chain more operations than Python has frames.
        wanted = [tuple(numbers)]
        while wanted:
            residues = [self.residues[number] for number in wanted[-1]]
            pending = [residue for residue in residues if isinstance(residue, Pending)]
            if len(pending) < len(residues) or len({residue.op for residue in pending}) > 1:
                self._rows[wanted.pop()] = self._gather(residues)
                continue
            ops, *operands = zip(*pending, strict=True)
            if missing := [operand for operand in operands if operand not in self._rows]:
                wanted += missing
            else:
                self._rows[wanted.pop()] = self.node(ops[0], *(self._rows[operand] for operand in operands))
        return self._rows[tuple(numbers)]

    def _gather(self, residues: list[Residue]) -> int:
        first, padding = residues[0], self.degree - len(residues)
        constants = [residue if isinstance(residue, int) else 0 for residue in residues]
        elements = [residue.element if isinstance(residue, Given) else -1 for residue in residues]
        if all(isinstance(residue, int | Given) for residue in residues):
            fixed = self.constant(constants + [0] * padding)
            if max(elements) < 0:
                return fixed
            return self.node(PolyOp.ADD, fixed, self.input(InputRow(tuple(elements + [-1] * padding))))
        if isinstance(first, Lane) and residues == self.lanes(first.node)[: len(residues)]:
            return first.node
        raise HwgenError(
            "this needs computed coefficients in other places than they were computed in",
            hint="the accelerator works on whole polynomials; only arguments and results can be rearranged",
        )

    def results(self, numbers: Sequence[int]) -> list[Lane]:
        """Where each of these residues will be."""
        found = {at: residue for at, n in enumerate(numbers) if isinstance(residue := self.residues[n], Lane)}
        for kinds in (int | Given, Pending):
            places = [at for at, number in enumerate(numbers) if isinstance(self.residues[number], kinds)]
            for start in range(0, len(places), self.degree):
                group = places[start : start + self.degree]
                node = self.row([numbers[at] for at in group])
                found |= {at: Lane(node, lane) for lane, at in enumerate(group)}
        return [found[at] for at in range(len(numbers))]

    def finish(
        self, results: Sequence[Lane]
    ) -> tuple[tuple[InputRow, ...], tuple[PolyNode, ...], tuple[int, ...], NDArray[np.int64]]:
        """The last four fields of a `PolyProgram`, with only what the results need."""
        outputs = {node: row for row, node in enumerate(dict.fromkeys(result.node for result in results))}
        live = set(outputs)
        for number in reversed(range(len(self.nodes))):
            if number in live:
                live.update(self.nodes[number].args)
        numbers = {old: new for new, old in enumerate(sorted(live))}
        recipes, inputs, nodes = list(self._recipes), [], []
        for op, args, attr in map(self.nodes.__getitem__, numbers):
            if isinstance(attr, int):
                inputs.append(recipes[attr])
                attr = len(inputs) - 1
            nodes.append(PolyNode(op, tuple(numbers[arg] for arg in args), attr))
        picks = np.array([outputs[node] * self.degree + lane for node, lane in results], np.int64)
        return tuple(inputs), tuple(nodes), tuple(numbers[node] for node in outputs), picks
