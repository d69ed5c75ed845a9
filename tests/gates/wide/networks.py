"""Quantised layers as word graphs, in each spelling of a rescale, and inputs that land on their steps."""

import random

import numpy as np

from hwgen.ir import words_eval
from hwgen.ir.words import Op
from tests.gates.graphs import Graph


def dot(g, xs, weights, bias=0, width=32, signed=True):
    terms = [(g.resize(x, width, signed), weight) for x, weight in zip(xs, weights, strict=True) if weight]
    return g.op(Op.DOT, *(x for x, _ in terms), attr=(bias, *(weight for _, weight in terms)))


def by(g, op, x, value):
    return g.op(op, x, g.const(value, g.width(x)))


def clamp(g, x, low, high, width=8):
    return g.resize(by(g, Op.MINS, by(g, Op.MAXS, x, low), high), width)


def rescale(g, total, multiplier, shift, rounding):
    product = by(g, Op.MUL, g.resize(total, 64), multiplier)
    value = by(g, Op.ADD, product, 1 << shift - 1)
    if rounding == "double":
        away = g.op(Op.SELECT, by(g, Op.LTS, total, 0), g.const(-(1 << 30), 64), g.const(1 << 30, 64))
        value = g.op(Op.ADD, value, away)
    if rounding == "even":
        odd = by(g, Op.AND, by(g, Op.SHRS, product, shift), 1)
        value = g.op(Op.ADD, by(g, Op.SUB, value, 1), odd)
    return by(g, Op.SHRS, value, shift)


def layer(inputs, outputs, after, bits=8, seed=0, sparse=0.0):
    """`after(g, sum, neuron)` makes each result."""
    rng, g = random.Random(seed), Graph()
    xs, half = [g.input(bits) for _ in range(inputs)], 1 << bits - 1
    results = []
    for neuron in range(outputs):
        weights = [rng.randrange(-half, half) * (rng.random() >= sparse) for _ in xs]
        results.append(after(g, dot(g, xs, weights, rng.randrange(-half * half, half * half)), neuron))
    return g.done(*results)


def reaching(graph, targets, rng):
    """Inputs that make a layer's first sum each of `targets`, where a search finds any."""
    root = next(node for node in graph.nodes if node.op == Op.DOT)
    positions = [graph.nodes[graph.nodes[arg].args[0]].attr for arg in root.args]
    bias, *weights = root.attr
    half = 1 << graph.signature.inputs[0].element.width - 1
    pairs = np.add.outer(*(weight * np.arange(-half, half) for weight in weights[:2])).ravel()
    where = dict(zip(pairs.tolist(), range(len(pairs)), strict=True))
    for target in targets:
        lean = (target - bias) / (half * sum(map(abs, weights)))
        for _ in range(30):
            rest = [
                int(np.clip(np.sign(w) * lean * half + rng.randint(-9, 9), -half, half - 1))
                for w in weights[2:]
            ]
            if (found := where.get(target - bias - int(np.dot(rest, weights[2:])))) is not None:
                values = dict(
                    zip(positions, [*(x - half for x in divmod(found, 2 * half)), *rest], strict=True)
                )
                yield [values.get(i, 0) % (2 * half) for i in range(len(graph.signature.inputs))]
                break


def ends(graph):
    """The inputs that drive each sum to either end."""
    half = 1 << graph.signature.inputs[0].element.width - 1
    for node in graph.nodes:
        if node.op == Op.DOT:
            signs = {
                graph.nodes[graph.nodes[arg].args[0]].attr: w > 0
                for arg, w in zip(node.args, node.attr[1:], strict=True)
            }
            for up in (False, True):
                yield [half - (signs.get(i) == up) for i in range(len(graph.signature.inputs))]


def steps_of(after, low, high):
    """The sums between `low` and `high` at which `after` changes, for a function that moves one way."""
    g = Graph()
    graph = g.done(after(g, g.input(32), 0))

    def between(a, b, at_a, at_b):
        if at_a == at_b or b - a == 1:
            return [b] * (at_a != at_b)
        middle = (a + b) // 2
        at_middle = words_eval.evaluate(graph, [middle % 2**32])
        return between(a, middle, at_a, at_middle) + between(middle, b, at_middle, at_b)

    return between(low, high, *(words_eval.evaluate(graph, [end % 2**32]) for end in (low, high)))
