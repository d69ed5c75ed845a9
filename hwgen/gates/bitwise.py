"""Small boolean functions, packed several to a rotation."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from hwgen.gates.builder import FALSE, TRUE, Builder, Function, binary


class Pair(NamedTuple):
    """`x & y`, or `x ^ y`, negated if `flip`. Neighbours with the same `x` pack best."""

    x: int
    y: int
    xor: bool = False
    flip: int = 0


def pairs(builder: Builder, wanted: Sequence[Pair], *, reused: bool = False) -> list[int]:
    """`reused` says that each operand is in many pairs, so that it pays to refresh it."""
    found: dict[tuple[int, int, bool], int] = {}
    runs: dict[int, list[tuple[int, int, bool]]] = {}
    for x, y, xor, _ in wanted:
        if (x, y, xor) not in found:
            found[x, y, xor] = trivial = _trivial(x, y, xor)
            if trivial < 0:
                runs.setdefault(x >> 1, []).append((x, y, xor))
    attempt = builder.gate if reused else builder.try_gate
    rest = []
    for wire, run in runs.items():
        # With the weight p, the shared wire negates every function of the others: that is their XOR.
        size = builder.digit_bits - (not all(xor for _, _, xor in run))
        shared = 2 * wire
        while size > 1:
            group = run[:size]
            weights = binary(size + 1)
            literals = []
            if len(group) == size and builder.fits(weights):
                functions = _beside_shared(tuple((x & 1, xor) for x, _, xor in group))
                literals = attempt([*(y for _, y, _ in group), shared], weights, 2 << size, functions)
            if literals:
                found.update(zip(group, literals, strict=True))
                run = run[size:]
            elif len(run) > 2 * size and builder.norm(shared) > 1:
                shared = builder.refresh(shared)
            else:
                size -= 1
        rest += run
    while rest:
        # Both functions are symmetric, so each needs three values, and two fit the p + 1 of eight slots.
        group, literals = rest[-2:], []
        if len(group) == 2 and builder.slots >= 8:
            (a, b, first), (c, d, second) = group
            literals = builder.try_gate([a, b, c, d], [1, 1, 3, 3], 9, _in_threes((first, second)))
        if not literals:
            group = rest[-1:]
            literals = builder.gate(group[0][:2], [1, 1], 3, _in_threes((group[0][2],)))
        found.update(zip(group, literals, strict=True))
        del rest[-len(group) :]
    return [found[x, y, xor] ^ flip for x, y, xor, flip in wanted]


def _trivial(x: int, y: int, xor: bool) -> int:
    """The result if it needs no gate, else -1."""
    if xor:
        return x ^ y if min(x, y) <= TRUE or x >> 1 == y >> 1 else -1
    if x == FALSE or y == FALSE or x == y ^ 1:
        return FALSE
    return y if x in (TRUE, y) else x if y == TRUE else -1


@functools.cache
def _beside_shared(kinds: tuple[tuple[int, bool], ...]) -> list[Function]:
    """Of a sum whose top bit is the shared wire."""
    size = len(kinds)
    functions = []
    for i, (negated, xor) in enumerate(kinds):
        operands = [((total >> size) ^ negated, total >> i & 1) for total in range(2 << size)]
        functions.append(Function.of([x ^ y if xor else x & y for x, y in operands]))
    return functions


@functools.cache
def _in_threes(xors: tuple[bool, ...]) -> list[Function]:
    totals = range(3 ** len(xors))
    return [
        Function.of([int(total // 3**i % 3 == (1 if xor else 2)) for total in totals])
        for i, xor in enumerate(xors)
    ]


def select(builder: Builder, condition: int, if_set: Sequence[int], if_clear: Sequence[int]) -> list[int]:
    if condition <= TRUE:
        return list(if_set if condition else if_clear)
    bits = list(if_set)
    simple: dict[int, Pair] = {}
    for i, (a, b) in enumerate(zip(if_set, if_clear, strict=True)):
        if a == b:
            continue
        if a >> 1 == condition >> 1:
            a = int(a == condition)
        if b >> 1 == condition >> 1:
            b = int(b != condition)
        if b <= TRUE:
            simple[i] = Pair(condition, a ^ b, flip=b)
        elif a <= TRUE:
            simple[i] = Pair(condition ^ 1, b ^ a, flip=a)
        elif a == b ^ 1:
            simple[i] = Pair(condition, b, xor=True)
        else:
            bits[i] = _choose(builder, condition, a, b)
    for i, literal in zip(simple, pairs(builder, list(simple.values())), strict=True):
        bits[i] = literal
    return bits


_FIRST_IF_SET = Function.of([0, 0, 1, 1, 0, 1, 0, 1])
_SECOND_IF_SET = Function.of([0, 1, 0, 1, 0, 0, 1, 1])


def _choose(builder: Builder, condition: int, a: int, b: int) -> int:
    """The operands go in a fixed order, so that both halves of a swap come from one rotation."""
    if builder.slots == 2:
        return builder.step(pairs(builder, [Pair(condition, a), Pair(condition ^ 1, b)]), [1, 1])
    if condition & 1:
        condition, a, b = condition ^ 1, b, a
    first, second = sorted((a, b))
    if builder.slots >= 8:
        function = _FIRST_IF_SET if first == a else _SECOND_IF_SET
        if found := builder.try_gate([first, second, condition], [1, 2, 4], 8, [function]):
            return found[0]
    # With u = first + (1 - second) + 2 condition, [u >= 3] + [u >= 4] is condition (first - second + 1).
    functions = [Function.of([0, 0, 0, 1, 1]), Function.of([0, 0, 0, 0, 1])]
    rising = builder.gate([first, second ^ 1, condition], [1, 1, 2], 5, functions)
    sign = 1 if first == a else -1
    return builder.step([*rising, condition, b], [sign, sign, -sign, 1])


def every(builder: Builder, literals: Sequence[int]) -> int:
    """The AND of them all."""
    left = [literal for literal in dict.fromkeys(literals) if literal != TRUE]
    while len(left) > 1 and FALSE not in left:
        group = left[: builder.slots]
        left = left[builder.slots :]
        left += builder.gate(group, [1] * len(group), len(group) + 1, [Function.at_least(len(group))])
    return min(left, default=TRUE)
