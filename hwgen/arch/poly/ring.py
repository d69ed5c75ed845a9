"""Which rings have a negacyclic NTT, and their roots of unity."""

import itertools

from hwgen.errors import HwgenError, Location

MIN_DEGREE, MAX_DEGREE = 16, 65_536
MAX_MODULUS_BITS = 64


def _is_prime(number: int) -> bool:
    from sympy import isprime  # slow to import, and most commands never need it

    return isprime(number)


def nearest_primes(degree: int, modulus: int) -> list[int]:
    """The usable primes next below and next above `modulus`, where there are any."""
    step, limit = 2 * degree, 1 << MAX_MODULUS_BITS
    modulus = min(max(modulus, 1), limit)
    below = range((modulus - 2) // step * step + 1, 1, -step)
    above = range((modulus - 1) // step * step + step + 1, limit, step)
    return [prime for side in (below, above) for prime in itertools.islice(filter(_is_prime, side), 1)]


def check_degree(degree: int, location: Location | None = None) -> None:
    if degree.bit_count() != 1 or not MIN_DEGREE <= degree <= MAX_DEGREE:
        raise HwgenError(
            f"an NTT core's degree is a power of two from {MIN_DEGREE} to {MAX_DEGREE}, not {degree}",
            location,
        )


def check_modulus(degree: int, modulus: int, location: Location | None = None) -> None:
    if modulus.bit_length() > MAX_MODULUS_BITS:
        cause = f"has more than {MAX_MODULUS_BITS} bits"
    elif not _is_prime(modulus):
        cause = "is not prime"
    elif modulus % (2 * degree) != 1:
        cause = f"has no root of unity of order {2 * degree}, as it is not 1 modulo {2 * degree}"
    else:
        return
    primes = " and ".join(map(str, nearest_primes(degree, modulus)))
    raise HwgenError(
        f"the modulus {modulus} {cause}",
        location,
        hint=f"the nearest primes that work at this degree: {primes}",
    )


def powers(base: int, count: int, modulus: int) -> list[int]:
    return list(itertools.accumulate(range(count - 1), lambda power, _: power * base % modulus, initial=1))


def choose_root(degree: int, modulus: int, given: int | None, location: Location | None = None) -> int:
    """The given primitive root of unity of order 2N, else the smallest."""
    if given is not None:
        if pow(given, degree, modulus) != modulus - 1:
            raise HwgenError(
                f"{given} is not a primitive root of unity of order {2 * degree} modulo {modulus}",
                location,
                hint=f"the smallest one is {choose_root(degree, modulus, None)}",
            )
        return given % modulus
    candidates = (pow(base, (modulus - 1) // (2 * degree), modulus) for base in itertools.count(2))
    root = next(root for root in candidates if pow(root, degree, modulus) == modulus - 1)
    # The primitive roots are the odd powers of any one of them.
    return min(powers(root, 2 * degree, modulus)[1::2])
