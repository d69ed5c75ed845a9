"""Single operators between quantisers, against ONNX Runtime with its fusions off."""

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper

from hwgen.ir.words import Op
from tests.onnx_models import Graph, check, draws

SHAPE = (1, 2, 3, 4)
ROWS = draws(12, SHAPE)
PER_CHANNEL = np.array([0.7, -1.3], np.float32).reshape(2, 1, 1)


def rounded(g, x, scale=0.0213, zero=7, dtype=np.int8, **attributes):
    grid = np.asarray(scale, np.float32), np.asarray(zero).astype(dtype)
    return g.DequantizeLinear(g.QuantizeLinear(x, *grid, **attributes), *grid, **attributes)


def dense(g, x, scale=0.011, columns=5):
    weights = g.random.integers(-127, 128, (24, columns), np.int8)
    return g.MatMul(g.Flatten(x), g.DequantizeLinear(weights, np.float32(scale)))


ACTIVATIONS = "Relu LeakyRelu Elu Sigmoid Tanh HardSigmoid HardSwish Softplus Gelu Erf Exp Abs Neg Dropout"
CASES = {
    **{name: lambda g, x, name=name: getattr(g, name)(x) for name in ACTIVATIONS.split()},
    "gelu by tanh": lambda g, x: g.Gelu(x, approximate="tanh"),
    "log of a root": lambda g, x: g.Log(g.Sqrt(g.Max(x, 0.25))),
    "prelu": lambda g, x: g.PRelu(x, PER_CHANNEL),
    "constants": lambda g, x: g.Div(g.Sub(0.3, g.Mul(PER_CHANNEL, g.Min(x, 1.0))), 1.7),
    "difference": lambda g, x: g.Sub(x, rounded(g, g.Tanh(x), 0.0081)),
    "sum of three": lambda g, x: g.Sum(x, rounded(g, g.Abs(x), 0.017), g.Relu(x)),
    "product": lambda g, x: g.Mul(x, g.Slice(x, [1], [2], [1])),
    "secret matrices": lambda g, x: g.MatMul(x, g.Transpose(x, perm=[0, 1, 3, 2])),
    "constant on the left": lambda g, x: g.MatMul(rounded(g, g.weights(5, 3), 0.009), x),
    "float weights": lambda g, x: g.Gemm(
        g.Flatten(x), g.weights(3, 24), g.weights(3), transB=1, alpha=0.5, beta=2.0
    ),
    "scaled features": lambda g, x: dense(g, g.Add(g.Mul(x, PER_CHANNEL), 0.3), 0.002),
    "curve of a wide sum": lambda g, x: g.Tanh(dense(g, x, 0.002)),
    "falling sum": lambda g, x: g.Mul(dense(g, x, 0.002), np.array([1, -1, 0.5, -2, 0], np.float32)),
    "relu of a sum": lambda g, x: g.Add(g.Relu(dense(g, x, 0.002)), dense(g, x, 0.001)),
    "slice": lambda g, x: g.Slice(x, [-1, 0], [-9, 2**62], [3, 2], [-2, 2]),
    "split": lambda g, x: g.Concat(*g.Split(x, axis=2, num_outputs=2, outputs=2)[::-1], axis=2),
    "gather": lambda g, x: g.Expand(g.Squeeze(g.Gather(x, [[2, -1]], axis=3), [0]), [2, 1, 1, 1, 1]),
    "pad": lambda g, x: g.Pad(g.Pad(x, [0, 0, 1, 0, 0, 0, 0, 2]), [0, 0, 0, 1, 0, 0, 1, 0], mode="reflect"),
    "pad a curve": lambda g, x: g.Pad(g.Tanh(x), [0, 0, 1, 0, 0, 0, 0, 2], 0.123),
    "resize": lambda g, x: g.Resize(x, "", np.array([1, 1, 2, 3], np.float32)),
    "max pool": lambda g, x: g.MaxPool(g.Mul(x, PER_CHANNEL), kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    "average pool": lambda g, x: g.AveragePool(
        x, kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 1], ceil_mode=1
    ),
    "padded average": lambda g, x: g.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1),
    "global maximum": lambda g, x: g.GlobalMaxPool(x),
    "mean": lambda g, x: g.ReduceMean(x, [1, -1], keepdims=0),
    "sum and maximum": lambda g, x: g.ReduceMax(g.ReduceSum(x, [2])),
}


@pytest.mark.parametrize("name", CASES)
def test_an_operator_between_quantisers_needs_no_floats(tmp_path, name):
    g = Graph(opset=21)
    y = rounded(g, CASES[name](g, rounded(g, g.input("x", *SHAPE))), 0.0377, -3)
    # The sum keeps the operator on the server.
    check(g.save(tmp_path / "m.onnx", rounded(g, g.Add(y, y), 0.0754, -3)), ROWS, fused=False)


@pytest.mark.parametrize("scale", [2.0, 4.0, 16.0, 512.0])
def test_ties_go_to_even_without_a_table(tmp_path, scale):
    g = Graph()
    weights = g.DequantizeLinear(np.array([[1, -1, 3], [100, 100, 1]], np.int8), 1.0)
    x = g.DequantizeLinear(g.input("x", 1, 2, dtype=np.int8), 1.0)
    path = g.save(tmp_path / "m.onnx", g.QuantizeLinear(g.MatMul(x, weights), scale, np.int8(5)))
    graph = check(path, [[np.array([[a, b]], np.int8)] for a in range(-128, 128, 3) for b in (-3, 0, 2)])
    assert Op.TABLE not in {node.op for node in graph.nodes}
    assert [port.type for port in graph.signature.inputs + graph.signature.outputs] == ["1x2xi8", "1x3xi8"]


