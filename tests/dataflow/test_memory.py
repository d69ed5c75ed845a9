"""Aliases, faults that are certain, and the checks that depend on data."""

import pytest

from hwgen.ir.limits import Limits
from hwgen.ir.words import Op
from tests.dataflow.programs import assert_refused, compiled, failed_lines, marked_line, run

ANY = "strided<[?, ?], offset: ?>"


def function(body, arguments="%m: memref<2x4xi8>, %s: i8", results="i8", returned="%v"):
    numbers = " ".join(f"%c{n} = arith.constant {n} : index" for n in range(6))
    start = f"{numbers} %k = arith.constant 7 : i8 %i = arith.index_cast %s : i8 to index"
    return (
        f"func.func @main({arguments}) -> ({results}) {{\n{start}\n{body}\nreturn {returned} : {results}\n}}"
    )


M = [[1, 2, 3, 4], [5, 6, 7, 8]]

ALIASES = {
    "transpose": (
        """%t = memref.transpose %m (a, b) -> (b, a) : memref<2x4xi8> to memref<4x2xi8, strided<[1, 4]>>
        %v = memref.load %t[%i, %c1] : memref<4x2xi8, strided<[1, 4]>>""",
        7,
    ),
    "reversed view": (
        """%r = memref.subview %m[1, 3] [1, 4] [1, -1]
          : memref<2x4xi8> to memref<4xi8, strided<[-1], offset: 7>>
        %v = memref.load %r[%i] : memref<4xi8, strided<[-1], offset: 7>>""",
        6,
    ),
    "expand": (
        """%e = memref.expand_shape %m [[0], [1, 2]] output_shape [2, 2, 2]
          : memref<2x4xi8> into memref<2x2x2xi8>
        %v = memref.load %e[%c1, %c1, %c0] : memref<2x2x2xi8>""",
        7,
    ),
    "reshape": (
        """%shape = memref.alloca() : memref<1xi8>
        %n = arith.constant 8 : i8
        memref.store %n, %shape[%c0] : memref<1xi8>
        %r = memref.reshape %m(%shape) : (memref<2x4xi8>, memref<1xi8>) -> memref<8xi8>
        %v = memref.load %r[%c5] : memref<8xi8>""",
        6,
    ),
    "metadata": (
        """%b, %o, %n:2, %t:2 = memref.extract_strided_metadata %m
          : memref<2x4xi8> -> memref<i8>, index, index, index, index, index
        %r = memref.reinterpret_cast %b to offset: [%i], sizes: [2], strides: [%t#0]
          : memref<i8> to memref<2xi8, strided<[?], offset: ?>>
        %v = memref.load %r[%c1] : memref<2xi8, strided<[?], offset: ?>>""",
        7,
    ),
    "secret size": (
        """%r = memref.subview %m[0, 0] [1, %i] [1, 1] : memref<2x4xi8> to memref<?xi8, strided<[1]>>
        %n = memref.dim %r, %c0 : memref<?xi8, strided<[1]>>
        %last = arith.subi %n, %c1 : index
        %v = memref.load %r[%last] : memref<?xi8, strided<[1]>>""",
        2,
    ),
    "clone and unranked cast": (
        """%u = memref.cast %m : memref<2x4xi8> to memref<*xi8>
        %d = memref.cast %u : memref<*xi8> to memref<?x4xi8>
        %c = bufferization.clone %d : memref<?x4xi8> to memref<?x4xi8>
        %rank = memref.rank %u : memref<*xi8>
        %v = memref.load %c[%c0, %rank] : memref<?x4xi8>
        memref.dealloc %c : memref<?x4xi8>""",
        3,
    ),
    "buffer of a secret size": (
        """%n = arith.minui %i, %c3 : index
        %b = memref.alloc(%n) : memref<?xi8>
        linalg.fill ins(%k : i8) outs(%b : memref<?xi8>)
        %v = memref.load %b[%c1] : memref<?xi8>""",
        7,
    ),
}


@pytest.mark.parametrize("name", ALIASES)
def test_views(name):
    body, expected = ALIASES[name]
    assert run(compiled(function(body)), M, 2) == [expected]


def test_arguments_are_dense_whatever_their_strides_and_written_ones_follow_the_results():
    text = function(
        f"""%f = memref.collapse_shape %m [[0, 1]]
          : memref<2x4xi8, {ANY}> into memref<8xi8, strided<[?], offset: ?>>
        %v = memref.load %in[%c1] : memref<2xi8, strided<[9], offset: 3>>
        memref.store %v, %f[%i] : memref<8xi8, strided<[?], offset: ?>>""",
        f"%m: memref<2x4xi8, {ANY}>, %s: i8, %in: memref<2xi8, strided<[9], offset: 3>>",
    )
    graph = compiled(text)
    assert [port.name for port in graph.signature.outputs] == ["result0", "arg0"]
    assert run(graph, M, 5, [0, -1]) == [-1, [[1, 2, 3, 4], [5, -1, 7, 8]]]


