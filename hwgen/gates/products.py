"""Partial products, by AND or by XOR.

Rotation is negacyclic, so a bit with the weight p negates every function of the rest of the sum. One rotation
thus gives the XOR of that bit with log2 p others, where it could give the AND with one fewer. As
2xy = x + y - (x ^ y), XORs serve as partial products; each operand's own weights mostly cancel.
"""

from collections import Counter

from hwgen.gates.bitwise import Pair, pairs
from hwgen.gates.builder import TRUE, Builder, binary
from hwgen.gates.costs import prices
from hwgen.gates.recode import centred, digits

Weights = dict[tuple[int, int], int]


def partial_products(builder: Builder, weights: Weights, width: int) -> tuple[dict[int, int], int]:
    """Literals and weights for the sum of each pair's product times its weight, modulo 2^width.

    The second result is 1 if they add up to twice that, modulo twice as much, and else 0.
    """
    wanted = {pair: small for pair, weight in weights.items() if (small := centred(weight, width))}
    linear: Counter[int] = Counter()
    for (x, y), weight in wanted.items():
        linear[x] += weight
        linear[y] += weight
    if not wanted or not _xor_is_cheaper(builder, wanted, linear):
        ands = pairs(builder, [Pair(*pair) for pair in wanted], reused=True)
        return _merged(list(zip(ands, wanted.values(), strict=True))), 0
    xors = pairs(builder, [Pair(*pair, xor=True) for pair in wanted], reused=True)
    return _merged([*linear.items(), *zip(xors, (-w for w in wanted.values()), strict=True)]), 1


def _xor_is_cheaper(builder: Builder, wanted: Weights, linear: Counter[int]) -> bool:
    params, size = builder.params, builder.digit_bits
    if size == 1 or not builder.fits(binary(size + 1)):
        return False
    price = prices(params)
    runs = Counter(x for x, y in wanted if x > TRUE and y > TRUE and x >> 1 != y >> 1).values()
    by_xor = sum(run // size + run % size * price.pairs for run in runs)
    by_xor += 1 + price.removed * sum(len(digits(weight)) for weight in linear.values())
    if params.port_norm * sum(weight**2 for weight in binary(size + 1)) > params.max_norm:
        by_xor += len(linear)
    return by_xor < sum(runs) * price.pairs


def _merged(terms: list[tuple[int, int]]) -> dict[int, int]:
    """One weight for each wire. TRUE has the constant."""
    merged = {TRUE: 0}
    for literal, weight in terms:
        if literal & 1:
            merged[TRUE] += weight
        if literal > TRUE:
            merged[literal & ~1] = merged.get(literal & ~1, 0) + (-weight if literal & 1 else weight)
    return merged
