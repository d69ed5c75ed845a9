"""A circuit that a user brought, as gates: its word graph, and its mapping."""

from dataclasses import dataclass
from functools import cached_property

from hwgen.errors import HwgenError
from hwgen.gates.logic.aig import Aig
from hwgen.gates.logic.mapper import map_best, port_noise
from hwgen.ir.limits import Limits
from hwgen.ir.netlist import Netlist
from hwgen.ir.signature import Signature
from hwgen.ir.words import Attr, Node, Op, Source, WordGraph
from hwgen.progress import SILENT, Progress
from hwgen.tfhe.params import Params


@dataclass(frozen=True, eq=False)
class FlatCircuit:
    """`forms` are equivalent; the first is nearest to what the user wrote."""

    signature: Signature
    source: Source
    forms: list[Aig]

    @cached_property
    def graph(self) -> WordGraph:
        """One-bit operations, between ports that are split and joined by halves."""
        aig, words = self.forms[0], _Words()
        bits = [words.add(Op.CONST, 1, attr=0)]
        for position, port in enumerate(self.signature.inputs):
            bits += words.split(words.add(Op.INPUT, port.bits, attr=position))

        def value(literal: int) -> int:
            bit = bits[literal >> 1]
            return words.add(Op.XOR, 1, bit, words.add(Op.CONST, 1, attr=1)) if literal & 1 else bit

        for a, b in aig.fanins[aig.inputs + 1 :].tolist():
            bits.append(words.add(Op.AND, 1, value(a), value(b)))
        results = map(value, aig.outputs.tolist())
        outputs = [words.join([next(results) for _ in range(port.bits)]) for port in self.signature.outputs]
        return WordGraph(self.signature, words.nodes, [0] * len(words.nodes), [self.source], outputs)


def map_circuit(
    circuit: FlatCircuit, params: Params, limits: Limits | None = None, progress: Progress = SILENT
) -> Netlist:
    limits = limits or Limits()
    wiring = map_best(circuit.forms, port_noise(circuit.signature, params), progress)
    if wiring.cost[0] > limits.gates:
        message = f"the circuit passes the limit of {limits.gates:,} gates"
        raise HwgenError(message, circuit.source.location, "raise the limit with --max-gates")
    return wiring.netlist(circuit.signature, circuit.source)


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
