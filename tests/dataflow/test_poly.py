"""Each program is checked twice against the definitions: as compiled, and as `hwgen lower` prints it."""

import random

import numpy as np
import pytest

from hwgen.dataflow import load
from hwgen.errors import HwgenError
from hwgen.ir import words_eval
from hwgen.ir.poly import PolyOp, input_rows, output_values
from hwgen.ir.vectors import vectors_from
from hwgen.runtime.poly.evaluate import evaluate
from hwgen.tosa_to_arith import lower

N, Q, ROOT = 4, 7681, 1925
CURRENT = """!c = !mod_arith.int<7681 : i32>
#ring = #polynomial.ring<coefficientType = !c, polynomialModulus = <1 + x**4>>
#root = #polynomial.primitive_root<value = #mod_arith.value<1925 : !c>, degree = 8 : i32>
!p = !polynomial.polynomial<ring = #ring>
!v = !polynomial.polynomial<ring = #ring, form = eval>
"""
OLD = """#ideal = #_polynomial.polynomial<x**4 + 1>
#ring = #_polynomial.ring<cmod=7681, ideal=#ideal, root=1925>
!p = !_polynomial.polynomial<#ring>
"""
UPSTREAM = """#ideal = #polynomial.int_polynomial<1 + x**4>
!p = !polynomial.polynomial<ring=<coefficientType=i32, coefficientModulus=7681:i32, polynomialModulus=#ideal>>
"""


def times(a, b):
    full = np.convolve(np.array(a, object), np.array(b, object)).tolist() + [0] * 2 * N
    return np.array([full[k] - full[k + N] + full[k + 2 * N] for k in range(N)], object)


def values(a):
    return np.array(
        [sum(int(c) * ROOT ** ((2 * k + 1) * j) for j, c in enumerate(a)) for k in range(N)], object
    )


def x_to(power):
    return [0] * (power % (2 * N)) + [1]


