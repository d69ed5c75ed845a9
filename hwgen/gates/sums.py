"""Sums that wait: chains of additions and products become one bit heap when their bits are needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwgen.gates.builder import FALSE, TRUE, Builder
from hwgen.gates.heap import compress
from hwgen.gates.lookahead import add_columns
from hwgen.gates.products import Weights, partial_products
from hwgen.gates.recode import best_window, centred, digits
from hwgen.ir.ranges import Range


class Number:
    """The integer `offset` plus 2^i for each literal i that is set. No literal is TRUE."""

    __slots__ = ("literals", "mask", "negated", "offset")

    def __init__(self, bits: Sequence[int], signed: bool) -> None:
        bits = list(bits)
        while signed and len(bits) > 1 and bits[-1] == bits[-2]:
            bits.pop()
        self.offset = 0
        if signed:
            bits[-1] ^= 1
            self.offset = -(1 << (len(bits) - 1))
        if TRUE in bits:
            self.offset += sum(1 << i for i, bit in enumerate(bits) if bit == TRUE)
        while bits and bits[-1] <= TRUE:
            bits.pop()
        self.literals = [bit if bit > TRUE else FALSE for bit in bits]
        self.negated = [bit ^ 1 if bit > TRUE else FALSE for bit in bits]
        self.mask = sum(1 << i for i, bit in enumerate(bits) if bit > TRUE)

    def weights(self) -> list[tuple[int, int]]:
        """Literals and weights that add up to the number. A sign bit gets a negative weight."""
        terms = [(bit, 1 << i) for i, bit in enumerate(self.literals) if bit]
        offset = self.offset
        if offset < 0 and terms:
            bit, weight = terms.pop()
            terms.append((bit ^ 1, -weight))
            offset += weight
        return [*terms, (TRUE, offset)] if offset else terms


class Product(NamedTuple):
    left: Number
    right: Number


@dataclass(slots=True, eq=False)
class Sum:
    """The integer `constant` plus each factor times its term. It equals its word modulo 2^width.

    It lies in `range`, unless it is `cut`: then its terms may have wrong bits above those that it needs.
    """

    terms: "tuple[tuple[int, Sum | Number | Product], ...]"
    constant: int
    range: Range
    cut: bool = False

    @property
    def simple(self) -> bool:
        """Whether it is a shifted number plus a constant, which costs nothing to repeat."""
        return not self.terms or (self.single and abs(self.terms[0][0]).bit_count() == 1)

    @property
    def single(self) -> bool:
        return len(self.terms) == 1 and isinstance(self.terms[0][1], Number)

    def times(self, factor: int) -> "Sum":
        terms = tuple((factor * own, term) for own, term in self.terms)
        return Sum(terms, factor * self.constant, self.range.times(Range(factor, factor)), self.cut)

    def plus(self, other: "Sum") -> "Sum":
        both = Range(self.range.low + other.range.low, self.range.high + other.range.high)
        terms = self.terms + other.terms
        if len(terms) > 2:
            return Sum(((1, self), (1, other)), 0, both, self.cut or other.cut)
        return Sum(terms, self.constant + other.constant, both, self.cut or other.cut)


def fixed(value: int) -> Sum:
    return Sum((), value, Range(value, value))


def weighted(terms: Sequence[tuple[int, Sum]], constant: int) -> Sum:
    low = high = constant
    for factor, term in terms:
        least, most = term.range if factor > 0 else term.range[::-1]
        low, high = low + factor * least, high + factor * most
    return Sum(tuple(terms), constant, Range(low, high), any(term.cut for _, term in terms))


def multiply(a: Number, b: Number) -> Sum:
    """Its range is what the numbers' bits allow."""
    found = Range(a.offset, a.offset + a.mask).times(Range(b.offset, b.offset + b.mask))
    for variable, other in ((a, b), (b, a)):
        if not other.mask:
            return Sum(((other.offset, variable),), 0, found)
    return Sum(((1, Product(a, b)),), 0, found)


