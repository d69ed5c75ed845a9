"""The graph without its wide sums, in which their results are inputs and their leaves are outputs."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from hwgen.gates.builder import FALSE, TRUE, Builder
from hwgen.gates.sums import Number, Sum, add_up
from hwgen.gates.wide.forms import WHOLE, Leaf
from hwgen.gates.wide.plan import Plan, Result, Value, scatter
from hwgen.gates.wide.quotients import quieten
from hwgen.gates.wide.readings import is_direct
from hwgen.gates.wide.styles import Shape, budget_of
from hwgen.ir.netlist import Netlist
from hwgen.ir.ranges import Range
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Node, Op

_BIT = Element("unsigned", 1)


class Cut:
    """`results` gives the bits of each new input, by its position."""

    def __init__(self, plan: Plan, stride: int) -> None:
        self._plan, self._facts, graph = plan, plan.layers.facts, plan.layers.graph
        self._outputs = Counter(graph.outputs)
        self.builder = Builder(plan.params, plan.inputs, stride)
        self.builder.set_norms(
            graph.signature.input_bits, [norm for job in plan.jobs for norm in job.chain.norms]
        )
        self.results: dict[int, Callable[[], list[int]]] = {}
        nodes, sources, ports = list(graph.nodes), list(graph.node_source), []
        for position, result in enumerate(plan.results, len(plan.layers.elements)):
            index, width = result.node, nodes[result.node].width
            nodes[index] = Node(Op.INPUT, width, attr=position)
            if not result.reading.folded:
                sources[index] = result.member.source
            ports.append(Port("", Element("int", width), bounds=self._facts.ranges[index]))
            self.results[position] = functools.partial(self._bits, result)
        self._widened = [value for value in plan.values.values() if not value.fresh]
        self._leaves = list(dict.fromkeys(v.origin.node for v in self._widened if isinstance(v.origin, Leaf)))
        self.graph = dataclasses.replace(
            graph,
            signature=dataclasses.replace(graph.signature, inputs=(*graph.signature.inputs, *ports)),
            nodes=nodes,
            node_source=sources,
            outputs=graph.outputs + self._leaves,
        )

    def _bits(self, result: Result) -> list[int]:
        member, reading, firsts = result
        builder, wanted = self.builder, self._facts.wanted[result.node]
        found = [
            part.quotient.result(builder, first) for part, first in zip(reading.parts, firsts, strict=True)
        ]
        if not reading.folded and not is_direct(member, len(found)):
            terms = tuple((member.factor, Number(quieten(builder, bits), True)) for bits in found)
            width = min(self._facts.shapes[result.node][0], wanted.bit_length())
            return add_up(
                builder,
                Sum(terms, member.offset, Range(0, 0), True),
                width,
                (wanted & -wanted).bit_length() - 1,
            )
        shifted = (
            [] if reading.folded else [member.offset >> i & 1 for i in range(member.factor.bit_length() - 1)]
        )
        bits = [bit if wanted >> i & 1 else FALSE for i, bit in enumerate(shifted + found[0])]
        return quieten(builder, bits) if self._facts.uses[result.node] > self._outputs[result.node] else bits

    def finish(self, words: Sequence[list[int]]) -> Netlist:
        """From each output's bits to the ordinary gates. Their outputs end with each widened value's bits."""
        builder, params, graph = self.builder, self._plan.params, self._plan.layers.graph
        results = [bit for word in words[: len(graph.outputs)] for bit in word]
        # Quietening an exact sum's bits would take half as many rotations again as reading them.
        exported = np.isin(
            np.array(results) // 2 - 1, np.arange(graph.signature.input_bits, self._plan.inputs)
        )
        results = builder.all_within(results, np.where(exported, params.max_norm, params.port_norm))
        bits_of = dict(zip(self._leaves, words[len(graph.outputs) :], strict=True))
        digits = []
        for value in self._widened:
            builder.start(value.source)
            bits, size = _excess(value, bits_of), value.shape.digit_bits
            for first in range(0, len(bits), size):
                limit = budget_of(params).bit_norm(value.shape, len(digit := bits[first : first + size]))
                digits.append((value.shape, [builder.within(bit, limit) for bit in digit]))
        outputs = results + self._distinct(digits)
        given, made = ((Port("", _BIT, (count,)),) for count in (self._plan.inputs, len(outputs)))
        return builder.finish(Signature("", given, made), outputs, graph.sources, params.max_norm)

    def _distinct(self, digits: list[tuple[Shape, list[int]]]) -> list[int]:
        """Their bits, refreshed where two digits would be one ciphertext, and so share their rungs' noise."""

        def masks(literals: Sequence[int]) -> list[int]:
            rows = self.builder.rows(literals)
            running = np.cumsum(np.append(np.uint64(0), scatter(rows.wire) * rows.weight.astype(np.uint64)))
            return np.diff(running[rows.start]).tolist()

        found, seen = iter(masks([bit for _, bits in digits for bit in bits])), set()
        for shape, bits in digits:
            own = [next(found) for _ in bits]
            # Ladders of other lengths or steps may still have a scale in common, and so a table.
            kind = shape.together
            while (mask := sum(each << i for i, each in enumerate(own)) % 2**64) and (kind, mask) in seen:
                first = next(i for i, bit in enumerate(bits) if bit > TRUE)
                bits[first] = self.builder.refresh(bits[first])
                own = masks(bits)
            seen.add((kind, mask))
        return [bit for _, bits in digits for bit in bits]


def _excess(value: Value, bits_of: dict[int, list[int]]) -> list[int]:
    """The bits of the value less the least that it can be."""
    leaf, (low, high) = value.origin, value.range
    if not isinstance(leaf, Leaf):
        return [leaf]
    if leaf.bit != WHOLE:
        return [bits_of[leaf.node][leaf.bit]]
    bits = bits_of[leaf.node][: (high - low).bit_length()]
    return [*bits[:-1], bits[-1] ^ (low < 0)]
