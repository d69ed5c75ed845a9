"""The search for the cheapest secure parameters that carry a noise budget."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from hwgen.errors import HwgenError
from hwgen.tfhe import noise
from hwgen.tfhe.params import CURVE_MIN_DIMENSION, MAX_TORUS_KS_BITS, Params, secure_log2_std

LOG2_FAILURE = -128.0
KS_BITS = 24
# The key switch of a torus set is built from LUTs: its digits are -2 to 1, which need no multiplier.
TORUS_KS_BASE_LOG = 2
MAX_N = 1200


def work(params: Params) -> float:
    """Modular products, and 2/3 of one for each word of the switching key, which is that much narrower."""
    return params.products + math.prod(params.switch_key_shape) * 2 / 3


def search(
    slots: int,
    max_norm: float,
    modulus: int,
    *,
    primes: tuple[int, ...] = (),
    log2_failure: float = LOG2_FAILURE,
    cost: Callable[[Params], float] = work,
) -> Params:
    """The parameters of least `cost` on the 132-bit curve whose gates fail at most at this rate."""
    found = (_shortest_key(shape, log2_failure) for shape in _shapes(slots, max_norm, modulus, primes))
    best = min(filter(None, found), key=lambda p: (cost(p), noise.log2_failure(p, max_norm)), default=None)
    if best is None:
        raise HwgenError(f"no parameters modulo {modulus} carry a norm of {max_norm:g} at {slots} slots")
    return best


def _secure_std(dimension: int, bits: float) -> float:
    return math.ceil(100 * secure_log2_std(dimension, bits)) / 100


def _shapes(slots: int, max_norm: float, modulus: int, primes: tuple[int, ...]) -> Iterator[Params]:
    """Every ring and key switch, each with the base that makes its rotation least noisy."""
    bits = (modulus - 1).bit_length()
    key_bits = math.log2(math.prod(primes)) if primes else bits
    rings = [(k, degree) for degree in (256, 512, 1024, 2048, 4096) for k in range(1, 4096 // degree + 1)]
    ks_bits, switches = KS_BITS, itertools.product(range(2, 6), range(2, 9))
    if primes:
        ks_bits, switches = MAX_TORUS_KS_BITS, itertools.product([TORUS_KS_BASE_LOG], range(2, 12))
    switches = [(base_log, levels) for base_log, levels in switches if 10 <= base_log * levels < ks_bits]
    for (k, degree), levels in itertools.product(rings, (1, 2, 3)):
        if k > 8 or k * degree < 1024 or any(prime % (2 * degree) != 1 for prime in primes):
            continue
        ring = (k, degree, modulus, levels, 1)
        stds = _secure_std(MAX_N, ks_bits), _secure_std(k * degree, key_bits)
        shape = Params("searched", slots, max_norm, MAX_N, *ring, ks_bits, 1, 1, *stds, primes=primes)
        bases = (replace(shape, base_log=base_log) for base_log in range(1, (bits - 1) // levels + 1))
        shape = min(bases, key=noise.rotation_variance)
        for ks_base_log, ks_levels in switches:
            yield replace(shape, ks_levels=ks_levels, ks_base_log=ks_base_log)


def _shortest_key(shape: Params, log2_failure: float) -> Params | None:
    """As n grows the key switch gets quieter and the rest noisier, so the failure rate has one valley."""

    def at(n: int) -> Params:
        return replace(shape, n=n, short_log2_std=_secure_std(n, shape.ks_bits))

    def rate(n: int) -> float:
        return noise.log2_failure(at(n), shape.max_norm)

    low, high = CURVE_MIN_DIMENSION, MAX_N
    while low < high:
        middle = (low + high) // 2
        here = rate(middle)
        if here <= log2_failure or rate(middle + 1) > here:
            high = middle
        else:
            low = middle + 1
    if rate(low) > log2_failure:
        return None
    found = at(low)
    if not found.torus:
        return found
    # Each bit of the switch's modulus costs LUTs, and the curve asks only for a deviation of 4.
    needed = math.ceil(2 - found.short_log2_std)
    return replace(found, ks_bits=max(needed, found.ks_levels * found.ks_base_log + 1))
