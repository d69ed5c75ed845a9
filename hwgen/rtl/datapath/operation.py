"""One operation of the word graph, as a circuit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.ir.words import Attr, Node, Op
from hwgen.rtl.datapath import floats
from hwgen.rtl.datapath.bits import divide, leading_zeros, named, negated_if
from hwgen.rtl.datapath.rounding import Format
from hwgen.rtl.values import resized

_EXPRESSIONS: dict[Op, Callable[..., Value]] = {
    Op.ADD: lambda a, b: a + b,
    Op.SUB: lambda a, b: a - b,
    Op.MUL: lambda a, b: a * b,
    Op.AND: lambda a, b: a & b,
    Op.OR: lambda a, b: a | b,
    Op.XOR: lambda a, b: a ^ b,
    Op.MINU: lambda a, b: Mux(a < b, a, b),
    Op.MINS: lambda a, b: Mux(a.as_signed() < b.as_signed(), a, b),
    Op.MAXU: lambda a, b: Mux(a < b, b, a),
    Op.MAXS: lambda a, b: Mux(a.as_signed() < b.as_signed(), b, a),
    Op.ZEXT: lambda a: a,
    Op.SEXT: lambda a: a.as_signed(),
    Op.TRUNC: lambda a: a,
    Op.EQ: lambda a, b: a == b,
    Op.LTU: lambda a, b: a < b,
    Op.LTS: lambda a, b: a.as_signed() < b.as_signed(),
    Op.SELECT: Mux,
}
_FLOAT_PAIRS = {
    Op.FADD: floats.add,
    Op.FMUL: floats.multiply,
    Op.FDIV: floats.divide,
    Op.FEQ: floats.equal,
    Op.FLT: floats.less,
    Op.FUNORDERED: floats.unordered,
}
_DIVISIONS = (Op.DIVU, Op.DIVS, Op.REMU, Op.REMS)
_SHIFTS = (Op.SHL, Op.SHRU, Op.SHRS)


class Shape(NamedTuple):
    """All that decides an operation's circuit. `constant` is the second operand, where that simplifies it."""

    op: Op
    width: int
    operands: tuple[int, ...]
    attr: Attr = None
    constant: int | None = None

    @classmethod
    def of(cls, node: Node, nodes: Sequence[Node]) -> "Shape":
        widths = tuple(nodes[arg].width for arg in node.args)
        if node.op in _DIVISIONS + _SHIFTS and nodes[node.args[1]].op == Op.CONST:
            return cls(node.op, node.width, widths[:1], node.attr, cast(int, nodes[node.args[1]].attr))
        return cls(node.op, node.width, widths, node.attr)


class Operation(wiring.Component):
    """Combinational: `y` is the operation on `a`, `b` and `c`, or on a dot product's `x0`, `x1`..."""

    y: Signal

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.verilog_name = f"{shape.op.name.lower()}_{shape.operands[-1]}"
        if shape.width != shape.operands[-1]:
            self.verilog_name += f"_to_{shape.width}"
        if shape.constant is not None:
            self.verilog_name += f"_by_{shape.constant}"
        names = [f"x{i}" for i in range(len(shape.operands))] if shape.op == Op.DOT else "abc"
        ports = {name: In(width) for name, width in zip(names, shape.operands, strict=False)}
        super().__init__(ports | {"y": Out(shape.width)})
        self.operands: list[Signal] = [getattr(self, name) for name in ports]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.y.eq(operate(m, self.shape, self.operands))
        return m


def operate(m: Module, shape: Shape, operands: Sequence[Value]) -> Value:
    """The result, which the caller cuts or extends to `shape.width`."""
    op, a = shape.op, operands[0]
    if op in _EXPRESSIONS:
        return _EXPRESSIONS[op](*operands)
    if op in _DIVISIONS + _SHIFTS:
        b = operands[1] if shape.constant is None else Const(shape.constant, shape.width)
        return _division(m, op, a, b) if op in _DIVISIONS else _shift(m, op, a, b)
    if op in (Op.CLZ, Op.CTZ):
        return leading_zeros(m, a if op == Op.CLZ else a[::-1])
    if op == Op.POPCOUNT:
        return _population(m, a)
    if op == Op.TABLE:
        return _lookup(m, a, cast(tuple[int, ...], shape.attr), shape.width)
    if op == Op.DOT:
        return _dot(m, operands, cast(tuple[int, ...], shape.attr), shape.width)
    return _float_operation(m, shape, operands)


