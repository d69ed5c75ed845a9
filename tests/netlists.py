"""Netlists whose function is known without the mapper."""

import numpy as np

from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Location, Source


def sums(rows):
    terms = [wire for row in rows for wire in row]
    start = np.cumsum([0, *map(len, rows)])
    return Sums(start, np.array(terms, np.int32), np.ones(len(terms), np.int8), np.zeros(len(rows), np.int8))


def adder_chain(width, repeats=1):
    """a + repeats * b, in ripple-carry adders at 4 slots. Tap j is `sum < 4 - j`."""
    a, b = list(range(width)), list(range(width, 2 * width))
    rows = []
    for _ in range(repeats):
        carry = []
        for bit in range(width):
            wire = 2 * width + 2 * len(rows)
            rows.append([a[bit], b[bit], *carry])
            a[bit], carry = wire, [wire + 1]
    word = Element("unsigned", width)
    return Netlist(
        Signature("main", (Port("a", word), Port("b", word)), (Port("sum", word),)),
        4,
        sums(rows),
        np.arange(len(rows) + 1, dtype=np.int32) * 2 + 2 * width,
        np.array([[0, -1, 1, -1], [0, 0, -1, 0]] * len(rows), np.int8).reshape(-1, 4),
        np.ones(2 * len(rows), np.int8),
        sums([[wire] for wire in a]),
        np.zeros(len(rows), np.int32),
        (Source("arith.addi", Location("chain.mlir", 1, 1)),),
    )
