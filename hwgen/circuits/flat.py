"""A circuit that a user brought, as and-inverter graphs and as a word graph."""

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property

from hwgen.gates.logic.aig import Aig
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Attr, Node, Op, Source, WordGraph


@dataclass(frozen=True, eq=False)
class FlatCircuit:
    """`forms` are equivalent; the first is nearest to what the user wrote.

    With `cycles`, they are one cycle, and each port of `signature` has the cycle as its first axis.
    """

    signature: Signature
    source: Source
    forms: list[Aig]
    cycles: int | None = None
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def cycle(self) -> Signature:
        """The ports of `forms`. With `cycles`, the last of each side is the state, which starts at 0."""
        if self.cycles is None:
            return self.signature
        inputs, outputs = (
            [dataclasses.replace(port, shape=port.shape[1:]) for port in ports]
            for ports in (self.signature.inputs, self.signature.outputs)
        )
        bits = self.forms[0].inputs - sum(port.bits for port in inputs)
        state = Port("state", Element("unsigned", 1), (bits,))
        return Signature(self.signature.entry, (*inputs, state), (*outputs, state))

    @cached_property
    def graph(self) -> WordGraph:
        """One cycle's one-bit operations, between ports that are split and joined by halves."""
        aig, words = self.forms[0], _Words()
        inputs, outputs = (
            [port.element.width for port in ports for _ in range(port.size)]
            for ports in (self.cycle.inputs, self.cycle.outputs)
        )
        bits = [words.add(Op.CONST, 1, attr=0)]
        for position, width in enumerate(inputs):
            bits += words.split(words.add(Op.INPUT, width, attr=position))

        def value(literal: int) -> int:
            bit = bits[literal >> 1]
            return words.add(Op.XOR, 1, bit, words.add(Op.CONST, 1, attr=1)) if literal & 1 else bit

        for a, b in aig.fanins[aig.inputs + 1 :].tolist():
            bits.append(words.add(Op.AND, 1, value(a), value(b)))
        results = map(value, aig.outputs.tolist())
        joined = [words.join([next(results) for _ in range(width)]) for width in outputs]
        return WordGraph(self.cycle, words.nodes, [0] * len(words.nodes), [self.source], joined, self.cycles)


class _Words:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._known: dict[Node, int] = {}

    def add(self, op: Op, width: int, *args: int, attr: Attr = None) -> int:
        node = Node(op, width, args, attr)
        if self._known.setdefault(node, len(self.nodes)) == len(self.nodes):
            self.nodes.append(node)
        return self._known[node]

    def split(self, word: int) -> list[int]:
        width = self.nodes[word].width
        if width == 1:
            return [word]
        half = width // 2
        high = self.add(Op.SHRU, width, word, self.add(Op.CONST, width, attr=half))
        return self.split(self.add(Op.TRUNC, half, word)) + self.split(self.add(Op.TRUNC, width - half, high))

    def join(self, bits: list[int]) -> int:
        width, half = len(bits), len(bits) // 2
        if width == 1:
            return bits[0]
        low, high = (self.add(Op.ZEXT, width, self.join(part)) for part in (bits[:half], bits[half:]))
        return self.add(
            Op.OR, width, low, self.add(Op.SHL, width, high, self.add(Op.CONST, width, attr=half))
        )