def _float_operation(m: Module, shape: Shape, operands: Sequence[Value]) -> Value:
    op, a = shape.op, operands[0]
    if op == Op.FROUND:
        exponent, mode = cast(tuple[int, str], shape.attr)
        return floats.round_to_whole(m, Format(len(a), exponent), a, mode)
    if op == Op.FCONVERT:
        source, target = cast(tuple[int, int], shape.attr)
        return floats.convert(m, Format(len(a), source), Format(shape.width, target), a)
    exponent = cast(int, shape.attr)
    if op in (Op.STOF, Op.UTOF):
        return floats.from_integer(m, Format(shape.width, exponent), a, op == Op.STOF)
    if op in (Op.FTOS, Op.FTOU):
        return floats.to_integer(m, Format(len(a), exponent), a, shape.width, op == Op.FTOS)
    return _FLOAT_PAIRS[op](m, Format(len(a), exponent), *operands)


def _division(m: Module, op: Op, a: Value, b: Value) -> Value:
    is_signed = op in (Op.DIVS, Op.REMS)
    a_sign, b_sign = (a[-1], b[-1]) if is_signed else (Const(0, 1), Const(0, 1))
    if isinstance(b, Const) and b.value:
        # A short divisor keeps every remainder short.
        divisor = Const(abs(Const(b.value, b.as_signed().shape()).value) if is_signed else b.value)
    else:
        divisor = named(m, "divisor", negated_if(b_sign, b))
    quotient, remainder = divide(m, named(m, "dividend", negated_if(a_sign, a)), divisor)
    if op in (Op.DIVU, Op.DIVS):
        return negated_if((a_sign ^ b_sign) & b.any(), quotient)
    return negated_if(a_sign, resized(remainder, len(a)))


def _shift(m: Module, op: Op, a: Value, amount: Value) -> Value:
    width = len(a)
    value = a.as_signed() if op == Op.SHRS else a
    if isinstance(amount, Const):
        distance = min(amount.value, width)
        return value.shift_left(distance) if op == Op.SHL else value.shift_right(distance)
    stages = (width - 1).bit_length()
    shifted = value << amount[:stages] if op == Op.SHL else value >> amount[:stages]
    fill = a[-1].replicate(width) if op == Op.SHRS else Const(0, width)
    return Mux(amount[stages:].any(), fill, shifted[:width])


def _population(m: Module, a: Value) -> Value:
    """Counts of 2^k - 1 bits pair up, with one more bit as the carry in, so that no adder is wasted."""
    if len(a) <= 1:
        return a
    half = (1 << len(a).bit_length() - 1) - 1
    total = _population(m, a[:half]) + _population(m, a[half:-1]) + a[-1]
    return named(m, "count", total[: len(a).bit_length()])


def _dot(m: Module, operands: Sequence[Value], factors: Sequence[int], width: int) -> Value:
    """A balanced tree of sums, so that neither the delay nor an expression's depth follows the terms."""
    terms: list[Value] = [x * weight for x, weight in zip(operands, factors[1:], strict=True)]
    terms.append(Const(factors[0], width))
    while len(terms) > 1:
        sums = [named(m, "sum", (a + b)[:width]) for a, b in zip(terms[::2], terms[1::2], strict=False)]
        terms = sums + terms[2 * len(sums) :]
    return terms[0]


def _lookup(m: Module, index: Value, entries: Sequence[int], width: int) -> Value:
    found = Signal(width, name="entry")
    with m.Switch(index):
        for position, entry in enumerate(entries):
            with m.Case(position):
                m.d.comb += found.eq(entry)
    return found
