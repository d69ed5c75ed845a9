"""Turns each node of a word graph into literals, or into a sum that waits for its reader."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

from hwgen.gates import bitwise, compare
from hwgen.gates.bitwise import Pair
from hwgen.gates.builder import FALSE, TRUE, Builder, input_literals
from hwgen.gates.demand import Facts
from hwgen.gates.subcircuits import Subcircuits
from hwgen.gates.sums import Number, Sum, add_up, fixed, multiply, weighted
from hwgen.gates.table import look_up
from hwgen.ir.ranges import EXTREMES, SIGNED_OPS, Range, constant
from hwgen.ir.words import Node, Op, WordGraph
from hwgen.ir.words_eval import apply, signed

Bits = list[int]
# A heap is billed to the operator that gave it most of its terms, if that gave so many.
_BILLED_TERMS = 4


class Lowering:
    """Call `lower` on each node after its operands. Only the bits that `facts` wants come out right.

    An input whose position is in `computed` is not the program's: that function makes its bits.
    """

    def __init__(
        self, graph: WordGraph, facts: Facts, builder: Builder, computed: Mapping[int, Callable[[], Bits]]
    ) -> None:
        self._computed = computed
        self._graph, self._nodes, self._facts, self._builder = graph, graph.nodes, facts, builder
        self._subcircuits = Subcircuits(builder)
        self._bits: dict[int, Bits] = {}
        self._sums: dict[int, Sum] = {}
        self._numbers: dict[int, Sum] = {}
        # For each waiting sum: how many terms it has, and the source that pays for them.
        self._bills: dict[int, tuple[int, int]] = {}
        self._source = 0
        widths = (port.element.width for port in graph.signature.inputs for _ in range(port.size))
        self._first_bit = [0, *itertools.accumulate(widths)]

    def lower(self, index: int) -> None:
        node = self._nodes[index]
        self._source = self._graph.node_source[index]
        value = self._constant(index) if self._facts.wanted[index] else 0
        if value is not None:
            self._sums[index] = fixed(signed(value, node.width))
        elif (total := self._as_sum(node)) is not None:
            self._sums[index] = total
            self._bills[index] = self._bill(node)
        else:
            self._bits[index] = self._extend(index, self._as_bits(index, node))

    def bits(self, index: int) -> Bits:
        if index not in self._bits:
            total, wanted = self._sums[index], self._facts.wanted[index]
            if total.terms:
                width = min(self._facts.shapes[index][0], wanted.bit_length())
                self._builder.start(self._bills[index][1])
                found = add_up(self._builder, total, width, (wanted & -wanted).bit_length() - 1)
                self._builder.start(self._source)
                self._bits[index] = self._extend(index, found)
            else:
                self._bits[index] = [total.constant >> i & 1 for i in range(self._nodes[index].width)]
        return self._bits[index]

    def _bill(self, node: Node) -> tuple[int, int]:
        bills = [self._bills.get(arg, (0, 0)) if self._waiting(arg) else (1, 0) for arg in node.args]
        terms, (most, source) = sum(count for count, _ in bills), max(bills)
        return terms, source if most >= _BILLED_TERMS and 2 * most > terms else self._source

    def _constant(self, index: int) -> int | None:
        return constant(self._facts.ranges[index], self._nodes[index].width)

    def _extend(self, index: int, bits: Bits) -> Bits:
        """The whole word, from the low bits that its range leaves open."""
        size, extends_sign = self._facts.shapes[index]
        bits = bits[:size] + [FALSE] * (size - len(bits))
        return bits + [bits[-1] if extends_sign else FALSE] * (self._nodes[index].width - size)

    def _number(self, index: int) -> Sum:
        """The node's bits, as a sum of one term."""
        if index not in self._numbers:
            size, is_signed = self._facts.shapes[index]
            width, found = self._nodes[index].width, self._facts.ranges[index]
            is_signed |= size == width and found.shift_into(width, False) is None
            number = Number(self.bits(index)[:size], is_signed)
            self._numbers[index] = Sum(((1, number),), 0, found.read(width, is_signed))
        return self._numbers[index]

    def _waiting(self, index: int) -> Sum | None:
        """The node as a sum that its reader may take over without repeating work."""
        total = self._sums.get(index)
        return total if total and (self._facts.uses[index] == 1 or total.simple) else None

    def _term(self, index: int) -> Sum:
        return self._waiting(index) or self._number(index)

    def _exact(self, index: int, is_signed: bool) -> Sum | None:
        """A waiting sum that equals the node's value as an integer, if it never wraps."""
        total = self._waiting(index)
        if total is None or total.cut:
            return None
        shift = total.range.shift_into(self._nodes[index].width, is_signed)
        return None if shift is None else total.plus(fixed(shift))

    def _as_sum(self, node: Node) -> Sum | None:
        op, width, args, attr = node
        if op == Op.DOT:
            bias, *weights = cast(tuple[int, ...], attr)
            return weighted([(w, self._factor(x, w)) for w, x in zip(weights, args, strict=True)], bias)
        if op == Op.ADD:
            return self._term(args[0]).plus(self._term(args[1]))
        if op == Op.SUB:
            return self._term(args[0]).plus(self._term(args[1]).times(-1))
        if op == Op.MUL:
            return self._product(width, *args)
        if op in (Op.ZEXT, Op.SEXT):
            return self._exact(args[0], op == Op.SEXT)
        if op == Op.POPCOUNT:
            terms = tuple((1, Number([bit], False)) for bit in self.bits(args[0]))
            return Sum(((1, Sum(terms, 0, Range(0, width))),), 0, Range(0, width))
        if op in (Op.TRUNC, Op.SHL) and (total := self._waiting(args[0])):
            amount = 0 if op == Op.TRUNC else self._constant(args[1])
            # Bits that are already made, or will be for another reader, are free to move.
            if amount is not None and self._facts.uses[args[0]] == 1:
                total = total.times(1 << min(amount, width))
                total.cut = True
                return total
        return None

    def _factor(self, index: int, weight: int) -> Sum:
        """Each digit of a weight copies the operand, which is smallest once added up."""
        total = self._term(index)
        return total if total.single or total.simple or abs(weight).bit_count() < 2 else self._number(index)

    def _product(self, width: int, left: int, right: int) -> Sum:
        for variable, other in ((left, right), (right, left)):
            if (factor := self._constant(other)) is not None:
                factor = signed(factor, width)
                return self._factor(variable, factor).times(factor)
        a, b = self._number(left), self._number(right)
        first, second = a.terms[0][1], b.terms[0][1]
        assert isinstance(first, Number) and isinstance(second, Number)
        return replace(multiply(first, second), range=a.range.times(b.range))

    def _as_bits(self, index: int, node: Node) -> Bits:
        op, width, args, attr = node
        builder = self._builder
        if op == Op.INPUT:
            assert isinstance(attr, int)
            return (
                self._computed[attr]()
                if attr in self._computed
                else input_literals(self._first_bit[attr], width)
            )
        if op in (Op.LTU, Op.LTS):
            return [self._less(args[0], args[1], op == Op.LTS)]
        operands = [self.bits(arg) for arg in args]
        a, b = operands[0], operands[-1]
        if op in (Op.ZEXT, Op.SEXT, Op.TRUNC):
            return a + [a[-1] if op == Op.SEXT else FALSE] * (width - len(a))
        if op in (Op.SHL, Op.SHRU, Op.SHRS) and (amount := self._constant(args[1])) is not None:
            fill = [a[-1] if op == Op.SHRS else FALSE] * min(amount, width)
            return fill + a if op == Op.SHL else a[amount:] + fill
        if op in (Op.AND, Op.OR, Op.XOR):
            flip = int(op == Op.OR)
            a, b = self._wanted(index, a), self._wanted(index, b)
            if len(set(b)) < len(set(a)):
                a, b = b, a
            wanted = [Pair(x ^ flip, y ^ flip, op == Op.XOR, flip) for x, y in zip(a, b, strict=True)]
            return bitwise.pairs(builder, wanted)
        if op == Op.SELECT:
            return bitwise.select(builder, a[0], self._wanted(index, operands[1]), self._wanted(index, b))
        if op in EXTREMES:
            less = self._order(node)
            less ^= EXTREMES[op] is max
            return bitwise.select(builder, less, self._wanted(index, a), self._wanted(index, b))
        if op == Op.EQ:
            return [compare.equal(builder, a, b)]
        if all(max(bits) <= TRUE for bits in operands):
            words = [sum(bit << i for i, bit in enumerate(bits)) for bits in operands]
            value = apply(op, width, len(a), words, attr)
            return [value >> i & 1 for i in range(width)]
        if op == Op.TABLE and isinstance(attr, tuple) and builder.slots > 2:
            (low, high), mask = self._facts.ranges[args[0]], self._facts.wanted[index]
            entries = [
                int(e) & mask if (i - low) % len(attr) <= high - low else None for i, e in enumerate(attr)
            ]
            return look_up(builder, a, entries, self._facts.shapes[index][0])
        if op == Op.FMUL and isinstance(attr, int):
            return self._subcircuits.multiply_floats(a, b, attr)
        return self._subcircuits.apply(node, self._graph.sources[self._source], operands)

    def _wanted(self, index: int, operand: Bits) -> Bits:
        """An operand's bits where the result's are wanted, and FALSE elsewhere."""
        mask = self._facts.wanted[index]
        return [
            bit if mask >> i & 1 else FALSE for i, bit in enumerate(operand[: self._facts.shapes[index][0]])
        ]

    def _order(self, node: Node) -> int:
        """Whether a minimum's or maximum's first operand is the lesser. Either will do if they are equal."""
        is_signed = node.op in SIGNED_OPS
        left, right = node.args
        if self._constant(left) is not None:
            return self._order(node._replace(args=(right, left))) ^ 1
        inner = self._nodes[left]
        if (
            self._constant(right) is not None
            and inner.op in EXTREMES
            and (inner.op in SIGNED_OPS) == is_signed
        ):
            # In a clamp, the outer bound can be compared with the value before the inner bound.
            bound = self._facts.ranges[right].read(node.width, is_signed).low
            for value, other in (inner.args, inner.args[::-1]):
                low, high = self._facts.ranges[other].read(node.width, is_signed)
                passed = high < bound if EXTREMES[inner.op] is max else low >= bound
                if passed and self._constant(left) is None:
                    left = value
                    break
        self.bits(left)
        self.bits(right)
        return self._less(left, right, is_signed)

    def _less(self, left: int, right: int, is_signed: bool) -> int:
        width = self._nodes[left].width
        a, b = (self._facts.ranges[side].read(width, is_signed) for side in (left, right))
        if a.high < b.low or a.low >= b.high:
            return int(a.high < b.low)
        sides = [None if side in self._bits else self._exact(side, is_signed) for side in (left, right)]
        if b.low == b.high and (sides[0] is None or self._facts.uses[left] > 1):
            return self._reaches(left, is_signed, b.low) ^ 1
        if a.low == a.high and (sides[1] is None or self._facts.uses[right] > 1):
            return self._reaches(right, is_signed, a.low + 1)
        first, second = (s or self._value(i, is_signed) for s, i in zip(sides, (left, right), strict=True))
        # With 2^size added, the difference is never negative, and its top bit says whether it was.
        size = max(b.high - a.low - 1, a.high - b.low).bit_length()
        difference = first.plus(second.times(-1)).plus(fixed(1 << size))
        return add_up(self._builder, difference, size + 1, size)[size] ^ 1

    def _value(self, index: int, is_signed: bool) -> Sum:
        found = self._facts.ranges[index].read(self._nodes[index].width, is_signed)
        return Sum(((1, Number(self.bits(index), is_signed)),), 0, found)

    def _reaches(self, index: int, is_signed: bool, bound: int) -> int:
        bits = list(self.bits(index))
        if is_signed:
            while len(bits) > 1 and bits[-1] == bits[-2]:
                bits.pop()
            bits[-1] ^= 1
            bound += 1 << (len(bits) - 1)
        return compare.reaches(self._builder, bits, bound)
