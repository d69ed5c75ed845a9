"""The netlist while it grows, with the noise of every wire. Everything here is compiled.

A literal is twice a wire, plus one if negated; wire 0 is the constant 0. A gate is made in three steps:
`load` a weighted sum of literals, `rotate` it, then `read` any number of functions of it.

Sums that differ only by a constant or a sign are one rotation, so they share a gate. A wire may also be
a linear step, a sum that needs no rotation; `load` writes it out in the sums that use it.
"""

from hwgen.gates.store.loading import load, load_one
from hwgen.gates.store.refreshing import load_within, refresh, step
from hwgen.gates.store.rotating import at_least, read, read_table, rotate
from hwgen.gates.store.tables import (
    CONSTANT,
    GATE,
    LAST_WIRE,
    LEVEL,
    LINEAR,
    LONGEST_STEP,
    LONGEST_SUM,
    LOOSE,
    NO_GATE,
    OFFSET,
    SIBLING,
    SOURCE,
    SPAN,
    START,
    Store,
    create,
    level,
)

__all__ = [
    "CONSTANT",
    "GATE",
    "LAST_WIRE",
    "LEVEL",
    "LINEAR",
    "LONGEST_STEP",
    "LONGEST_SUM",
    "LOOSE",
    "NO_GATE",
    "OFFSET",
    "SIBLING",
    "SOURCE",
    "SPAN",
    "START",
    "Store",
    "at_least",
    "create",
    "level",
    "load",
    "load_one",
    "load_within",
    "read",
    "read_table",
    "refresh",
    "rotate",
    "step",
]
