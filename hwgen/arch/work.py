"""What the cycle model counts: the work of batches, and its cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# A number, or an array with one for each batch of a program.
Each = Any


@dataclass(frozen=True)
class Work:
    """A batch of `gates`, whose sums take `terms` additions. Its `wires` take `taps` additions.

    `switched` of the gates need a key switch. It is `dependent` if it reads what the batch before writes.
    The batch summer makes `wide_sums` from `lists` that have `wide_terms` in all, and `tables` of the gates
    have test polynomials of their own.
    """

    gates: Each
    terms: Each
    wires: Each
    taps: Each
    switched: Each
    dependent: Each = False
    wide_sums: Each = 0
    lists: Each = 0
    wide_terms: Each = 0
    tables: Each = 0

    @classmethod
    def adders(cls, gates: int) -> "Work":
        """Independent full adders: the gate that rates are quoted for."""
        return cls(gates, 3 * gates, 2 * gates, 4 * gates, gates)


@dataclass(frozen=True)
class Cost:
    """Cycles with the bus to itself, and bytes moved."""

    cycles: Each = 0
    traffic: Each = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cycles + other.cycles, self.traffic + other.traffic)

    def __mul__(self, times: Each) -> "Cost":
        return Cost(self.cycles * times, self.traffic * times)

    def shifted(self, batches: int) -> "Cost":
        return Cost(shifted(self.cycles, batches), shifted(self.traffic, batches))


def shifted(each: Each, batches: int) -> Each:
    """For each batch, the figure of the one so many before it, or nothing at the ends."""
    return np.roll(np.pad(each, 1), batches)[1:-1]
