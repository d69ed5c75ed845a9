"""Bits that may be x, by the rules of IEEE 1800, as two literals each.

Where `unknown` holds, `value` means nothing. So values need no masking, and cost what they would without x;
they depend on `unknown` only where a simulator makes a known result of an x, as `===` and `if` do.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hwgen.circuits.meaning.gates import FALSE, TRUE, Gates


class Bit(NamedTuple):
    value: int
    unknown: int = FALSE


Word = list[Bit]
LOW, HIGH = Bit(FALSE), Bit(TRUE)


def negated(bit: Bit) -> Bit:
    return Bit(bit.value ^ 1, bit.unknown)


def any_unknown(gates: Gates, word: Iterable[Bit]) -> int:
    return gates.some(bit.unknown for bit in word)


def holds(gates: Gates, bit: Bit) -> int:
    """Whether an `if` on this bit is taken."""
    return gates.both(bit.value, bit.unknown ^ 1)


def every(gates: Gates, word: Sequence[Bit]) -> Bit:
    """One known 0 decides it."""
    unknown = any_unknown(gates, word)
    if unknown:
        unknown = gates.both(unknown, gates.every(gates.either(*bit) for bit in word))
    return Bit(gates.every(bit.value for bit in word), unknown)


def some(gates: Gates, word: Sequence[Bit]) -> Bit:
    return negated(every(gates, [negated(bit) for bit in word]))


def parity(gates: Gates, word: Sequence[Bit]) -> Bit:
    return Bit(gates.parity(bit.value for bit in word), any_unknown(gates, word))


def identical(gates: Gates, a: Bit, b: Bit) -> int:
    """`===`."""
    same = gates.differ(a.value, b.value) ^ 1
    return gates.select(a.unknown, b.unknown, gates.both(b.unknown ^ 1, same))


def branch(gates: Gates, condition: int, a: Bit, b: Bit) -> Bit:
    """`a` or `b`, under a condition that is never x."""
    if a == b or condition <= TRUE:
        return a if condition else b
    return Bit(gates.select(condition, a.value, b.value), gates.select(condition, a.unknown, b.unknown))


def choose(gates: Gates, condition: Bit, a: Bit, b: Bit) -> Bit:
    """`?:`. Under x, the result is known only if both sides agree."""
    result = branch(gates, condition.value, a, b)
    if not condition.unknown:
        return result
    doubt = gates.some([a.unknown, b.unknown, gates.differ(a.value, b.value)])
    return Bit(result.value, gates.select(condition.unknown, doubt, result.unknown))


def pick(gates: Gates, index: Sequence[int], choices: Word) -> Bit:
    """One of 2^len(index) choices, by a tree."""
    for bit in index:
        choices = [
            branch(gates, bit, odd, even) for even, odd in zip(choices[::2], choices[1::2], strict=True)
        ]
    return choices[0]