# Each has its types, its function, the shapes of its arguments, and what it must give, modulo Q.
PROGRAMS = {
    "tensors": (
        CURRENT,
        """(%a: tensor<2x!p>, %b: tensor<2x!p>) -> tensor<2x!p> {
          %0 = polynomial.mul %a, %b : tensor<2x!p>
          %1 = polynomial.sub %0, %a : tensor<2x!p>
          %2 = "polynomial.add"(%1, %1) : (tensor<2x!p>, tensor<2x!p>) -> tensor<2x!p>
          return %2 : tensor<2x!p> }""",
        [(2, N), (2, N)],
        lambda a, b: [[2 * (times(x, y) - x) for x, y in zip(a, b, strict=True)]],
    ),
    "scalars and monomials": (
        CURRENT,
        """(%a: tensor<2x!p>, %s: !c, %k: index, %t: i32) -> (tensor<2x!p>, !p) {
          %five = arith.constant 5 : index
          %c = mod_arith.constant -3 : !c
          %0 = polynomial.mul_scalar %a, %s : tensor<2x!p>, !c
          %1 = polynomial.monic_monomial_mul %0, %k : (tensor<2x!p>, index) -> tensor<2x!p>
          %2 = polynomial.monomial %c, %five : (!c, index) -> !p
          %3 = polynomial.mul_scalar %2, %t : !p, i32
          return %1, %3 : tensor<2x!p>, !p }""",
        [(2, N), (), (), ()],
        lambda a, s, k, t: [[times(x * s, x_to(k)) for x in a], times([-3 * t], x_to(5))],
    ),
    "a reduction in linalg": (
        UPSTREAM,
        """(%a: tensor<3x!p>) -> tensor<!p> {
          %one = polynomial.constant int<1 + -2 x - x**5> : !p
          %start = tensor.from_elements %one : tensor<!p>
          %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
              iterator_types = ["reduction"]} ins(%a : tensor<3x!p>) outs(%start : tensor<!p>) {
            ^bb0(%x: !p, %y: !p):
              %z = polynomial.mul %x, %y : !p
              linalg.yield %z : !p
          } -> tensor<!p>
          return %0 : tensor<!p> }""",
        [(3, N)],
        lambda a: [times(times(times(a[0], a[1]), a[2]), [1, -1])],
    ),
    "slices in a loop": (
        OLD,
        """(%a: tensor<2x2x!p>, %b: !p) -> tensor<2x!p> {
          %flat = tensor.collapse_shape %a [[0, 1]] : tensor<2x2x!p> into tensor<4x!p>
          %odd = tensor.extract_slice %flat[1] [2] [2] : tensor<4x!p> to tensor<2x!p>
          %0 = affine.for %i = 0 to 2 iter_args(%t = %odd) -> tensor<2x!p> {
            %x = tensor.extract %t[%i] : tensor<2x!p>
            %y = _polynomial.monic_monomial_mul %x, %i : (!p, index) -> !p
            %z = _polynomial.add(%y, %b) : !p
            %u = tensor.insert %z into %t[%i] : tensor<2x!p>
            affine.yield %u : tensor<2x!p>
          }
          return %0 : tensor<2x!p> }""",
        [(2, 2, N), (N,)],
        lambda a, b: [[a[0, 1] + b, times(a[1, 1], x_to(1)) + b]],
    ),
    "the old transforms": (
        OLD,
        """(%a: tensor<2x!p>) -> (tensor<2x4xi13, #ring>, tensor<2x4xi32>, !p) {
          %0 = _polynomial.ntt %a : tensor<2x!p> -> tensor<2x4xi13, #ring>
          %1 = _polynomial.intt %0 : tensor<2x4xi13, #ring> -> tensor<2x!p>
          %2 = _polynomial.to_tensor %1 : tensor<2x!p> -> tensor<2x4xi32>
          %c = arith.constant dense<[1467, 2807, 3471, 7621]> : tensor<4xi13>
          %d = tensor.cast %c : tensor<4xi13> to tensor<4xi13, #ring>
          %3 = _polynomial.intt %d : tensor<4xi13, #ring> -> !p
          return %0, %2, %3 : tensor<2x4xi13, #ring>, tensor<2x4xi32>, !p }""",
        [(2, N)],
        lambda a: [[values(x) for x in a], a, [1, 2, 3, 4]],
    ),
    "the evaluation form": (
        CURRENT,
        """(%a: !p, %b: !v) -> (!v, !p) {
          %0 = polynomial.ntt %a {root = #root} : !p
          %1 = polynomial.mul %0, %b : !v
          %2 = polynomial.mul %0, %0 : !v
          %3 = polynomial.intt %2 {root = #polynomial.primitive_root<value = 1213 : i32, degree = 8>} : !v
          return %1, %3 : !v, !p }""",
        [(N,), (N,)],
        lambda a, b: [values(a) * b, times(a, a)],
    ),
    "mod_arith between transforms": (
        CURRENT,
        """(%a: !p, %b: tensor<2xi32>) -> (!p, !c) {
          %i = arith.constant 2 : index
          %r = mod_arith.encapsulate %b : tensor<2xi32> -> tensor<2x!c>
          %short = polynomial.from_tensor %r : tensor<2x!c> -> !p
          %0 = polynomial.ntt %a {root = #root} : !p -> tensor<4x!c, #ring>
          %1 = polynomial.ntt %short {root = #root} : !p -> tensor<4x!c, #ring>
          %k = mod_arith.constant dense<[7, 7, 7, 7]> : tensor<4x!c, #ring>
          %2 = mod_arith.mac %0, %1, %k : tensor<4x!c, #ring>
          %3 = polynomial.intt %2 {root = #root} : tensor<4x!c, #ring> -> !p
          %4 = tensor.extract %0[%i] : tensor<4x!c, #ring>
          return %3, %4 : !p, !c }""",
        [(N,), (2,)],
        lambda a, b: [times(a, b) + np.array([7, 0, 0, 0]), values(a)[2]],
    ),
}


def source(folder, types, function):
    (folder / "p.mlir").write_text(f"{types}func.func @main{function}")
    return folder / "p.mlir"


def run(program, arguments):
    return output_values(program, evaluate(program, input_rows(program, arguments)))


def flat(arrays, modulus):
    return [int(number) % modulus for array in arrays for number in np.ravel(array)]


def arguments_for(path, shapes):
    """Plain integers are negative too."""
    chance, ports = random.Random(1), load(path).signature.inputs
    assert [port.shape for port in ports] == shapes
    draws = [
        [chance.randrange(Q) - Q * (port.element.kind == "int") for _ in range(port.size)] for port in ports
    ]
    return [np.array(draw, object).reshape(shape)[()] for draw, shape in zip(draws, shapes, strict=True)]


@pytest.mark.parametrize("name", PROGRAMS)
def test_compiled_programs_follow_the_definitions(name, tmp_path):
    types, function, shapes, expected = PROGRAMS[name]
    path = source(tmp_path, types, function)
    arguments = arguments_for(path, shapes)

    assert flat(run(load(path), arguments), 2**64) == flat(expected(*arguments), Q)


