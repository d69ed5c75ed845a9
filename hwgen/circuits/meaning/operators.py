"""What each of Yosys's combinational cells gives, for operands that may be x."""

from collections.abc import Callable

from hwgen.circuits.design import FLOATING, Cell
from hwgen.circuits.meaning import arithmetic, bits
from hwgen.circuits.meaning.bits import LOW, Bit, Word, any_unknown, negated
from hwgen.circuits.meaning.gates import FALSE, TRUE, Gates

Reduction = Callable[[Gates, Word], Bit]


def _same_parity(gates: Gates, word: Word) -> Bit:
    return negated(bits.parity(gates, word))


_BITWISE: dict[str, Reduction] = {
    "and": bits.every,
    "or": bits.some,
    "xor": bits.parity,
    "xnor": _same_parity,
}
_QUADRATIC = ("$mul", "$div", "$mod", "$pow")


def size(cell: Cell) -> int:
    """Roughly the gates that a cell takes, before any is built."""
    a, b = (len(set(cell.pins.get(pin, ()))) for pin in "AB")
    if cell.kind == "$pow":
        return len(cell.result) ** 2 * b if a > 2 else len(cell.result) * b
    return a * b if cell.kind in _QUADRATIC else max(a, len(cell.result))


class Operation:
    """`blame` takes a reason why the cell can give an x of its own, and gives the literal of that cause."""

    def __init__(self, gates: Gates, cell: Cell, pins: dict[str, Word], blame: Callable[[str], int]) -> None:
        self._gates, self._cell, self._pins, self._blame = gates, cell, pins, blame
        self._width = len(cell.result)

    def result(self) -> Word | None:
        """None for a cell that is no logic."""
        word = self._unpadded()
        return None if word is None else (word + [LOW] * self._width)[: self._width]

    def _unpadded(self) -> Word | None:
        gates, width, kind = self._gates, self._width, self._cell.kind[1:]
        a, b, s = (self._pins.get(pin, []) for pin in "ABS")
        match kind:
            case "cover":
                terms = (
                    [
                        bit if digit == "1" else negated(bit)
                        for bit, digit in zip(a, cube, strict=True)
                        if digit != "-"
                    ]
                    for cube in self._cell.cubes
                )
                total = bits.some(gates, [bits.every(gates, term) for term in terms])
                return [negated(total) if "INVERTED" in self._cell.flags else total]
            case "pos":
                return self._operand("A", width)
            case "not":
                return list(map(negated, self._operand("A", width)))
            case "and" | "or" | "xor" | "xnor":
                pairs = zip(self._operand("A", width), self._operand("B", width), strict=True)
                return [_BITWISE[kind](gates, list(pair)) for pair in pairs]
            case "reduce_and" | "reduce_or" | "reduce_xor" | "reduce_xnor":
                return [_BITWISE[kind.removeprefix("reduce_")](gates, a)]
            case "reduce_bool":
                return [bits.some(gates, a)]
            case "logic_not":
                return [negated(bits.some(gates, a))]
            case "logic_and" | "logic_or":
                return [
                    _BITWISE[kind.removeprefix("logic_")](gates, [bits.some(gates, a), bits.some(gates, b)])
                ]
            case "eq" | "ne" | "eqx" | "nex":
                equal = self._equal(max(len(a), len(b)), exactly=kind.endswith("x"))
                return [equal if kind.startswith("eq") else negated(equal)]
            case "mux" | "bwmux":
                conditions = s * width if kind == "mux" else s
                return [bits.choose(gates, *three) for three in zip(conditions, b, a, strict=True)]
            case "bmux":
                index = [bit.value for bit in s]
                return self._spoilt([bits.pick(gates, index, a[i::width]) for i in range(width)], s)
            case "demux":
                hits = [any_unknown(gates, s) ^ 1]
                for bit in s:
                    hits = [gates.both(hit, bit.value ^ flip) for flip in (1, 0) for hit in hits]
                return [bits.branch(gates, hit, bit, LOW) for hit in hits for bit in a]
            case "shl" | "sshl" | "shr" | "sshr" | "shift" | "shiftx":
                return self._shift(kind)
        return self._arithmetic(kind)

    def _operand(self, pin: str, width: int) -> Word:
        word = self._pins[pin]
        fill = word[-1] if word and f"{pin}_SIGNED" in self._cell.flags else LOW
        return word[:width] + [fill] * (width - len(word))

    def _number(self, pin: str) -> arithmetic.Number:
        return [bit.value for bit in self._operand(pin, len(self._pins[pin]) + 1)]

    def _spoilt(self, word: Word, operand: Word) -> Word:
        """All x, if any bit of the operand is."""
        unknown = any_unknown(self._gates, operand)
        return [Bit(bit.value, self._gates.either(bit.unknown, unknown)) for bit in word]

    def _equal(self, width: int, exactly: bool) -> Bit:
        gates, pairs = self._gates, zip(self._operand("A", width), self._operand("B", width), strict=True)
        if not exactly:
            return bits.every(gates, [_same_parity(gates, list(pair)) for pair in pairs])
        # No net floats, so none is identical to a z.
        if FLOATING in self._cell.reads("A", "B"):
            return LOW
        return Bit(gates.every(bits.identical(gates, *pair) for pair in pairs))

    def _arithmetic(self, kind: str) -> Word | None:
        gates, width, own = self._gates, self._width, FALSE
        a, b = (self._number(pin) if pin in self._pins else [FALSE] for pin in "AB")
        match kind:
            case "neg":
                result = arithmetic.subtract(gates, b, a)
            case "add":
                result = arithmetic.add(gates, a, b)
            case "sub":
                result = arithmetic.subtract(gates, a, b)
            case "mul":
                result = arithmetic.multiply(gates, a, b, width)
            case "div" | "mod":
                result = arithmetic.divide(gates, a, b)[kind == "mod"]
                own = gates.both(gates.some(b) ^ 1, self._blame("this can divide by zero"))
            case "pow":
                result = arithmetic.power(gates, a, b, width)
                own = gates.every(
                    [gates.some(a) ^ 1, b[-1], self._blame("this can raise 0 to a negative power")]
                )
            case "lt" | "ge" | "gt" | "le":
                a, b = (a, b) if kind in ("lt", "ge") else (b, a)
                result, width = [arithmetic.less(gates, a, b) ^ (kind[1] == "e")], 1
            case _:
                return None
        word = [Bit(value, own) for value in arithmetic.resized(result, width)]
        return self._spoilt(word, [*self._pins["A"], *self._pins.get("B", ())])

    def _shift(self, kind: str) -> Word:
        gates, width, by = self._gates, self._width, self._pins["B"]
        word, fill = self._operand("A", max(width, len(self._pins["A"]))), LOW
        amount = self._number("B") if kind.startswith("shift") else [*(bit.value for bit in by), FALSE]
        if kind == "shiftx":
            word, fill = self._pins["A"], Bit(FALSE, self._blame("this index can be out of range"))
        elif kind == "sshr" and "A_SIGNED" in self._cell.flags:
            fill = word[-1]
        if kind.endswith("shl"):
            return self._spoilt(_window(gates, word[:width][::-1], amount, width, fill)[::-1], by)
        result = _window(gates, word, amount, width, fill)
        if kind != "shift":
            return self._spoilt(result, by)
        # This cell, like `$demux`, makes the mask of a write, and a write at an unknown index does nothing.
        return [bits.branch(gates, any_unknown(gates, by), LOW, bit) for bit in result]


def _window(gates: Gates, word: Word, amount: arithmetic.Number, width: int, fill: Bit) -> Word:
    """`width` bits from `word[amount]` on. The largest step comes first, so that few bits pass the others."""
    *steps, negative = arithmetic.trimmed(amount)
    reach = max(len(word), width).bit_length()
    beyond = gates.some(gates.differ(step, negative) for step in steps[reach:])
    steps = steps[:reach]
    if negative:
        word, steps = [fill] * (1 << len(steps)) + word, [*steps, negative ^ TRUE]
    for place, step in reversed(list(enumerate(steps))):
        far = word[1 << place :] + [fill] * (1 << place)
        pairs = zip(far, word[: width + (1 << place) - 1], strict=False)
        word = [bits.branch(gates, step, moved, stayed) for moved, stayed in pairs]
    return [bits.branch(gates, beyond, fill, bit) for bit in word[:width] + [fill] * (width - len(word))]
