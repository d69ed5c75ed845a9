"""HEIR's comb dialect, in the forms that it prints."""

import itertools

import pytest

from hwgen.ir.words_eval import evaluate
from tests.dataflow.programs import assert_refused, compiled, run

LUT = "coefficients = array<i8: 1, 2>, lookupTable = array<i8: 5, -1, 2, 7, 0, 3, 1, 6, 4, 4>"
ENTRIES = [5, 7, 2, 7, 0, 3, 1, 6, 4, 4]

# Of two bits each in %a and %b, and one each in %p and %q: the text, the result's width and its value.
CASES = [
    ("comb.add %a, %b, %a : i2", 2, lambda a, b, p, q: 2 * a + b),
    ("comb.mul bin %a, %b : i2", 2, lambda a, b, p, q: a * b),
    ("comb.and %a, %b {note} : i2", 2, lambda a, b, p, q: a & b),
    ("comb.or %a, %b : i2", 2, lambda a, b, p, q: a | b),
    ("comb.xor %a, %b : i2", 2, lambda a, b, p, q: a ^ b),
    ("comb.nand %a, %b : i2", 2, lambda a, b, p, q: ~(a & b)),
    ("comb.nor %p, %q : i1", 1, lambda a, b, p, q: ~(p | q)),
    ("comb.xnor %p, %q : i1", 1, lambda a, b, p, q: p == q),
    ("comb.inv %a : i2", 2, lambda a, b, p, q: ~a),
    ("comb.icmp bin ult %a, %b : i2", 1, lambda a, b, p, q: a < b),
    ("comb.icmp sge %a, %b : i2", 1, lambda a, b, p, q: a ^ 2 >= b ^ 2),
    ("comb.icmp wne %a, %b : i2", 1, lambda a, b, p, q: a != b),
    ('"comb.icmp"(%a, %b) <{predicate = 8 : i64, twoState}> : (i2, i2) -> i1', 1, lambda a, b, p, q: a > b),
    ("comb.parity %a : i2", 1, lambda a, b, p, q: a.bit_count()),
    ("comb.extract %a from 1 : (i2) -> i1", 1, lambda a, b, p, q: a >> 1),
    ("comb.concat %a, %p, %b : i2, i1, i2", 5, lambda a, b, p, q: a << 3 | p << 2 | b),
    ("comb.replicate %a : (i2) -> i6", 6, lambda a, b, p, q: a * 0b010101),
    ("comb.mux %p, %a, %b : i2", 2, lambda a, b, p, q: a if p else b),
    ("comb.truth_table %p, %q -> 4 : ui4", 1, lambda a, b, p, q: p and not q),
    ("comb.truth_table %p, %q, %p -> 161 : ui8 {note}", 1, lambda a, b, p, q: p or not q),
    ("comb.truth_table %p, %q -> [false, true, false, false]", 1, lambda a, b, p, q: q and not p),
    (
        '"comb.truth_table"(%p, %q) <{lookupTable = 11 : ui4}> : (i1, i1) -> i1',
        1,
        lambda a, b, p, q: q or not p,
    ),
    (f"comb.lut %a, %b {{{LUT}}} : (i2, i2) -> i3", 3, lambda a, b, p, q: ENTRIES[a + 2 * b]),
    (
        "comb.lut %p, %a <coefficients = [4, 1], lookupTable = [5, -1, 2, 7, 0, 3, 1, 6]> : (i1, i2) -> i3",
        3,
        lambda a, b, p, q: ENTRIES[4 * p + a],
    ),
]


def program(text, width):
    head = f"func.func @main(%a: i2, %b: i2, %p: i1, %q: i1) -> i{width}"
    return f"{head} {{\n%r = {text} // here\nreturn %r : i{width} }}"


@pytest.mark.parametrize(("text", "width", "expected"), CASES, ids=[case[0] for case in CASES])
def test_every_input(text, width, expected):
    graph = compiled(program(text, width), debug_assertions=True)
    for inputs in itertools.product(range(4), range(4), range(2), range(2)):
        assert evaluate(graph, inputs) == [expected(*inputs) % (1 << width)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("comb.truth_table %p, %q -> 4 : ui8", "needs 4 entries, not 8"),
        ("comb.extract %a from 2 : (i2) -> i1", "reaches outside its i2"),
        (
            "comb.lut %p {lookupTable = [0, 1]} : (i1) -> i1",
            "operands or attributes that comb does not allow",
        ),
        ('"comb.and"(%a, %b) : (i2, i2) -> i1', "gives i2, not i1"),
        ("comb.shl %p, %q : i1", "unsupported operator comb.shl"),
    ],
)
def test_refused(text, reason):
    assert_refused(program(text, 1), reason)


def cast(old, new):
    return f"""func.func @main(%x: !secret.secret<{old}>) -> !secret.secret<{new}> {{
      %y = secret.cast %x : !secret.secret<{old}> to !secret.secret<{new}> // here
      return %y : !secret.secret<{new}> }}"""


def test_a_cast_keeps_the_bits_lowest_first():
    assert run(compiled(cast("i4", "tensor<4xi1>")), 0b0011) == [[1, 1, 0, 0]]
    assert run(compiled(cast("memref<2x2xi1>", "i4")), [[0, 1], [1, 0]]) == [0b0110]
    assert run(compiled(cast("tensor<3xi4>", "memref<2xi6>")), [1, 6, 5]) == [[0b100001 - 64, 0b010101]]
    assert_refused(cast("i4", "tensor<5xi1>"), "differ in their number of bits")
