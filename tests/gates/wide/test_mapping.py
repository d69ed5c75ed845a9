"""Wide sums against the word evaluator: at every step of a staircase, at the ends, and on random graphs."""

import functools
import random
from dataclasses import replace

import numpy as np
import pytest

from hwgen import tfhe
from hwgen.gates import Survey, check, map_graph, map_survey
from hwgen.gates.short_key import refreshing_inputs
from hwgen.ir.words import Op
from tests.gates.graphs import SETS, Graph, mapped_wide, random_graph, vectors, verified
from tests.gates.wide.networks import by, clamp, dot, ends, layer, reaching, rescale, steps_of

WIDE = SETS["slots16-wide"]


def _requantised(rounding, zero, low, high=127, multiplier=1_518_500_249, shift=38):
    return lambda g, t, _: clamp(
        g, by(g, Op.ADD, rescale(g, t, multiplier, shift, rounding), zero), low, high
    )


STAIRCASES = {
    "single round": _requantised("single", 3, -128),
    "double round, above zero": _requantised("double", -20, -20),
    "double round, both sides": _requantised("double", 5, -128),
    "half to even": _requantised("even", 0, -128, multiplier=11_863_283, shift=31),
    "both bounds inside": _requantised("single", -7, -37, 90),
    "falling, unsigned": _requantised("single", 100, 0, 255, multiplier=-1_234_567_891),
    "four bits": _requantised("single", 0, 0, 15, shift=41),
    "sign": lambda g, t, _: by(g, Op.LTS, t, 77),
    "no clamp": lambda g, t, _: by(g, Op.SHRS, t, 11),
    "wraps": lambda g, t, _: g.resize(by(g, Op.SHRS, t, 9), 8),
    "division": lambda g, t, _: clamp(g, by(g, Op.DIVS, t, 49), -100, 100),
}


@functools.cache
def _case(name):
    graph = layer(12, 2, STAIRCASES[name], seed=len(name))
    steps = steps_of(STAIRCASES[name], -60_000, 60_000)
    beside = list(reaching(graph, [step - side for step in steps for side in (0, 1)], random.Random(0)))
    assert len(beside) > 1.8 * len(steps) > 0
    return graph, [*beside, *ends(graph), *vectors(graph, 20)[0]]


@pytest.mark.parametrize("name", STAIRCASES)
def test_a_staircase_folds_and_is_right_on_both_sides_of_every_step(name):
    graph, inputs = _case(name)
    netlist = mapped_wide(graph, WIDE, inputs)
    assert netlist.rotations <= 2 * (25 if name in ("double round, both sides", "division") else 18)


@pytest.mark.parametrize("ordinary", [False, True])
@pytest.mark.parametrize(
    "params", ["slots2", "slots4", "slots8", "slots16", "slots16-quiet", "torus8", "torus16-wide"]
)
def test_every_set_reads_what_its_noise_allows(params, ordinary):
    graph, inputs = _case("double round, both sides")
    netlist = mapped_wide(graph, SETS[params], inputs, ordinary, cheap=True)
    assert bool(netlist.ladders) != ordinary
    assert netlist.wide or (params, ordinary) == ("slots2", True)


def test_exact_ties_that_no_line_fits_are_rounded_from_the_exact_sum():
    after = _requantised("even", 0, -128, multiplier=1, shift=7)
    graph = layer(12, 2, after)
    ties = [64 + 128 * k + side for k in range(-130, 130, 3) for side in (-1, 0, 1)]
    netlist = mapped_wide(graph, WIDE, [*reaching(graph, ties, random.Random(0)), *ends(graph)])
    assert netlist.rotations < map_graph(graph, WIDE).rotations * 0.7


def test_each_channel_has_its_own_rescale():
    def after(g, total, neuron):
        return _requantised("double", -128, -128, multiplier=2**30 + 99_991 * 701 * neuron)(g, total, neuron)

    graph = layer(20, 6, after)
    assert mapped_wide(graph, WIDE, [*vectors(graph, 200)[0], *ends(graph)]).rotations <= 6 * 15


