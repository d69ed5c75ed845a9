"""Accumulating loop nests give dot products, and mean what they do round by round."""

import random
from collections import Counter

import numpy as np
import pytest

from hwgen.dataflow import nests
from hwgen.ir.limits import Limits
from hwgen.ir.words import Op
from hwgen.ir.words_eval import evaluate
from tests.dataflow.programs import assert_refused, compiled, failed_lines, marked_line, run

RNG = np.random.default_rng(0)
W = RNG.integers(-128, 128, (3, 3, 3, 2))
MATRIX = RNG.integers(-128, 128, (6, 4))


def dots(graph):
    """The line that each is billed to."""
    found = zip(graph.nodes, graph.node_source, strict=True)
    return [graph.sources[source].location.line for node, source in found if node.op == Op.DOT]


def const(values, type_):
    return f'"tosa.const"() <{{values = dense<{np.asarray(values).tolist()}> : {type_}}}> : () -> {type_}'


def convolution(name, weights, weight_type, channels):
    return f"""func.func @main(%x: tensor<1x4x4x2xi8>) -> tensor<1x4x4x{channels}xi32> {{
      %w = {const(weights, weight_type)}
      %b = {const(range(7, 7 + channels), f"tensor<{channels}xi32>")}
      %z = {const([-5], "tensor<1xi8>")}
      %v = {const([3], "tensor<1xi8>")}
      %r = tosa.{name} %x, %w, %b, %z, %v {{acc_type = i32, pad = array<i64: 1, 1, 1, 1>, // here
        stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}} : (tensor<1x4x4x2xi8>, {weight_type},
        tensor<{channels}xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x{channels}xi32>
      return %r : tensor<1x4x4x{channels}xi32> }}"""


def windows(x):
    return np.lib.stride_tricks.sliding_window_view(
        np.pad(x + 5, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2)
    )


