"""Operations that go through logic synthesis: mapped once for each shape, then stamped out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwgen.gates.bitwise import every
from hwgen.gates.builder import FALSE, TRUE, Builder, input_literals
from hwgen.gates.stamp import stamp
from hwgen.gates.sums import Number, add_up, multiply
from hwgen.ir.netlist import Netlist
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Attr, Node, Op, Source, WordGraph

# Synthesis takes seconds, so past this many variants an operation gets one subcircuit for all operands.
_VARIANTS = 6


class Operand(NamedTuple):
    """A word of `width` that extends its low `bits`, or else is the constant `value`."""

    width: int
    bits: int
    signed: bool = False
    value: int | None = None


class Shape(NamedTuple):
    op: Op
    width: int
    attr: Attr
    operands: tuple[Operand, ...]


class Stamper:
    """Copies a mapped netlist into a larger one, as often as it is needed."""

    def __init__(self, builder: Builder, netlist: Netlist) -> None:
        gates, outputs, slots = netlist.gates, netlist.outputs, netlist.slots
        rows = (
            np.concatenate([gates.start, gates.start[-1] + outputs.start[1:]]),
            np.concatenate([gates.wire, outputs.wire]),
            np.concatenate([gates.weight, outputs.weight]),
            np.concatenate([gates.offset, outputs.offset]),
        )
        taps_set = (np.arange(slots)[:, None] + np.arange(2 * slots)) % (2 * slots) < slots
        spans = np.zeros(netlist.rotations) if netlist.spans is None else netlist.spans
        self._builder = builder
        self._rows = tuple(row.astype(np.int64) for row in rows)
        self._spans, self._first_wire = spans.astype(np.int64), netlist.first_wire.astype(np.int64)
        self._tables = (
            netlist.taps.reshape(-1, slots).astype(np.int64) @ taps_set + netlist.tap_offset[:, None]
        )

    def stamp(self, inputs: list[int]) -> list[int]:
        """The output literals of one more copy.

        The netlist counts on independent inputs with a port's noise. Others are refreshed, if need be.
        """
        wires = np.zeros(len(inputs) + len(self._tables), np.int64)
        for remedy in (list, self._as_ports, self._distinct, self._independent):
            wires[: len(inputs)] = inputs = remedy(inputs)
            outputs = stamp(
                self._builder.store, self._rows, self._spans, self._first_wire, self._tables, wires
            )
            if len(outputs):
                return outputs.tolist()
        raise AssertionError("a subcircuit is over the noise budget")

    def _as_ports(self, inputs: list[int]) -> list[int]:
        return [self._builder.within(bit, self._builder.params.port_norm) for bit in inputs]

    def _distinct(self, inputs: list[int]) -> list[int]:
        """A refresh of a refresh is a new rotation, so its noise is its own."""
        seen, bits = set(), []
        for bit in inputs:
            while bit > TRUE and bit >> 1 in seen:
                bit = self._builder.refresh(bit)
            seen.add(bit >> 1)
            bits.append(bit)
        return bits

    def _independent(self, inputs: list[int]) -> list[int]:
        return self._distinct([self._builder.refresh(bit) for bit in inputs])


class Subcircuits:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._mapped: dict[Shape, Stamper] = {}
        self._variants: Counter[Shape] = Counter()

    def apply(self, node: Node, source: Source, operands: Sequence[Sequence[int]]) -> list[int]:
        shape = Shape(node.op, node.width, node.attr, tuple(map(_operand, operands)))
        if shape not in self._mapped:
            general = shape._replace(operands=tuple(Operand(len(bits), len(bits)) for bits in operands))
            if self._variants[general] < _VARIANTS:
                self._variants[general] += 1
            else:
                shape = general
        if shape not in self._mapped:
            # It imports Amaranth, which is slow, and most integer programs never need it.
            from hwgen.gates import logic

            self._mapped[shape] = Stamper(
                self._builder, logic.map_subcircuit(_graph(shape, source), self._builder.params)
            )
        inputs = [bit for bits, o in zip(operands, shape.operands, strict=True) for bit in bits[: o.bits]]
        return self._mapped[shape].stamp(inputs)

    def multiply_floats(self, a: list[int], b: list[int], exponent: int) -> list[int]:
        if max(a) <= TRUE or max(b) <= TRUE:
            return self._multiply_by_heap(a, b, exponent)
        shape = Shape(Op.FMUL, len(a), exponent, (Operand(len(a), len(a)),) * 2)
        if shape not in self._mapped:
            # Stamping is many times faster than building the heap again.
            number = Port("number", Element("float", len(a), exponent))
            builder = Builder(self._builder.params, 2 * len(a))
            inputs = input_literals(0, len(a)), input_literals(len(a), len(a))
            product = Subcircuits(builder)._multiply_by_heap(*inputs, exponent)
            signature = Signature("multiply", (number, number), (number,))
            self._mapped[shape] = Stamper(self._builder, builder.finish(signature, product, ()))
        return self._mapped[shape].stamp(a + b)

    def _multiply_by_heap(self, a: list[int], b: list[int], exponent: int) -> list[int]:
        """Only the rounding is synthesised, so a constant factor needs no subcircuit of its own."""
        builder, shape = self._builder, Shape(Op.FMUL, len(a), exponent, ())
        if shape not in self._mapped:
            from hwgen.gates import logic

            self._mapped[shape] = Stamper(
                self._builder, logic.map_product_rounding(len(a), exponent, builder.params)
            )
        precision = len(a) - exponent
        significands = []
        for bits in (a, b):
            subnormal = every(builder, [bit ^ 1 for bit in bits[precision - 1 : -1]])
            significands.append(Number([*bits[: precision - 1], subnormal ^ 1], False))
        product = add_up(builder, multiply(*significands), 2 * precision)
        return self._mapped[shape].stamp(a + b + product)


def _operand(bits: Sequence[int]) -> Operand:
    size = len(bits)
    if max(bits) <= TRUE:
        return Operand(size, 0, value=sum(bit << i for i, bit in enumerate(bits)))
    signed = bits[-1] != FALSE
    while bits[size - 1] == (bits[size - 2] if signed else FALSE) and size > 1:
        size -= 1
    return Operand(len(bits), size, signed and size < len(bits))


def _graph(shape: Shape, source: Source) -> WordGraph:
    nodes: list[Node] = []
    ports: list[Port] = []
    args = []
    for width, bits, signed, value in shape.operands:
        if value is not None:
            nodes.append(Node(Op.CONST, width, attr=value))
        else:
            nodes.append(Node(Op.INPUT, bits, attr=len(ports)))
            ports.append(Port(f"operand{len(ports)}", Element("int", bits)))
            if bits < width:
                nodes.append(Node(Op.SEXT if signed else Op.ZEXT, width, (len(nodes) - 1,)))
        args.append(len(nodes) - 1)
    nodes.append(Node(shape.op, shape.width, tuple(args), shape.attr))
    signature = Signature("subcircuit", tuple(ports), (Port("result", Element("int", shape.width)),))
    return WordGraph(signature, nodes, [0] * len(nodes), [source], [len(nodes) - 1])


Kernels = Subcircuits
