"""Keeping sums within the noise budget, by rotating their noisiest terms afresh."""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

import numpy as np

from hwgen.compiled import Array, entry, inner
from hwgen.gates.store.loading import load, load_one
from hwgen.gates.store.rotating import at_least, rotate
from hwgen.gates.store.tables import (
    GATE,
    LINEAR,
    LONGEST_STEP,
    NO_GATE,
    Store,
    append_row,
    append_wire,
)


@entry
def refresh(s: Store, literal: int) -> int:
    """The same bit with the noise of one tap, which no earlier wire shares."""
    load_one(s, literal)
    rotate(s, np.int64(2))
    return at_least(s, np.int64(1))


@inner
def step(s: Store, norm: float) -> int:
    """The loaded sum, which holds a bit and has this norm, as a literal. A long one is refreshed."""
    offset = s.offset & (2 * s.slots - 1)
    if s.size == 0:
        return offset
    if s.size == 1 and offset < 2 and s.weight[0] == 1 - 2 * offset:
        return 2 * (s.key[0] & 0xFFFFFFFF) + offset
    literal = 2 * append_wire(s, append_row(s, np.int64(LINEAR)), norm, np.int64(1))
    return refresh(s, literal) if s.size > LONGEST_STEP else literal


@inner
def load_within(s: Store, literals: Array, weights: Array, count: int, limit: float) -> float:
    """Loads the sum, after refreshing its noisiest terms in place until its norm is at most `limit`."""
    norm = load(s, literals, weights, count)
    turn = 0
    while norm > limit:
        worst, most = -1, 0.01
        for i in range(count):
            saving = weights[i] * weights[i] * (s.norm[literals[i] >> 1] - 1)
            if saving > most:
                worst, most = i, saving
        if worst >= 0:
            literals[worst] = refresh(s, literals[worst])
        else:
            # Every term is one tap, so some are the same tap: refreshing a copy again sets it apart.
            if turn == count:
                raise ValueError("a sum's weights alone exceed the noise budget")
            clash = True
            while clash:
                gate, clash = s.wires[literals[turn] >> 1, GATE], False
                for i in range(turn if literals[turn] > 1 else 0):
                    if gate == NO_GATE:
                        clash |= literals[i] >> 1 == literals[turn] >> 1
                    else:
                        clash |= s.wires[literals[i] >> 1, GATE] == gate
                if clash:
                    literals[turn] = refresh(s, literals[turn])
            turn += 1
        norm = load(s, literals, weights, count)
    return norm