LAYERS = {
    "conv2d": (
        convolution("conv2d", W, "tensor<3x3x3x2xi8>", 3),
        lambda x: np.einsum("nyxcij,oijc->nyxo", windows(x), W - 3) + np.arange(7, 10),
    ),
    "depthwise_conv2d": (
        convolution("depthwise_conv2d", W.reshape(3, 3, 2, 3), "tensor<3x3x2x3xi8>", 6),
        lambda x: (
            np.einsum("nyxcij,ijcm->nyxcm", windows(x), W.reshape(3, 3, 2, 3) - 3).reshape(1, 4, 4, 6)
            + np.arange(7, 13)
        ),
    ),
    "dot_general": (
        f"""func.func @main(%x: tensor<2x6xi8>) -> tensor<2x4xi64> {{
          %w = stablehlo.constant dense<{MATRIX.tolist()}> : tensor<6x4xi8>
          %r = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] // here
            : (tensor<2x6xi8>, tensor<6x4xi8>) -> tensor<2x4xi64>
          return %r : tensor<2x4xi64> }}""",
        lambda x: x @ MATRIX,
    ),
    "reduce": (
        """func.func @main(%x: tensor<3x5xui8>) -> tensor<3xui32> {
          %z = stablehlo.constant dense<0> : tensor<ui32>
          %y = stablehlo.convert %x : (tensor<3x5xui8>) -> tensor<3x5xui32>
          %r = stablehlo.reduce(%y init: %z) applies stablehlo.add across dimensions = [1] // here
            : (tensor<3x5xui32>, tensor<ui32>) -> tensor<3xui32>
          return %r : tensor<3xui32> }""",
        lambda x: x.sum(axis=1),
    ),
    "narrow products": (
        f"""func.func @main(%x: tensor<24xi8>) -> i32 {{
          %w = arith.constant dense<{MATRIX.ravel().tolist()}> : tensor<24xi8>
          %z = arith.constant 9 : i32
          %r = affine.for %i = 0 to 24 iter_args(%s = %z) -> i32 {{
            %a = tensor.extract %x[%i] : tensor<24xi8>
            %b = tensor.extract %w[%i] : tensor<24xi8>
            %c = arith.extsi %a : i8 to i16
            %d = arith.extsi %b : i8 to i16
            %p = arith.muli %c, %d : i16
            %q = arith.extsi %p : i16 to i32
            %t = arith.subi %s, %q : i32 // here
            affine.yield %t : i32 }}
          return %r : i32 }}""",
        lambda x: 9 - x @ MATRIX.ravel(),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_each_result_is_one_dot_product_of_the_inputs(name):
    text, expected = LAYERS[name]
    graph = compiled(text)
    (port,) = graph.signature.inputs
    assert dots(graph) == [marked_line(text)] * len(graph.outputs)
    assert {node.op for node in graph.nodes} <= {Op.INPUT, Op.SEXT, Op.ZEXT, Op.DOT}
    for _ in range(3):
        x = RNG.integers(0, 256, port.shape) - 128 * (port.element.kind == "int")
        assert run(graph, x) == [expected(x).tolist()]


def random_nest(rng):
    """Three loops around a sum in memory. Indices may repeat, overlap, alias the target or be secret."""
    width = rng.choice([5, 16, 64])
    t, lines = f"i{width}", []

    def index(choices):
        a, b = rng.choice(choices), rng.choice([*choices, "%c0", "%c0"])
        lines.append(f"%v{len(lines)} = arith.addi {a}, {b} : index")
        return f"%v{len(lines) - 1}"

    def value(depth):
        kind = rng.random()
        if depth and kind < 0.6:
            name = rng.choice(["addi", "subi", "muli", "muli", "muli", "maxsi"])
            operation = f"arith.{name} {value(depth - 1)}, {value(depth - 1)} : {t}"
        elif kind < 0.7:
            operation = f"arith.constant {rng.randint(-16, 15)} : {t}"
        elif kind < 0.72:
            operation = f"memref.load %out[{index(counters)}] : memref<12x{t}>"
        else:
            source, place = rng.choice("xw"), index(counters + ["%secret"] * (rng.random() < 0.1))
            lines.append(f"%v{len(lines)} = memref.load %{source}[{place}] : memref<12xi4>")
            if rng.random() < 0.3:
                lines.append(
                    f"%v{len(lines)} = arith.{rng.choice(['addi', 'muli'])} %v{len(lines) - 1}, %three : i4"
                )
            operation = f"arith.ext{rng.choice('su')}i %v{len(lines) - 1} : i4 to {t}"
        lines.append(f"%v{len(lines)} = {operation}")
        return f"%v{len(lines) - 1}"

    counters = ["%i", "%j", "%k"]
    place, term = index([*rng.sample(counters, 2), "%c0"]), value(2)
    loops = "".join(
        f"scf.for {c} = %c{rng.randint(0, 1)} to %c{rng.randint(3, 5)} step %c{rng.choice([1, 1, 2])} {{\n"
        for c in counters
    )
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(6))
    update = rng.choice(["addi %old, {}", "addi {}, %old", "subi %old, {}", "subi {}, %old"]).format(term)
    return f"""memref.global constant @w : memref<12xi4> = dense<{[rng.randint(-8, 7) for _ in range(12)]}>
      func.func @main(%x: memref<12xi4>, %n: i2, %out: memref<12x{t}>) {{
      {constants} %w = memref.get_global @w : memref<12xi4>
      %three = arith.constant 3 : i4
      %secret = arith.index_castui %n : i2 to index
      {loops} {chr(10).join(lines)}
      %old = memref.load %out[{place}] : memref<12x{t}>
      %new = arith.{update} : {t}
      memref.store %new, %out[{place}] : memref<12x{t}> }} }} }}
      return }}"""


@pytest.mark.parametrize("seeds", [range(60), pytest.param(range(60, 400), marks=pytest.mark.slow)])
def test_random_nests_agree_with_the_interpreter(seeds, monkeypatch):
    recognised = 0
    for seed in seeds:
        rng = random.Random(seed)
        text, ranges = random_nest(rng), {0: (0, 2)} if seed % 3 == 0 else {}
        graph = compiled(text, ranges=ranges)
        with monkeypatch.context() as patch:
            patch.setattr(nests, "_recognise", lambda _: None)
            plain = compiled(text)
        recognised += bool(dots(graph))
        for _ in range(4):
            inputs = [rng.randrange(3 if ranges else 16) for _ in range(12)] + [rng.randrange(4)]
            inputs += [rng.getrandbits(graph.signature.inputs[2].element.width) for _ in range(12)]
            assert evaluate(graph, inputs) == evaluate(plain, inputs), seed
    assert recognised > len(seeds) / 8


def summing(stop, before="", term="%a", outer=1):
    return f"""func.func @main(%x: memref<16xi8>, %d: i8) -> i8 {{
      %z = arith.constant 0 : i8
      {before}
      %r = affine.for %o = 0 to {outer} iter_args(%u = %z) -> i8 {{
        %v = affine.for %i = 0 to {stop} iter_args(%s = %u) -> i8 {{ // loop
          %a = memref.load %x[%i] : memref<16xi8> // load
          %q = arith.divsi %a, %d : i8 // divide
          %t = arith.addi %s, {term} : i8
          affine.yield %t : i8 }}
        affine.yield %v : i8 }}
      return %r : i8 }}"""


def test_faults_and_limits_hold_within_a_nest():
    assert_refused(summing(17).replace("// load", "// here"), "index 16 is out of bounds")
    freed = summing(16, "memref.dealloc %x : memref<16xi8>")
    assert_refused(freed.replace("// load", "// here"), "used after its dealloc")
    text = summing(16, outer=4).replace("// loop", "// here")
    assert_refused(text, "iterations, more than the limit of 63", limits=Limits(iterations=63))
    text = summing(16, term="%q").replace("// divide", "// here")
    graph = compiled(text, debug_assertions=True)
    assert dots(graph)
    assert [failed_lines(graph, [1] * 16, d) for d in (0, 1)] == [[marked_line(text)], []]


def test_running_totals_share_their_work():
    graph = compiled(f"""func.func @main(%x: tensor<1x20xi8>) -> tensor<1x20xi8> {{
      %w = stablehlo.constant dense<{np.tri(20, dtype=int).T.tolist()}> : tensor<20x20xi8>
      %r = stablehlo.dot %x, %w : (tensor<1x20xi8>, tensor<20x20xi8>) -> tensor<1x20xi8>
      return %r : tensor<1x20xi8> }}""")
    assert Counter(node.op for node in graph.nodes) == {Op.INPUT: 20, Op.ADD: 19}
    assert run(graph, [range(-10, 10)]) == [[np.cumsum(range(-10, 10)).tolist()]]
