"""Operators that only move elements. NumPy moves their positions, and the elements follow."""

import math
from dataclasses import replace

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.tosa_to_arith.onnx.function import Shape, Tensor, places
from hwgen.tosa_to_arith.onnx.nodes import ML, Node, lowers
from hwgen.tosa_to_arith.onnx.server import Server, is_whole
from hwgen.tosa_to_arith.onnx.values import Unsent, Value

Padding = list[tuple[int, int]]


def reshaped(server: Server, value: Value, shape: Shape) -> Value:
    return value if value.shape == shape else server.move(value, lambda cells: cells.reshape(shape))


def joined(server: Server, values: list[Value], axis: int) -> Value:
    starts = np.cumsum([0, *(math.prod(value.shape) for value in values)])
    server.function.check([int(starts[-1])])
    cells = [start + places(value.shape) for start, value in zip(starts, values, strict=False)]
    return server.take(values, np.concatenate(cells, axis))


def padded(server: Server, tensor: Tensor, padding: Padding, filling: Array) -> Tensor:
    """`filling` broadcasts to the result."""
    if not np.any(padding):
        return tensor
    server.function.check([size + sum(ends) for size, ends in zip(tensor.shape, padding, strict=True)])
    cells = np.pad(places(tensor.shape), padding, constant_values=-1)
    cells = np.where(cells < 0, math.prod(tensor.shape) + places(filling.shape), cells)
    return server.function.take([tensor, server.function.constant(filling)], cells)


@lowers("Shape")
def _shape(node: Node) -> Value:
    return Value.of(np.array(node[0].shape[node.get("start", 0) : node.get("end")], np.int64))


@lowers("Reshape")
def _reshape(node: Node) -> Value:
    x = node[0]
    shape = tuple(size or x.shape[axis] for axis, size in enumerate(node.integers(1, "shape") or ()))
    return reshaped(node.server, x, shape)


@lowers("Flatten")
def _flatten(node: Node) -> Value:
    return reshaped(node.server, node[0], (math.prod(node[0].shape[: node.get("axis", 1)]), -1))


@lowers("Squeeze")
def _squeeze(node: Node) -> Value:
    axes = node.integers(1, "axes")
    return node.server.move(node[0], lambda cells: cells.squeeze(tuple(axes) if axes else None))


@lowers("Unsqueeze")
def _unsqueeze(node: Node) -> Value:
    return node.server.move(node[0], lambda cells: np.expand_dims(cells, node.integers(1, "axes") or []))


@lowers("Transpose")
def _transpose(node: Node) -> Value:
    return node.server.move(node[0], lambda cells: cells.transpose(node.get("perm")))


@lowers("Expand")
def _expand(node: Node) -> Value:
    shape = np.broadcast_shapes(node[0].shape, tuple(node.integers(1) or ()))
    return node.server.move(node[0], lambda cells: np.broadcast_to(cells, shape))


@lowers("Concat")
def _concat(node: Node) -> Value:
    return joined(node.server, [node[index] for index in range(len(node.inputs))], node.get("axis"))


@lowers("Split")
def _split(node: Node) -> list[Value]:
    axis = node.get("axis", 0)
    sizes = node.integers(1, "split") or [math.ceil(node[0].shape[axis] / node.outputs)] * node.outputs
    parts = np.split(places(node[0].shape), np.cumsum(sizes)[:-1], axis)
    return [node.server.take([node[0]], part) for part in parts]


@lowers("Slice")
def _slice(node: Node) -> Value:
    starts, ends = node.integers(1, "starts") or [], node.integers(2, "ends") or []
    axes, steps = node.integers(3, "axes") or range(len(starts)), node.integers(4) or [1] * len(starts)
    slices = [slice(None)] * len(node[0].shape)
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        slices[axis] = slice(*bounds)
    return node.server.move(node[0], lambda cells: cells[tuple(slices)])


@lowers("Gather")
def _gather(node: Node) -> Value:
    return _gathered(node, node[1], node.get("axis", 0))


