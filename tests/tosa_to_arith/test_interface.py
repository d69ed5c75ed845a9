"""Entries, secrecy, shapes, bound arguments and constants."""

import numpy as np
import pytest

from hwgen.errors import HwgenError, UsageError
from hwgen.ir.values import to_words
from hwgen.ir.words import Op
from tests.dataflow.programs import assert_refused, compiled, run


def constant(name, value, visibility=""):
    return (
        f"func.func {visibility} @{name}() -> i8 {{\n%k = arith.constant {value} : i8\nreturn %k : i8\n}}\n"
    )


def test_entry_is_the_flag_then_main_then_the_only_public_function():
    assert run(compiled(constant("a", 1) + constant("main", 2), entry="a")) == [1]
    assert run(compiled(constant("a", 1) + constant("main", 2))) == [2]
    assert run(compiled(constant("a", 1, "private") + constant("b", 3))) == [3]
    assert run(compiled("module { module @inner {" + constant("a", 4) + "} }")) == [4]
    for entry in (None, "c"):
        with pytest.raises(HwgenError) as caught:
            compiled(constant("a", 1) + constant("b", 2), entry=entry)
        assert "--entry: a, b" in caught.value.hint


def test_unused_functions_may_hold_anything():
    unused = """func.func @other(%x: tensor<1xf32>) -> tensor<1xf32> {
      %y = tosa.exp %x : (tensor<1xf32>) -> tensor<1xf32>
      return %y : tensor<1xf32> }"""
    assert run(compiled(constant("main", 2) + unused)) == [2]


_SECRET = "!secret.secret<i8>"
_BODY = f"{{ ^body(%p: i8, %q: i8): %s = arith.subi %p, %q : i8\n secret.yield %s : i8 }} -> {_SECRET}"
MARKED = [
    "func.func @main(%a: i8, %b: i8 {secret.secret}) -> i8 {\n%r = arith.subi %a, %b : i8\nreturn %r : i8 }",
    *(
        f"func.func @main(%a: i8, %b: {_SECRET}) -> {_SECRET} {{\n{generic} {_BODY}\nreturn %r : {_SECRET} }}"
        for generic in (
            f"%r = secret.generic ins(%a, %b : i8, {_SECRET})",
            f"%r = secret.generic(%a: i8, %b: {_SECRET}) attrs = {{note = 1}}",
            f"%c = secret.conceal %a : i8 -> {_SECRET}\n%r = secret.generic(%c: {_SECRET}, %b: {_SECRET})",
        )
    ),
    """!word = i8
    !s = !secret.secret<!word>
    func.func @main(%a: i8, %b: !s) -> i8 {
      %r = "secret.generic"(%b) ({ ^bb0(%q: i8):
        %s = arith.subi %a, %q : i8
        "secret.yield"(%s) : (i8) -> () }) : (!s) -> !s
      %v = secret.reveal %r : !s -> i8
      return %v : i8 }""",
]


@pytest.mark.parametrize("text", MARKED)
def test_marks_survive_lowering(text):
    graph = compiled(text)
    assert [port.secret for port in graph.signature.inputs] == [False, True]
    assert run(graph, 9, 2) == [7]


def test_secret_generic_without_results_writes_its_memref():
    graph = compiled("""func.func @main(%m: !secret.secret<memref<1xi8>>) {
      secret.generic(%m: !secret.secret<memref<1xi8>>) { ^body(%n: memref<1xi8>):
        %k = arith.constant 4 : i8
        affine.store %k, %n[0] : memref<1xi8>
        secret.yield
      }
      return }""")
    assert run(graph, [0]) == [[4]]


def test_secret_yield_of_the_wrong_type():
    assert_refused(
        f"""func.func @main(%a: {_SECRET}) -> !secret.secret<i16> {{
          %r = secret.generic(%a: {_SECRET}) {{ ^body(%p: i8):
            secret.yield %p : i8 // here
          }} -> !secret.secret<i16>
          return %r : !secret.secret<i16> }}""",
        r"passes \(i8\) where \(i16\)",
    )


def test_bind_fixes_an_unmarked_argument():
    nine = {0: lambda port: to_words(port, 9)}
    graph = compiled(MARKED[0], bind=nine)
    assert [port.name for port in graph.signature.inputs] == ["arg1"]
    assert run(graph, 2) == [7]
    assert run(compiled(MARKED[0].replace("{secret.secret}", ""), bind={1: nine[0]}), 2) == [-7]
    with pytest.raises(HwgenError, match="marked secret"):
        compiled(MARKED[0], bind={1: nine[0]})
    with pytest.raises(UsageError, match="takes 2"):
        compiled(MARKED[0], bind={2: nine[0]})


_DYNAMIC = """func.func private @sum(%x: tensor<?x?xi32>) -> tensor<?x1xi32> {
  %s = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<?x?xi32>) -> tensor<?x1xi32>
  return %s : tensor<?x1xi32>
}
func.func @main(%x: tensor<?x?xi32>) -> (tensor<?x1xi32>, tensor<?xi32>, index) { // here
  %s = call @sum(%x) : (tensor<?x?xi32>) -> tensor<?x1xi32>
  %f = tosa.reshape %x {new_shape = array<i64: -1>} : (tensor<?x?xi32>) -> tensor<?xi32>
  %one = arith.constant 1 : index
  %n = tensor.dim %x, %one : tensor<?x?xi32>
  return %s, %f, %n : tensor<?x1xi32>, tensor<?xi32>, index
}"""


