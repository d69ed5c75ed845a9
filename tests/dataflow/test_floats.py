"""Float operations, as word graphs, against NumPy."""

import itertools
import operator

import numpy as np
import pytest

from hwgen.ir.words_eval import evaluate
from tests.dataflow.programs import assert_refused, compiled, run


def extreme(choose, join_zeros):
    """NumPy leaves the order of the two zeros open; arith does not."""

    def oracle(a, b):
        bits = f"u{a.itemsize}"
        return np.where(a == b, join_zeros(a.view(bits), b.view(bits)).view(a.dtype), choose(a, b))

    return oracle


def quiet(x):
    return np.where(np.isnan(x), x.dtype.type("nan"), x)


def rounded_away(x):
    return np.where(np.abs(x - np.trunc(x)) >= 0.5, np.trunc(x) + np.sign(x), np.trunc(x))


def is_normal(x):
    return np.isfinite(x) & (np.abs(x) >= np.finfo(x.dtype).tiny)


ORDERED = {
    "eq": operator.eq,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
    "ne": operator.ne,
}
ORACLES = {
    "arith.addf %a, %b": np.add,
    "arith.subf %a, %b": np.subtract,
    "arith.mulf %a, %b": np.multiply,
    "arith.divf %a, %b": np.divide,
    "arith.remf %a, %b": np.fmod,
    "arith.maximumf %a, %b": extreme(np.maximum, np.bitwise_and),
    "arith.minimumf %a, %b": extreme(np.minimum, np.bitwise_or),
    "arith.maxnumf %a, %b": extreme(np.fmax, np.bitwise_and),
    "arith.minnumf %a, %b": extreme(np.fmin, np.bitwise_or),
    "math.copysign %a, %b": np.copysign,
    "math.clampf %a to [%b, %b]": lambda a, b: np.where(np.isnan(a), a, b),
    "arith.negf %a": lambda a, _: -a,
    "arith.flush_denormals %a": lambda a, _: np.where(np.isfinite(a) & ~is_normal(a), a * 0, a),
    "math.absf %a": lambda a, _: np.abs(a),
    "math.floor %a": lambda a, _: np.floor(a),
    "math.ceil %a": lambda a, _: np.ceil(a),
    "math.trunc %a": lambda a, _: np.trunc(a),
    "math.roundeven %a": lambda a, _: np.rint(a),
    "math.round %a": lambda a, _: rounded_away(a),
    "math.isnan %a": lambda a, _: np.isnan(a),
    "math.isinf %a": lambda a, _: np.isinf(a),
    "math.isfinite %a": lambda a, _: np.isfinite(a),
    "math.isnormal %a": lambda a, _: is_normal(a),
    "arith.cmpf ord, %a, %b": lambda a, b: (a == a) & (b == b),
    "arith.cmpf uno, %a, %b": lambda a, b: (a != a) | (b != b),
    **{
        f"arith.cmpf o{name}, %a, %b": lambda a, b, f=f: f(a, b) & (a == a) & (b == b)
        for name, f in ORDERED.items()
    },
    **{
        f"arith.cmpf u{name}, %a, %b": lambda a, b, f=f: f(a, b) | (a != a) | (b != b)
        for name, f in ORDERED.items()
    },
}


def pairs(dtype):
    info = np.finfo(dtype)
    sizes = [
        0,
        info.smallest_subnormal,
        3 * info.smallest_subnormal,
        info.tiny,
        0.5,
        1 + info.eps,
        2.5,
        info.max,
    ]
    corners = np.array([*sizes, np.inf, np.nan], dtype)
    grid = np.array(list(itertools.product([*corners, *-corners], repeat=2)), dtype)
    drawn = np.frombuffer(np.random.default_rng(1).bytes(400 * info.bits // 8), dtype).reshape(-1, 2)
    return np.concatenate([grid, quiet(drawn)]).T.copy()


@pytest.mark.parametrize("width", [16, 32])
def test_every_operation(width):
    type_, (a, b) = f"f{width}", pairs(f"f{width // 8}")
    with np.errstate(all="ignore"):
        expected = [oracle(a, b) for oracle in ORACLES.values()]
    types = ", ".join("i1" if column.dtype == bool else type_ for column in expected)
    body = "\n".join(f"%r{index} = {text} : {type_}" for index, text in enumerate(ORACLES))
    names = ", ".join(f"%r{index}" for index in range(len(ORACLES)))
    graph = compiled(
        f"func.func @main(%a: {type_}, %b: {type_}) -> ({types}) {{\n{body}\nreturn {names} : {types} }}"
    )

    bits = f"u{width // 8}"
    found = np.array([evaluate(graph, pair) for pair in zip(a.view(bits), b.view(bits), strict=True)], bits).T
    for text, words, column in zip(ORACLES, found, expected, strict=True):
        if column.dtype != bool:
            words, column = quiet(words.view(a.dtype)).view(bits), quiet(column).view(bits)
        assert words.tolist() == column.tolist(), text


def test_conversions_round_once():
    graph = compiled("""func.func @main(%x: f32, %n: i64) -> (bf16, f16, f32, f32, i8, bf16) {
      %b = arith.truncf %x : f32 to bf16
      %h = arith.truncf %x : f32 to f16
      %s = arith.sitofp %n : i64 to f32
      %u = arith.uitofp %n : i64 to f32
      %i = arith.fptosi %x : f32 to i8
      %c = arith.convertf %h : f16 to bf16
      return %b, %h, %s, %u, %i, %c : bf16, f16, f32, f32, i8, bf16 }""")
    # By way of a double, the integer's last 1 would be lost and the tie would round down.
    just_over_a_tie = 2**60 + 2**36 + 1
    assert run(graph, 1 + 2**-8, just_over_a_tie) == [1, 1 + 2**-8, 2**60 + 2**37, 2**60 + 2**37, 1, 1]
    assert run(graph, -65520.0, -1) == [-65536, -np.inf, -1, 2**64, -128, -np.inf]


def test_other_rounding_modes_are_refused():
    text = """func.func @main(%x: f32) -> f16 {
      %h = arith.truncf %x upward : f32 to f16 // here
      return %h : f16 }"""
    assert_refused(text, "rounding mode")
