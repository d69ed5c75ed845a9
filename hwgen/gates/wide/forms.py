"""Finds the linear forms of a word graph: sums of words, or of their bits, with constant weights.

A form takes in every linear node that it alone reads, so dot products, chains of additions, pooling and
counts all come out alike. Its value is an integer that equals its root modulo 2^width.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

from hwgen.gates.demand import Facts
from hwgen.gates.recode import centred
from hwgen.ir.ranges import Range, constant
from hwgen.ir.words import Op, WordGraph
from hwgen.ir.words_eval import signed

WHOLE = -1
# Two numbers are an adder's work.
FEWEST_TERMS = 3
_LINEAR = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DOT, Op.SHL, Op.ZEXT, Op.SEXT, Op.TRUNC, Op.POPCOUNT})


class Leaf(NamedTuple):
    """A node's word as a signed or an unsigned number, or else one bit of it."""

    node: int
    signed: bool = False
    bit: int = WHOLE


class _Operand(NamedTuple):
    """`factor` times a leaf, plus `offset`. It lies from `low` to `high`."""

    leaf: Leaf
    factor: int
    offset: int
    low: int
    high: int


@dataclass(frozen=True, slots=True, eq=False)
class Form:
    """`range` is None if the sum may wrap. `nodes` are those that it took in, and `source` pays for it."""

    root: int
    weights: dict[Leaf, int]
    constant: int
    range: Range | None
    nodes: list[int]
    source: int


