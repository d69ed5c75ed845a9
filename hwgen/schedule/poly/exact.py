"""A program modulo Q as one on exact integers, which helper primes can hold.

Each row has a bound on its coefficients, and one on the sum of their magnitudes: a product's coefficient is
at most one factor's first times the other's second. Where a result could outgrow the primes, its larger
operand is first reduced, to the integers nearest zero modulo Q.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from hwgen.arch.poly.helpers import centred, exact_bound, product_bound
from hwgen.ir.poly import PolyNode, PolyOp, PolyProgram

MOST_SUMMED = 256
"""Helper primes are added so that this many products can be summed before one inverse transform."""


class _Bound(NamedTuple):
    largest: int
    total: int


class _Walk:
    """`nodes` are the program's, with reductions between them, and node n has become `places[n]`."""

    def __init__(self, program: PolyProgram, limit: int) -> None:
        self.program = program
        self.nodes: list[PolyNode] = []
        self.bounds: list[_Bound] = []
        self.places: list[int] = []
        self.origins: dict[int, int] = {}
        for number, node in enumerate(program.nodes):
            while (bound := self._bound(node)).largest > limit:
                self._reduce(max(node.args, key=lambda arg: self.bounds[self.places[arg]].largest))
            self.origins[len(self.nodes)] = number
            self.places.append(
                self._add(node._replace(args=tuple(self.places[arg] for arg in node.args)), bound)
            )

    def _add(self, node: PolyNode, bound: _Bound) -> int:
        self.nodes.append(node)
        self.bounds.append(bound)
        return len(self.nodes) - 1

    def _reduce(self, number: int) -> None:
        node = PolyNode(PolyOp.REDUCE, (self.places[number],))
        self.places[number] = self._add(node, self._dense(self.program.modulus // 2))

    def _dense(self, largest: int) -> _Bound:
        return _Bound(largest, self.program.degree * largest)

    def _bound(self, node: PolyNode) -> _Bound:
        q = self.program.modulus
        if isinstance(node.attr, tuple):
            magnitudes = [abs(centred(each, q)) for each in node.attr]
            return _Bound(max(magnitudes), sum(magnitudes))
        if node.attr is not None and self.program.inputs[node.attr].monomial:
            return _Bound(1, 1)
        if len(node.args) != 2:
            return self._dense(q // 2)
        a, b = (self.bounds[self.places[arg]] for arg in node.args)
        if node.op in (PolyOp.ADD, PolyOp.SUB):
            return _Bound(a.largest + b.largest, a.total + b.total)
        crossed = min(a.largest * b.total, a.total * b.largest)
        if node.op == PolyOp.MUL:
            return _Bound(crossed, min(a.total * b.total, self.program.degree * crossed))
        return _Bound(a.largest * b.largest, crossed)


def wanted_bound(program: PolyProgram) -> int:
    """What helper primes should hold: any one product, and the program's sums of them."""
    product = product_bound(program.degree, program.modulus)
    return max([product, *(bound.largest for bound in _Walk(program, MOST_SUMMED * product).bounds)])


def on_integers(program: PolyProgram, helpers: tuple[int, ...]) -> tuple[PolyProgram, dict[int, int]]:
    """The program modulo the helpers' product, and for each of its nodes but the reductions, the original."""
    walk, q, whole = _Walk(program, exact_bound(helpers)), program.modulus, math.prod(helpers)
    nodes = tuple(
        node._replace(attr=tuple(centred(each, q) % whole for each in node.attr))
        if isinstance(node.attr, tuple)
        else node
        for node in walk.nodes
    )
    outputs = tuple(walk.places[output] for output in program.outputs)
    return replace(program, modulus=whole, nodes=nodes, outputs=outputs), walk.origins