def test_dynamic_shapes():
    graph = compiled(_DYNAMIC, shapes={0: (2, 3)})
    assert run(graph, [[1, 2, 3], [4, 5, 6]]) == [[[6], [15]], [1, 2, 3, 4, 5, 6], 3]
    assert "--shape 0=" in assert_refused(_DYNAMIC, "shape is not known").hint
    assert_refused(_DYNAMIC, "cannot have shape 6", shapes={0: (6,)})


def test_a_dynamic_batch_is_one():
    graph = compiled(
        "func.func @main(%x: tensor<?x2xui8>) -> tensor<?x2xui8> { return %x : tensor<?x2xui8> }"
    )
    assert [port.type for port in graph.signature.inputs + graph.signature.outputs] == ["1x2xui8"] * 2


@pytest.mark.parametrize("element", ["i1", "i3", "i8", "i25", "i48", "i100", "index", "f16", "bf16", "f32"])
@pytest.mark.parametrize("count", [3, 150])
def test_constants_of_any_type(element, count):
    """MLIR prints long constants in hexadecimal and short ones as numbers."""
    bits = 64 if element == "index" else 7 if "f" in element else int(element[1:])
    values = [(7919 ** (i + 9) // 4) % 2**bits - (bits > 1) * 2 ** (bits - 1) for i in range(count)]
    values = [value / 4 for value in values] if "f" in element else values
    type_ = f"tensor<{count}x{element}>"
    graph = compiled(
        f"func.func @main() -> {type_} {{\n"
        f"%k = arith.constant dense<{values}> : {type_}\nreturn %k : {type_} }}"
    )
    assert run(graph) == [values]


def test_resources():
    text = """func.func @main() -> tensor<2xi16> {
      %k = arith.constant dense_resource<w> : tensor<2xi16> // here
      return %k : tensor<2xi16> }"""
    assert run(compiled(text + '{-# dialect_resources: { builtin: { w: "0x400000000201FEFF" } } #-}')) == [
        [258, -2]
    ]
    assert_refused(text, "not in this file")


def test_unsupported_types_are_located():
    assert_refused("func.func @main(%x: complex<f32>) { // here\nreturn }", "unsupported type complex<f32>")
    assert_refused("func.func @main(%x: vector<2xi8>) { // here\nreturn }", "unsupported type vector<2xi8>")


def test_nodes_are_charged_to_the_operator_that_the_user_wrote():
    graph = compiled("""func.func @main(%a: tensor<1x1x2xi8>, %b: tensor<1x2x1xi8>) -> tensor<1x1x1xi32> {
      %r = tosa.matmul %a, %b : (tensor<1x1x2xi8>, tensor<1x2x1xi8>) -> tensor<1x1x1xi32>
      return %r : tensor<1x1x1xi32> }""")
    products = [
        graph.sources[s] for node, s in zip(graph.nodes, graph.node_source, strict=True) if node.op == Op.MUL
    ]
    assert [(source.operator, source.location.line) for source in products] == [("tosa.matmul", 2)] * 2


def test_stablehlo_mixed_with_tosa():
    graph = compiled("""!m = tensor<2x2xi32>
    func.func @main(%a: !m, %u: tensor<2xui8>, %i: tensor<i32>)
        -> (tensor<2xi32>, tensor<2xui8>, tensor<1x2xi32>) {
      %p = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : (!m, !m) -> !m
      %q = tosa.sub %p, %a : (!m, !m) -> !m
      %z = stablehlo.constant dense<0> : tensor<i32>
      %s = stablehlo.reduce(%q init: %z) applies stablehlo.add across dimensions = [0]
        : (!m, tensor<i32>) -> tensor<2xi32>
      %k = stablehlo.constant dense<100> : tensor<2xui8>
      %m = stablehlo.maximum %u, %k : tensor<2xui8>
      %row = stablehlo.dynamic_slice %a, %i, %z, sizes = [1, 2]
        : (!m, tensor<i32>, tensor<i32>) -> tensor<1x2xi32>
      return %s, %m, %row : tensor<2xi32>, tensor<2xui8>, tensor<1x2xi32>
    }""")
    a = np.array([[1, -2], [30, 4]])
    assert run(graph, a, [7, 200], 9) == [(a @ a - a).sum(0).tolist(), [100, 200], [[30, 4]]]


def test_stablehlo_control_flow():
    graph = compiled("""!t = tensor<i32>
    func.func @main(%x: !t) -> !t {
      %one = stablehlo.constant dense<1> : !t
      %four = stablehlo.constant dense<4> : !t
      %r:2 = stablehlo.while(%i = %one, %v = %x) : !t, !t cond {
        %go = stablehlo.compare LT, %i, %four : (!t, !t) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      } do {
        %j = stablehlo.add %i, %one : !t
        %big = stablehlo.compare GT, %v, %four : (!t, !t) -> tensor<i1>
        %w = "stablehlo.if"(%big) ({ stablehlo.return %j : !t }, {
          %twice = stablehlo.add %v, %v : !t
          stablehlo.return %twice : !t }) : (tensor<i1>) -> !t
        stablehlo.return %j, %w : !t, !t
      }
      return %r#1 : !t
    }""")
    assert [run(graph, x) for x in (-1, 1, 2, 3)] == [[-8], [8], [4], [6]]


def test_stablehlo_case():
    graph = compiled("""!t = tensor<i32>
    func.func @main(%i: !t, %a: !t, %b: !t) -> !t {
      %r = "stablehlo.case"(%i) ({ stablehlo.return %a : !t }, { stablehlo.return %b : !t }) : (!t) -> !t
      return %r : !t
    }""")
    assert [run(graph, i, 10, 20) for i in (-1, 0, 1, 2)] == [[20], [10], [20], [20]]
