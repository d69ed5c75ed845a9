"""The named parameter sets. `search` finds each of `SECURE` from its slots, norm and moduli."""

import math
from dataclasses import replace

from hwgen.errors import UsageError
from hwgen.tfhe.params import PRIME_36, PRIME_50, PRIME_PAIR, PRIME_TRIPLE, SLOTS, Params

DEFAULT_SLOTS = 4

# The sets of the first release. The first with a number of slots is the default for it.
RELEASED = (
    # name, slots, norm, n, k, N, prime, levels, base, key switch: bits, levels, base, then both deviations
    Params("slots2", 2, 9.0, 724, 3, 512, PRIME_36, 1, 16, 24, 6, 2, -15.36, -34.0),
    Params("slots4", 4, 256.0, 764, 3, 512, PRIME_36, 2, 11, 24, 5, 3, -16.35, -34.0),
    Params("slots8", 8, 1024.0, 834, 2, 1024, PRIME_50, 1, 23, 24, 5, 3, -18.1, -48.0),
    Params("slots8-narrow", 8, 147.0, 835, 2, 1024, PRIME_36, 2, 11, 24, 8, 2, -18.12, -34.0),
    Params("slots16", 16, 300.0, 882, 1, 2048, PRIME_50, 1, 23, 24, 8, 2, -19.29, -48.0),
    Params("slots16-quiet", 16, 4096.0, 863, 1, 2048, PRIME_50, 2, 16, 24, 5, 3, -18.82, -48.0),
)
# At its norm, a set whose name ends in `wide` fails this seldom, which leaves room for a wide sum's bias.
WIDE_LOG2_FAILURE = -150.0
_WIDE = (
    Params("slots8-wide", 8, 2.0**16, 842, 2, 1024, PRIME_50, 2, 16, 24, 5, 3, -18.3, -48.0),
    Params("slots16-wide", 16, 2.0**18, 869, 1, 2048, PRIME_50, 2, 16, 24, 8, 2, -18.97, -48.0),
)
_PAIR, _TRIPLE = ("hwgen", PRIME_PAIR), ("hwgen", PRIME_TRIPLE)
# The same columns, with the torus in place of the prime.
TORUS = (
    Params("torus4", 4, 256.0, 735, 3, 512, 2**27, 2, 11, 18, 7, 2, -15.63, -33.89, *_PAIR),
    Params("torus8", 8, 1024.0, 806, 2, 1024, 2**27, 1, 24, 20, 7, 2, -17.4, -48.31, *_TRIPLE),
    Params("torus16", 16, 300.0, 864, 1, 2048, 2**27, 1, 23, 21, 8, 2, -18.84, -48.31, *_TRIPLE),
    Params("torus16-wide", 16, 2.0**18, 867, 1, 2048, 2**32, 2, 15, 21, 9, 2, -18.92, -48.31, *_TRIPLE),
)
SECURE = RELEASED + _WIDE + TORUS


def _tfhe_rs(
    name: str, ports: str, norm: float, n: int, k: int, degree: int, ks_levels: int, std: float
) -> Params:
    """Its long key's deviation is 2^-30. Rounding, to 32 bits and then to the prime, adds up to 1.3%."""
    ring = (k, degree, PRIME_36, 2, 10)
    return Params(name, 4, norm, n, *ring, 32, ks_levels, 3, round(math.log2(std), 4), -29.98, ports)


# The boolean sets of tfhe-rs, and insecure ones for tests. The norms keep gates of 4 slots within the
# failure rate of 2^-64 that it gives for the first two, and within 2^-128 for the next two.
TFHE_RS = (
    _tfhe_rs("tfhe-rs", "tfhe-rs-short", 64.0, 805, 3, 512, 5, 5.8615896642671336e-06),
    _tfhe_rs("tfhe-rs-ks-pbs", "tfhe-rs-long", 64.0, 739, 3, 512, 4, 1.8304520733507305e-05),
    _tfhe_rs("tfhe-rs-165", "tfhe-rs-short", 24.0, 837, 2, 1024, 5, 3.374714376692653e-06),
    _tfhe_rs("tfhe-rs-165-ks-pbs", "tfhe-rs-long", 24.0, 770, 2, 1024, 5, 1.0721931696480342e-05),
    _tfhe_rs("tfhe-rs-toy", "tfhe-rs-short", 64.0, 8, 1, 64, 5, 2.0**-22),
    _tfhe_rs("tfhe-rs-toy-ks-pbs", "tfhe-rs-long", 64.0, 8, 1, 64, 5, 2.0**-22),
)
TOYS = ("toy", "toy-2p", "toy-3p", "toy-wide")
NAMES = (*(params.name for params in SECURE), *TOYS, *(params.name for params in TFHE_RS))


def named(name: str | None = None, slots: int | None = None) -> Params:
    """The set of this name, or else the default for these slots. Toys are insecure, and have any slots."""
    if slots is not None and slots not in SLOTS:
        raise UsageError(f"a gate has 2, 4, 8 or 16 slots, not {slots}")
    if name is None:
        return next(params for params in SECURE if params.slots == (slots or DEFAULT_SLOTS))
    if name in TOYS:
        return _toy(name, named(None, slots))
    params = next((params for params in SECURE + TFHE_RS if params.name == name), None)
    if params is None:
        raise UsageError(f"no parameters are named {name!r}", hint=f"choose from {', '.join(NAMES)}")
    if params.from_tfhe_rs and slots == 2:
        return replace(params, slots=2)
    if slots not in (None, params.slots):
        have = "2 or 4" if params.from_tfhe_rs else params.slots
        raise UsageError(f"the parameters {name} have {have} slots, not {slots}")
    return params


def _toy(name: str, secure: Params) -> Params:
    """The modulus switch is off by at most n/4 = 2 coefficients, and half a slot is 4 or more."""
    ring = (name, secure.slots, secure.max_norm, 8, 1, max(64, 8 * secure.slots))
    if name == "toy-wide":
        ring = (name, secure.slots, 2.0**18, 8, 1, 32 * secure.slots)
        return Params(*ring, 2**32, 2, 15, 21, 9, 2, -19.0, -48.31, *_TRIPLE)
    if name == "toy-2p":
        return Params(*ring, 2**27, 2, 11, 18, 7, 2, -16.0, -33.89, *_PAIR)
    if name == "toy-3p":
        return Params(*ring, 2**27, 1, 23, 21, 8, 2, -19.0, -48.31, *_TRIPLE)
    return Params(*ring, PRIME_36, 2, 11, 24, 4, 4, -22.0, -34.0)
