"""Compresses a bit heap: bits in columns, where column c counts 2^c. Everything here is compiled.

A counter rotates a sum of up to p and gives its binary digits. A longer count first peels: one rotation
tells whether a sum below 2p reaches p, and taking p times that bit away leaves room for p more bits. So a
peel turns p bits into one, where a counter turns p - 1 into log2 p. Each peel adds p^2 to the sum's norm.
"""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

from heapq import heappop, heappush

import numpy as np

from hwgen.compiled import Array, entry, inner
from hwgen.gates.store import Store, at_least, level, load, load_within, read, rotate

# Bounds a row's length, and the depth that one count adds.
LONGEST_COUNT = 96
_LITERAL = 0xFFFFFFFF

# Each column is a priority queue that gives its earliest bit first.
Columns = list[list[int]]


@entry
def compress(s: Store, literals: Array, places: Array, ones: Array, skip: int, least: int) -> Array:
    """Counts until every column is under `least` high, and gives the bits left, as rows (literal, column).

    `ones` has the constant's bits, and its length is the sum's width. Columns below `skip` are wanted only
    for their carries, and their bits are not given.
    """
    width, p = len(ones), s.slots
    columns = [[np.int64(0) for _ in range(0)] for _ in range(width)]
    for i in range(len(literals)):
        _push(s, columns, literals[i], places[i])
    terms = np.empty((3, LONGEST_COUNT + 4 * p), np.int64)
    left = np.empty((width * least, 2), np.int64)
    count = 0
    for place in range(width):
        column = columns[place]
        if place < skip and len(column) > 1:
            _carry(s, columns, ones, place, skip, terms)
        if ones[place] and len(column) > p:
            ones[place] = 0
            _push(s, columns, np.int64(1), place)
        while len(column) >= least:
            _count(s, columns, ones, place, terms)
        if ones[place]:
            # x + 1 is (not x) + 2x.
            only = column.pop() & _LITERAL if column else 0
            _push(s, columns, only ^ 1, place)
            _push(s, columns, only, place + 1)
        if place >= skip:
            for bit in column:
                left[count, 0], left[count, 1] = bit & _LITERAL, place
                count += 1
    return left[:count]


@inner
def _push(s: Store, columns: Columns, literal: int, place: int) -> None:
    if literal and place < len(columns):
        heappush(columns[place], np.int64(level(s, literal)) << 32 | literal)


@inner
def _take(columns: Columns, place: int, up: int, bits: int, terms: Array, size: int) -> int:
    """Moves bits from the column `up` above `place` to `terms`: literals, weights and columns."""
    for i in range(size, size + bits):
        terms[0, i], terms[1, i], terms[2, i] = heappop(columns[place + up]) & _LITERAL, 1 << up, place + up
    return size + bits


@inner
def _give_back(s: Store, columns: Columns, terms: Array, first: int, end: int) -> None:
    for i in range(first, end):
        _push(s, columns, terms[0, i], terms[2, i])


@inner
def _carry(s: Store, columns: Columns, ones: Array, place: int, skip: int, terms: Array) -> None:
    """Replaces some whole columns by their one carry, if a sum below 2p holds them."""
    size = mass = constant = whole = up = np.int64(0)
    while place + up < skip and 2 << up <= s.slots:
        mass += len(columns[place + up]) << up
        constant += ones[place + up] << up
        up += 1
        if mass + constant < 2 << up:
            whole = up
    for ups in range(whole, 0, -1):
        size = mass = constant = np.int64(0)
        for up in range(ups):
            mass += len(columns[place + up]) << up
            constant += ones[place + up] << up
            size = _take(columns, place, up, len(columns[place + up]), terms, size)
        limit = s.budget if ups > 1 else np.inf
        if mass + constant < 2 << ups and load(s, terms[0], terms[1], size) <= limit:
            if mass + constant >= 1 << ups:
                load_within(s, terms[0], terms[1], size, s.budget)
                rotate(s, mass + 1)
                _push(s, columns, at_least(s, (1 << ups) - constant), place + ups)
            for up in range(ups):
                ones[place + up] = 0
            return
        _give_back(s, columns, terms, np.int64(0), size)


@inner
def _peel(s: Store, columns: Columns, place: int, terms: Array, size: int) -> int:
    """Adds bits and a peel to the first `size` terms, whose sum is below p. Gives the new size, or 0."""
    p = s.slots
    mass = p - 1 if size else 0
    own = _take(columns, place, np.int64(0), min(len(columns[place]), 2 * p - 1 - mass), terms, size)
    mass += own - size
    end, limit = own, s.budget - p * p
    if place + 1 < len(columns):
        spare = min(len(columns[place + 1]), (2 * p - 1 - mass) // 2)
        end = _take(columns, place, np.int64(1), spare, terms, own)
    if p == 2 and size == 0:
        # Two slots have no other full adder, so it is worth refreshes.
        norm = load_within(s, terms[0], terms[1], end, limit)
    else:
        norm = load(s, terms[0], terms[1], end)
    while norm > limit and end > own:
        end -= 1
        _give_back(s, columns, terms, end, end + 1)
        norm = load(s, terms[0], terms[1], end)
    if norm <= limit:
        rotate(s, mass + 2 * (end - own) + 1)
        terms[0, end], terms[1, end] = at_least(s, p), -p
        # The gate may be an old one, with wires among the terms already.
        if load(s, terms[0], terms[1], end + 1) <= s.budget:
            above = place
            while 1 << (above - place) < p:
                above += 1
            _push(s, columns, terms[0, end], above)
            return end + 1
    _give_back(s, columns, terms, size, end)
    return 0


@inner
def _count(s: Store, columns: Columns, ones: Array, place: int, terms: Array) -> None:
    """Makes a column lower, with peels and then one counter. Spare room goes to the columns above."""
    p, column = s.slots, columns[place]
    size = mass = constant = np.int64(0)
    while mass + len(column) > p and size < LONGEST_COUNT:
        longer = _peel(s, columns, place, terms, size)
        if not longer:
            break
        size, mass = longer, p - 1
    up = np.int64(0)
    while place + up < len(columns) and 1 << up <= p - mass:
        height = len(columns[place + up])
        whole = mass + (height << up) <= p
        bits = height if whole else max(0, p - 1 - mass - constant) >> up
        if size == 0 and not whole:
            bits = max(bits, 2)
        if up and bits < 2 and mass + constant < 1 << up:
            break
        end = _take(columns, place, up, bits, terms, size)
        while size and end > size and load(s, terms[0], terms[1], end) > s.budget:
            end -= 1
            _give_back(s, columns, terms, end, end + 1)
            whole = False
        mass += (end - size) << up
        size = end
        if not whole:
            break
        constant += ones[place + up] << up
        ones[place + up] = 0
        up += 1
    load_within(s, terms[0], terms[1], size, s.budget)
    rotate(s, mass + 1)
    up = np.int64(0)
    while (mass + constant) >> up and place + up < len(columns):
        truth = 0
        for total in range(p + 1):
            truth |= ((min(total, mass) + constant) >> up & 1) << total
        _push(s, columns, read(s, np.int64(0), truth), place + up)
        up += 1
