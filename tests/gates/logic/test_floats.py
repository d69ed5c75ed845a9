"""The mapped float circuits against NumPy, bit for bit."""

import itertools

import numpy as np
import pytest

from hwgen.gates.logic import map_product_rounding, map_subcircuit
from hwgen.ir.words import Op
from hwgen.tfhe import named
from tests.gates.logic.graphs import one_operation, run_words

F32, F16, BF16 = (32, 8), (16, 5), (16, 8)
ARITHMETIC = {Op.FADD: np.add, Op.FMUL: np.multiply, Op.FDIV: np.divide}
PREDICATES = {Op.FEQ: np.equal, Op.FLT: np.less, Op.FUNORDERED: lambda a, b: np.isnan(a) | np.isnan(b)}
ROUNDINGS = {
    "even": np.rint,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "away": lambda x: np.trunc(x.astype(float) + np.copysign(0.5, x)),
}
CHUNK = 100_000
slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def decoded(words, form):
    if form == F16:
        return words.astype(np.uint16).view(np.float16)
    return (words << 32 - form[0]).astype(np.uint32).view(np.float32)


def encoded(values, form):
    """NumPy has no bf16. It is the top half of an f32, which is precise enough to round twice."""
    values = np.where(np.isnan(values), np.nan, values)
    if form == F16:
        return values.astype(np.float16).view(np.uint16)
    words = values.astype(np.float32).view(np.uint32).astype(np.uint64)
    return words if form == F32 else words + 0x7FFF + (words >> 16 & 1) >> 16


def corners(form):
    width, exponent = form
    bits, bias = width - 1 - exponent, 2 ** (exponent - 1) - 1
    fields = [
        0,
        1,
        2,
        bits,
        bias - bits - 2,
        bias - 2,
        bias - 1,
        bias,
        bias + 1,
        bias + bits,
        2 * bias,
        2 * bias + 1,
    ]
    fractions = [0, 1, 2, 3, 2 ** (bits - 1), 2 ** (bits - 1) + 1, 2**bits - 2, 2**bits - 1]
    combinations = itertools.product([0, 1], fields, fractions)
    return np.array([sign << width - 1 | field << bits | low for sign, field, low in combinations], np.uint64)


def pairs(form, count):
    """Every pair of corners, then random pairs: uniform ones seldom cancel, tie or come out subnormal."""
    yield [axis.ravel() for axis in np.meshgrid(corners(form), corners(form))]
    width, exponent = form
    bits, rng = width - 1 - exponent, np.random.default_rng(width + exponent)
    for _ in range(count // CHUNK):
        a, b = rng.integers(0, 2**width, (2, CHUNK), dtype=np.uint64)
        kind, short = rng.integers(0, 4, CHUNK), rng.integers(0, bits + 4, (2, CHUNK), dtype=np.uint64)
        near = a ^ b & (2 ** (width - 1) | (1 << short[0]) - 1)
        subnormal = b & 2 ** (width - 1) | (b & 2**bits - 1) >> short[0]
        yield (
            np.where(kind == 3, a >> short[1] << short[1], a),
            np.choose(kind, [b, near, subnormal, b >> short[0] << short[0]]),
        )


def assert_same(got, expected, *operands):
    for at in np.flatnonzero(got != expected)[:1]:
        pytest.fail(
            f"{[hex(words[at]) for words in operands]} gives {got[at]:#x}, not {int(expected[at]):#x}"
        )


def assert_pairs(op, form, slots, count):
    width = form[0] if op in ARITHMETIC else 1
    netlist = map_subcircuit(one_operation(op, width, [form[0]] * 2, form[1]), named(None, slots))
    for a, b in pairs(form, count):
        result = (ARITHMETIC | PREDICATES)[op](decoded(a, form), decoded(b, form))
        assert_same(*run_words(netlist, a, b), encoded(result, form) if width > 1 else result, a, b)


@pytest.mark.parametrize(("op", "form", "slots"), [(Op.FADD, F32, 8), (Op.FMUL, F16, 4), (Op.FDIV, BF16, 4)])
def test_corners_and_some_random_pairs(op, form, slots):
    assert_pairs(op, form, slots, CHUNK)


@slow
@pytest.mark.parametrize("op", ARITHMETIC | PREDICATES, ids=lambda op: op.name)
@pytest.mark.parametrize(("form", "slots"), [(F32, 4), (F16, 8), (BF16, 2)], ids=["f32", "f16", "bf16"])
def test_corners_and_a_million_random_pairs(op, form, slots):
    assert_pairs(op, form, slots, 1_000_000)


def test_rounding_a_product_that_was_made_elsewhere():
    netlist = map_product_rounding(*F16, named(None, 4))
    for a, b in pairs(F16, CHUNK):
        x, y = (words & 1023 | (words & 0x7C00 != 0).astype(np.uint64) << 10 for words in (a, b))
        assert_same(*run_words(netlist, a, b, x * y), encoded(decoded(a, F16) * decoded(b, F16), F16), a, b)


def one_operand(op, width, form, attr):
    """Every word of 16 bits, and of 32 a sample."""
    words = (
        np.arange(2**16, dtype=np.uint64) if form[0] == 16 else np.hstack([b for _, b in pairs(form, CHUNK)])
    )
    return words, *run_words(map_subcircuit(one_operation(op, width, [form[0]], attr), named(None, 4)), words)


@slow
@pytest.mark.parametrize("mode", ROUNDINGS)
def test_rounding_to_whole_numbers(mode):
    words, got = one_operand(Op.FROUND, 32, F32, (8, mode))
    assert_same(got, encoded(ROUNDINGS[mode](decoded(words, F32)), F32), words)


@slow
@pytest.mark.parametrize(("source", "target"), list(itertools.permutations([F32, F16, BF16], 2)))
def test_conversions_between_floats(source, target):
    words, got = one_operand(Op.FCONVERT, target[0], source, (source[1], target[1]))
    assert_same(got, encoded(decoded(words, source), target), words)


@slow
@pytest.mark.parametrize("kind", [np.int32, np.uint32])
@pytest.mark.parametrize("form", [F32, F16])
def test_conversions_to_and_from_integers(form, kind):
    limits = np.iinfo(kind)
    words, got = one_operand(Op.FTOS if limits.min else Op.FTOU, 32, form, form[1])
    whole = np.nan_to_num(decoded(words, form).astype(float)).clip(limits.min, limits.max).astype(kind)
    assert_same(got, whole.view(np.uint32), words)
    words, got = one_operand(Op.STOF if limits.min else Op.UTOF, form[0], F32, form[1])
    assert_same(got, encoded(words.astype(kind).astype(float), form), words)
