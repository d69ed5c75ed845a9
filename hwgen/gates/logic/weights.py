"""Boolean functions as functions of one weighted sum.

A function f of up to six leaves x is matched as g(w.x mod 2p) + r.x, where g is what one rotation can give:
any integer function for which g(s) + g(s + p) is constant. The linear part r.x is free but for its noise.
A truth table has bit i for the leaf values i; `care` marks the values that can occur.
"""

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import compiler

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

LEAVES = 6
# Wider cuts are tried with a linear part only where another function proposes the weights.
LINEAR_LEAVES = 4
PROPOSALS = 10
_DIRECT_PROPOSALS = 4
UNKNOWN = -99
# f - r.x takes at most four values, as r has at most two terms wherever there is a rotation.
_VALUES = 4
_SEARCH_STEPS = 6000


def _linear_parts() -> Ints:
    """Every r of up to three terms of weight 1 or -1, the quietest first. Last: its terms, and its reach."""
    parts = np.indices((3,) * LEAVES).reshape(LEAVES, -1).T - 1
    terms = np.count_nonzero(parts, axis=1)
    reach = ((parts != 0) * np.arange(1, LEAVES + 1)).max(axis=1)
    table = np.column_stack([parts, terms, reach])[np.argsort(terms, kind="stable")]
    return np.ascontiguousarray(table[table[:, LEAVES] <= 3], np.int64)


PARTS = _linear_parts()


@compiler()
def _dot(vector: Ints, bits: int) -> int:
    total = 0
    for i in range(LEAVES):
        total += vector[i] * (bits >> i & 1)
    return total


@compiler()
def _turned(residues: int, by: int, slots: int) -> int:
    """A set of residues modulo 2p, as a mask, with `by` added to each."""
    by &= 2 * slots - 1
    return (residues << by | residues >> 2 * slots - by) & (1 << 2 * slots) - 1


@compiler()
def _extend(sums: Ints, leaf: int, cofactors: int, values: int, weight: int, slots: int) -> bool:
    """Weight one more leaf. sums[leaf, cofactor, value] holds the partial sums that must give that value."""
    totals = 0
    for cofactor in range(cofactors):
        taken = 0
        for value in range(values):
            residues = sums[leaf, 2 * cofactor, value]
            residues |= _turned(sums[leaf, 2 * cofactor + 1, value], weight, slots)
            if residues & taken:
                return False
            taken |= residues
            sums[leaf + 1, cofactor, value] = residues
            opposite = _turned(residues, slots, slots)
            if opposite & taken:
                for other in range(value + 1):
                    if opposite & sums[leaf + 1, cofactor, other]:
                        totals |= 1 << value + other
        if totals & totals - 1:
            return False
    return True


@compiler()
def _search(table: int, care: int, size: int, linear: Ints, slots: int, bound: int, found: Ints) -> int:
    """Fill `found` with the shortest w for this r, of squared length `bound` at most.

    Gives the least such length, or -1.
    """
    sums = np.zeros((size + 1, 1 << size, _VALUES), np.int64)
    # Not a literal, for which Numba would compile `_extend` a second time.
    zero = int(np.int64(0))
    lowest, values = zero, zero + 2
    for leaf in range(size):
        lowest -= max(linear[leaf], 0)
        values += abs(linear[leaf])
    for bits in range(1 << size):
        sums[0, bits, (table >> bits & 1) - _dot(linear, bits) - lowest] = care >> bits & 1

    weights = np.zeros(LEAVES, np.int64)
    lengths = np.zeros(LEAVES + 1, np.int64)
    tried = np.zeros(LEAVES + 1, np.int64)
    found_length = np.zeros(len(found), np.int64)
    found_length[:] = bound + 1
    leaf, worst, least = zero, 0, -1
    for _ in range(_SEARCH_STEPS):
        # 0, 1, -1, 2, -2 ... p. Negating all weights changes nothing, so the first is positive.
        turn = tried[leaf]
        tried[leaf] += 1 if lengths[leaf] or not turn else 2
        weight = (turn + 1) // 2 if turn & 1 else -(turn // 2)
        length = lengths[leaf] + weight * weight
        if turn >= 2 * slots or length > bound:
            leaf -= 1
            if leaf < 0:
                break
        elif _extend(sums, leaf, 1 << size - leaf - 1, values, weight, slots):
            weights[leaf] = weight
            if leaf + 1 < size:
                leaf += 1
                tried[leaf], lengths[leaf] = 0, length
                continue
            found_length[worst] = length
            for i in range(LEAVES):
                found[worst, i] = weights[i]
            for i in range(len(found)):
                worst = i if found_length[i] > found_length[worst] else worst
            least = length if least < 0 else min(least, length)
            bound = min(bound, 2 * length + 2, found_length[worst] - 1)
    return least


