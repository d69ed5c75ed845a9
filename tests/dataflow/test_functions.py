"""The float functions: narrow floats against the C library in doubles, and wide ones against mpmath."""

import functools
import math
import random

import numpy as np
import pytest
from mpmath import mp

from hwgen.dataflow.builder import Builder
from hwgen.dataflow.floats import Floats
from hwgen.dataflow.functions import BOUNDS, FUNCTIONS
from hwgen.dataflow.functions.parts import Parts
from hwgen.errors import Location
from hwgen.gates import check, map_graph
from hwgen.ir.floats import decode, encode
from hwgen.ir.signature import BF16, F16, F32, Element, Port, Signature
from hwgen.ir.words import Op, Source
from hwgen.ir.words_eval import apply, evaluate
from hwgen.tfhe import named
from tests.dataflow.programs import compiled
from tests.gates.logic.graphs import run_words

F64 = Element("float", 64, 11)

DOUBLE = {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    # The usual form overflows where the result is still a subnormal double.
    "logistic": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x))),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "powf": np.power,
}
PRECISE = {
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "logistic": lambda x: 1 / (1 + mp.exp(-x)),
    "powf": mp.power,
}
# Each function's names, apart from that in the math dialect.
SPELLINGS = {name: [] for name in FUNCTIONS} | {
    "sqrt": ["stablehlo.sqrt"],
    "rsqrt": ["stablehlo.rsqrt", "tosa.rsqrt"],
    "cbrt": ["stablehlo.cbrt"],
    "exp": ["stablehlo.exponential", "tosa.exp"],
    "expm1": ["stablehlo.exponential_minus_one"],
    "log": ["stablehlo.log", "tosa.log"],
    "log1p": ["stablehlo.log_plus_one"],
    "powf": ["stablehlo.power", "tosa.pow"],
    "tanh": ["stablehlo.tanh", "tosa.tanh"],
    "logistic": ["stablehlo.logistic", "tosa.sigmoid"],
    "erf": ["chlo.erf", "tosa.erf"],
    "erfc": ["chlo.erfc"],
    "sin": ["stablehlo.sine", "tosa.sin"],
    "cos": ["stablehlo.cosine", "tosa.cos"],
    "tan": ["stablehlo.tan"],
    "atan": ["chlo.atan"],
    "atan2": ["stablehlo.atan2"],
}


def arity(name):
    return 2 if name in ("powf", "atan2") else 1


@functools.cache
def graph_of(name, element):
    builder = Builder([Source(name, Location(""))])
    floats = Floats(builder, element)
    result = FUNCTIONS[name](*(Parts(floats, builder.input(element.width, i)) for i in range(arity(name))))
    ports = tuple(Port(f"arg{i}", element) for i in range(arity(name)))
    return builder.finish(Signature(name, ports, (Port("result", element),)), [(result, element.width)])


def evaluate_all(graph, columns):
    """`words_eval.evaluate` on many vectors, with the commonest operations as array operations."""
    quick = {
        Op.ADD: np.add,
        Op.SUB: np.subtract,
        Op.MUL: np.multiply,
        Op.AND: np.bitwise_and,
        Op.OR: np.bitwise_or,
    }
    quick |= {Op.XOR: np.bitwise_xor, Op.SHL: np.left_shift, Op.SHRU: np.right_shift, Op.TRUNC: lambda a: a}
    last = {arg: index for index, node in enumerate(graph.nodes) for arg in node.args}
    values = {}
    for index, (op, width, args, attr) in enumerate(graph.nodes):
        operands, inner = [values[arg] for arg in args], args and graph.nodes[args[0]].width
        if not args:
            value = np.array(columns[attr] if op == Op.INPUT else [attr], object)
        elif op in quick:
            value = quick[op](*operands) & (1 << width) - 1
        elif op == Op.ZEXT:
            (value,) = operands
        elif op == Op.SELECT:
            value = np.where(*operands)
        elif op == Op.SHRS:
            value = (operands[0] ^ 1 << width - 1) - (1 << width - 1) >> operands[1] & (1 << width) - 1
        else:
            one = functools.lru_cache(None)(lambda *words: apply(op, width, inner, words, attr))  # noqa: B023
            value = np.frompyfunc(one, len(args), 1)(*operands)
        values[index] = value
        for arg in set(args):
            if last[arg] == index:
                del values[arg]
    return values[graph.outputs[0]].tolist()


def errors(name, element, columns):
    """Each result's error in ulps. It is infinite where a special value or a zero's sign is wrong."""
    number = functools.partial(decode, width=element.width, exponent=element.exponent)
    found = np.array(list(map(number, evaluate_all(graph_of(name, element), columns))))
    arguments = [np.array(list(map(number, column))) for column in columns]
    digits, top = element.width - element.exponent, 1 << element.exponent - 1
    with np.errstate(all="ignore"):
        expected = (DOUBLE.get(name) or getattr(np, name))(*arguments)
        unit = np.ldexp(1.0, np.maximum(np.frexp(expected)[1] - (expected == 0) * top, 3 - top) - digits)
        # Past the largest float, an infinity stands for the next power of two.
        limit = np.ldexp(1.0, top)
        near = np.clip(found, -limit, limit)
        error = np.where(found == expected, 0, np.abs(near - np.clip(expected, -limit, limit)) / unit)
        wrong_kind = (np.isinf(expected) & ~np.isinf(found)) | (np.signbit(found) != np.signbit(expected))
    if element.width > 16:
        with mp.workprec(160):
            for i in np.flatnonzero(np.isfinite(found * expected) & (expected != 0)):
                if all(0 < abs(a[i]) < math.inf for a in arguments) and (
                    name[:3] != "erf" or abs(arguments[0][i]) < 99
                ):
                    exact = (PRECISE.get(name) or getattr(mp, name))(*(mp.mpf(a[i]) for a in arguments))
                    error[i] = abs(mp.mpf(found[i]) - exact) / mp.mpf(unit[i])
    error[wrong_kind | np.isnan(error)] = math.inf
    error[np.isnan(expected) & np.isnan(found)] = 0
    return error


