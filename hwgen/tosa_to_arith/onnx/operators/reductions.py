"""Pools, sums, maxima and softmax. A maximum is taken of the codes, where the steps after them only rise."""

import math
from dataclasses import replace

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array, Step
from hwgen.tosa_to_arith.onnx.function import Tensor, places
from hwgen.tosa_to_arith.onnx.nodes import Node, lowers
from hwgen.tosa_to_arith.onnx.operators.moves import reshaped
from hwgen.tosa_to_arith.onnx.operators.windows import Windows
from hwgen.tosa_to_arith.onnx.scalars import Operand, where
from hwgen.tosa_to_arith.onnx.server import Server, require_word
from hwgen.tosa_to_arith.onnx.values import Value, moved_steps, rises, varies


def _comparable(server: Server, value: Value) -> Value:
    """On a tensor of the server, with steps that keep the order along the last axis."""
    found = server.integers(value)
    if found and all(rises(step) and not varies(step.constant, -1) for step in found.steps):
        return found
    if line := server.affine(value):
        return server.total([line], value.dtype)
    return Value(server.floats(value), value.dtype, value.shape)


def _greatest(server: Server, value: Value) -> Value:
    """Along the last axis."""
    value = _comparable(server, value)
    assert isinstance(value.base, Tensor)
    (top,) = server.function.fold(lambda a, b: [np.maximum(a, b)], value.base)
    steps = moved_steps([value], places(value.shape)[..., 0]) or ()
    return replace(value, base=top.within(value.base.low, value.base.high), shape=top.shape, steps=steps)


def summed(server: Server, value: Value, chosen: Array | None = None) -> Value:
    """Along the last axis of the elements at `chosen`, where a negative place stands for 0."""
    function, line = server.function, server.affine(value)
    value = (
        server.total([line], value.dtype) if line else Value(server.floats(value), value.dtype, value.shape)
    )
    terms = value.base
    assert isinstance(terms, Tensor)
    if chosen is not None:
        zero = function.constant(np.zeros(1, value.dtype if terms.is_float else np.int64))
        terms = function.take([terms, zero], np.where(chosen < 0, math.prod(terms.shape), chosen))
    (total,) = function.fold(lambda a, b: [a + b], terms)
    ends = require_word(terms.low * terms.shape[-1], terms.high * terms.shape[-1])
    return replace(value, base=total.within(*ends), shape=total.shape)


def _windows(node: Node) -> Array:
    """Each window's places. Padding is -1, and what hangs over it is -2."""
    shape = node[0].shape
    windows = Windows.of(node.attributes, shape[2:], node.get("kernel_shape") or shape[2:])
    node.server.function.check(windows.padded_shape(shape))
    node.server.function.check([*shape[:2], *windows.counts, *windows.kernel])
    return windows.over(places(shape), -1, -2)


@lowers("MaxPool GlobalMaxPool")
def _max_pool(node: Node) -> Value:
    cells = _windows(node)
    inside = np.where(cells < 0, cells.max(axis=-1, keepdims=True), cells)
    return _greatest(node.server, node.server.take([node.server.settled(node[0])], inside))


@lowers("AveragePool GlobalAveragePool")
def _average_pool(node: Node) -> Value:
    cells = _windows(node)
    counts = (cells >= (-1 if node.get("count_include_pad") else 0)).sum(axis=-1)
    return summed(node.server, node[0], cells).then("div", counts.astype(node[0].dtype))


@lowers("ReduceSum ReduceMean ReduceMax")
def _reduce(node: Node) -> Value:
    x, server, rank = node.server.settled(node[0]), node.server, len(node[0].shape)
    if not (listed := node.integers(1, "axes")) and node.get("noop_with_empty_axes"):
        return x
    axes = sorted({range(rank)[axis] for axis in listed or range(rank)})
    kept = [size for axis, size in enumerate(x.shape) if axis not in axes]
    rows = server.move(x, lambda cells: np.moveaxis(cells, axes, range(len(kept), rank)).reshape(*kept, -1))
    found = (_greatest if node.operator == "ReduceMax" else summed)(server, rows)
    if node.operator == "ReduceMean":
        if x.dtype.kind != "f":
            raise HwgenError("a mean of secret integers is not supported")
        found = found.then("div", rows.shape[-1])
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    return reshaped(server, found, shape) if node.get("keepdims", 1) else found


@lowers("Softmax LogSoftmax")
def _softmax(node: Node) -> Value:
    x, name = node[0], "softmax" if node.operator == "Softmax" else "log_softmax"
    axis = range(len(x.shape))[node.get("axis", -1 if node.opset >= 13 else 1)]
    # Before opset 13, all the axes from this one on count as one.
    rows = x if node.opset >= 13 else reshaped(node.server, x, (*x.shape[:axis], math.prod(x.shape[axis:])))
    return reshaped(node.server, rows.then(name, np.array(axis)), x.shape)


@lowers("ArgMax ArgMin")
def _argmax(node: Node) -> Value:
    x = node[0] if node.operator == "ArgMax" else node[0].then("mul", -1)
    axis = range(len(x.shape))[node.get("axis", 0)]
    if node.get("select_last_index"):
        index = argmax(node.server, node.server.move(x, lambda cells: np.flip(cells, axis)), axis)
        index = index.then("mul", -1).then("add", x.shape[axis] - 1)
    else:
        index = argmax(node.server, x, axis)
    shape = (*x.shape[:axis], *[1] * node.get("keepdims", 1), *x.shape[axis + 1 :])
    return reshaped(node.server, index, shape)


def argmax(server: Server, x: Value, axis: int) -> Value:
    """The first index of the greatest element, in a tensor whose shape the caller must set.

    Where rounding after a softmax makes ties that the scores lack, the client decides, from the scores.
    """
    x = _without_rising_steps(x, axis)
    if not x.is_elementwise:
        shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        return replace(x.then("argmax", np.array(axis)), dtype=np.dtype(np.int64), shape=shape)
    rows = server.move(server.settled(x), lambda cells: np.moveaxis(cells, axis, -1))
    rows = _without_rising_steps(rows, len(rows.shape) - 1)
    line = server.affine(rows)
    scores = server.total([line], np.dtype(np.float64)).base if line else server.floats(rows)
    assert isinstance(scores, Tensor)
    indices = server.function.constant(np.broadcast_to(np.arange(scores.shape[-1]), scores.shape))

    def better(a: Operand, i: Operand, b: Operand, j: Operand) -> list[Operand]:
        return [where(b > a, b, a), where(b > a, j, i)]

    index = server.function.fold(better, scores, indices)[1].within(0, scores.shape[-1] - 1)
    return Value(index, np.dtype(np.int64), index.shape)


def _without_rising_steps(x: Value, axis: int) -> Value:
    """Drops the last steps, as long as they keep the order along the axis."""
    steps = list(x.steps)
    while steps and isinstance(x.base, Tensor):
        last = steps[-1]
        if [step.name for step in steps[-3:]] == ["sigmoid", "mul", "add"] and _complements(*steps[-2:]):
            # A binary classifier's 1 - sigmoid(s) is sigmoid(-s).
            steps[-3:] = [steps[-2]]
        elif (last.name in ("softmax", "log_softmax") and last.constant == axis) or (
            rises(last, strictly=True) and not varies(last.constant, axis - len(x.shape))
        ):
            steps.pop()
        else:
            break
    return replace(x, steps=tuple(steps))


def _complements(factor: Step, term: Step) -> bool:
    return bool(((abs(factor.constant) == 1) & (term.constant == (factor.constant < 0))).all())
