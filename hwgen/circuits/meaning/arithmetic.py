"""The smallest circuits for arithmetic: under encryption, size is time.

A number is a list of literals in two's complement, lowest first, whose top bit goes on for ever. An unsigned
one ends in FALSE. Parsers widen operands to their context, so each is first cut to the bits that differ.
"""

from collections import deque
from collections.abc import Sequence

from hwgen.circuits.meaning.gates import FALSE, TRUE, Gates

Number = list[int]


def trimmed(number: Sequence[int]) -> Number:
    size = len(number)
    while size > 1 and number[size - 1] == number[size - 2]:
        size -= 1
    return list(number[:size])


def resized(number: Number, width: int) -> Number:
    return number[:width] + number[-1:] * (width - len(number))


def inverted(number: Number) -> Number:
    return [bit ^ 1 for bit in number]


def add(gates: Gates, a: Number, b: Number, carry: int = FALSE) -> Number:
    a, b = trimmed(a), trimmed(b)
    width, total = max(len(a), len(b)) + 1, []
    for x, y in zip(resized(a, width), resized(b, width), strict=True):
        bit, carry = _full_adder(gates, x, y, carry)
        total.append(bit)
    return total


def subtract(gates: Gates, a: Number, b: Number) -> Number:
    return add(gates, a, inverted(b), TRUE)


def less(gates: Gates, a: Number, b: Number) -> int:
    return subtract(gates, a, b)[-1]


def multiply(gates: Gates, a: Number, b: Number, width: int) -> Number:
    """Modulo 2^width, by columns. A term with one sign bit is -t, which is ~t - 1 (Baugh and Wooley)."""
    a, b = trimmed(a[:width]), trimmed(b[:width])
    if len(a) == width:
        a.append(FALSE)
    if len(b) == width:
        b.append(FALSE)
    exact = min(width, len(a) + len(b) - (a[-1] == b[-1] == FALSE))
    columns, constant = [deque[int]() for _ in range(exact + 1)], 0
    for i, x in enumerate(a[:exact]):
        for j, y in enumerate(b[: exact - i] if x else ()):
            negative = (i == len(a) - 1) != (j == len(b) - 1)
            term = gates.both(x, y) ^ negative
            constant += ((term == TRUE) - negative) << (i + j)
            if term > TRUE:
                columns[i + j].append(term)
    product = []
    for place, column in enumerate(columns[:exact]):
        if constant >> place & 1:
            column.append(TRUE)
        while len(column) > 1:
            bit, carry = _full_adder(
                gates, column.popleft(), column.popleft(), column.popleft() if column else FALSE
            )
            column.append(bit)
            if carry:
                columns[place + 1].append(carry)
        product.append(column[0] if column else FALSE)
    return [*product[:-1], FALSE] if exact < width and a[-1] == b[-1] == FALSE else product


def divide(gates: Gates, a: Number, b: Number) -> tuple[Number, Number]:
    """Restoring division of the magnitudes. The quotient goes towards zero; the remainder has a's sign."""
    dividend, divisor = (_magnitude(gates, number) for number in (a, b))
    quotient, remainder = [FALSE], [FALSE]
    for bit in reversed(dividend[:-1]):
        remainder = [bit, *remainder]
        *difference, borrow = subtract(gates, remainder, divisor)
        # What remains is below the divisor.
        kept = zip(remainder[:-1], resized([*difference, borrow], len(divisor) - 1), strict=False)
        remainder = [*(gates.select(borrow, old, new) for old, new in kept), FALSE]
        quotient.insert(0, borrow ^ 1)
    return _negated_if(gates, gates.differ(a[-1], b[-1]), quotient), _negated_if(gates, a[-1], remainder)


def power(gates: Gates, base: Number, exponent: Number, width: int) -> Number:
    """By squaring, modulo 2^width. To a negative power, only 1 and -1 give other than 0."""
    *bits, negative = exponent = trimmed(exponent)
    result, square = [TRUE, FALSE], base
    for place, bit in enumerate(bits):
        square = multiply(gates, square, square, width) if place else square
        factor = [gates.select(bit, x, int(i == 0)) for i, x in enumerate(resized(square, width))]
        result = multiply(gates, result, factor, width)
    is_unit = gates.both(base[0], gates.either(gates.every(base), gates.some(base[1:]) ^ 1))
    reciprocal = [is_unit, gates.every([is_unit, base[-1], exponent[0]])]
    pairs = zip(resized(reciprocal, width), resized(result, width), strict=True)
    return [gates.select(negative, x, y) for x, y in pairs]


def _full_adder(gates: Gates, a: int, b: int, c: int) -> tuple[int, int]:
    a, b, c = sorted((a, b, c))
    if a <= TRUE:
        return gates.differ(b, c) ^ a, gates.either(b, c) if a else gates.both(b, c)
    odd = gates.differ(a, b)
    return gates.differ(odd, c), gates.either(gates.both(a, b), gates.both(odd, c))


def _negated_if(gates: Gates, condition: int, number: Number) -> Number:
    return add(gates, [gates.differ(bit, condition) for bit in number], [FALSE], condition)


def _magnitude(gates: Gates, number: Number) -> Number:
    number = trimmed(number)
    return number if number[-1] == FALSE else [*_negated_if(gates, number[-1], number)[: len(number)], FALSE]
