"""A small netlist, written out gate by gate, with every feature of wide sums. It suits the toy parameters.

Two sums of the laddered `x` each drop an odd digit and give three bits. An ordinary gate mixes them with `y`,
its results are widened, and a second layer gives two bits of their sum. `expected` says what that computes.
"""

from fractions import Fraction

import numpy as np

from hwgen.errors import Location
from hwgen.ir.netlist import Netlist, Sums, plain_table
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.wide import NO_SUM, TORUS, Block, Ladder, Wide
from hwgen.ir.words import Source

SIGNATURE = Signature(
    "wide",
    (Port("x", Element("int", 4), (3,)), Port("y", Element("unsigned", 1))),
    (Port("quotients", Element("unsigned", 3), (2,)), Port("second", Element("unsigned", 2))),
)
LADDER = Ladder(low=-8, high=7, digit_bits=2, step=5, rungs=3)
FIRST_LAYER = (((37, -101, 58), 1234), ((-3, 77, 120), -99))
SECOND_LAYER = (3, -1, 6), 5
FINE, ODD_SCALE = 8, 12


def expected(slots, bits):
    """The output bits for one row of input bits, by plain arithmetic."""
    x = [sum(int(bits[4 * i + j]) << j for j in range(3)) - 8 * int(bits[4 * i + 3]) for i in range(3)]
    a, b = ((int(np.dot(weights, x)) + bias) // (slots - 1) % 8 for weights, bias in FIRST_LAYER)
    count = (a & 1) + (b >> 2) + int(bits[12])
    second = int(np.dot(SECOND_LAYER[0], (count & 1, count >> 1, a >> 1 & 1))) + SECOND_LAYER[1]
    return [word >> j & 1 for word, width in ((a, 3), (b, 3), (second, 2)) for j in range(width)]


class _Gates:
    def __init__(self, slots):
        self.slots = slots
        self.inputs = SIGNATURE.input_bits + LADDER.wires(SIGNATURE.inputs[0])
        self.rows, self.wires, self.first_wire = [], [], []
        self.tables = {plain_table(slots): 0}

    def add(self, terms, table, wires, which=NO_SUM, modulus=1, shift=0):
        """`wires` lists ({tap: weight}, constant). Gives their numbers."""
        first = self.inputs + len(self.wires)
        table = self.tables.setdefault(tuple(cell % TORUS for cell in table), len(self.tables))
        self.rows.append((terms, table, round(shift * TORUS) % TORUS, which, modulus))
        self.first_wire.append(first)
        self.wires += wires
        return list(range(first, first + len(wires)))

    def function(self, values, half):
        """The taps of a function of a digit below `half`, when half the torus has `half` digits."""
        steps = {(half - v) * self.slots // half: values[v - 1] - values[v] for v in range(1, len(values))}
        return steps, values[-1]

    def digit(self, which, constant, place, radix, known, table, wires):
        """`known` lists (wire, scale, place) for the digits to take off."""
        modulus = place * radix
        terms = [(wire, round(Fraction(-at << scale, modulus))) for wire, scale, at in known]
        centre = Fraction(1, (4 if radix % 2 else 2) * radix) - Fraction(1, 4 * self.slots)
        return self.add(terms, table, wires, which, modulus, Fraction(constant, modulus) + centre)


def _sums(rows):
    start = np.cumsum([0, *map(len, rows)])
    wire, weight = zip(*(term for row in rows for term in row), strict=True)
    return Sums(start, np.array(wire, np.int32), np.array(weight, np.int16), np.zeros(len(rows), np.int8))


def wide_netlist(slots):
    """For 4, 8 or 16 slots."""
    g, odd, flat = _Gates(slots), slots - 1, (TORUS >> FINE + 1,)
    to_unit, sign = (1 << FINE) // (2 * slots), [g.function([0, 1], 1)]
    odd_table = [(-(cell + odd) if cell % 2 else cell) // 2 * (TORUS >> ODD_SCALE) for cell in range(odd)]
    rows, constants, quotients = [], [], []
    for which, (weights, bias) in enumerate(FIRST_LAYER):
        rows.append([weight << place for weight in weights for place in (0, 2)])
        constants.append(constant := bias + LADDER.low * sum(weights))
        [dropped] = g.digit(which, constant, 1, odd, [], odd_table, [({0: 1}, 0)])
        known = [(dropped, ODD_SCALE, 1)]
        [low] = g.digit(which, constant, odd, 2, known, flat, sign)
        known.append((low, FINE, odd))
        [high] = g.digit(which, constant, 2 * odd, 4, known, flat, [g.function([0, 0, 1], 2)])
        known.append((high, FINE, 4 * odd))
        [middle] = g.digit(which, constant, 2 * odd, 4, known, flat, [g.function([0, 1], 2)])
        quotients.append([low, middle, high])

    (a, b), y = quotients, SIGNATURE.input_bits - 1
    adder = [g.function([0, 1, 0, 1], slots), g.function([0, 0, 1, 1], slots)]
    count = g.add([(a[0], to_unit), (b[2], to_unit), (y, 1)], plain_table(slots), adder)
    ladder = [cell // 2 * (TORUS >> 5 * (cell % 2 + 1)) for cell in range(slots)]
    bits = (count[0], 1), (count[1], 1), (a[1], to_unit)
    widened = [g.add([(wire, 2 * unit)], ladder, [({0: 1}, 0), ({1: 1}, 0)]) for wire, unit in bits]
    rows.append(SECOND_LAYER[0])
    constants.append(SECOND_LAYER[1])
    [low] = g.digit(2, constants[2], 1, 2, [], flat, sign)
    [high] = g.digit(2, constants[2], 2, 2, [(low, FINE, 1)], flat, sign)

    terms, table, shift, which, modulus = zip(*g.rows, strict=True)
    fresh = np.arange(SIGNATURE.input_bits, g.inputs, dtype=np.int32).reshape(-1, LADDER.rungs)
    wide = Wide(
        {"x": LADDER},
        tuple(g.tables),
        np.array(table, np.uint8),
        np.array(shift, np.uint32),
        np.array(which, np.int32),
        np.array(modulus, np.int64),
        np.array([0, 0, 1], np.int32),
        np.arange(3, dtype=np.int32),
        np.array(constants, np.int64),
        (Block(LADDER.step, fresh), Block(5, np.array(widened, np.int32))),
        tuple(np.array(row, np.int64) for row in rows),
    )
    return Netlist(
        SIGNATURE,
        slots,
        _sums(terms),
        np.array([*g.first_wire, g.inputs + len(g.wires)], np.int32),
        np.array([[taps.get(tap, 0) for tap in range(slots)] for taps, _ in g.wires], np.int8),
        np.array([constant for _, constant in g.wires], np.int8),
        _sums([[(wire, to_unit)] for wire in (*a, *b, low, high)]),
        np.zeros(len(terms), np.int32),
        (Source("wide", Location("wide_netlists.py")),),
        wide=wide,
    )
