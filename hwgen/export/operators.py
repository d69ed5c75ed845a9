"""Amaranth's operator cells as Verilog expressions in which every width is explicit."""

# Amaranth's type stubs leave out its netlist.
# pyright: reportAttributeAccessIssue=false

import operator
from collections import defaultdict
from collections.abc import Sequence

from amaranth.hdl._nir import Net, Netlist, Operator, Value

from hwgen.export.render import literal
from hwgen.export.wires import Wires, constant

# For these, the low bits of the result depend only on as many low bits of the listed operands.
_TRIMMED_OPERANDS = {"<<": (0,), "m": (1, 2), **dict.fromkeys("+-*~&|^", (0, 1))}
_REDUCTIONS = {"b": "|", "r|": "|", "r&": "&", "r^": "^"}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class _Aliases(dict[Net, Net]):
    """Stands in for the netlist when a cell resolves its inputs."""

    def resolve_net(self, net: Net) -> Net:
        return self.get(net, net)

    def resolve_value(self, value: Value) -> Value:
        return value if self.keys().isdisjoint(value) else Value(map(self.resolve_net, value))


def share_equal(netlist: Netlist) -> None:
    """Amaranth lowers an expression anew at each use. Leave all the readers with the first copy."""
    first: dict[object, int] = {}
    aliases = _Aliases()
    for index, cell in enumerate(netlist.cells):
        if isinstance(cell, Operator):
            cell.resolve_nets(aliases)  # pyright: ignore[reportArgumentType]
            if (original := first.setdefault((cell.operator, cell.inputs), index)) != index:
                aliases |= {
                    Net.from_cell(index, bit): Net.from_cell(original, bit) for bit in range(cell.width)
                }
    for cell in netlist.cells:
        cell.resolve_nets(aliases)
    for signal, value in list(netlist.signals.items()):
        netlist.signals[signal] = aliases.resolve_value(value)


def needed_widths(netlist: Netlist) -> dict[int, int]:
    """How many bits of each operator are read. Amaranth widens every sum, and most are then cut again."""
    widths: dict[int, int] = defaultdict(int)
    pending: list[Net] = []
    for index, cell in enumerate(netlist.cells):
        trimmed = _TRIMMED_OPERANDS.get(cell.operator, ()) if isinstance(cell, Operator) else ()
        if isinstance(cell, Operator):
            widths[index] = 0 if trimmed else cell.width
            pending += [net for at, nets in enumerate(cell.inputs) if at not in trimmed for net in nets]
        else:
            pending += cell.input_nets()
    while pending:
        net = pending.pop()
        if not net.is_const and net.cell in widths and net.bit >= (known := widths[net.cell]):
            widths[net.cell] = net.bit + 1
            cell = netlist.cells[net.cell]
            for nets in cell.inputs:
                pending += nets[known : net.bit + 1]
    return widths


def expression(cell: Operator, width: int, wires: Wires) -> str:
    symbol = cell.operator
    trimmed = _TRIMMED_OPERANDS.get(symbol, ())
    inputs = [nets[:width] if at in trimmed else nets for at, nets in enumerate(cell.inputs)]
    text = wires.text
    match symbol, inputs:
        case "m", [select, if_set, if_clear]:
            if (known := constant(select)) is not None:
                return text(if_set if known else if_clear)
            return f"{text(select)} ? {text(if_set)} : {text(if_clear)}"
        case _, [a] if symbol in _REDUCTIONS:
            if len(a) <= 1:
                return text(a) if a else literal(int(symbol == "r&"), 1)
            return f"{_REDUCTIONS[symbol]}{text(a)}"
        case _, [a]:
            return f"{symbol}{text(a)}"
        case "*", [a, b]:
            return _product(a, b, wires)
        case "<<" | "u>>" | "s>>", [a, amount]:
            return shift(symbol, a, amount, wires)
        case "u//" | "s//" | "u%" | "s%", [a, b]:
            return _division(symbol, a, b, wires)
        case "==" | "!=", [(), ()]:
            return literal(int(symbol == "=="), 1)
        case _, [a, b] if symbol[1:] in _ORDERS and symbol[0] in "us":
            return _order(symbol[1:], symbol[0] == "s", a, b, wires)
        case _:
            return f" {symbol} ".join(map(text, inputs))


def shift(symbol: str, value: Sequence[Net], amount: Sequence[Net], wires: Wires) -> str:
    if not amount:
        return wires.text(value)
    if symbol == "s>>":
        return f"$unsigned($signed({wires.text(value)}) >>> {wires.text(amount)})"
    return f"{wires.text(value)} {symbol.lstrip('u')} {wires.text(amount)}"


def _product(a: Sequence[Net], b: Sequence[Net], wires: Wires) -> str:
    """Synthesis sizes DSP blocks by the operands, so these are written without their extension."""

    def shortest(nets: Sequence[Net], signed: bool) -> Sequence[Net]:
        size = len(nets)
        while size > 1 and nets[size - 1] == (nets[size - 2] if signed else 0):
            size -= 1
        return nets[:size]

    signed = sum(len(shortest(x, True)) - len(shortest(x, False)) for x in (a, b)) < 0
    # An expression in their place would be computed at the product's width.
    wires.keep_apart(a[0])
    wires.keep_apart(b[0])
    operands = [wires.text(shortest(nets, signed)) for nets in (a, b)]
    return " * ".join(f"$signed({operand})" if signed else operand for operand in operands)


def _order(symbol: str, signed: bool, a: Sequence[Net], b: Sequence[Net], wires: Wires) -> str:
    def bounds(nets: Sequence[Net]) -> tuple[int, int]:
        weights = [-(1 << bit) if signed and bit == len(nets) - 1 else 1 << bit for bit in range(len(nets))]
        known = sum(weight for weight, net in zip(weights, nets, strict=True) if net == 1)
        free = [weight for weight, net in zip(weights, nets, strict=True) if not net.is_const]
        return known + sum(min(weight, 0) for weight in free), known + sum(max(weight, 0) for weight in free)

    # Linters warn of a comparison that has only one outcome.
    outcomes = {_ORDERS[symbol](x, y) for x in bounds(a) for y in bounds(b)}
    if len(outcomes) == 1:
        return literal(int(outcomes.pop()), 1)
    return f" {symbol} ".join(f"$signed({wires.text(x)})" if signed else wires.text(x) for x in (a, b))


def _division(symbol: str, a: Sequence[Net], b: Sequence[Net], wires: Wires) -> str:
    """Amaranth rounds down and gives 0 for x / 0; Verilog rounds towards zero and gives unknown bits."""
    text, zero, sign = wires.text, literal(0, len(a)), "%" if "%" in symbol else "/"
    if constant(b) == 0:
        return zero
    if symbol[0] == "u":
        return f"{text(b)} == {zero} ? {zero} : {text(a)} {sign} {text(b)}"

    def truncated(sign: str) -> str:
        return f"$unsigned($signed({text(a)}) {sign} $signed({text(b)}))"

    rounded_up = f"{truncated('%')} != {zero} && {text(a[-1:])} != {text(b[-1:])}"
    step = f"+ ({rounded_up} ? {text(b)}" if sign == "%" else f"- ({rounded_up} ? {literal(1, len(a))}"
    return f"{text(b)} == {zero} ? {zero} : {truncated(sign)} {step} : {zero})"