@compiler()
def propose_all(functions: Ints, parts: Ints, slots: int, bound: int, found: Ints) -> None:
    """Put weights for each function, a row (table, care, size), among its first `PROPOSALS` in `found`."""
    for row in range(len(functions)):
        table, care, size = functions[row, 0], functions[row, 1], functions[row, 2]
        direct = _search(table, care, size, parts[0], slots, bound, found[row, :_DIRECT_PROPOSALS])
        if size > LINEAR_LEAVES or (size == LINEAR_LEAVES and direct >= 0):
            continue
        shortest, count = bound, 0
        for part in range(1, len(parts)):
            if parts[part, LEAVES] <= 2 and parts[part, LEAVES + 1] <= size:
                place = _DIRECT_PROPOSALS + count % (PROPOSALS - _DIRECT_PROPOSALS)
                length = _search(
                    table, care, size, parts[part], slots, shortest, found[row, place : place + 1]
                )
                if length >= 0:
                    shortest, count = length, count + 1


@compiler()
def quietest_taps(wanted: Ints, covariance: Floats, taps: Ints) -> float:
    """Taps, then a constant, that give `wanted` for each known sum. Gives their norm, or infinity."""
    slots = len(covariance)
    low, high = 99, -99
    for value in wanted:
        if value != UNKNOWN:
            low, high = min(low, value), max(high, value)
    least = np.inf
    closed = np.zeros(2 * slots, np.int64)
    steps = np.zeros(2 * slots, np.int64)
    for total in range(2 * low, 2 * high + 1):
        first = -1
        for s in range(slots):
            here, there = wanted[s], wanted[s + slots]
            if here == UNKNOWN and there != UNKNOWN:
                here = total - there
            if there != UNKNOWN and here + there != total:
                first = -1
                break
            closed[s], closed[s + slots] = here, UNKNOWN if here == UNKNOWN else total - here
            if first < 0 and here != UNKNOWN:
                first = s
        if first < 0:
            continue
        # steps[s] is g(s) - g(s - 1). A change is spread over the sums that cannot occur.
        known = first
        for s in range(first + 1, first + slots + 1):
            if closed[s] != UNKNOWN:
                change, gap = closed[s] - closed[known], s - known
                for i in range(gap):
                    step = change * (i + 1) // gap - change * i // gap
                    steps[known + 1 + i], steps[(known + 1 + i + slots) % (2 * slots)] = step, -step
                known = s
        norm = 0.0
        for i in range(slots):
            if steps[slots - i]:
                for j in range(slots):
                    norm += steps[slots - i] * steps[slots - j] * covariance[i, j]
        if norm < least:
            least = norm
            taps[slots] = closed[first]
            for j in range(slots):
                taps[j] = -steps[slots - j]
                taps[slots] -= taps[j] * (first + j < slots)
    return least


@compiler()
def fit_all(
    functions: Ints, weights: Ints, parts: Ints, covariance: Floats, part: Ints, norm: Floats, taps: Ints
) -> None:
    """For each function and its weights: the first of `parts` that makes them match, or -1, and the taps."""
    slots = len(covariance)
    wanted = np.zeros(2 * slots, np.int64)
    for row in range(len(functions)):
        table, care, size = functions[row, 0], functions[row, 1], functions[row, 2]
        vector, rotates = weights[row], False
        for weight in vector:
            rotates |= weight != 0
        part[row] = -1
        for index in range(len(parts)):
            if parts[index, LEAVES + 1] > size or (rotates and parts[index, LEAVES] > 2):
                continue
            wanted[:] = UNKNOWN
            linear, consistent = parts[index], True
            for bits in range(1 << size):
                if care >> bits & 1:
                    s, value = _dot(vector, bits) & 2 * slots - 1, (table >> bits & 1) - _dot(linear, bits)
                    consistent = wanted[s] == UNKNOWN or wanted[s] == value
                    wanted[s] = value
                    if not consistent:
                        break
            norm[row] = quietest_taps(wanted, covariance, taps[row]) if consistent else np.inf
            if norm[row] < np.inf:
                # Without taps the rotation is of no use: the match is linear, and is found as such.
                part[row] = index if norm[row] or not rotates else -1
                break
