"""Simplification keeps a word's value, and its range holds that value."""

import itertools
import random

import pytest

from hwgen.dataflow.builder import Builder
from hwgen.dataflow.ranges import Ranges
from hwgen.errors import Location
from hwgen.ir.signature import Signature
from hwgen.ir.words import Op, Source
from hwgen.ir.words_eval import INTEGER, apply, evaluate, signed

COMPARISONS = [Op.EQ, Op.LTU, Op.LTS]
COUNTS = [Op.CLZ, Op.CTZ, Op.POPCOUNT]
BINARY = [op for op in INTEGER if op not in (*COMPARISONS, *COUNTS, Op.ZEXT, Op.SEXT, Op.TRUNC, Op.SELECT)]
INPUTS = list(itertools.product(range(16), range(4)))


def grown(seed):
    """A builder, and random words in it, each with its width and its value for every input."""
    rng, builder = random.Random(seed), Builder([Source("", Location(""))])
    made = [(builder.input(width, i), width, [pair[i] for pair in INPUTS]) for i, width in enumerate((4, 2))]

    def pick(width):
        if rng.random() < 0.3:
            word = rng.choice([0, 1, 2**width - 1, 2 ** (width - 1), rng.getrandbits(width)])
            return word, [word] * len(INPUTS)
        word, had, values = rng.choice(made[-6:] + made[:2])
        extension = rng.choice([Op.ZEXT, Op.SEXT])
        return builder.resize(extension, had, width, word), [
            apply(extension, width, had, [v]) for v in values
        ]

    for _ in range(40):
        width, op = (
            rng.choice([1, 3, 4, 4, 6]),
            rng.choice([*BINARY, *COMPARISONS * 2, *COUNTS, *[Op.SELECT] * 3]),
        )
        operands = [pick(1)] * (op is Op.SELECT) + [pick(width) for _ in range(2 - (op in COUNTS))]
        words, columns = zip(*operands, strict=True)
        if op in COUNTS:
            word = builder.apply(op, width, width, None, *words)
        elif op is Op.SELECT:
            word = builder.select(width, *words)
        else:
            word = (builder.compare if op in COMPARISONS else builder.binary)(op, width, *words)
        result = 1 if op in COMPARISONS else width
        made.append((word, result, [apply(op, result, width, row) for row in zip(*columns, strict=True)]))
    return builder, made


def assert_ranges_hold(ranges, made, rows):
    for word, width, values in made:
        low, high = ranges.unsigned(word, width)
        assert all(low <= values[row] <= high for row in rows)
        low, high = ranges.signed(word, width)
        assert all(low <= signed(values[row], width) <= high for row in rows)


@pytest.mark.parametrize("seeds", [range(60), pytest.param(range(60, 500), marks=pytest.mark.slow)])
def test_random_words(seeds):
    for seed in seeds:
        builder, made = grown(seed)
        ranges, rows = Ranges(builder), range(len(INPUTS))
        for bit, _, values in [entry for entry in made if entry[1] == 1 and entry[0] < 0][:4]:
            truth = values[rows[seed % len(rows)]]
            ranges.assume(bit, truth)
            rows = [row for row in rows if values[row] == truth]
            assert_ranges_hold(ranges, made, rows)
        ranges.forget(0)
        assert_ranges_hold(ranges, made, range(len(INPUTS)))

        graph = builder.finish(Signature("main", (), ()), [entry[:2] for entry in made])
        for row, inputs in enumerate(INPUTS):
            assert evaluate(graph, inputs) == [values[row] for _, _, values in made], seed
