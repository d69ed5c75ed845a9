"""Matrix products and convolutions.

With x = s (u - z) and weights r w, a layer is s r (sum of w u - sum of w z), so the server sums integers, and
the zero points go into the bias. The product of scales is rounded to a float32, as ONNX Runtime rounds it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array, apply
from hwgen.tosa_to_arith.onnx.function import Tensor, compact
from hwgen.tosa_to_arith.onnx.nodes import Node, lowers
from hwgen.tosa_to_arith.onnx.operators.elementwise import combine
from hwgen.tosa_to_arith.onnx.operators.moves import padded, reshaped
from hwgen.tosa_to_arith.onnx.operators.reductions import summed
from hwgen.tosa_to_arith.onnx.operators.windows import Windows
from hwgen.tosa_to_arith.onnx.server import FRACTION_BITS, Affine, Server, is_whole, real, require_word
from hwgen.tosa_to_arith.onnx.values import Value, is_integer, line_of, varies


@dataclass(frozen=True)
class _Layer:
    """`weights` has a row for each output channel. `spread` lays a constant of the input out like them.

    `contract` takes the input, what pads it, the weights and the biases.
    """

    weights: Value
    bias: Value | None
    spread: Callable[[Array], Array | None]
    contract: Callable[[Tensor, Array, Array, Array], Tensor]
    channel_shape: tuple[int, ...]
    is_padded: bool = False

    def of(self, server: Server, x: Value) -> Value:
        found = server.affine(x)
        if found and (exact := self._on_integers(found, x.dtype)):
            return exact
        if is_integer(x.dtype):
            raise HwgenError("its zero points must be the same for every row")
        weights = self.weights.evaluated().astype(x.dtype)
        bias = np.zeros(len(weights)) if self.bias is None else self.bias.evaluated()
        total = self.contract(server.floats(x), np.zeros((), x.dtype), weights, bias.astype(x.dtype))
        return Value(total, x.dtype, total.shape)

    def _on_integers(self, x: Affine, dtype: np.dtype) -> Value | None:
        slope, zero, rest = map(self.spread, (x.slope, x.zero, x.rest))
        if slope is None or zero is None or rest is None or (self.is_padded and rest.any()):
            return None
        weights, grid = _real(self.weights)
        scaled, unit = weights * slope, None if grid is None else compact(grid * slope)
        is_on_grid = unit is not None and not varies(unit, -1) and unit.all()
        if unit is None or not is_on_grid:
            unit = compact((abs(scaled).max() or 1.0) / 2.0**FRACTION_BITS * np.ones(()))
        whole = np.rint(scaled / unit)
        is_single = is_on_grid and dtype == np.float32
        unit = np.broadcast_to(unit, (len(whole), 1))[:, 0].astype(np.float32 if is_single else np.float64)
        bias = ((weights * rest).sum(axis=1) + (0 if self.bias is None else _real(self.bias)[0])) / unit
        start = np.rint(bias) - (whole * zero).sum(axis=1)
        ends = (
            (min(x.codes.low, x.zero.min()), max(x.codes.high, x.zero.max()))
            if self.is_padded
            else (x.codes.low, x.codes.high)
        )
        corners = np.multiply.outer(ends, whole)
        bounds = require_word(
            (start + corners.min(axis=0).sum(axis=1)).min(), (start + corners.max(axis=0).sum(axis=1)).max()
        )
        total = self.contract(x.codes, x.zero, whole.astype(np.int64), start.astype(np.int64)).within(*bounds)
        unit = unit.reshape(self.channel_shape)
        if is_single and is_whole(bias):
            return Value(total, np.dtype(np.int64), total.shape, is_sum=True).cast(dtype).then("mul", unit)
        value = real(total, unit, dtype)
        return (
            value if is_whole(bias) else value.then("add", (bias - np.rint(bias)).reshape(unit.shape) * unit)
        )


def _real(constant: Value) -> tuple[Array, Array | None]:
    """Its values without float32's rounding and, if it is quantised, what 1 stands for."""
    assert isinstance(constant.base, np.ndarray)
    rounds = [index for index, step in enumerate(constant.steps) if step.name == "round"]
    start = rounds[-1] + 1 if rounds else 0
    while rounds and start < len(constant.steps) and constant.steps[start].constant.dtype.kind == "i":
        start += 1
    if (rounds or constant.base.dtype.kind in "iu") and (line := line_of(constant.steps[start:])):
        codes = apply(constant.steps[:start], constant.base)
        return codes * line[0] + line[1], line[0] if is_whole(
            line[1] / np.where(line[0], line[0], 1)
        ) else None
    return constant.evaluated().astype(np.float64), None


