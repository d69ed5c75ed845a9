"""Activations, and arithmetic on single elements. With a constant operand, each is only a waiting step."""

import functools
from dataclasses import replace

import numpy as np
from onnx import helper

from hwgen.errors import HwgenError
from hwgen.ir.coding import ARITHMETIC, Array
from hwgen.tosa_to_arith.onnx.function import Tensor
from hwgen.tosa_to_arith.onnx.nodes import Node, along, lowers
from hwgen.tosa_to_arith.onnx.server import Affine, Server, real, require_word
from hwgen.tosa_to_arith.onnx.values import Value, is_integer, range_of

# Each activation's step, and the default of its constant `alpha`.
_ACTIVATIONS = {
    "Relu": ("max", 0),
    "LeakyRelu": ("leaky_relu", 0.01),
    "Elu": ("elu", 1),
    "HardSwish": ("hard_swish", 0),
    **{
        name: (name.lower(), 0)
        for name in ("Abs", "Erf", "Exp", "Log", "Sigmoid", "Softplus", "Sqrt", "Tanh")
    },
}
_BINARY = {"Add": "add", "Sum": "add", "Mul": "mul", "Div": "div", "Min": "min", "Max": "max"}


@lowers(" ".join(_ACTIVATIONS))
def _activation(node: Node) -> Value:
    name, alpha = _ACTIVATIONS[node.operator]
    return node[0].then(name, node.get("alpha", alpha))


@lowers("Gelu")
def _gelu(node: Node) -> Value:
    return node[0].then("gelu_tanh" if node.get("approximate") == "tanh" else "gelu")


@lowers("HardSigmoid")
def _hard_sigmoid(node: Node) -> Value:
    line = node[0].then("mul", node.get("alpha", 0.2)).then("add", node.get("beta", 0.5))
    return line.then("max", 0).then("min", 1)


@lowers("PRelu")
def _prelu(node: Node) -> Value:
    return node[0].then("leaky_relu", np.broadcast_to(np.asarray(node.constant(1)), node[0].shape))


@lowers("Clip")
def _clip(node: Node) -> Value:
    value = node[0]
    for name, bound in (("max", node.constant(1, "min")), ("min", node.constant(2, "max"))):
        value = value if bound is None else value.then(name, bound.item())
    return value


@lowers("Identity Dropout")
def _identity(node: Node) -> Value:
    if node.constant(2):
        raise HwgenError("it is in training mode", hint="export the model for inference")
    return node[0]


@lowers("Cast CastLike")
def _cast(node: Node) -> Value:
    value = node[0]
    dtype = node[1].dtype if node.operator == "CastLike" else helper.tensor_dtype_to_np_dtype(node.get("to"))
    if dtype.kind in "OU" and value.dtype.kind == "U":
        return value
    if dtype.kind == "f" and dtype.isbuiltin == 1 and value.dtype.kind != "U":
        return value.cast(dtype)
    if not is_integer(dtype) or value.dtype.kind == "U" or (value.dtype.kind == "f" and value.is_elementwise):
        raise HwgenError(f"a cast from {value.dtype} to {dtype} is not supported")
    return _unwrapped(node.server, value.cast(dtype))


@lowers("Neg")
def _negate(node: Node) -> Value:
    return _unwrapped(node.server, node[0].then("mul", -1))


@lowers("Sub")
def _subtract(node: Node) -> Value:
    # The negated operand may leave its type where the difference does not.
    wide = node[1].cast(np.int64) if is_integer(node[1].dtype) else node[1]
    return combine(node.server, "add", node[0], wide.then("mul", -1), node.next_scale)


@lowers(" ".join(_BINARY))
def _binary(node: Node) -> Value:
    operands = [node[index] for index in range(len(node.inputs))]
    join = functools.partial(combine, node.server, _BINARY[node.operator], scale=node.next_scale)
    return functools.reduce(join, operands)


@lowers("BatchNormalization")
def _batch_normalisation(node: Node) -> Value:
    node.require("training_mode", 0)
    x = node[0]
    gain, bias, mean, variance = (along(np.asarray(node.constant(i)), 1, len(x.shape)) for i in range(1, 5))
    factor = gain / np.sqrt(variance + node.get("epsilon", 1e-5))
    scaled = combine(node.server, "mul", x, Value.of(factor))
    return combine(node.server, "add", scaled, Value.of(bias - mean * factor))


def combine(server: Server, name: str, a: Value, b: Value, scale: float | None = None) -> Value:
    """`name` is a step of two operands. `scale` is that by which the result will be rounded."""
    shape, dtype = np.broadcast_shapes(a.shape, b.shape), a.dtype
    server.function.check(shape)
    if name == "div" and is_integer(dtype):
        raise HwgenError("a division of secret integers is not supported")
    if a.is_constant and name != "div":
        a, b = b, a
    is_computed = isinstance(a.base, Tensor) and a.base.is_float and not a.steps
    # Weights that follow a float layer stay with the server, as that layer's do.
    if b.is_constant and not is_computed:
        a = a if a.shape == shape else server.move(a, lambda cells: np.broadcast_to(cells, shape))
        if is_integer(dtype):
            return _unwrapped(
                server, replace(server.settled(a).then(name, b.evaluated().astype(np.int64)), dtype=dtype)
            )
        return a.then(name, b.evaluated())
    if name in ("add", "mul") and (x := server.affine(a)) and (y := server.affine(b)):
        if name == "add":
            return _unwrapped(server, server.total([x, y], dtype, scale))
        if not (x.rest.any() or y.rest.any()):
            return _unwrapped(server, _product(server, x, y, dtype))
    if is_integer(dtype):
        raise HwgenError("this operation on secret integers is not supported")
    return Value(server.function.map(ARITHMETIC[name], server.floats(a), server.floats(b)), dtype, shape)


def _product(server: Server, x: Affine, y: Affine, dtype: np.dtype) -> Value:
    corners: list[Array] = [a.astype(np.float64) * b for a in x.ends for b in y.ends]
    ends = require_word(min(map(np.min, corners)), max(map(np.max, corners)))
    product = server.function.map(lambda a, p, b, q: (a - p) * (b - q), x.codes, x.zero, y.codes, y.zero)
    return real(product.within(*ends), x.slope * y.slope, dtype)


def _unwrapped(server: Server, value: Value) -> Value:
    """Integers are computed without wrapping around, so they must be sure to fit their type."""
    if is_integer(value.dtype) and value.dtype != np.int64 and (found := server.affine(value)):
        ends = np.array(np.broadcast_arrays(*(found.slope * end + found.rest for end in found.ends)))
        low, high = range_of(value.dtype)
        if ends.min() < low or ends.max() > high:
            raise HwgenError(f"its result may overflow {value.dtype}", hint="cast its inputs to a wider type")
    return value
