"""The named parameter sets. `search` finds each secure one from its slots, norm and prime."""

from hwgen.errors import UsageError
from hwgen.tfhe.params import PRIME_36, PRIME_50, SLOTS, Params

DEFAULT_SLOTS = 4

# The first set with a number of slots is the default for it.
SECURE = (
    # name, slots, norm, n, k, N, prime, levels, base, key switch: bits, levels, base, then both deviations
    Params("slots2", 2, 8.0, 733, 3, 512, PRIME_36, 1, 16, 24, 4, 3, -15.58, -34.0),
    Params("slots4", 4, 64.0, 759, 3, 512, PRIME_36, 2, 11, 24, 5, 3, -16.23, -34.0),
    Params("slots8", 8, 300.0, 817, 2, 1024, PRIME_50, 1, 23, 24, 5, 3, -17.67, -48.0),
    Params("slots8-narrow", 8, 147.0, 835, 2, 1024, PRIME_36, 2, 11, 24, 8, 2, -18.12, -34.0),
    Params("slots16", 16, 225.0, 889, 1, 2048, PRIME_50, 1, 23, 24, 6, 3, -19.47, -48.0),
)
NAMES = (*(params.name for params in SECURE), "toy")


def named(name: str | None = None, slots: int | None = None) -> Params:
    """The set of this name, or else the default for these slots. `toy` is insecure, and has any slots."""
    if slots is not None and slots not in SLOTS:
        raise UsageError(f"a gate has 2, 4, 8 or 16 slots, not {slots}")
    if name is None:
        return next(params for params in SECURE if params.slots == (slots or DEFAULT_SLOTS))
    if name == "toy":
        return _toy(named(None, slots))
    params = next((params for params in SECURE if params.name == name), None)
    if params is None:
        raise UsageError(f"no parameters are named {name!r}", hint=f"choose from {', '.join(NAMES)}")
    if slots not in (None, params.slots):
        raise UsageError(f"the parameters {name} have {params.slots} slots, not {slots}")
    return params


def _toy(secure: Params) -> Params:
    """The modulus switch is off by at most n/4 = 2 coefficients, and half a slot is 4 or more."""
    degree = max(64, 8 * secure.slots)
    return Params("toy", secure.slots, secure.max_norm, 8, 1, degree, PRIME_36, 2, 11, 24, 4, 4, -22.0, -34.0)
