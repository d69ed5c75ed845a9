"""A whole word graph as a circuit on plain bits."""

import re
from collections import Counter
from typing import cast

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.errors import UsageError
from hwgen.ir.signature import Port, Signature
from hwgen.ir.words import Node, Op, WordGraph
from hwgen.rtl.datapath.operation import Operation, Shape, operate
from hwgen.rtl.values import resized

_WIRING = (Op.ZEXT, Op.SEXT, Op.TRUNC)
_BITWISE = (Op.AND, Op.OR, Op.XOR, Op.SELECT)
_SHIFTS = (Op.SHL, Op.SHRU, Op.SHRS)
_ROW_BY_ROW = (Op.DIVU, Op.DIVS, Op.REMU, Op.REMS, Op.FDIV)


class Circuit(wiring.Component):
    """One `Operation` for each operation that is more than wires or a single gate.

    An argument is the port `in_NAME` and a result `out_NAME`, with the first element in the lowest bits;
    `failed` has a bit for each assertion. `inputs` and `outputs` list them in the signature's order.
    Results follow their arguments by `latency` clock cycles, and new arguments may come in every cycle.
    """

    def __init__(self, graph: WordGraph, stages: int = 0) -> None:
        if stages < 0:
            raise UsageError("the number of stages cannot be negative")
        self.graph, self.latency = graph, stages
        inputs, outputs = port_widths(graph.signature)
        members = {name: In(width) for name, width in inputs.items()}
        super().__init__(members | {name: Out(width) for name, width in outputs.items()})
        self.inputs: list[Signal] = [getattr(self, name) for name in inputs]
        self.outputs: list[Signal] = [getattr(self, name) for name in outputs]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        graph = self.graph
        elements = [
            signal.word_select(position, port.element.width)
            for signal, port in zip(self.inputs, graph.signature.inputs, strict=True)
            for position in range(port.size)
        ]
        stage = _stages(graph, self.latency)
        # Each node's value in its own stage, and then in each later stage that reads it.
        copies: list[list[Value]] = []

        def value(index: int, wanted: int) -> Value:
            chain = copies[index]
            while stage[index] + len(chain) <= wanted and not isinstance(chain[0], Const):
                name = f"n{index}_stage{stage[index] + len(chain)}"
                chain.append(Signal(len(chain[0]), name=name, reset_less=True))
                m.d.sync += chain[-1].eq(chain[-2])
            return chain[min(wanted - stage[index], len(chain) - 1)]

        for index, node in enumerate(graph.nodes):
            if node.op == Op.INPUT:
                copies.append([elements[cast(int, node.attr)]])
            elif node.op == Op.CONST:
                copies.append([Const(cast(int, node.attr), node.width)])
            else:
                shape = Shape.of(node, graph.nodes)
                operands = [value(arg, stage[index]) for arg in node.args[: len(shape.operands)]]
                copies.append([_operation(m, shape, operands, index)])

        results = [value(index, self.latency) for index in graph.outputs]
        sizes = [port.size for port in graph.signature.outputs] + [len(graph.signature.assertions)]
        start = 0
        for signal, size in zip(self.outputs, sizes, strict=False):
            m.d.comb += signal.eq(Cat(results[start : start + size]))
            start += size
        return m


def _operation(m: Module, shape: Shape, operands: list[Value], index: int) -> Value:
    name = f"{shape.op.name.lower()}_{index}"
    if _is_wiring(shape) or (shape.width == 1 and shape.op in _BITWISE):
        result = Signal(shape.width, name=name)
        m.d.comb += result.eq(resized(operate(m, shape, operands), shape.width))
        return result
    m.submodules[name] = block = Operation(shape)
    m.d.comb += [port.eq(operand) for port, operand in zip(block.operands, operands, strict=True)]
    return block.y


def _is_wiring(shape: Shape) -> bool:
    return shape.op in _WIRING or (shape.op in _SHIFTS and shape.constant is not None)


def port_widths(signature: Signature) -> tuple[dict[str, int], dict[str, int]]:
    """The names and widths of a circuit's inputs, and of its outputs."""
    failed = {"failed": len(signature.assertions)} if signature.assertions else {}
    return _widths("in", signature.inputs), _widths("out", signature.outputs) | failed


def _widths(prefix: str, ports: tuple[Port, ...]) -> dict[str, int]:
    """Legal names. Where two would be the same, all are numbered."""
    names = [re.sub(r"[^A-Za-z0-9]+", "_", port.name).strip("_") for port in ports]
    if "" in names or max(Counter(names).values(), default=1) > 1:
        names = [f"{number}_{name}".rstrip("_") for number, name in enumerate(names)]
    return {f"{prefix}_{name}": port.bits for name, port in zip(names, ports, strict=True)}


def _delay(node: Node, nodes: list[Node]) -> int:
    """Levels of logic, roughly: enough to balance a pipeline."""
    if not node.args or _is_wiring(Shape.of(node, nodes)):
        return 0
    if node.op in _BITWISE:
        return 1
    width = max(node.width, nodes[node.args[0]].width)
    adders = width if node.op in _ROW_BY_ROW else 3 if node.op == Op.MUL or node.op >= Op.FADD else 1
    if node.op == Op.DOT:
        adders = 2 + len(node.args).bit_length()
    return adders * width.bit_length()


def _stages(graph: WordGraph, stages: int) -> list[int]:
    """The stage of each node: the longest path is cut evenly, between operations, and ends in a register."""
    if not stages:
        return [0] * len(graph.nodes)
    middle, end = [], []
    for node in graph.nodes:
        start = max((end[arg] for arg in node.args), default=0)
        end.append(start + _delay(node, graph.nodes))
        middle.append(start + end[-1])
    longest = 2 * max(end, default=0) + 1
    return [time * stages // longest for time in middle]