class Forms:
    def __init__(self, graph: WordGraph, facts: Facts) -> None:
        self._graph, self._nodes, self._facts = graph, graph.nodes, facts
        self._operands: dict[int, _Operand] = {}
        # For each node that is a sum of several terms: its integer range, unless that passes the word's.
        self._sums: dict[int, Range | None] = {}
        self._shifts: dict[int, int] = {}
        self._taken: set[int] = set()
        for index, node in enumerate(graph.nodes):
            if node.op in _LINEAR and facts.wanted[index] and self._fixed(index) is None:
                self._classify(index)

    def __iter__(self) -> Iterator[Form]:
        """In the graph's order."""
        forms = (self._flatten(root) for root in self._sums if root not in self._taken)
        return (form for form in forms if form and len(form.weights) >= FEWEST_TERMS)

    def range(self, leaf: Leaf) -> Range:
        if leaf.bit != WHOLE:
            return Range(0, 1)
        return self._facts.ranges[leaf.node].read(self._nodes[leaf.node].width, leaf.signed)

    def _fixed(self, index: int) -> int | None:
        width = self._nodes[index].width
        value = constant(self._facts.ranges[index], width) if self._facts.wanted[index] else 0
        return None if value is None else signed(value, width)

    def _terms(self, index: int) -> tuple[int, Iterable[tuple[int, int]]] | None:
        """A constant, and pairs of a factor and an operand. None if the node is not linear after all."""
        op, width, args, attr = self._nodes[index]
        if op == Op.DOT:
            factors = cast(tuple[int, ...], attr)
            return factors[0], zip(factors[1:], args, strict=True)
        if op in (Op.ADD, Op.SUB):
            return 0, ((1, args[0]), (1 if op == Op.ADD else -1, args[1]))
        if op == Op.SHL:
            amount = constant(self._facts.ranges[args[1]], width)
            return None if amount is None else (0, ((1 << min(amount, width), args[0]),))
        if op == Op.MUL:
            known = [(factor, x) for x, y in (args, args[::-1]) if (factor := self._fixed(y)) is not None]
            return (0, known[:1]) if known else None
        return self._shifts.get(index, 0), ((1, args[0]),)

    def _takes(self, index: int) -> bool:
        return index in self._sums and self._facts.uses[index] == 1

    def _operand(self, index: int) -> _Operand:
        if index not in self._operands:
            width, found = self._nodes[index].width, self._facts.ranges[index]
            self._operands[index] = self._leaf(index, found.shift_into(width, False) is None)
        return self._operands[index]

    def _leaf(self, index: int, is_signed: bool) -> _Operand:
        if (value := self._fixed(index)) is not None:
            return _Operand(Leaf(index), 0, value, value, value)
        low, high = self._facts.ranges[index].read(self._nodes[index].width, is_signed)
        return _Operand(self._input_bit(index) or Leaf(index, low < 0), 1, 0, low, high)

    def _input_bit(self, index: int) -> Leaf | None:
        """If the node is `x >> i & 1` of an input, which the client can then encrypt bit by bit."""
        op, width, args, _ = self._nodes[index]
        if op != Op.AND or width == 1 or self._fixed(args[1]) != 1:
            return None
        source, bit = args[0], 0
        if self._nodes[source].op in (Op.SHRU, Op.SHRS):
            source, amount = self._nodes[source].args
            bit = self._fixed(amount)
        found = self._nodes[source].op == Op.INPUT and bit is not None and 0 <= bit < width
        return Leaf(source, False, cast(int, bit)) if found else None

    def _classify(self, index: int) -> None:
        """Makes the node a sum, or an operand that stands for one leaf, or leaves it to be a leaf."""
        op, width, args, _ = self._nodes[index]
        if op == Op.POPCOUNT:
            self._sums[index] = Range(0, width)
            return
        if op in (Op.ZEXT, Op.SEXT) and not self._extends(index):
            self._operands[index] = self._leaf(args[0], op == Op.SEXT)
            return
        terms = self._terms(index)
        if terms is None or (op == Op.TRUNC and not self._takes(args[0])):
            return
        low = high = offset = terms[0]
        variables, taken, wraps = [], [], False
        for factor, arg in terms[1]:
            if self._takes(arg):
                taken.append(arg)
                least, most = self._sums[arg] or (0, 0)
                wraps |= self._sums[arg] is None
            else:
                leaf, own, shift, least, most = self._operand(arg)
                offset += factor * shift
                if own:
                    variables.append((leaf, factor * own))
            low += factor * (least if factor > 0 else most)
            high += factor * (most if factor > 0 else least)
        wraps |= high - low >> width > 0
        if taken or len(variables) > 1:
            self._sums[index] = None if wraps else Range(low, high)
            self._taken.update(taken)
        elif variables and not wraps:
            leaf, weight = variables[0]
            self._operands[index] = _Operand(leaf, weight, offset, low, high)

    def _extends(self, index: int) -> bool:
        """Whether an extension's operand, as an integer sum, is the word that it reads."""
        op, _, (arg,), _ = self._nodes[index]
        found = self._sums[arg] if self._takes(arg) else Range(*self._operand(arg)[-2:])
        shift = found and found.shift_into(self._nodes[arg].width, op == Op.SEXT)
        if shift:
            self._shifts[index] = shift
        return shift is not None

    def _flatten(self, root: int) -> Form | None:
        """None if a product of two secrets would have to leave its heap to be a leaf."""
        width, found = self._nodes[root].width, self._sums[root]
        weights: defaultdict[Leaf, int] = defaultdict(int)
        sources: Counter[int] = Counter()
        total, nodes, pending = 0, [], [(1, root)]
        while pending:
            outer, index = pending.pop()
            nodes.append(index)
            sources[self._graph.node_source[index]] += len(self._nodes[index].args)
            if self._nodes[index].op == Op.POPCOUNT:
                total += outer * self._count(index, outer, weights)
                continue
            offset, terms = cast(tuple[int, Iterable[tuple[int, int]]], self._terms(index))
            total += outer * offset
            for factor, arg in terms:
                if arg in self._taken:
                    pending.append((outer * factor if found else centred(outer * factor, width), arg))
                    continue
                leaf, own, shift, _, _ = self._operands[arg]
                total += outer * factor * shift
                weights[leaf] += outer * factor * own
        reduced = weights.items() if found else ((leaf, centred(w, width)) for leaf, w in weights.items())
        kept = {leaf: weight for leaf, weight in reduced if weight}
        if any(self._nodes[leaf.node].op == Op.MUL and self._facts.uses[leaf.node] == 1 for leaf in kept):
            return None
        return Form(root, kept, total, found, nodes, max(sources, key=sources.__getitem__))

    def _count(self, index: int, factor: int, weights: dict[Leaf, int]) -> int:
        """Adds a population count's bits, and gives its constant. A mask or an XOR only changes weights."""
        (source,), width = self._nodes[index].args, self._nodes[index].width
        op, _, args, _ = self._nodes[source]
        counted, flipped = -1, 0
        if op in (Op.AND, Op.XOR) and (mask := self._fixed(args[1])) is not None:
            source, counted, flipped = (args[0], mask, 0) if op == Op.AND else (args[0], -1, mask)
        size, extends_sign = self._facts.shapes[source]
        for bit in range(width if extends_sign else size):
            if counted >> bit & 1:
                weights[Leaf(source, False, min(bit, size - 1))] += -factor if flipped >> bit & 1 else factor
        return (flipped % (1 << width)).bit_count()