def matmul(server: Server, a: Value, b: Value, bias: Value | None = None) -> Value:
    """`bias` is a constant, with an element for each column."""
    shape = _product_shape(a.shape, b.shape)
    server.function.check(shape)
    if a.is_constant and len(a.shape) <= 2 and not b.is_constant and len(b.shape) >= 2:
        flipped = matmul(server, transposed(server, b), transposed(server, a) if a.shape[1:] else a)
        total = transposed(server, flipped) if a.shape[1:] else flipped
    elif not b.is_constant or len(b.shape) > 2:
        rows = server.move(a, lambda cells: np.atleast_2d(cells)[..., None, :])
        columns = server.move(
            b, lambda cells: (cells.swapaxes(-1, -2) if cells.ndim > 1 else cells[None])[..., None, :, :]
        )
        total = reshaped(server, summed(server, combine(server, "mul", rows, columns)), shape)
    else:
        x, weights = (
            reshaped(server, a, (-1, *a.shape[-1:])),
            server.move(b, lambda cells: np.atleast_2d(cells.T)),
        )

        def contract(rows: Tensor, _: Array, matrix: Array, start: Array) -> Tensor:
            return server.function.contract(
                "linalg.matmul", rows, matrix.T, start, (rows.shape[0], len(matrix))
            )

        layer = _Layer(weights, bias, lambda each: None if varies(each, -2) else each, contract, (-1,))
        return reshaped(server, layer.of(server, x), shape)
    return total if bias is None else combine(server, "add", total, bias)


def _product_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    if a[-1] != b[-min(len(b), 2)]:
        raise HwgenError(f"matrices of shapes {list(a)} and {list(b)} cannot be multiplied")
    return *np.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:]


def transposed(server: Server, value: Value) -> Value:
    return server.move(value, lambda cells: cells.swapaxes(-1, -2))


@lowers("MatMul")
def _matmul(node: Node) -> Value:
    return matmul(node.server, node[0], node[1])


@lowers("Gemm")
def _gemm(node: Node) -> Value:
    server, bias = node.server, node.optional(2)
    a, b = (
        transposed(server, node[i]) if node.get(name) else node[i]
        for i, name in enumerate(("transA", "transB"))
    )
    b = b if node.get("alpha", 1) == 1 else b.then("mul", node.get("alpha"))
    bias = bias if bias is None or node.get("beta", 1) == 1 else bias.then("mul", node.get("beta"))
    if bias is None or (bias.is_constant and math.prod(bias.shape[:-1]) == 1):
        return matmul(server, a, b, bias and reshaped(server, bias, (-1,)))
    return combine(server, "add", matmul(server, a, b), bias)


@lowers("Conv")
def _convolution(node: Node) -> Value:
    server, x, weights, bias, groups = node.server, node[0], node[1], node.optional(2), node.get("group", 1)
    if not weights.is_constant or (bias and not bias.is_constant) or len(x.shape) not in (3, 4):
        raise HwgenError("only constant kernels of one or two dimensions are supported")
    (batch, channels), (filters, depth, *kernel) = x.shape[:2], weights.shape
    if channels != groups * depth or filters % groups:
        raise HwgenError(
            f"a kernel of shape {list(weights.shape)} does not fit an input of shape {list(x.shape)}"
        )
    windows = Windows.of(node.attributes, x.shape[2:], kernel)

    def plane(sizes: tuple[int, ...]) -> tuple[int, ...]:
        return (1, *sizes)[-2:]

    def spread(each: Array) -> Array | None:
        if not each.ndim or any(
            varies(each, axis - len(x.shape)) for axis in range(len(x.shape)) if axis != 1
        ):
            return None if each.ndim else each
        return each.reshape(groups, depth).repeat(filters // groups, axis=0).repeat(math.prod(kernel), axis=1)

    def contract(image: Tensor, filling: Array, matrix: Array, start: Array) -> Tensor:
        image = padded(server, image, [(0, 0), (0, 0), *windows.padding], filling)
        strides, dilations = (
            f"dense<{list(plane(each))}> : tensor<2xi64>" for each in (windows.strides, windows.dilations)
        )
        total = server.function.contract(
            f"linalg.conv_2d_ngchw_gfchw {{strides = {strides}, dilations = {dilations}}}",
            server.function.reshape(image, (batch, groups, depth, *plane(image.shape[2:]))),
            matrix.reshape(groups, -1, depth, *plane(windows.kernel)),
            start.reshape(groups, -1, 1, 1),
            (batch, groups, filters // groups, *plane(windows.counts)),
        )
        return server.function.reshape(total, (batch, filters, *windows.counts))

    rows, is_padded = reshaped(server, weights, (filters, -1)), bool(np.any(windows.padding))
    return _Layer(rows, bias, spread, contract, (-1, *[1] * len(kernel)), is_padded).of(server, x)


@lowers("MatMulInteger ConvInteger")
def _of_integers(node: Node) -> Value | Sequence[Value]:
    is_matmul, operands = node.operator == "MatMulInteger", []
    for index in (0, 1):
        value, zero = node.server.settled(node[index]).cast(np.int32), node.constant(index + 2)
        if zero is not None and zero.size > 1 and not (is_matmul and index):
            zero = zero.reshape(-1, *[1] * (1 if is_matmul else len(value.shape) - 1))
        operands.append(value if zero is None else value.then("add", -zero.astype(np.int64)))
    return matmul(node.server, *operands) if is_matmul else _convolution(replace(node, inputs=operands))