def test_stores_are_forwarded_and_dead_buffers_go():
    graph = compiled(
        function("""%dead = memref.alloc() : memref<4xi8>
        %square = arith.muli %s, %s : i8
        memref.store %square, %dead[%i] : memref<4xi8>
        %b = memref.alloc() : memref<4xi8>
        memref.store %s, %b[%c1] : memref<4xi8>
        %v = memref.load %b[%c1] : memref<4xi8>""")
    )
    assert {node.op for node in graph.nodes} == {Op.INPUT}


def test_a_constant_table_is_one_lookup_on_the_index_itself():
    graph = compiled(f"""func.func @main(%x: tensor<i8>) -> tensor<i8> {{
      %t = tosa.const values(dense<{list(range(127, -129, -1))}> : tensor<256xi8>) : () -> tensor<256xi8>
      %y = tosa.table %x, %t : (tensor<i8>, tensor<256xi8>) -> tensor<i8>
      return %y : tensor<i8> }}""")
    assert [node.op for node in graph.nodes] == [Op.INPUT, Op.TABLE]
    assert [run(graph, x) for x in (-128, 0, 127)] == [[127], [-1], [-128]]


def test_a_mutable_global_keeps_what_a_callee_wrote():
    graph = compiled("""memref.global "private" @total : memref<i8> = dense<5>
    func.func private @add(%x: i8) -> i8 {
      %g = memref.get_global @total : memref<i8>
      %old = memref.load %g[] : memref<i8>
      %new = arith.addi %old, %x : i8
      memref.store %new, %g[] : memref<i8>
      return %new : i8 }
    func.func @main(%x: i8) -> i8 {
      %a = call @add(%x) : (i8) -> i8
      %b = call @add(%x) : (i8) -> i8
      return %b : i8 }""")
    assert run(graph, 3) == [11]


_LOAD = "%v = memref.load %m[%c0, %c0] : memref<2x4xi8>"
CERTAIN = {
    "index 4 is out of bounds": "%v = memref.load %m[%c0, %c4] : memref<2x4xi8> // here",
    "index -1 is out of bounds": f"""affine.for %j = 0 to 2 {{
        affine.store %k, %m[0, %j - 1] : memref<2x4xi8> // here
        }}
        {_LOAD}""",
    "every value of the index": """%j = arith.maxsi %i, %c4 : index
        %v = memref.load %m[%c0, %j] : memref<2x4xi8> // here""",
    "dimension 1 has size 2": """%r = memref.subview %m[0, 0] [2, 2] [1, 1]
          : memref<2x4xi8> to memref<2x2xi8, strided<[4, 1]>>
        %v = memref.load %r[%c0, %c2] : memref<2x2xi8, strided<[4, 1]>> // here""",
    "spans 3 to 4": f"""%r = memref.subview %m[0, %c3] [1, 2] [1, 1] // here
          : memref<2x4xi8> to memref<2xi8, strided<[1], offset: ?>>
        {_LOAD}""",
    "after its dealloc": """%b = memref.alloc() : memref<2xi8>
        %r = memref.cast %b : memref<2xi8> to memref<?xi8>
        memref.dealloc %b : memref<2xi8>
        %v = memref.load %r[%c0] : memref<?xi8> // here""",
    "rows are 4 apart, not 3": f"""%r = memref.subview %m[0, 1] [2, 3] [1, 1]
          : memref<2x4xi8> to memref<2x3xi8, strided<[4, 1], offset: 1>>
        %h = memref.cast %r : memref<2x3xi8, strided<[4, 1], offset: 1>> to memref<2x3xi8, {ANY}>
        %f = memref.collapse_shape %h [[0, 1]] // here
          : memref<2x3xi8, {ANY}> into memref<6xi8, strided<[?], offset: ?>>
        {_LOAD}""",
    "shape that its type says": f"""%d = memref.cast %m : memref<2x4xi8> to memref<?x4xi8>
        %w = memref.cast %d : memref<?x4xi8> to memref<3x4xi8> // here
        {_LOAD}""",
    "size depends on secret data": f"""%n = arith.index_castui %s : i8 to index
        %b = memref.alloc(%n, %n, %n) : memref<?x?x?xi8> // here
        {_LOAD}""",
    "division by zero": "%z = arith.subi %s, %s : i8\n%v = arith.divui %s, %z : i8 // here",
    "assertion failed: never": f'%no = arith.constant false\ncf.assert %no, "never" // here\n{_LOAD}',
    "index 5 is out of bounds": """%t = tensor.splat %s : tensor<2xi8>
        %v = tensor.extract %t[%c5] : tensor<2xi8> // here""",
}


@pytest.mark.parametrize("reason", CERTAIN)
def test_certain_faults_are_located_errors(reason):
    assert_refused(function(CERTAIN[reason]), reason)


def test_a_write_to_a_constant_global_is_refused():
    body = f"%g = memref.get_global @g : memref<i8>\nmemref.store %s, %g[] : memref<i8> // here\n{_LOAD}"
    assert_refused(
        'memref.global "private" constant @g : memref<i8> = dense<1>\n' + function(body), "constant global"
    )