@lowers("ArrayFeatureExtractor", ML)
def _extract_features(node: Node) -> Value:
    found = _gathered(node, reshaped(node.server, node[1], (-1,)), -1)
    return found if len(found.shape) > 1 else reshaped(node.server, found, (1, -1))


def _gathered(node: Node, indices: Value, axis: int) -> Value:
    data = node[0]
    if indices.is_constant:
        node.server.function.check([*np.delete(data.shape, axis).tolist(), *indices.shape])
        return node.server.move(data, lambda cells: cells.take(indices.evaluated(), axis))
    if not data.is_constant or len(data.shape) != 1:
        raise HwgenError("a secret index can only choose from a list of labels")
    return labelled(indices, data.evaluated())


def labelled(index: Value, labels: Array) -> Value:
    if labels.dtype.kind == "i" and np.array_equal(labels, np.arange(len(labels))):
        return index.cast(labels.dtype)
    return replace(index.then("look_up", labels), dtype=labels.dtype)


@lowers("Pad")
def _pad(node: Node) -> Value:
    x, server, amounts = node[0], node.server, node.integers(1, "pads") or []
    padding = [(0, 0)] * len(x.shape)
    for axis, *ends in zip(
        node.integers(3) or range(len(x.shape)), *np.reshape(amounts, (2, -1)).tolist(), strict=True
    ):
        padding[axis] = (ends[0], ends[1])
    server.function.check([size + sum(ends) for size, ends in zip(x.shape, padding, strict=True)])
    node.require("mode", "constant", "edge", "reflect", "wrap")
    if node.get("mode", "constant") != "constant":
        return server.move(x, lambda cells: np.pad(cells, padding, node.get("mode")))
    given = node.constant(2, "value")
    filling = np.zeros(()) if given is None else given.reshape(())
    if (found := server.affine(x)) and not any(term.ndim for term in (found.slope, found.zero, found.rest)):
        code = (filling - found.rest) / found.slope + found.zero
        if is_whole(code):
            codes = padded(server, found.codes, padding, np.rint(code).astype(np.int64))
            settled = server.settled(x)
            steps = tuple(step for step in settled.steps if step.name not in ("min", "max"))
            return replace(settled, base=codes, shape=codes.shape, steps=steps)
    x, cells = server.settled(x), np.pad(places(x.shape), padding, constant_values=-1)
    if not x.is_elementwise or (isinstance(x.base, Tensor) and x.base.is_float):
        floats = padded(server, server.floats(x), padding, filling.astype(x.dtype))
        return Value(floats, x.dtype, floats.shape)
    # Any element will do as padding, once steps have replaced its value.
    grown, is_padding = server.take([x], cells.clip(0, None)), cells < 0
    if isinstance(grown.base, Unsent):
        grown = replace(grown, base=Unsent(np.where(is_padding, -1, grown.base.places)))
    return grown.then("mul", (~is_padding).astype(x.dtype)).then(
        "add", (is_padding * filling).astype(x.dtype)
    )


@lowers("Resize")
def _resize(node: Node) -> Value:
    """Repeats each element a whole number of times, as an upsampling layer does."""
    node.require("mode", "nearest")
    node.require("axes", None)
    rule = (
        node.get("coordinate_transformation_mode", "half_pixel"),
        node.get("nearest_mode", "round_prefer_floor"),
    )
    x, sizes = node[0], node.constant(3)
    factors = np.asarray(
        node.constant(2 if node.opset > 10 else 1) if sizes is None else sizes / np.array(x.shape)
    )
    repeats = rule == ("asymmetric", "floor") or ("half_pixel" in rule[0] and rule[1].startswith("round"))
    if not repeats or not is_whole(factors):
        raise HwgenError("only repeating each element a whole number of times is supported")
    shape = [size * round(factor) for size, factor in zip(x.shape, factors.tolist(), strict=True)]
    node.server.function.check(shape)
    rows = np.ix_(*(np.arange(new) * old // new for old, new in zip(x.shape, shape, strict=True)))
    return node.server.move(x, lambda cells: cells[rows])
