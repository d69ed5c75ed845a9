import random

import numpy as np
import pytest

from hwgen.gates.wide.intervals import OPS, Interval, evaluate
from hwgen.ir.words import Node, Op
from hwgen.ir.words_eval import apply, signed
from tests.gates.graphs import word

BINARY = sorted(OPS - {Op.ZEXT, Op.SEXT, Op.TRUNC, Op.SELECT, Op.DOT})


def _program(rng, width):
    steps = [Node(Op.INPUT, width)]

    def add(op, width, *args, attr=None):
        steps.append(Node(op, width, args, attr))
        return len(steps) - 1

    for _ in range(4):
        a = rng.choice([i for i, step in enumerate(steps) if step.op != Op.CONST])
        width, op = steps[a].width, rng.choice(sorted(OPS))
        same = rng.choice([i for i, step in enumerate(steps) if step.width == width])
        b = same if rng.random() < 0.4 else add(Op.CONST, width, attr=word(rng, width))
        if op in BINARY:
            add(op, 1 if op in (Op.EQ, Op.LTS, Op.LTU) else width, *rng.sample([a, b], 2))
        elif op == Op.SELECT:
            add(op, width, add(Op.LTS, 1, a, same), a, b)
        elif op == Op.DOT:
            add(op, width, a, b, attr=(3, -5, 2))
        elif (other := rng.randint(1, width) if op == Op.TRUNC else rng.randint(width, 64)) != width:
            add(op, other, a)
    return steps


@pytest.mark.parametrize("width", [1, 5, 8, 32, 53, 63, 64])
def test_an_interval_holds_every_value_that_a_word_can_take(width):
    rng, most = random.Random(width), (1 << width - 1) - 1
    for _ in range(120):
        steps = _program(rng, width)
        lows = [signed(word(rng, width), width) for _ in range(8)]
        highs = [min(most, low + rng.choice((0, 1, 9, rng.getrandbits(width)))) for low in lows]
        found = evaluate(steps, Interval(np.array(lows), np.array(highs)))
        for lane, ends in enumerate(zip(lows, highs, strict=True)):
            for start in (*ends, rng.randint(*ends)):
                values = [start % (1 << width)]
                for (op, bits, args, attr), interval in zip(steps[1:], found[1:], strict=True):
                    values.append(
                        apply(op, bits, steps[args[0]].width, [values[a] for a in args], attr)
                        if args
                        else attr
                    )
                    low, high = (int(np.broadcast_to(end, 8)[lane]) for end in interval)
                    assert low <= signed(values[-1], bits) <= high, steps
