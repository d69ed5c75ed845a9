"""The timing of the on-chip ChaCha20, and how the two keys share it."""

import functools
import math

from hwgen.arch.work import Each
from hwgen.tfhe import masks
from hwgen.tfhe.params import Params

DOUBLE_ROUNDS = 10
# How many double rounds may be built. A block goes round them until it has had all ten.
UNITS = (2, 5)
# A register follows each of a double round's eight layers of additions.
UNIT_STAGES = 8


def period(units: int) -> int:
    """Cycles from one block to the next."""
    return DOUBLE_ROUNDS // units


def stages(units: int) -> int:
    """Registers round the ring, which each hold a block. The number is coprime with the period."""
    return UNIT_STAGES * units + 1


def latency(units: int) -> int:
    return stages(units) * period(units) + 1


def pace(units: int, gap: Each) -> Each:
    """Cycles between the blocks of a client that has the cipher to itself, and waits `gap` between them."""
    return -(-gap // period(units)) * period(units)


def key_rows(params: Params) -> int:
    """Of the rotation key, for one bit of the short key."""
    return (params.k + 1) * params.levels


def dealt_at_once(params: Params) -> int:
    """How many of a block's words go to their rows in one cycle."""
    return math.gcd(masks.words_per_block(params), key_rows(params))


def dealing_cycles(params: Params) -> int:
    return masks.words_per_block(params) // dealt_at_once(params)


def iteration_blocks(params: Params) -> float:
    """How many blocks it takes, on average, until the unluckiest row has all of its masks."""
    rows, length = key_rows(params), params.long_dimension
    kept = min(prime / 2 ** prime.bit_length() for prime in params.primes)
    # The largest of r normal draws is about sqrt(ln r) deviations up, for a small r.
    draws = (length + math.sqrt(length * (1 - kept) * math.log(rows))) / kept
    return draws * rows / masks.words_per_block(params)


@functools.cache
def shared_paces(units: int, dealing: int, parts: int, count: int) -> tuple[float, float]:
    """Cycles for a block of the rotation key, and for a row of the switching key, while both want blocks.

    They take turns, except that the first waits `dealing` cycles between blocks, and the second `count`
    between the last of one row's `parts` blocks and the next row's.
    """
    step, rows = period(units), 16
    now = began = rotation_due = row_due = blocks = drawn = 0
    rotation_first = True
    while drawn < rows * parts:
        closing = drawn % parts == parts - 1
        may_switch = not closing or now >= row_due
        if now >= rotation_due and (rotation_first or not may_switch):
            blocks, rotation_due, rotation_first = blocks + 1, now + dealing, False
        elif may_switch:
            drawn, row_due, rotation_first = drawn + 1, now + count if closing else row_due, True
            if drawn == parts:
                began, blocks = now, 0
        now += step
    span = now - step - began
    return span / blocks, span / (rows - 1)
