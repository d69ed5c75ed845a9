"""Adds up a bit heap in few levels, for some more rotations than `heap` takes.

Counters work on all columns at once until two rows are left, each round reducing no more than it must
(Dadda, 1965). The rows are then added with carry lookahead (Brent and Kung, 1982). A run of columns kills a
carry, passes it on, or makes one: call that 0, 1 or 2, as a column's two bits add up to. Then d runs and a
carry give a carry just when carry + sum of 2^i run_i reaches 2^d. That sum is below 2p for d = log2 p, so one
rotation joins d runs.
"""

from collections.abc import Sequence

from hwgen.gates.builder import FALSE, Builder, Function

Column = list[int]


def add_columns(builder: Builder, columns: list[Column], skip: int) -> list[int]:
    """The sum's bits. Those below `skip` may be left FALSE. It needs at least 4 slots."""
    # The lowest column's third bit is the adder's carry in.
    while (tallest := max([len(columns[0]) - 1, *map(len, columns[1:])])) > 2:
        columns = _count_down(builder, columns, _target(builder.slots, tallest))
    return _Adder(builder, columns).bits(skip)


def _target(slots: int, height: int) -> int:
    """The greatest height, below this one, from which the fewest rounds reach 2."""
    ratio, target = (slots - 1) / (slots.bit_length() - 1), 2
    while (taller := max(target + 1, int(target * ratio)) if target > 2 else 3) < height:
        target = taller
    return target


def _digits(builder: Builder, columns: Sequence[Column], count: int) -> list[int]:
    """The low binary digits of a sum of at most p, without those that are always 0."""
    literals, weights = _terms(columns)
    totals = range(sum(weights) + 1)
    functions = [Function.of([total >> i & 1 for total in totals]) for i in range(totals[-1].bit_length())]
    return builder.gate(literals, weights, len(totals), functions[:count]) if literals else []


def _terms(columns: Sequence[Column]) -> tuple[list[int], list[int]]:
    terms = [(bit, 1 << i) for i, column in enumerate(columns) for bit in column if bit]
    return [bit for bit, _ in terms], [weight for _, weight in terms]


def _count_down(builder: Builder, columns: list[Column], target: int) -> list[Column]:
    counted: list[Column] = [[] for _ in columns]
    for place, column in enumerate(columns):
        while len(column) > 1 and len(column) + len(counted[place]) > target + (place == 0):
            taken = [[column.pop() for _ in range(min(len(column), builder.slots - 1))]]
            # Spare room goes to the next column, if that spares it a counter's work.
            if place + 1 < len(columns):
                spare = min(len(columns[place + 1]), (builder.slots - 1 - len(taken[0])) // 2)
                taken.append([columns[place + 1].pop() for _ in range(spare * (spare > 1))])
            for up, bit in enumerate(_digits(builder, taken, len(columns) - place)):
                counted[place + up] += [bit] * (bit != FALSE)
        counted[place] += column
    return counted


class _Adder:
    """One rotation adds a segment of columns. A carry ripples through at most `builder.stride` segments."""

    def __init__(self, builder: Builder, columns: list[Column]) -> None:
        self._builder, self._radix = builder, builder.digit_bits
        self._carry_in = columns[0].pop() if len(columns[0]) > 2 else FALSE
        self._columns, self._segment = columns, self._radix - 1
        self._unit = self._segment if builder.stride == 1 else self._radix
        self._runs: dict[tuple[int, int], Column] = {}

    def bits(self, skip: int) -> list[int]:
        unit, width = self._unit, len(self._columns)
        block = max(unit, self._segment * self._builder.stride // unit * unit)
        bits = [FALSE] * (skip // unit * unit)
        for first in range(len(bits), width, block):
            carry = self._carry(first // unit)
            for low in range(first, end := min(width, first + block), self._segment):
                own, *others = self._columns[low : min(end, low + self._segment)]
                found = _digits(self._builder, [[carry, *own], *others], len(others) + 2)
                *found, carry = found + [FALSE] * (len(others) + 2 - len(found))
                bits += found
        return bits

    def _reaches(self, runs: Sequence[Column], carries: Sequence[int]) -> list[int]:
        """Whether these runs give a carry, for each carry that they may be given."""
        literals, weights = _terms(runs)
        functions = [Function.at_least((1 << len(runs)) - carry) for carry in carries]
        return self._builder.gate(literals, weights, sum(weights) + 1, functions)

    def _run(self, first: int, units: int) -> Column:
        """Of a number of units that is a power of the radix: two bits that add up to 0, 1 or 2."""
        if (first, units) not in self._runs:
            part = units // self._radix
            if units == 1:
                runs = self._columns[first * self._unit : (first + 1) * self._unit]
            else:
                runs = [self._run(first + i * part, part) for i in range(self._radix)]
            self._runs[first, units] = runs[0] if len(runs) == 1 else self._reaches(runs, (0, 1))
        return self._runs[first, units]

    def _carry(self, end: int) -> int:
        """Into that unit, from the longest aligned runs just below it."""
        runs: list[Column] = []
        while end and len(runs) < self._radix:
            units = 1
            while end % (units * self._radix) == 0 and (runs or units * self._radix < end):
                units *= self._radix
            end -= units
            runs.insert(0, self._run(end, units))
        if not runs:
            return self._carry_in
        return self._reaches([[self._carry(end), *runs[0]], *runs[1:]], (0,))[0]