@pytest.mark.parametrize(
    ("inputs", "outputs", "bits", "sparse"), [(100, 12, 8, 0), (60, 20, 6, 0), (160, 16, 8, 0.5)]
)
def test_other_sizes_take_a_fraction_of_the_rotations_and_keep_one_matrix(inputs, outputs, bits, sparse):
    graph = layer(
        inputs, outputs, _requantised("single", -20, -20, shift=24 + 2 * bits), bits, inputs, sparse
    )
    netlist = mapped_wide(graph, WIDE, [*vectors(graph, 4)[0], *ends(graph)])
    assert netlist.rotations <= 18 * outputs
    assert len(netlist.wide.blocks) == 1 and len(netlist.wide.rows) == outputs


def test_a_sum_too_long_for_any_margin_is_cut():
    graph = layer(1500, 2, lambda g, t, _: t)
    netlist = mapped_wide(
        graph, SETS["slots4"], [*vectors(graph, 4)[0], *ends(graph)], ordinary=True, cheap=True
    )
    assert len(netlist.wide.block) >= 4


def test_short_sums_stay_heaps():
    g = Graph()
    a, b, c = (g.input(8) for _ in range(3))
    graph = g.done(g.op(Op.ADD, g.op(Op.ADD, a, b), c))
    assert mapped_wide(graph, SETS["slots8"]).wide is None
    assert mapped_wide(layer(4, 1, lambda g, t, _: t), WIDE, ordinary=True).wide is None


def test_a_convolution_keeps_its_kernel_once_and_its_sums_pay_for_their_gates():
    g, rng = Graph(), random.Random(0)
    xs, kernels = (
        [g.input(8) for _ in range(40)],
        [[rng.randint(1, 127) for _ in range(16)] for _ in range(3)],
    )
    after = _requantised("single", 0, -128)
    graph = g.done(
        *(after(g, dot(g, xs[i : i + 16], kernel), 0) for i in range(0, 25, 8) for kernel in kernels)
    )
    netlist = mapped_wide(graph, WIDE)
    assert (len(netlist.wide.blocks), len(netlist.wide.rows)) == (4, 3)
    assert {netlist.sources[s].operator for s in netlist.gate_source[netlist.wide.sum >= 0]} == {"dot"}


def test_chains_of_additions_pools_and_counts_are_wide_too():
    g, rng = Graph(), random.Random(0)
    xs, word = [g.input(8) for _ in range(49)], g.input(64)
    pooled = by(
        g, Op.DIVS, functools.reduce(lambda a, b: g.op(Op.ADD, a, b), (g.resize(x, 16) for x in xs)), 49
    )
    chain = g.dot(xs, [rng.randint(-128, 127) for _ in xs])
    distances = [g.op(Op.POPCOUNT, by(g, Op.XOR, word, rng.getrandbits(64))) for _ in range(20)]
    netlist = mapped_wide(g.done(pooled, chain, *distances), SETS["slots4"])
    assert len(netlist.wide.block) >= 22 and netlist.ladders["x49"].digit_bits == 1


def test_a_declared_range_shortens_the_ladder():
    graph = layer(30, 2, lambda g, t, _: t)
    ports = tuple(replace(port, bounds=(3, 9)) for port in graph.signature.inputs)
    narrow, rng = replace(graph, signature=replace(graph.signature, inputs=ports)), random.Random(0)
    netlist = mapped_wide(
        narrow, WIDE, [[rng.choice((3, 9, rng.randint(3, 9))) for _ in ports] for _ in range(50)]
    )
    assert {(ladder.low, ladder.high) for ladder in netlist.ladders.values()} == {(3, 9)}
    assert netlist.rotations < mapped_wide(graph, WIDE).rotations