def assert_within_bound(name, element, columns):
    error = errors(name, element, columns)
    worst = int(error.argmax())
    arguments = [decode(column[worst], element.width, element.exponent) for column in columns]
    assert error[worst] <= BOUNDS[name], f"{name}{arguments} in {element} is {error[worst]} ulps out"


def corners(element):
    """Zeros, subnormals, the ends of each function's ranges, infinities and NaN, with their neighbours."""
    top, digits = 1 << element.exponent - 1, element.width - element.exponent
    ends = [top, top - 2, top + digits - 3, top + digits - 2]
    sizes = [
        0,
        2.0 ** (2 - top),
        2.0 ** -(1 + digits // 2),
        0.5,
        0.75,
        1,
        1.5,
        2,
        3,
        4,
        8,
        16,
        2 * top,
        math.inf,
    ]
    sizes += [
        *ends,
        *(end * math.log(2) for end in ends),
        *(n * math.pi / 2 for n in range(1, 5)),
        2.0**digits,
    ]
    # The f32 and the f64 that are nearest to a multiple of pi/2.
    sizes += [16367173 * 2.0**72, 6381956970095103 * 2.0**797]
    words = {encode(size, element.width, element.exponent) + step for size in sizes for step in (-1, 0, 1)}
    return sorted(word | sign << element.width - 1 for word in words - {-1} for sign in (0, 1))


def samples(name, element, count):
    rng, ends = random.Random(name), corners(element)

    def draw(scale):
        number = rng.choice(
            [rng.gauss(0, scale), rng.gauss(0, 10 * scale), 1 + rng.gauss(0, 4.0 ** -rng.randrange(12))]
        )
        return rng.choice(
            [rng.getrandbits(element.width), *[encode(number, element.width, element.exponent)] * 3]
        )

    if arity(name) == 1:
        return [ends + [draw(3) for _ in range(count)]]
    pairs = [(a, b) for a in ends for b in ends]
    pairs = rng.sample(pairs, min(count, len(pairs))) + [(draw(3), draw(3)) for _ in range(count)]
    for _ in range(count // 2):
        # A power near overflow or underflow magnifies the logarithm's error most.
        base = abs(decode(word := draw(1) % (1 << element.width - 1), element.width, element.exponent))
        if 0 < base < math.inf and base != 1:
            exponent = rng.uniform(-1.2, 1) * 2 ** (element.exponent - 1) / math.log2(base)
            pairs.append((word, encode(exponent, element.width, element.exponent)))
    return list(zip(*pairs, strict=True))


@pytest.mark.parametrize("element", [F16, F32], ids=str)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_corners_and_random_values(name, element):
    assert_within_bound(name, element, samples(name, element, 300))


@pytest.mark.slow
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_f16_and_other_formats(name):
    """A second operand is drawn for each first, and a first for each second."""
    every = list(range(1 << 16))
    shuffled = random.Random(0).sample(every, len(every))
    assert_within_bound(name, F16, [every, shuffled][: arity(name)])
    for element, count in ((BF16, 2000), (F32, 2000), (F64, 200)):
        assert_within_bound(name, element, samples(name, element, count))


@pytest.mark.parametrize(
    ("name", "slots"),
    [("sqrt", 4), ("exp", 16), *(pytest.param(n, 8, marks=pytest.mark.slow) for n in FUNCTIONS)],
)
def test_gates_give_the_same_bits(name, slots):
    graph, columns, params = graph_of(name, F16), samples(name, F16, 200), named(None, slots)
    netlist = map_graph(graph, params)
    check(netlist, params)
    assert run_words(netlist, *columns)[0].tolist() == evaluate_all(graph, columns)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_dialect_gives_the_same_bits(name):
    spellings = SPELLINGS[name] + [f"math.{name}"] * (name != "logistic")
    type_, operands = "tensor<1xf16>", ["%x", "%y"][: arity(name)]
    kind = f"({', '.join([type_] * len(operands))}) -> {type_}"
    lines = "".join(f'%{i} = "{op}"({", ".join(operands)}) : {kind}\n' for i, op in enumerate(spellings))
    results, types = ", ".join(f"%{i}" for i in range(len(spellings))), ", ".join([type_] * len(spellings))
    graph = compiled(
        f"func.func @main(%x: {type_}, %y: {type_}) -> ({types}) {{ {lines} return {results} : {types} }}"
    )
    for words in list(zip(*samples(name, F16, 20), strict=True))[::5]:
        assert evaluate(graph, [*words, 0]) == evaluate(graph_of(name, F16), words) * len(spellings)