_IF_NEGATIVE = "%negative = arith.cmpi slt, %i, %c0 : index\nscf.if %negative {"
# Each with the values of the secret that pass, and those that fail.
DEPENDING_ON_DATA = {
    "load": ("%v = memref.load %m[%c0, %i] : memref<2x4xi8> // here", [0, 3], [-1, 4]),
    "store in a view": (
        f"""%r = memref.subview %m[0, 0] [1, 2] [1, 1] : memref<2x4xi8> to memref<2xi8, strided<[1]>>
        memref.store %k, %r[%i] : memref<2xi8, strided<[1]>> // here
        {_LOAD}""",
        [0, 1],
        [2, -128],
    ),
    "offset": (
        f"""%r = memref.subview %m[0, %i] [1, 2] [1, 1] // here
          : memref<2x4xi8> to memref<2xi8, strided<[1], offset: ?>>
        {_LOAD}""",
        [0, 2],
        [-1, 3, 4, 9],
    ),
    "collapse": (
        f"""%n = arith.minui %i, %c4 : index
        %r = memref.subview %m[0, 0] [2, %n] [1, 1] : memref<2x4xi8> to memref<2x?xi8, strided<[4, 1]>>
        %h = memref.cast %r : memref<2x?xi8, strided<[4, 1]>> to memref<2x?xi8, {ANY}>
        %f = memref.collapse_shape %h [[0, 1]] // here
          : memref<2x?xi8, {ANY}> into memref<?xi8, strided<[?], offset: ?>>
        {_LOAD}""",
        [1, 4, 100],
        [2, 3],
    ),
    "division": ("%v = arith.remsi %k, %s : i8 // here", [1, -128], [0]),
    "shift": ("%v = arith.shrui %k, %s : i8 // here", [0, 7], [8, -1]),
    "assert": (f'%ok = arith.cmpi slt, %s, %k : i8\ncf.assert %ok, "small" // here\n{_LOAD}', [6], [7]),
    "under a condition": (
        f"{_IF_NEGATIVE}\n%w = memref.load %m[%c5, %c0] : memref<2x4xi8> // here\n}}\n{_LOAD}",
        [0],
        [-1],
    ),
    "in a loop": (
        f"""scf.for %j = %c0 to %i step %c1 {{
        %w = memref.load %m[%c0, %j] : memref<2x4xi8> // here
        }}
        {_LOAD}""",
        [-3, 0, 4],
        [5, 127],
    ),
    "dealloc": (
        f"""%b = memref.alloc() : memref<i8>
        {_IF_NEGATIVE} memref.dealloc %b : memref<i8> }}
        %v = memref.load %b[] : memref<i8> // here""",
        [0],
        [-1],
    ),
}


@pytest.mark.parametrize("name", DEPENDING_ON_DATA)
def test_debug_assertions_name_the_line(name):
    body, passing, failing = DEPENDING_ON_DATA[name]
    text = function(body)
    graph, plain = compiled(text, debug_assertions=True), compiled(text)
    for secret in passing:
        assert failed_lines(graph, M, secret) == []
        assert run(graph, M, secret) == run(plain, M, secret)
    for secret in failing:
        assert failed_lines(graph, M, secret) == [marked_line(text)]
    assert plain.signature.assertions == ()
    assert len(plain.nodes) < len(graph.nodes)


def test_a_check_that_cannot_fail_costs_nothing():
    text = function("%j = arith.andi %i, %c3 : index\n%v = memref.load %m[%c0, %j] : memref<2x4xi8>")
    assert compiled(text, debug_assertions=True).signature.assertions == ()


def test_an_unrolled_chain_of_updates_is_done_in_place():
    """An old version that is still read keeps its values. Copying each time would pass this limit."""
    tensor, count = "tensor<400xi8>", 60
    steps = [
        f"%i{n} = arith.constant {n} : index\n%t{n + 1} = tensor.insert %x into %t{n}[%i{n}] : {tensor}"
        for n in range(count)
    ]
    head = f"func.func @main(%t0: {tensor}, %x: i8) -> ({tensor}, i8) {{"
    tail = f"%old = tensor.extract %t9[%i9] : {tensor}\nreturn %t{count}, %old : {tensor}, i8 }}"
    graph = compiled("\n".join([head, *steps, tail]), limits=Limits(iterations=1000))
    assert run(graph, [1] * 400, 5) == [[5] * count + [1] * (400 - count), 1]


def test_a_histogram_adds_to_each_cell_and_loads_none():
    graph = compiled("""func.func @main(%bins: memref<4xi8>, %at: memref<3xi2>, %step: i8) {
      affine.for %i = 0 to 3 {
        %narrow = affine.load %at[%i] : memref<3xi2>
        %place = arith.index_castui %narrow : i2 to index
        %old = memref.load %bins[%place] : memref<4xi8>
        %new = arith.addi %step, %old : i8
        memref.store %new, %bins[%place] : memref<4xi8> }
      return }""")
    assert sum(node.op == Op.SELECT for node in graph.nodes) == 4 * 3
    assert run(graph, [1, 2, 3, 4], [1, -1, 1], 10) == [[1, 22, 3, 14]]