@pytest.mark.parametrize(
    ("dtype", "zero", "bits"), [(ml_dtypes.int4, -1, 4), (ml_dtypes.uint4, 9, 4), (np.int16, 3, 16)]
)
def test_other_widths(tmp_path, dtype, zero, bits):
    g, unit = Graph(opset=21), 2.0 ** (4 - bits)
    x = rounded(g, g.input("x", *SHAPE), 0.31 * unit, zero, dtype)
    weights = g.random.integers(0, 8, (24, 2)).astype(dtype)
    blocks = g.DequantizeLinear(weights, abs(g.weights(3, 2)) / 20, axis=0, block_size=8)
    y = rounded(g, g.MatMul(g.Flatten(x), blocks), 0.5, 0, np.int8)
    assert check(g.save(tmp_path / "m.onnx", y), ROWS, fused=False).signature.inputs[0].element.width == bits


def test_integer_layers(tmp_path):
    g = Graph()
    x = g.input("x", *SHAPE, dtype=np.uint8)
    kernel, matrix = (g.random.integers(0, 256, shape, np.uint8) for shape in ((2, 2, 2, 2), (4, 3)))
    sums = g.ConvInteger(x, kernel, np.uint8(9), np.uint8(120), pads=[1, 0, 0, 1])
    products = g.MatMulInteger(x, matrix, np.uint8(200), np.array([1, 2, 3], np.uint8))
    scaled = g.Mul(g.Cast(g.Add(products, np.int32(-5)), to=1), 0.25)
    check(
        g.save(tmp_path / "m.onnx", sums, scaled),
        [[g.random.integers(0, 256, SHAPE, np.uint8)] for _ in range(5)],
    )


@pytest.mark.parametrize("operator", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("last", [0, 1])
def test_ties_between_scores_go_as_onnx_says(tmp_path, operator, last):
    g = Graph()
    x = rounded(g, g.input("x", *SHAPE), 1.0)
    indices = [getattr(g, operator)(x, axis=a, keepdims=a % 2, select_last_index=last) for a in (2, -1)]
    check(g.save(tmp_path / "m.onnx", *indices), ROWS)


def test_arithmetic_on_integers_is_exact(tmp_path):
    g = Graph()
    a, b = g.Cast(g.input("a", 2, dtype=np.int32), to=7), g.Cast(g.input("b", 2, dtype=np.int8), to=7)
    wide = g.Relu(g.input("c", 2, dtype=np.int32))
    path = g.save(tmp_path / "m.onnx", g.Sub(g.Mul(g.Add(b, 5), 3), g.Mul(b, b)), wide, g.Shape(a))
    check(path, [[np.int32([1, 2]), np.int8([-128, 77]), np.int32([2**31 - 3, -9])]])


def test_a_residual_as_pytorch_exports_it_after_training_for_quantisation(tmp_path):
    """Scales are Constant nodes, weights are quantised in the graph, and a Cast follows each quantiser."""
    g = Graph()

    def fake(x, scale, zero):
        grid = [
            g.Constant(value=numpy_helper.from_array(np.array(each))) for each in (np.float32(scale), zero)
        ]
        return g.DequantizeLinear(g.Cast(g.QuantizeLinear(x, *grid), to=2 + (zero.dtype == np.int8)), *grid)

    x = fake(g.input("x", *SHAPE), 0.0213, np.uint8(120))
    y = g.Relu(g.Conv(x, fake(g.weights(2, 2, 3, 3), 0.0051, np.int8(0)), g.weights(2), pads=[1] * 4))
    y = fake(g.Relu(g.Add(x, fake(y, 0.0117, np.uint8(0)))), 0.0171, np.uint8(0))
    graph = check(g.save(tmp_path / "m.onnx", y), ROWS, fused=False)
    assert Op.TABLE not in {node.op for node in graph.nodes}


def test_old_opsets_give_their_operands_as_attributes(tmp_path):
    g = Graph(opset=10)
    x = g.Pad(rounded(g, g.input("x", *SHAPE)), pads=[0, 0, 0, 1, 0, 0, 0, 0])
    x = g.ReduceSum(g.Unsqueeze(g.Clip(x, min=0.0), axes=[0]), axes=[3])
    check(g.save(tmp_path / "m.onnx", g.LogSoftmax(x, axis=2)), ROWS, 1e-5, fused=False)


def test_an_input_with_two_quantisers_is_sent_as_floats(tmp_path):
    g = Graph()
    x = g.input("x", 1, 3)
    y = rounded(g, g.Add(rounded(g, x, 0.02), rounded(g, x, 0.31)), 0.047)
    graph = check(g.save(tmp_path / "m.onnx", y), draws(6, (1, 3)), floats=True, fused=False)
    assert graph.signature.inputs[0].type == "1x3xf32"


def test_a_softmax_within_a_model_runs_in_floats(tmp_path):
    g = Graph()
    y = g.MatMul(g.Softmax(rounded(g, g.input("x", 2, 3)), axis=0), g.weights(3, 2))
    check(g.save(tmp_path / "m.onnx", y), draws(2, (2, 3)), 1e-5, floats=True, fused=False)
