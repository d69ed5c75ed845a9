"""Loops, branches and calls, and the limits on them."""

import math

import pytest

from hwgen.ir.limits import Limits
from tests.dataflow.programs import assert_refused, compiled, run


def function(body, width=8, result="%r"):
    numbers = " ".join(
        f"%k{n} = arith.constant {n} : i{width} %c{n} = arith.constant {n} : index" for n in range(5)
    )
    body = body.replace("!w", f"i{width}")
    return f"func.func @main(%x: i{width}) -> i{width} {{\n{numbers}\n{body}\nreturn {result} : i{width}\n}}"


def while_loop(condition, step, width=8):
    """Counts the rounds in which `%v` is stepped to `%w`."""
    body = f"""%r:2 = scf.while (%v = %x, %n = %k0) : (!w, !w) -> (!w, !w) {{ // here
      {condition}
      scf.condition(%go) %v, %n : !w, !w
    }} do {{ ^bb0(%v: !w, %n: !w):
      {step}
      %more = arith.addi %n, %k1 : !w
      scf.yield %w, %more : !w, !w
    }}"""
    return function(body, width, "%r#1")


_NONZERO = "%go = arith.cmpi ne, %v, %k0 : !w"
PROGRAMS = {
    "bit length": (while_loop(_NONZERO, "%w = arith.shrui %v, %k1 : !w"), lambda x: (x % 256).bit_length()),
    "count down": (while_loop(_NONZERO, "%w = arith.subi %v, %k1 : !w"), lambda x: x),
    "digits": (
        while_loop("%go = arith.cmpi sgt, %v, %k0 : !w", "%w = arith.divsi %v, %k3 : !w"),
        lambda x: sum(x >= 3**k for k in range(6)),
    ),
    "early exit": (
        while_loop(
            "%a = arith.cmpi ne, %v, %k0 : !w %b = arith.cmpi ult, %n, %k4 : !w %go = arith.andi %a, %b : i1",
            "%w = arith.muli %v, %k4 : !w",
        ),
        lambda x: sum(x * 4**k % 256 != 0 for k in range(4)),
    ),
    "counter near the end of its type": (
        function("""%top = arith.constant 127 : !w
        %r = scf.for %i = %x to %top step %k4 iter_args(%n = %k0) -> !w : !w {
          %m = arith.addi %n, %k1 : !w
          scf.yield %m : !w }"""),
        lambda x: len(range(x, 127, 4)),
    ),
    "unsigned bounds": (
        function("""%r = scf.for unsigned %i = %k1 to %x step %k3 iter_args(%n = %k0) -> !w : !w {
          scf.yield %i : !w }"""),
        lambda x: max(range(1, x % 256, 3), default=0),
    ),
    "switch": (
        function("""%i = arith.index_cast %x : !w to index
        %r = scf.index_switch %i -> !w
          case -2 { scf.yield %k1 : !w } case 5 { scf.yield %k2 : !w } default { scf.yield %x : !w }"""),
        lambda x: {-2: 1, 5: 2}.get(x, x),
    ),
    "affine": (
        function("""%i = arith.index_cast %x : !w to index
        %r = affine.for %j = max affine_map<()[s] -> (s floordiv 16, -2)>()[%i] to 3
            iter_args(%n = %k0) -> !w {
          %m = affine.if affine_set<(d) : (d mod 2 == 0)>(%j) -> !w {
            affine.yield %k3 : !w } else { affine.yield %k1 : !w }
          %s = arith.addi %n, %m : !w
          affine.yield %s : !w }"""),
        lambda x: sum(1 if j % 2 else 3 for j in range(max(x // 16, -2), 3)),
    ),
    "parallel": (
        function("""%r = affine.parallel (%i, %j) = (0, 0) to (2, 3) reduce ("addi") -> !w {
          %k = index.casts %j : index to !w
          %p = arith.muli %x, %k : !w
          affine.yield %p : !w }"""),
        lambda x: 6 * x,
    ),
    "forall on tensors": (
        function("""%t = tensor.splat %x : tensor<3x!w>
        %u = scf.forall (%i) in (2) shared_outs(%o = %t) -> tensor<3x!w> {
          %one = tensor.from_elements %k1 : tensor<1x!w>
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %one into %o[%i] [1] [1] : tensor<1x!w> into tensor<3x!w> } }
        %a = tensor.extract %u[%c1] : tensor<3x!w>
        %b = tensor.extract %u[%c2] : tensor<3x!w>
        %r = arith.subi %a, %b : !w"""),
        lambda x: 1 - x,
    ),
    "tensors in a secret loop": (
        function("""%n = arith.minui %x, %k4 : !w
        %t = tensor.from_elements %k1, %k1 : tensor<2x!w>
        %u = scf.for %i = %k0 to %n step %k1 iter_args(%a = %t) -> tensor<2x!w> : !w {
          %p = tensor.extract %a[%c0] : tensor<2x!w>
          %q = tensor.extract %a[%c1] : tensor<2x!w>
          %s = arith.addi %p, %q : !w
          %b = tensor.from_elements %q, %s : tensor<2x!w>
          scf.yield %b : tensor<2x!w> }
        %r = tensor.extract %u[%c1] : tensor<2x!w>"""),
        lambda x: (1, 2, 3, 5, 8)[min(x % 256, 4)],
    ),
    "branches": (
        function("""%negative = arith.cmpi slt, %x, %k0 : !w
        cf.cond_br %negative, ^flip, ^done(%x : !w)
        ^flip: %y = arith.subi %k1, %x : !w
        cf.br ^done(%y : !w)
        ^done(%r: !w):"""),
        lambda x: 1 - x if x < 0 else x,
    ),
    "recursion that the ranges end": (
        function("""%zero = arith.cmpi eq, %x, %k0 : !w
        %r = scf.if %zero -> !w { scf.yield %k0 : !w } else {
          %half = arith.shrui %x, %k1 : !w
          %rest = func.call @main(%half) : (!w) -> !w
          %sum = arith.addi %rest, %k1 : !w
          scf.yield %sum : !w }"""),
        lambda x: (x % 256).bit_length(),
    ),
    "power": (function("%r = math.ipowi %x, %k3 : !w"), lambda x: x**3),
    "secret power": (function("%r = math.ipowi %k3, %x : !w"), lambda x: 3**x if x >= 0 else 0),
    "borrow": (
        function("%d, %b = arith.subui_extended %x, %k4 : !w, i1\n%r = arith.select %b, %k1, %d : !w"),
        lambda x: 1 if 0 <= x < 4 else x - 4,
    ),
    "carry": (
        function("%d, %b = arith.addui_extended %x, %k4 : !w, i1\n%r = arith.select %b, %k1, %d : !w"),
        lambda x: 1 if -4 <= x < 0 else x + 4,
    ),
    "index dialect": (
        function("""%i = index.casts %x : !w to index
        %m = index.constant -3
        %q = index.ceildivs %i, %m
        %same = index.cmp eq(%q, %c1)
        %less = index.cmp slt(%q, %c0)
        %t = index.casts %q : index to !w
        %u = arith.select %less, %k4, %t : !w
        %r = arith.select %same, %k3, %u : !w"""),
        lambda x: 3 if math.ceil(x / -3) == 1 else 4 if math.ceil(x / -3) < 0 else math.ceil(x / -3),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_input(name):
    text, expected = PROGRAMS[name]
    graph = compiled(text)
    for x in [*range(-128, 128, 5), *range(-5, 6), 126]:
        assert run(graph, x)[0] % 256 == expected(x) % 256, x


def counted(stop, body="%s = arith.muli %n, %n : !w", start="%k0"):
    return f"""%r = scf.for %i = {start} to {stop} step %k1 iter_args(%n = %x) -> !w : !w {{ // here
      {body}
      scf.yield %s : !w }}"""


def test_a_bound_comes_from_an_enclosing_condition_or_from_the_start():
    guarded = f"""%small = arith.cmpi ult, %x, %k4 : !w
    %g = scf.if %small -> !w {{ {counted("%x")} scf.yield %r : !w }} else {{ scf.yield %k0 : !w }}"""
    assert [run(compiled(function(guarded, 32, "%g")), x) for x in (2, 3, 4)] == [[2**4], [3**8], [0]]
    window = compiled(function("%end = arith.addi %x, %k2 : !w\n" + counted("%end", start="%x"), 32))
    assert [run(window, x) for x in (-3, 2**31 - 1)] == [[81], [2**31 - 1]]


def test_loops_without_a_bound_are_refused():
    assert_refused(function(counted("%x"), 32), "depends on secret data and has no bound")
    assert_refused(while_loop(_NONZERO, "%w = arith.muli %v, %k3 : !w", 32), "secret data and has no bound")
    assert_refused(while_loop("%go = arith.constant true", "%w = arith.addi %k0, %k0 : !w"), "does not end")
    assert_refused(function(counted("%k4").replace("step %k1", "step %k0")), "step is not positive")


def nest(depth, trips, body="%s = arith.muli %x, %x : !w"):
    heads = [f"affine.for %i{level} = 0 to {trips} {{" for level in range(depth)]
    return function("\n".join(heads) + f" // here\n{body}\n" + "}" * depth, result="%x")


def test_the_iteration_limit_is_seen_before_the_loops_run():
    assert "--max-iterations" in assert_refused(nest(3, 1000), "1,000,000,000 iterations").hint
    assert_refused(nest(2, 10), "limit of 99", limits=Limits(iterations=99))
    assert run(compiled(nest(2, 10), limits=Limits(iterations=120)), 3) == [3]


def test_the_gate_limit_is_seen_from_a_loops_rate():
    text = function("%big = arith.constant 40000000 : !w\n" + counted("%big"), 32)
    assert "--max-gates" in assert_refused(text, "about 40,000,001 word operations").hint


def test_the_nesting_limit():
    assert "--max-nesting" in assert_refused(nest(64, 1), "nest more than 64").hint
    assert run(compiled(nest(300, 1), limits=Limits(nesting=400)), 3) == [3]
    assert_refused(function("%r = func.call @main(%x) : (!w) -> !w // here"), "calls nest more than 64")


def test_calls_that_double_are_counted_before_they_run():
    call = "func.call @f{0}() : () -> ()"
    callers = [
        f"func.func private @f{n}() {{ {call.format(n + 1)} {call.format(n + 1)} return }}" for n in range(40)
    ]
    text = "\n".join(
        ["func.func @main() { // here", call.format(0), "return }", *callers, "func.func @f40() { return }"]
    )
    assert_refused(text, "iterations, more than the limit")


@pytest.mark.parametrize(
    "line",
    [
        "%t = tensor.splat %x : tensor<100000x100000x!w>",
        "%t = arith.constant dense<1> : tensor<100000x100000x!w>",
        "%n = arith.constant 100000 : index %t = memref.alloc(%n, %n) : memref<?x?x!w>",
    ],
)
def test_the_element_limit(line):
    assert (
        "--max-elements"
        in assert_refused(function(f"{line} // here", result="%x"), "10,000,000,000 elements").hint
    )


def test_a_function_with_no_body():
    text = function("%r = func.call @far(%x) : (!w) -> !w // here") + "func.func private @far(i8) -> i8"
    assert_refused(text, "@far is declared but has no body")
