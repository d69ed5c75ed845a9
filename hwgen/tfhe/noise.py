"""The noise model. Variances are in squared fractions of the modulus, averaged over keys.

A norm is a variance in units of one tap's. Taps of different rotations are independent. Taps of one
rotation are not, so the wires that a sum takes from one rotation first add their tap vectors, weighted;
the sum's norm is then the total of `tap_norm` over its rotations.
"""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.tfhe import reference
from hwgen.tfhe.params import Params


def _digit_power(base_log: int) -> float:
    """The mean square of a digit that is uniform in [-B/2, B/2)."""
    return (4.0**base_log + 2) / 12


def _rotation_rounding(params: Params) -> float:
    """Each step's rounding errors, in the body and in the mask words that set bits of the long key meet.

    What the digits cut off counts in the half of the steps whose key bit is set. On a torus, ties add 1/6
    of a squared last place to that, and every step rounds its product, with constants that are rounded too.
    """
    step = 1 / (24 * 4.0 ** (params.base_log * params.levels))
    if params.torus:
        pairs = zip(reference.torus_constants(params)[0], params.primes, strict=True)
        drift = sum((c * p / 2**reference.TORUS_FRACTION - params.modulus) ** 2 for c, p in pairs)
        step += (2 + drift) / (12 * params.modulus**2)
    return params.n * (1 + params.long_dimension / 2) * step


def rotation_variance(params: Params) -> float:
    """One tap's variance: the key's noise times the digits, and what the digits round away."""
    terms = params.n * params.levels * (params.k + 1) * params.degree
    return terms * _digit_power(params.base_log) * 4.0**params.long_log2_std + _rotation_rounding(params)


def key_switch_variance(params: Params) -> float:
    from_key = params.ks_levels * _digit_power(params.ks_base_log) * 4.0**params.short_log2_std
    rounding = 1 / (24 * 4.0 ** (params.ks_base_log * params.ks_levels))
    return params.long_dimension * (from_key + rounding)


def modulus_switch_variance(params: Params, *, centred: bool = True) -> float:
    """hwgen's switch is `centred`: it takes the masks' mean rounding error out of the body."""
    return (params.n / (4 if centred else 2) + 1) / (48 * params.degree**2)


@functools.cache
def tap_covariance(params: Params) -> NDArray[np.float64]:
    """The covariance of one rotation's taps, as norms: slots by slots, with ones on the diagonal.

    Half of the rounding term is the error times the key's mean, the polynomial of all halves. That
    is a negacyclic running sum, whose coefficients at distance d agree by 1 - 2d/N.
    """
    share = _rotation_rounding(params) / rotation_variance(params)
    tap = np.arange(params.slots)
    covariance = share / 2 * (1 - 2 * np.abs(tap[:, None] - tap) / params.slots)
    np.fill_diagonal(covariance, 1.0)
    covariance.flags.writeable = False
    return covariance


def tap_norm(params: Params, taps: ArrayLike) -> NDArray[np.float64]:
    """The norm of a signed sum of one rotation's taps, for each vector along the last axis."""
    weights = np.asarray(taps, dtype=np.float64)
    return ((weights @ tap_covariance(params)) * weights).sum(axis=-1)


def log2_tail(margin: float, variance: float) -> float:
    """The chance that centred Gaussian noise exceeds `margin` in size."""
    z = margin / math.sqrt(2 * variance)
    if z < 25:
        return math.log2(math.erfc(z))
    # erfc underflows here. This bound is above it, by less than one part in 2 z^2.
    return -z * z * math.log2(math.e) - math.log2(z * math.sqrt(math.pi))


def log2_failure(params: Params, norm: float, *, key_switches: float = 1, centred: bool = True) -> float:
    """The chance that a gate whose sum has this norm lands in the wrong slot.

    A sum of short ciphertexts carries the key switch of each: `key_switches` is its squared weights' total.
    """
    variance = (
        norm * rotation_variance(params)
        + key_switches * key_switch_variance(params)
        + modulus_switch_variance(params, centred=centred)
    )
    return log2_tail(1 / (4 * params.slots), variance)
