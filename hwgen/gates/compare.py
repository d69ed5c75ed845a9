"""Comparisons that beat a bit heap: against a constant, and for equality."""

from collections.abc import Sequence

from hwgen.gates.bitwise import every
from hwgen.gates.builder import FALSE, TRUE, Builder, Function, binary


def reaches(builder: Builder, bits: Sequence[int], bound: int) -> int:
    """Whether the unsigned number is at least `bound`.

    From the lowest bit up, the answer is ANDed with each bit where the bound has a one, and ORed elsewhere.
    Such a chain is a threshold on a sum, with `below` values under the threshold and `above` from it on.
    One rotation decides it while neither exceeds p.
    """
    if bound <= 0 or bound >> len(bits):
        return int(bound <= 0)
    literals, weights, below, above = [TRUE], [1], 1, 1

    def decide() -> int:
        if len(literals) == 1:
            return literals[0]
        return builder.gate(literals, weights, below + above, [Function.at_least(below)])[0]

    for i, bit in enumerate(bits):
        conjunction = bound >> i & 1
        if bit == conjunction or (bit == literals[-1] and len(literals) == 1):
            continue
        if bit in (FALSE, TRUE) or literals == [conjunction]:
            literals, weights, below, above = [bit], [1], 1, 1
        elif literals != [conjunction ^ 1]:
            norm = builder.norm(bit) * (above if conjunction else below) ** 2
            norm += sum(builder.norm(x) * weight**2 for x, weight in zip(literals, weights, strict=True))
            if below + above > builder.slots or norm > builder.params.max_norm:
                literals, weights, below, above = [decide()], [1], 1, 1
            literals.append(bit)
            weights.append(above if conjunction else below)
            below, above = (below + above, above) if conjunction else (below, below + above)
    return decide()


def equal(builder: Builder, a: Sequence[int], b: Sequence[int]) -> int:
    verdicts, unknown = [], []
    for x, y in dict.fromkeys(zip(a, b, strict=True)):
        if min(x, y) <= TRUE or x >> 1 == y >> 1:
            verdicts.append(x ^ y ^ 1)
        else:
            unknown.append((x, y))
    while unknown:
        # Digits x and y are equal when x + ~y is all ones. That one value has p - 1 zeros on each side.
        for size in range(min(builder.digit_bits, len(unknown)), 0, -1):
            xs, ys = zip(*unknown[:size], strict=True)
            middle, half = (1 << size) - 1, builder.slots // 2
            attempt = builder.try_gate if size > 1 else builder.gate
            spike = Function(middle - half, 1 << half)
            if found := attempt([*xs, *(y ^ 1 for y in ys)], binary(size) * 2, 2 * middle + 1, [spike]):
                verdicts += found
                del unknown[:size]
                break
    return every(builder, verdicts)
