"""The search for the cheapest secure parameters that carry a noise budget."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from hwgen.errors import HwgenError
from hwgen.tfhe import noise
from hwgen.tfhe.params import CURVE_MIN_DIMENSION, Params, secure_log2_std

LOG2_FAILURE = -128.0
KS_BITS = 24
MAX_N = 1200


def work(params: Params) -> float:
    """Modular products, and 2/3 of one for each word of the switching key, which is that much narrower."""
    return params.products + math.prod(params.switch_key_shape) * 2 / 3


def search(
    slots: int,
    max_norm: float,
    modulus: int,
    *,
    log2_failure: float = LOG2_FAILURE,
    cost: Callable[[Params], float] = work,
) -> Params:
    """The parameters of least `cost` on the 132-bit curve whose gates fail at most at this rate."""
    found = (_shortest_key(shape, log2_failure) for shape in _shapes(slots, max_norm, modulus))
    best = min(filter(None, found), key=lambda p: (cost(p), noise.log2_failure(p, max_norm)), default=None)
    if best is None:
        raise HwgenError(f"no parameters modulo {modulus} carry a norm of {max_norm:g} at {slots} slots")
    return best


def _secure_std(dimension: int, bits: int) -> float:
    return math.ceil(100 * secure_log2_std(dimension, bits)) / 100


def _shapes(slots: int, max_norm: float, modulus: int) -> Iterator[Params]:
    """Every ring and key switch, each with the base that makes its rotation least noisy."""
    bits = modulus.bit_length()
    rings = [(k, degree) for degree in (256, 512, 1024, 2048, 4096) for k in range(1, 4096 // degree + 1)]
    for (k, degree), levels in itertools.product(rings, (1, 2, 3)):
        if k > 8 or k * degree < 1024:
            continue
        stds = _secure_std(MAX_N, KS_BITS), _secure_std(k * degree, bits)
        shape = Params(
            "searched", slots, max_norm, MAX_N, k, degree, modulus, levels, 1, KS_BITS, 1, 1, *stds
        )
        bases = (replace(shape, base_log=base_log) for base_log in range(1, (bits - 1) // levels + 1))
        shape = min(bases, key=noise.rotation_variance)
        for ks_base_log, ks_levels in itertools.product(range(2, 6), range(2, 9)):
            if 10 <= ks_base_log * ks_levels < KS_BITS:
                yield replace(shape, ks_levels=ks_levels, ks_base_log=ks_base_log)


def _shortest_key(shape: Params, log2_failure: float) -> Params | None:
    """As n grows the key switch gets quieter and the rest noisier, so the failure rate has one valley."""

    def at(n: int) -> Params:
        return replace(shape, n=n, short_log2_std=_secure_std(n, KS_BITS))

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
    return at(low) if rate(low) <= log2_failure else None
