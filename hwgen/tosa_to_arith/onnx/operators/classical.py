"""The linear models of `ai.onnx.ml`, with its scalers and the ends of its classifiers.

A linear model's inputs have no stated range, so the client sends each row in block floating point: integers
that share one exponent. The largest term of a sum then keeps a float32's precision, whatever its size. The
exponent passes through the server, and a label does not depend on it.
"""

from dataclasses import replace

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array, Step
from hwgen.tosa_to_arith.onnx.function import compact, places
from hwgen.tosa_to_arith.onnx.nodes import ML, Node, lowers
from hwgen.tosa_to_arith.onnx.operators.layers import matmul
from hwgen.tosa_to_arith.onnx.operators.moves import joined, labelled, reshaped
from hwgen.tosa_to_arith.onnx.operators.reductions import argmax
from hwgen.tosa_to_arith.onnx.server import Server, require_word
from hwgen.tosa_to_arith.onnx.values import Unsent, Value

FLOAT = np.dtype(np.float32)
_BLOCK_BITS, _GUARD_BITS = 27, 4
# The client scales each feature by a power of 16, so it learns only the order of magnitude of its weights.
_SCALE_BITS = 4
_NORMS = {"MAX": np.inf, "L1": 1.0, "L2": 2.0}


def _floats(node: Node, name: str, default: float = 0) -> Array:
    return np.array(node.get(name) or [default], FLOAT)


def _per_feature(node: Node, name: str, default: float = 0) -> Array:
    return np.broadcast_to(_floats(node, name, default), node[0].shape)


@lowers("Scaler", ML)
def _scaler(node: Node) -> Value:
    x = node[0] if node[0].dtype.kind == "f" else node[0].cast(FLOAT)
    return (
        x.then("add", -_per_feature(node, "offset")).then("mul", _per_feature(node, "scale", 1)).cast(FLOAT)
    )


@lowers("Imputer", ML)
def _imputer(node: Node) -> Value:
    if not np.isnan(node.get("replaced_value_float", 0.0)):
        raise HwgenError("only NaN can be imputed")
    return node[0].then("fill", _per_feature(node, "imputed_value_floats"))


@lowers("Normalizer", ML)
def _normaliser(node: Node) -> Value:
    node.require("norm", "MAX", "L1", "L2")
    return node[0].cast(FLOAT).then("normalise", _NORMS[node.get("norm", "MAX")])


@lowers("ZipMap", ML)
def _zip_map(node: Node) -> Value:
    """The probabilities stay an array, in the order of the labels."""
    return node[0]


def as_rows(node: Node) -> Value:
    return reshaped(node.server, node[0], (-1, node[0].shape[-1]))


def labels_of(node: Node) -> Array:
    names = ("classlabels_strings", "classlabels_ints", "classlabels_int64s")
    return np.array(next(filter(None, map(node.get, names)), []))


def transformed(node: Node, scores: Value) -> Value:
    node.require("post_transform", "NONE", "SOFTMAX", "LOGISTIC")
    name = node.get("post_transform", "NONE")
    if name == "SOFTMAX":
        return scores.then("softmax", np.array(1))
    return scores.then("sigmoid") if name == "LOGISTIC" else scores


def both_classes(server: Server, score: Value, total: float) -> Value:
    """From the second class's column, both: the first is what that leaves of `total`."""
    twice = server.move(score, lambda cells: cells.repeat(2, axis=1))
    return twice.then("mul", np.array([-1, 1], FLOAT)).then("add", np.array([total, 0], FLOAT))


def label_at(node: Node, index: Value) -> Value:
    return labelled(reshaped(node.server, index, (-1,)), labels_of(node))


@lowers("LinearRegressor", ML)
def _linear_regressor(node: Node) -> Value:
    node.require("post_transform", "NONE")
    return _scores(node, *_coefficients(node), own_units=True)[1]


@lowers("LinearClassifier", ML)
def _linear_classifier(node: Node) -> list[Value]:
    server, (weights, bias) = node.server, _coefficients(node)
    if max(len(bias), 2) != len(labels_of(node)):
        raise HwgenError(f"it has {len(labels_of(node))} labels for {len(bias)} rows of coefficients")
    if len(bias) == 1:
        node.require("post_transform", "NONE")
    is_mirrored = len(bias) == 2 and np.array_equal(weights[0], -weights[1]) and bias[0] == -bias[1]
    if not is_mirrored and len(bias) > 1:
        ranks, scores = _scores(node, weights, bias)
    else:
        ranks, scores = _scores(node, weights[-1:], bias[-1:])
        ranks, scores = both_classes(server, ranks, 0), both_classes(server, scores, float(not is_mirrored))
    return [label_at(node, argmax(server, ranks, 1)), transformed(node, scores)]


def _coefficients(node: Node) -> tuple[Array, Array]:
    weights = _floats(node, "coefficients").reshape(-1, node[0].shape[-1])
    return weights, np.broadcast_to(_floats(node, "intercepts"), len(weights))


def _scores(node: Node, weights: Array, bias: Array, own_units: bool = False) -> tuple[Value, Value]:
    """Something in the scores' order, and the scores. With `own_units`, each keeps its own precision."""
    server, x = node.server, as_rows(node).cast(FLOAT)
    if (
        not isinstance(x.base, Unsent)
        or not x.is_elementwise
        or any(step.name == "round" for step in x.steps)
    ):
        scores = matmul(server, x, Value.of(weights.T), Value.of(bias))
        return scores, scores
    matrix = np.column_stack([weights, bias]).astype(np.float64)
    units = _magnitudes(matrix, axis=1) if own_units else np.ones((1, 1))
    columns = _magnitudes(matrix / units, axis=0)
    # The bias is the weight of a constant 1, which keeps its size, so the features are scaled against it.
    columns, units = columns / columns[0, -1], units * columns[0, -1]
    bits = min(_BLOCK_BITS, (61 - matrix.shape[1].bit_length()) // 2)
    whole = np.rint(matrix / units / columns * 2**bits)
    steps = (*x.steps, Step("mul", compact(columns[:, :-1] * matrix[:, :-1].any(axis=0))))
    blocks, function = server.arguments.send_blocks(x.base, steps, bits), server.function
    cells, reach = places(blocks.shape), abs(whole).sum(axis=1).max() * 2**bits
    rows, shape = function.take([blocks], cells[:, :-1]), (len(cells), len(whole))
    total = function.contract("linalg.matmul", rows, whole.T.astype(np.int64), np.zeros((), np.int64), shape)
    # The bits that go are below the error of the inputs' own rounding.
    dropped = bits - _GUARD_BITS
    total = function.map(np.right_shift, total, dropped)
    total = total.within(*(end >> dropped for end in require_word(-reach, reach)))
    ranks = Value(total, FLOAT, shape, is_sum=True)
    exponents = Value(function.take([blocks], cells[:, -1:]), FLOAT, (len(cells), 1))
    scores = replace(joined(server, [ranks, exponents], 1).then("from_blocks"), shape=shape)
    return ranks, scores.then("mul", units.T / 2**_GUARD_BITS)


def _magnitudes(matrix: Array, axis: int) -> Array:
    """Powers of 16, none below the magnitudes along the axis."""
    exponents = np.frexp(abs(matrix).max(axis=axis, keepdims=True))[1]
    return np.ldexp(1.0, -(-exponents // _SCALE_BITS) * _SCALE_BITS)