def _two_layers():
    g, rng = Graph(), random.Random(1)
    xs = [g.input(6) for _ in range(16)]
    for after in (_requantised("single", -8, -8, 7, shift=37), lambda g, t, _: t):
        xs = [after(g, dot(g, xs, [rng.randint(-99, 99) for _ in xs]), 0) for _ in range(14)]
    return g.done(*xs)


def test_noisy_results_can_be_inputs_once_refreshed():
    graph = _two_layers()
    netlist = mapped_wide(graph, WIDE, ordinary=True)
    assert len(netlist.wide.block) == 28
    check(netlist, WIDE, input_norm=1, correlated_inputs=True)
    verified(graph, refreshing_inputs(netlist, np.ones(96, np.bool_)), WIDE, vectors(graph, 30)[0])


def test_equal_sums_and_equal_digits_do_not_share_a_rotation():
    """The checker refuses a netlist in which they do."""
    g, weights = Graph(), [3, -77, 120, 45, -9, 101]
    xs = [g.input(8) for _ in weights]
    copies = [by(g, Op.OR, x, 0) for x in xs]
    graph = g.done(*(dot(g, xs + copies, weights * 2, bias) for bias in range(0, 64 * 9, 64)))
    assert len(mapped_wide(graph, WIDE, cheap=True).wide.block) == 9


def test_the_keys_of_tfhe_rs_get_no_wide_sum():
    survey = Survey(layer(20, 2, lambda g, t, _: t), wide=True)
    assert map_survey(survey, tfhe.named("tfhe-rs"), lambda *_: 1.0).wide is None


def _random_network(seed):
    """Sums of odd operands, each with a random function after it."""
    rng, g = random.Random(seed), Graph()
    made = [g.input(rng.choice((1, 2, 3, 5, 8))) for _ in range(rng.randint(3, 6))]
    unary = [
        Op.SHRS,
        Op.SHRS,
        Op.SHRU,
        Op.MINS,
        Op.MAXS,
        Op.MINU,
        Op.MAXU,
        Op.ADD,
        Op.MUL,
        Op.LTS,
        Op.LTU,
        Op.AND,
        Op.XOR,
        Op.SHL,
    ]
    for _ in range(rng.randint(1, 5)):
        width, scale = rng.choice((7, 12, 16, 32, 64)), rng.choice((1, 1, 1, 4, 48))
        xs = [g.resize(x, width, rng.random() < 0.6) for x in rng.sample(made, rng.randint(3, len(made)))]
        xs = [
            by(g, rng.choice((Op.SUB, Op.MUL)), x, rng.randint(-5, 5)) if rng.random() < 0.2 else x
            for x in xs
        ]
        node = g.op(
            Op.DOT, *xs, attr=(rng.randint(-60, 60), *(scale * (rng.randint(-40, 40) or 1) for _ in xs))
        )
        for _ in range(rng.choice((0, 1, 2, 3, 5))):
            if rng.random() < 0.15:
                made.append(node)
            op = rng.choice(unary)
            amount = rng.randint(0, 6) if op in (Op.SHRS, Op.SHRU, Op.SHL) else rng.randint(-20, 40)
            node = (
                by(g, op, node, amount)
                if rng.random() < 0.8
                else g.resize(node, rng.choice((4, 8, 20)), rng.random() < 0.5)
            )
        made.append(node)
    return g.done(made[-1], *rng.sample(made, 2))


@pytest.mark.parametrize("params", ["slots4", "slots8", "slots16-wide"])
def test_random_graphs_agree_with_the_word_evaluator(params):
    graphs = [_random_network(seed + SETS[params].slots * 1000) for seed in range(40)]
    graphs += [random_graph(seed) for seed in range(15)]
    found = [
        mapped_wide(graph, SETS[params], ordinary=i % 3 == 0, cheap=True) for i, graph in enumerate(graphs)
    ]
    assert sum(netlist.wide is not None for netlist in found) > 30