@pytest.mark.parametrize("form", ["arith", "affine"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_lowered_programs_follow_the_definitions(name, form, tmp_path):
    types, function, shapes, expected = PROGRAMS[name]
    path = source(tmp_path, types, function)
    arguments = arguments_for(path, shapes)
    (tmp_path / "lowered.mlir").write_text(lower(path, form))
    graph = load(tmp_path / "lowered.mlir")
    ports = zip(arguments, graph.signature.inputs, strict=True)
    words = [word for argument, port in ports for word in flat([argument], 2**port.element.width)]

    assert words_eval.evaluate(graph, words) == flat(expected(*arguments), Q)


def test_a_tensor_of_polynomials_is_lowered_to_one_buffer_and_loops(tmp_path):
    types, function, *_ = PROGRAMS["tensors"]
    text = lower(source(tmp_path, types.replace("x**4", "x**1024"), function))

    assert "memref<2x1024xi32>" in text and "to 1024" in text
    assert "polynomial" not in text and text.count("\n") < 200


def test_a_bound_polynomial_becomes_a_constant(tmp_path):
    types, function, _, expected = PROGRAMS["tensors"]
    a, b = np.arange(8).reshape(2, N), np.arange(8, 16).reshape(2, N)
    program = load(source(tmp_path, types, function), bind={1: lambda port: b.reshape(port.size)})

    assert [node.op for node in program.nodes].count(PolyOp.CONST) == len(program.inputs) == 2
    assert flat(run(program, [a]), Q) == flat(expected(a, b), Q)


def test_a_long_chain_of_residue_operations(tmp_path):
    function = """(%a: tensor<4x!c>) -> !p {
      %0 = affine.for %i = 0 to 1500 iter_args(%t = %a) -> tensor<4x!c> {
        %u = mod_arith.add %t, %a : tensor<4x!c>
        affine.yield %u : tensor<4x!c>
      }
      %1 = polynomial.from_tensor %0 : tensor<4x!c> -> !p
      return %1 : !p }"""

    assert flat(run(load(source(tmp_path, CURRENT, function)), [[1, 2, 3, 4]]), Q) == [1501, 3002, 4503, 6004]


def test_only_the_entry_needs_a_ring_that_we_support(tmp_path):
    other = "!bad = !polynomial.polynomial<ring=<coefficientType=i8, polynomialModulus=<x**3 - 1>>>\n"
    other += "func.func @other(%a: !bad) -> !bad { return %a : !bad }\n"
    path = source(tmp_path, CURRENT + other, "(%a: !p) -> !p { return %a : !p }")

    assert load(path).modulus == Q
    with pytest.raises(HwgenError, match=r"p.mlir:7.*1 \+ x\*\*N"):
        load(path, entry="other")


BIG = "!polynomial.polynomial<ring=<coefficientType=!c, polynomialModulus=<1 + x**8>>>"
REFUSED = {
    "%0:2 = polynomial.leading_term %a : !p -> (index, !c)": "unsupported operator polynomial.leading_term",
    "%0 = polynomial.add %a, %v : !p": "!polynomial<7681, 1 . x..4, eval>",
    "%0 = polynomial.intt %a : !p": "polynomial.intt cannot go from",
    "%0 = polynomial.to_tensor %a : !p -> tensor<5x!c>": "polynomial.to_tensor cannot go from",
    "%0 = polynomial.to_tensor %a : !p -> tensor<4xi8>": "i8 cannot hold a residue",
    "%0 = polynomial.constant int<1 + x y**2 z> : !p": "expected a polynomial",
    "%0 = polynomial.constant int<x + y> : !p": "one variable",
    f"%0 = polynomial.constant int<1> : {BIG}": "second ring",
    "%0 = polynomial.constant int<1> : !polynomial.polynomial<ring=#nothing>": "expected ring",
    "%0 = arith.addi %a, %a : !p": "arith.addi does not work on polynomials",
    "%0 = polynomial.ntt %a {root = 5} : !p": "primitive_root",
    "%0 = polynomial.ntt %a {root = #root} : !p  "
    "%1 = polynomial.ntt %a {root = #polynomial.primitive_root<value = 2>} : !p": "another is 1925",
    "%0 = arith.muli %k, %k : index  "
    "%1 = polynomial.monic_monomial_mul %a, %0 : (!p, index) -> !p": "run time",
    "%0 = polynomial.to_tensor %a : !p -> tensor<4x!c>  "
    "%1 = tensor.extract_slice %0[1] [2] [1] : tensor<4x!c> to tensor<2x!c>  "
    "%2 = polynomial.from_tensor %1 : tensor<2x!c> -> !p": "other places",
}


@pytest.mark.parametrize("line", REFUSED, ids=REFUSED.values())
def test_refusals_name_the_line_and_the_cause(line, tmp_path):
    path = source(tmp_path, CURRENT, f"(%a: !p, %v: !v, %k: index) -> !p {{\n{line}\nreturn %a : !p }}")

    with pytest.raises(HwgenError, match=rf"p.mlir:7:.*{REFUSED[line]}"):
        load(path)


def test_the_corpus_gives_its_vectors(corpus):
    paths = sorted(corpus.glob("*/poly_*.mlir"))
    for path in paths:
        program = load(path)
        for vector in vectors_from(path.with_suffix(".json"), program.signature):
            assert flat(run(program, vector.inputs), 2**64) == flat(vector.outputs, 2**64), path.name
        assert "x1024xi32>" in lower(path) or "<1024xi32>" in lower(path)
    assert len(paths) >= 6
