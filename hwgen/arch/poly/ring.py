"""Which rings have a negacyclic NTT, how far it goes, and their roots of unity.

Modulo a prime that is 1 modulo 2N/d, x^N + 1 is the product of the N/d factors x^d - root^(2k + 1).
A transform gives the remainder by each: a *block* of d coefficients. It is complete if d is 1.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Literal, TypedDict

from hwgen.errors import HwgenError, Location

MIN_DEGREE, MAX_DEGREE = 16, 65_536
MAX_MODULUS_BITS = 64
MAX_LIMBS = 64
MAX_BLOCK = 8
"""A product of blocks takes d + 1 multipliers a lane. Beyond this, helper primes are cheaper."""
MIN_BLOCKS = 4
"""An iterative kernel's first stage is not its last."""

ValueOrder = Literal["natural", "bit-reversed"]


class Preset(TypedDict):
    degree: int
    modulus: int
    root: int
    order: ValueOrder


PRESETS: dict[str, Preset] = {
    "ml-kem": {"degree": 256, "modulus": 3329, "root": 17, "order": "bit-reversed"},  # FIPS 203
    "ml-dsa": {"degree": 256, "modulus": 8380417, "root": 1753, "order": "bit-reversed"},  # FIPS 204
}


def is_prime(number: int) -> bool:
    from sympy import isprime  # slow to import, and most commands never need it

    return isprime(number)


def nearest_primes(degree: int, modulus: int) -> list[int]:
    """The primes with a complete transform next below and next above `modulus`, where there are any."""
    step, limit = 2 * degree, 1 << MAX_MODULUS_BITS
    modulus = min(max(modulus, 1), limit)
    below = range((modulus - 2) // step * step + 1, 1, -step)
    above = range((modulus - 1) // step * step + step + 1, limit, step)
    return [prime for side in (below, above) for prime in itertools.islice(filter(is_prime, side), 1)]


def check_degree(degree: int, location: Location | None = None) -> None:
    if degree.bit_count() != 1 or not MIN_DEGREE <= degree <= MAX_DEGREE:
        nearest = min(MAX_DEGREE, max(MIN_DEGREE, 1 << (degree - 1).bit_length()))
        raise HwgenError(
            f"an NTT core's degree is a power of two from {MIN_DEGREE} to {MAX_DEGREE}, not {degree}",
            location,
            hint=f"{nearest} would work"
            + ("; as it is, the program runs on clear and cpu" if location else ""),
        )


def block_size(degree: int, modulus: int) -> int | None:
    """The least d that the modulus allows; None if it has no transform that a core can use."""
    sizes = (1 << bits for bits in range(min(MAX_BLOCK, degree // MIN_BLOCKS).bit_length()))
    return next((d for d in sizes if modulus % (2 * degree // d) == 1), None) if is_prime(modulus) else None


def check_moduli(degree: int, moduli: Sequence[int], location: Location | None = None) -> None:
    """A lone modulus may be any number. Each of several needs a transform of its own."""
    if not 1 <= len(moduli) <= MAX_LIMBS:
        raise HwgenError(f"an NTT core has 1 to {MAX_LIMBS} moduli, not {len(moduli)}", location)
    for modulus in moduli:
        if not 2 <= modulus <= 2**MAX_MODULUS_BITS:
            raise HwgenError(
                f"a modulus is from 2 to 2^{MAX_MODULUS_BITS}, not {modulus}",
                location,
                hint=f"several primes make a wider one; {_nearest(degree, modulus)}",
            )
        if moduli.count(modulus) > 1:
            raise HwgenError(f"the modulus {modulus} is given twice", location, _nearest(degree, modulus))
        if len(moduli) > 1 and block_size(degree, modulus) is None:
            raise _without_transform(degree, modulus, "only a lone modulus can use helper primes", location)


def check_complete(degree: int, modulus: int, location: Location | None = None) -> None:
    """For a transform that a program spells out, whose elements are the polynomial's values."""
    if degree.bit_count() != 1:
        raise HwgenError(f"a transform's degree is a power of two, not {degree}", location)
    if not is_prime(modulus) or modulus % (2 * degree) != 1:
        raise _without_transform(degree, modulus, "polynomial.mul needs no transform", location)


def _without_transform(degree: int, modulus: int, advice: str, location: Location | None) -> HwgenError:
    few_roots = f"has no root of unity of order {2 * degree}, as it is not 1 modulo {2 * degree}"
    cause = few_roots if is_prime(modulus) else "is not prime"
    return HwgenError(f"the modulus {modulus} {cause}", location, f"{advice}; {_nearest(degree, modulus)}")


def _nearest(degree: int, modulus: int) -> str:
    primes = " and ".join(map(str, nearest_primes(degree, modulus)))
    return f"the nearest primes that work at this degree: {primes}"


def powers(base: int, count: int, modulus: int) -> list[int]:
    return list(itertools.accumulate(range(count - 1), lambda power, _: power * base % modulus, initial=1))


def choose_root(blocks: int, modulus: int, given: int | None, location: Location | None = None) -> int:
    """The given primitive root of unity of order 2 `blocks`, else the smallest."""
    if given is None:
        return _smallest_root(blocks, modulus)
    if pow(given, blocks, modulus) != modulus - 1:
        raise HwgenError(
            f"{given} is not a primitive root of unity of order {2 * blocks} modulo {modulus}",
            location,
            hint=f"the smallest one is {_smallest_root(blocks, modulus)}",
        )
    return given % modulus


@functools.cache
def _smallest_root(blocks: int, modulus: int) -> int:
    candidates = (pow(base, (modulus - 1) // (2 * blocks), modulus) for base in itertools.count(2))
    root = next(root for root in candidates if pow(root, blocks, modulus) == modulus - 1)
    # The primitive roots are the odd powers of any one of them.
    return min(powers(root, 2 * blocks, modulus)[1::2])
