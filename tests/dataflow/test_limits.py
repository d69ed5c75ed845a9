"""A program just past each default limit is refused, by a process that has 20 s of CPU and 4 GB."""

import pytest

from hwgen.ir.limits import Limits
from tests.dataflow.programs import compiled, run
from tests.limited import refusal

LIMITS = Limits()


def argument(size):
    return f"func.func @main(%x: memref<{size}xi8>) {{ return }}"


def function(body, others=""):
    return f"func.func @main(%x: i8) -> i8 {{\n{body}\nreturn %x : i8 }}\n{others}"


def calls(depth):
    """`depth` calls, each within the last."""
    call = "%r = call @f{}(%x) : (i8) -> i8".format
    chain = [
        function(call(n + 1) * (n < depth)).replace("@main", f"private @f{n}") for n in range(1, depth + 1)
    ]
    return function(call(1), "".join(chain))


def regions(depth):
    return function("scf.execute_region {\n" * (depth - 1) + "scf.yield }\n" * (depth - 1))


def summing(rows, columns):
    return function(f"""%r = affine.for %i = 0 to {rows} iter_args(%a = %x) -> i8 {{
      %s = affine.for %j = 0 to {columns} iter_args(%b = %a) -> i8 {{
        %c = arith.addi %b, %x : i8
        affine.yield %c : i8 }}
      affine.yield %s : i8 }}""")


def counting(rounds):
    return function(f"""%zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %stop = arith.constant {rounds} : i32
      %r = scf.while (%i = %zero) : (i32) -> i32 {{
        %going = arith.cmpi ult, %i, %stop : i32
        scf.condition(%going) %i : i32
      }} do {{ ^bb0(%i: i32):
        %next = arith.addi %i, %one : i32
        scf.yield %next : i32 }}""")


def sorting(size):
    types = f"(tensor<{size}xi8>, tensor<{size}xi32>)"
    return f"""func.func @main(%x: tensor<{size}xi8>) -> {types} {{
      %v, %i = chlo.top_k(%x, k = {size}) : tensor<{size}xi8> -> {types}
      return %v, %i : {types[1:-1]} }}"""


PAST = {
    "elements of an argument": (argument(LIMITS.elements + 1), "--max-elements"),
    "elements of a buffer": (
        function(f"""%n = arith.constant {LIMITS.elements + 1} : index
          %m = memref.alloc(%n) : memref<?xi8>"""),
        "--max-elements",
    ),
    "word operations": (argument(LIMITS.gates // 8 + 1), "--max-gates"),
    "comparators": (sorting(38_000), "sorting 38,000 elements"),
    "regions": (regions(LIMITS.nesting + 1), "--max-nesting"),
    "calls": (calls(LIMITS.nesting + 1), "--max-nesting"),
    "rounds": (function(f"affine.for %i = 0 to {LIMITS.iterations + 1} {{ }}"), "--max-iterations"),
    "rounds of a sum": (summing(10_000, LIMITS.iterations // 10_000), "--max-iterations"),
    "rounds of a while loop": (counting(LIMITS.iterations // 500 + 1), "--max-iterations"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST)
def test_just_past_a_limit(name, tmp_path):
    text, expected = PAST[name]
    (tmp_path / "program.mlir").write_text(text)
    message = refusal("compile", tmp_path / "program.mlir", "-o", tmp_path / "out")
    assert "program.mlir:" in message and expected in message


@pytest.mark.parametrize(
    "text",
    [regions(LIMITS.nesting), calls(LIMITS.nesting), counting(LIMITS.iterations // 500)],
    ids=["regions", "calls", "while"],
)
def test_just_within_a_limit(text):
    assert run(compiled(text), 3) == [3]