class _Heap:
    """Bits and their columns, and a constant."""

    def __init__(self) -> None:
        self.literals: list[int] = []
        self.places: list[int] = []
        self.constant = 0

    def add_number(self, number: Number, negative: bool, shift: int) -> None:
        """Leaves out the number's offset. As -b is (not b) - 1, no bit has a negative weight."""
        self.literals += number.negated if negative else number.literals
        self.places += range(shift, shift + len(number.literals))
        if negative:
            self.constant -= number.mask << shift

    def add_bit(self, literal: int, weight: int) -> None:
        for digit, shift in digits(weight):
            self.literals.append(literal ^ (digit < 0))
            self.places.append(shift)
            self.constant -= (digit < 0) << shift

    def columns(self, width: int) -> list[list[int]]:
        columns = [[TRUE] * (self.constant >> place & 1) for place in range(width)]
        for literal, place in zip(self.literals, self.places, strict=True):
            if literal and place < width:
                columns[place].append(literal)
        return columns

    def compress(self, builder: Builder, width: int, skip: int, least: int) -> list[list[int]]:
        ones = np.array([self.constant >> i & 1 for i in range(width)], np.int64)
        literals, places = np.array(self.literals, np.int64), np.array(self.places, np.int64)
        return compress(builder.store, literals, places, ones, skip, least).tolist()


def add_up(builder: Builder, total: Sum, width: int, skip: int = 0) -> list[int]:
    """The sum's low `width` bits. Those below `skip` are left FALSE."""
    heap = _Heap()
    numbers, products = _flatten(total, heap, width)
    weights, doubled = partial_products(builder, _pair_weights(products), width)
    heap.constant = (heap.constant << doubled) + weights.pop(TRUE)
    width += doubled
    for literal, weight in weights.items():
        heap.add_bit(literal, centred(weight, width))
    _add_numbers(
        builder, heap, {n: centred(factor << doubled, width) for n, factor in numbers.items()}, width
    )
    if builder.stride:
        return add_columns(builder, heap.columns(width), skip + doubled)[doubled:]
    bits = [FALSE] * width
    for literal, place in heap.compress(builder, width, skip + doubled, 2):
        bits[place] = literal
    return bits[doubled:]


def _flatten(total: Sum, heap: _Heap, width: int) -> tuple[dict[Number, int], dict[Product, int]]:
    numbers: dict[Number, int] = {}
    products: dict[Product, int] = {}
    pending = [(1, total)]
    while pending:
        outer, part = pending.pop()
        heap.constant += outer * part.constant
        for own, term in part.terms:
            if isinstance(term, Number):
                numbers[term] = numbers.get(term, 0) + outer * own
            elif isinstance(term, Product):
                products[term] = products.get(term, 0) + outer * own
            else:
                pending.append((centred(outer * own, width), term))
    return numbers, products


def _pair_weights(products: dict[Product, int]) -> Weights:
    weights: Weights = {}
    for product, factor in products.items():
        # A rotation takes one bit of the first and several of the second.
        shorter, longer = sorted((number.weights() for number in product), key=len)
        for x, first in shorter:
            for y, second in longer:
                # A square has each partial product twice.
                key = (y, x) if (y, x) in weights else (x, y)
                weights[key] = weights.get(key, 0) + factor * first * second
    return weights


def _add_numbers(builder: Builder, heap: _Heap, factors: dict[Number, int], width: int) -> None:
    """Numbers whose factors share a digit are added first, and their sum is multiplied by it."""
    terms = tuple((factor, number.mask.bit_count()) for number, factor in factors.items())
    # Two slots have only full adders, which leave one bit in a column or two.
    window = best_window(terms, 1.5 if builder.slots == 2 else 2)
    shared = {1: heap}
    for number, factor in factors.items():
        heap.constant += factor * number.offset
        for digit, shift in digits(factor, window):
            if abs(digit) not in shared:
                shared[abs(digit)] = _Heap()
            shared[abs(digit)].add_number(number, digit < 0, shift)
    del shared[1]
    for digit, part in shared.items():
        heap.constant += digit * part.constant
        part.constant = 0
        # A counter on n bits removes about (n + 1)/2, each of which would be copied; a peel removes p - 1.
        least = max(3, -(-2 * (builder.slots - 2) // len(digits(digit))) - 1)
        for literal, place in part.compress(builder, width, 0, least):
            heap.add_bit(literal, digit << place)
