"""Signed digits for the constant factors of a sum."""

import functools
from collections import Counter

# A digit is (odd factor, shift).
Digits = tuple[tuple[int, int], ...]
_WIDEST_WINDOW = 8


def centred(value: int, width: int) -> int:
    """The integer nearest to zero that equals it modulo 2^width."""
    half = 1 << (width - 1)
    return (value + half) % (2 * half) - half


@functools.lru_cache(maxsize=1 << 16)
def digits(factor: int, window: int = 2) -> Digits:
    """The fewest odd digits below 2^(window - 1) in size. The default gives canonical signed digits."""
    found, shift = [], 0
    while factor:
        zeros = (factor & -factor).bit_length() - 1
        factor >>= zeros
        shift += zeros
        digit = centred(factor, window)
        found.append((digit, shift))
        factor -= digit
    return tuple(found)


@functools.lru_cache(maxsize=1 << 10)
def best_window(terms: tuple[tuple[int, int], ...], left: float) -> int:
    """For terms (factor, bits), the window that leaves the fewest bits to compress.

    Terms that share a digit are added first and multiplied once. Wider digits mean fewer copies of each
    term, but more such sums. Compressing one leaves about `left` bits in a column, and each is copied.
    """
    if len(terms) < 3:
        return 2
    counts = Counter(terms)

    def bits_to_compress(window: int) -> float:
        bits: dict[int, int] = {}
        columns: dict[int, int] = {}
        for (factor, size), count in counts.items():
            for digit, shift in digits(factor, window):
                bits[abs(digit)] = bits.get(abs(digit), 0) + size * count
                columns[abs(digit)] = columns.get(abs(digit), 0) | ((4 << size) - 1) << shift
        return sum(
            total + (len(digits(digit)) - 1) * min(total, left * columns[digit].bit_count())
            for digit, total in bits.items()
        )

    return min(range(2, _WIDEST_WINDOW + 1), key=bits_to_compress)
