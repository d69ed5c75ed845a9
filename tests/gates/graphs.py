"""Word graphs for tests: written by hand or at random, and compared with their netlists."""

import random

import numpy as np

from hwgen.errors import Location
from hwgen.gates import Survey, check, map_graph, map_survey
from hwgen.ir import netlist_eval, words_eval
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Node, Op, Source, WordGraph
from hwgen.tfhe import NAMES, named

SETS = {name: named(name) for name in NAMES if "toy" not in name}


class Graph:
    """Each node is on its own line of `test.mlir`."""

    def __init__(self):
        self.nodes = []
        self.inputs = []

    def width(self, node):
        return self.nodes[node].width

    def op(self, op, *args, width=None, attr=None):
        width = width or (1 if op in (Op.EQ, Op.LTU, Op.LTS) else self.width(args[-1]))
        self.nodes.append(Node(op, width, args, attr))
        return len(self.nodes) - 1

    def input(self, width):
        self.inputs.append(Port(f"x{len(self.inputs)}", Element("int", width)))
        return self.op(Op.INPUT, width=width, attr=len(self.inputs) - 1)

    def const(self, value, width):
        return self.op(Op.CONST, width=width, attr=value % (1 << width))

    def resize(self, node, width, signed=True):
        if width == self.width(node):
            return node
        return self.op(
            Op.TRUNC if width < self.width(node) else Op.SEXT if signed else Op.ZEXT, node, width=width
        )

    def dot(self, xs, weights, width=32):
        total = self.const(0, width)
        for x, weight in zip(xs, weights, strict=True):
            total = self.op(Op.ADD, total, self.op(Op.MUL, self.resize(x, width), self.const(weight, width)))
        return total

    def done(self, *outputs):
        ports = tuple(Port(f"y{i}", Element("int", self.width(o))) for i, o in enumerate(outputs))
        sources = [Source(n.op.name.lower(), Location("test.mlir", i + 1)) for i, n in enumerate(self.nodes)]
        signature = Signature("main", tuple(self.inputs), ports)
        return WordGraph(signature, list(self.nodes), list(range(len(sources))), sources, list(outputs))


def word(rng, width):
    """Often a corner, since carries and clamps go wrong there."""
    half = 1 << (width - 1)
    corners = [0, 1, -1, half, half - 1, 1 << rng.randrange(width), rng.randrange(-4, 20)]
    return (rng.choice(corners) if rng.random() < 0.4 else rng.getrandbits(width)) % (2 * half)


def vectors(graph, count):
    """Every vector if there are few, else random ones."""
    widths = [port.element.width for port in graph.signature.inputs for _ in range(port.size)]
    if 1 << sum(widths) <= count:
        return [list(v) for v in np.ndindex(*(1 << width for width in widths))], widths
    rng = random.Random(1)
    return [[word(rng, width) for width in widths] for _ in range(count)], widths


def _bits(words, widths):
    return [value >> i & 1 for value, width in zip(words, widths, strict=True) for i in range(width)]


def mapped(graph, params, count=64):
    """The graph's netlist, after it has passed the checker and agreed with the word graph."""
    return verified(graph, map_graph(graph, params), params, vectors(graph, count)[0])


def mapped_wide(graph, params, inputs=None, ordinary=False, cheap=False):
    """The same with wide sums. If they are `cheap`, every sum that can be wide is."""
    names = [port.name for port in graph.signature.inputs] * ordinary
    survey = Survey(graph, wide=True, ordinary=names)
    if cheap:
        costs = survey.costs(params)
        survey.costs = lambda _: 100 * (costs + 1)
    netlist = map_survey(survey, params, lambda wires, _: 1 + wires / 1e5)
    return verified(graph, netlist, params, inputs or vectors(graph, 64)[0])


def verified(graph, netlist, params, inputs):
    check(netlist, params)
    widths = [port.element.width for port in graph.signature.inputs for _ in range(port.size)]
    found = netlist_eval.evaluate(netlist, np.array([_bits(v, widths) for v in inputs], np.uint8))
    output_widths = [graph.nodes[output].width for output in graph.outputs]
    for vector, bits in zip(inputs, found.tolist(), strict=True):
        assert bits == _bits(words_eval.evaluate(graph, vector), output_widths), vector
    return netlist


_BINARY = [Op.ADD, Op.SUB, Op.MUL] * 3 + [Op.AND, Op.OR, Op.XOR, Op.MINU, Op.MINS, Op.MAXU, Op.MAXS]
SYNTHESISED = [Op.DIVU, Op.DIVS, Op.REMU, Op.REMS, Op.SHL, Op.SHRU, Op.SHRS]


def binary(op, width):
    g = Graph()
    return g.done(g.op(op, g.input(width), g.input(width)))


def dense(inputs, outputs, seed=0):
    rng, g = random.Random(seed), Graph()
    xs = [g.input(8) for _ in range(inputs)]
    return g.done(*(g.dot(xs, [rng.randint(-128, 127) for _ in xs]) for _ in range(outputs)))


def random_graph(seed, extra=(), tables=True):
    rng = random.Random(seed)
    g = Graph()
    widths = rng.choice([(1, 2, 3, 5), (3, 4, 8), (4, 8, 16), (8, 13, 32), (6, 33, 70)])
    made = [g.input(rng.choice(widths)) for _ in range(rng.randint(1, 4))]

    def pick(width, constants=0.0):
        if rng.random() < constants:
            return g.const(word(rng, width), width)
        return g.resize(rng.choice(made[-3:] if rng.random() < 0.6 else made), width, rng.random() < 0.5)

    for _ in range(rng.randint(1, 16)):
        width = rng.choice([*widths, g.width(made[-1])])
        kind = rng.random()
        a, b = rng.sample([pick(width), pick(width, 0.45)], 2)
        if kind < 0.6:
            node = g.op(rng.choice([*_BINARY, *extra]), a, b)
        elif kind < 0.72:
            node = g.op(rng.choice([Op.SHL, Op.SHRU, Op.SHRS]), a, g.const(rng.randint(0, width), width))
        elif kind < 0.92:
            node = g.op(rng.choice([Op.EQ, Op.LTU, Op.LTS]), a, b)
            if kind < 0.86:
                arms = rng.sample([a, b], 2) if kind < 0.78 else [pick(width, 0.3), pick(width, 0.3)]
                node = g.op(Op.SELECT, node, *arms)
        elif kind < 0.94 or not tables:
            node = g.op(Op.POPCOUNT, a)
        elif kind < 0.975:
            operands = [pick(width) for _ in range(rng.randint(1, 5))]
            factors = (words_eval.signed(word(rng, width), width) for _ in range(len(operands) + 1))
            node = g.op(Op.DOT, *operands, attr=tuple(factors))
        else:
            size = rng.randint(1, 7)
            node = g.op(
                Op.TABLE, pick(size), width=width, attr=tuple(word(rng, width) for _ in range(1 << size))
            )
        made.append(node)
    return g.done(pick(rng.choice(widths)), made[-1], *rng.sample(made, rng.randint(0, 1)))
