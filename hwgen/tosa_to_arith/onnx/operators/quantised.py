"""QuantizeLinear and DequantizeLinear, and the operators that are a float operator between those two."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array, Step
from hwgen.tosa_to_arith.onnx.function import compact
from hwgen.tosa_to_arith.onnx.nodes import LOWERINGS, MICROSOFT, Node, along, lowers
from hwgen.tosa_to_arith.onnx.operators.moves import joined
from hwgen.tosa_to_arith.onnx.values import Value, is_integer, range_of

_FLOAT = np.dtype(np.float32)
# The float operator; where each quantised input starts, with its scale and zero point after it, and the axis
# of those; and where the result's scale is.
_FUSED = {
    "QLinearConv": ("Conv", {0: 1, 3: 0}, 6),
    "QLinearMatMul": ("MatMul", {0: -2, 3: -1}, 6),
    MICROSOFT + "QGemm": ("Gemm", {0: 0, 3: -1}, 7),
    MICROSOFT + "QLinearAdd": ("Add", {0: 0, 3: 0}, 6),
    MICROSOFT + "QLinearMul": ("Mul", {0: 0, 3: 0}, 6),
    **{
        f"{MICROSOFT}QLinear{name}": (name, {0: 0}, 3)
        for name in ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")
    },
}
_BIASES = {"Conv": 8, "Gemm": 6}


def _grid(node: Node, at: int, value: Value, axis: int) -> tuple[Array, Array]:
    """The scale that is input `at`, and the zero point after it, as they broadcast to the value."""
    scale, zero = np.asarray(node.constant(at)), node.constant(at + 1)
    if not (np.isfinite(scale) & (scale != 0)).all():
        raise HwgenError("its scale must be finite, and not 0")

    def spread(array: Array) -> Array:
        if block := node.get("block_size", 0):
            return array.take(np.arange(value.shape[axis]) // block, axis)
        return compact(np.broadcast_to(along(array, axis, len(value.shape)), value.shape))

    return spread(scale), np.zeros((), np.int64) if zero is None else spread(zero.astype(np.int64))


def _quantised(node: Node, x: Value, at: int, axis: int) -> Value:
    zero_point = node.optional(at + 1)
    named = helper.tensor_dtype_to_np_dtype(node.get("output_dtype") or TensorProto.UINT8)
    dtype = zero_point.dtype if zero_point else named
    if not is_integer(dtype) or dtype.itemsize > 2:
        raise HwgenError(f"quantising to {dtype} is not supported", hint="quantise to integers")
    scale, zero = _grid(node, at, x, axis)
    names = [step.name for step in x.steps]
    if x.is_sum and names[:2] == ["cast", "mul"] and set(names[2:]) <= {"min", "max"} and (scale > 0).all():
        # As in ONNX Runtime's integer layers, one float32 factor takes a sum to the new scale.
        scaled = [Step(step.name, compact(step.constant / scale)) for step in x.steps[1:]]
        x = replace(x, steps=(x.steps[0], *scaled))
    else:
        if x.is_sum and names[:1] == ["cast"]:
            x = replace(x, steps=(Step("cast", np.zeros(())), *x.steps[1:]))
        x = x.then("div", scale)
    low, high = range_of(dtype)
    return replace(x.then("round"), dtype=dtype).then("add", zero).then("max", low).then("min", high)


def _dequantised(node: Node, at: int, axis: int) -> Value:
    x = node[at]
    if not is_integer(x.dtype):
        raise HwgenError(f"dequantising from {x.dtype} is not supported", hint="quantise to integers")
    scale, zero = _grid(node, at + 1, x, axis)
    # The cast comes first, which marks the end of the rounding's whole-number steps.
    return (
        x.cast(_FLOAT).then("add", -zero.astype(_FLOAT)).then("mul", scale.astype(_FLOAT)).cast(scale.dtype)
    )


@lowers(f"QuantizeLinear {MICROSOFT}QuantizeLinear")
def _quantise(node: Node) -> Value:
    x = node[0].cast(_FLOAT) if is_integer(node[0].dtype) else node[0]
    return _quantised(node, x, 1, node.get("axis", 1))


@lowers(f"DequantizeLinear {MICROSOFT}DequantizeLinear")
def _dequantise(node: Node) -> Value:
    return _dequantised(node, 0, node.get("axis", 1))


@lowers(" ".join(_FUSED))
def _fused(node: Node) -> Value:
    operator, axes, at = _FUSED[node.operator]
    node.require("channels_last", 0)
    if node.get("transB"):
        axes = axes | {3: 0}
    inputs = [_dequantised(node, start, axis) for start, axis in axes.items()]
    if operator in _BIASES and (bias := node.optional(_BIASES[operator])):
        unit = np.asarray(node.constant(1)) * np.asarray(node.constant(4))
        inputs.append(bias.cast(_FLOAT).then("mul", unit * np.float32(node.get("alpha", 1))))
    scale = node.constant(at)
    next_scale = None if scale is None else float(scale.min())
    inner = replace(
        node, operator=operator, inputs=inputs, opset=node.get("opset", node.opset), next_scale=next_scale
    )
    made = LOWERINGS[operator](inner)
    assert isinstance(made, Value)
    if scale is None:
        return made
    if node.optional(at + 1) is None:
        node = replace(node, inputs=[*node.inputs[: at + 1], Value.of(0, node[0].dtype)])
    return _quantised(node, made, at, 1)


@lowers("QLinearConcat", MICROSOFT)
def _concat(node: Node) -> Value:
    parts = [_dequantised(node, start, 0) for start in range(2, len(node.inputs), 3)]
    return _quantised(node, joined(node.server, parts, node.get("axis")), 0, 0)
