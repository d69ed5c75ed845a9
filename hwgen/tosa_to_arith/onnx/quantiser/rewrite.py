"""Puts a quantiser before every node that combines secret values, and rounds the weights of the layers.

N bits are a uint8 that is clipped between QuantizeLinear and DequantizeLinear. The features of a dense layer
each get their own range, which the layer's weights absorb. The last layer's sums are not rounded at all.
"""

from collections.abc import Callable, Sequence

import numpy as np
import onnx

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.tosa_to_arith.onnx.model import attributes_of, title_of
from hwgen.tosa_to_arith.onnx.operators.windows import Windows
from hwgen.tosa_to_arith.onnx.quantiser.graph import Writer, plain, sole_readers
from hwgen.tosa_to_arith.onnx.quantiser.rounding import Grid, feature_grid, round_weights, tensor_grid
from hwgen.tosa_to_arith.onnx.quantiser.runtime import Feed, tensors_of

_LAYERS = {"MatMul", "Gemm", "Conv"}
_TREES = {"TreeEnsembleClassifier", "TreeEnsembleRegressor"}
_MAXIMA = {"MaxPool", "GlobalMaxPool", "ReduceMax"}
_POOLS = _MAXIMA | {"AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum"}
_ARITHMETIC = {"Add", "Sub", "Sum", "Mul"}
_MOVES = {"Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Slice", "Split", "Identity", "Dropout"}
# The server looks these up in a table, so their inputs are rounded too. Past the number, nothing changes.
_CURVES = {"Tanh": 3.0, "Sigmoid": 6.0, "HardSigmoid": np.inf} | dict.fromkeys(
    ("LeakyRelu", "PRelu", "Elu", "Gelu", "HardSwish", "Softplus", "Erf", "Exp", "Abs"), np.inf
)
# Calibration holds every layer's input at once, so it takes rows, evenly spread, up to so many numbers.
_MOST_CALIBRATED = 2**24
_BIAS_BITS = 22


def quantise(model: onnx.ModelProto, feeds: Sequence[Feed], bits: int) -> onnx.ModelProto:
    for node in model.graph.node:
        if "Quantize" in node.op_type or node.op_type.startswith("QLinear"):
            hint = "compile it as it is, or quantise the float model that it came from"
            raise HwgenError(f"the model is already quantised: it has {title_of(node)}", hint=hint)
    return _Rewriting(plain(model), feeds, bits).run()


class _Rewriting:
    def __init__(self, model: onnx.ModelProto, feeds: Sequence[Feed], bits: int) -> None:
        graph = model.graph
        self._nodes, self._bits, self._writer = list(graph.node), bits, Writer(model)
        self._secret = self._after({each.name for each in graph.input})
        mixing = [node for node in self._nodes if self._mixes(node)]
        if not mixing:
            raise HwgenError("the model has no layer, pool or tree to quantise")
        self._computed = self._after({name for node in mixing for name in node.output})
        self._needed = self._before(self._mixes)
        self._ranked = self._before(lambda node: node.op_type in ("ArgMax", "Softmax", "LogSoftmax"))
        self._readers = sole_readers(graph)
        self._grids: dict[str, Grid] = {}
        self._rounded: dict[str, str] = {}
        read = {name for node in self._nodes if self._rounds(node) for name in node.input if name}
        added = {name for node in self._nodes if node.op_type == "Add" for name in node.input}
        first = tensors_of(model, sorted(read | added - self._secret), feeds[:1])
        size = sum(first[name].size for name in read & self._secret)
        self._constants = {name: array[0] for name, array in first.items() if name not in self._secret}
        chosen = feeds[:: 1 + size * len(feeds) // _MOST_CALIBRATED]
        self._samples = tensors_of(model, sorted(read & self._secret), chosen)

    def _after(self, names: set[str]) -> set[str]:
        for node in self._nodes:
            if node.op_type != "Shape" and names.intersection(node.input):
                names.update(node.output)
        return names

    def _before(self, is_wanted: Callable[[onnx.NodeProto], bool]) -> set[str]:
        names: set[str] = set()
        for node in reversed(self._nodes):
            if is_wanted(node) or names.intersection(node.output):
                names.update(node.input)
        return names

    def _mixes(self, node: onnx.NodeProto) -> bool:
        secrets = sum(name in self._secret for name in node.input)
        return (
            secrets > (node.op_type in _ARITHMETIC)
            and node.op_type in _LAYERS | _TREES | _POOLS | _ARITHMETIC
        )

    def _rounds(self, node: onnx.NodeProto) -> bool:
        """What comes before the first layer, or after the last, is the client's and needs no rounding."""
        if self._mixes(node):
            return True
        is_inner = node.op_type in (*_CURVES, "Concat") and bool(self._computed.intersection(node.input))
        is_padding = node.op_type == "Pad" and node.input[0] in self._secret
        return (is_inner or is_padding) and node.output[0] in self._needed

    def run(self) -> onnx.ModelProto:
        written: set[str] = set()
        for node in self._nodes:
            if node.output[0] in written:
                continue
            inputs, is_rounded = list(node.input), self._rounds(node)
            is_layer = is_rounded and node.op_type in _LAYERS and not self._secret.intersection(inputs[1:])
            if is_layer and node.op_type == "Conv":
                self._convolution(node)
            elif is_layer and self._constants[inputs[1]].ndim == 2 and not attributes_of(node).get("transA"):
                written.add(self._dense(node))
            else:
                if is_rounded:
                    inputs = [self._input_of(node, name) if name in self._secret else name for name in inputs]
                self._writer.copy(node, inputs)
                if node.op_type in _MOVES | _MAXIMA | {"Pad"} and inputs[0] in self._grids:
                    self._grids.update(dict.fromkeys(node.output, self._grids[inputs[0]]))
        return self._writer.finish()

    def _seen(self, name: str) -> Array:
        """Its values on the calibration rows, one row after another along the first axis."""
        values = self._samples[name]
        if values.dtype.kind == "f" and values.dtype != np.float32:
            raise HwgenError(f"{name!r} is {values.dtype}", hint="export the model with float32 inputs")
        if not np.isfinite(values).all():
            raise HwgenError(f"a calibration row makes {name!r} infinite or NaN", hint="leave out such rows")
        return values.reshape(-1, *values.shape[2:]).astype(np.float64) if values.ndim > 2 else values

    def _input_of(self, node: onnx.NodeProto, name: str) -> str:
        if node.op_type in _TREES:
            codes, grid = self._by_feature(name)
            scale, low = (self._writer.constant(f"{name}_grid", each) for each in (grid.scale, grid.low))
            return self._writer.add(
                "Add", [self._writer.add("DequantizeLinear", [codes, scale], name), low], name
            )
        if name in self._grids:
            return name
        if node.op_type in _CURVES:
            reach = _CURVES[node.op_type]
            return self._on_grid(
                name, tensor_grid(self._seen(name).clip(-reach, reach), min(self._bits + 1, 8))
            )
        if name not in self._rounded:
            self._rounded[name] = self._on_grid(name, tensor_grid(self._seen(name), self._bits))
        return self._rounded[name]

    def _on_grid(self, name: str, grid: Grid) -> str:
        writer = self._writer
        given = (
            writer.constant(f"{name}_scale", grid.scale),
            writer.constant(f"{name}_zero", grid.zero, np.uint8),
        )
        codes = self._clipped(writer.add("QuantizeLinear", [name, *given], name), name, grid)
        self._grids[rounded := writer.add("DequantizeLinear", [codes, *given], name)] = grid
        return rounded

    def _by_feature(self, name: str) -> tuple[str, Grid]:
        writer, values = self._writer, self._seen(name)
        grid = feature_grid(values.reshape(-1, values.shape[-1]), self._bits)
        x = (
            writer.add("Cast", [name], name, to=onnx.TensorProto.FLOAT)
            if self._samples[name].dtype.kind != "f"
            else name
        )
        x = writer.add("Sub", [x, writer.constant(f"{name}_low", grid.low)], name)
        zero = writer.constant(f"{name}_zero", np.zeros(len(grid.low)), np.uint8)
        codes = writer.add(
            "QuantizeLinear", [x, writer.constant(f"{name}_scale", grid.scale), zero], name, axis=-1
        )
        return self._clipped(codes, name, grid), grid

    def _clipped(self, codes: str, stem: str, grid: Grid) -> str:
        if grid.top == 255:
            return codes
        return self._writer.add(
            "Clip", [codes, "", self._writer.constant(f"{stem}_top", grid.top, np.uint8)], stem
        )

    def _dense(self, node: onnx.NodeProto) -> str:
        """Gives the tensor that it wrote, which may be that of the Add of a bias."""
        writer, given, (name, matrix, *rest), output = (
            self._writer,
            attributes_of(node),
            node.input,
            node.output[0],
        )
        weights = self._constants[matrix].astype(np.float64) * given.get("alpha", 1)
        weights = weights.T if given.get("transB") else weights
        bias = self._constants[rest[0]] * given.get("beta", 1) if any(rest) else np.zeros(())
        if (adder := self._readers.get(output)) and adder.op_type == "Add":
            term = self._constants.get(adder.input[adder.input[0] == output])
            if (
                term is not None
                and term.ndim < self._samples[name].ndim
                and term.size in (1, *term.shape[-1:])
            ):
                bias, output = bias + term, adder.output[0]
        if bias.size not in (1, *bias.shape[-1:]):
            raise HwgenError(f"{title_of(node)} must have the same bias for every row to be quantised")
        rows = self._seen(name).reshape(-1, len(weights))
        if grid := self._grids.get(name):
            x, codes, unit = name, grid.codes(rows) - grid.zero, grid.scale
        else:
            x, grid = self._by_feature(name)
            codes, unit = grid.codes(rows), np.ones((), np.float32)
            x = writer.add(
                "DequantizeLinear",
                [x, writer.constant(f"{name}_unit", unit), writer.constant(f"{name}_zero", 0, np.uint8)],
                name,
            )
        means = bias.ravel() + rows.mean(axis=0) @ weights
        # Scores that are only compared with each other are cheapest to compare on one grid.
        shared = output in self._ranked - self._needed
        whole, scale, start = self._fitted(weights * np.reshape(grid.scale, (-1, 1)), codes, means, shared)
        matrix, bias = self._parameters(output, whole, 1, start, scale, unit)
        if self._samples[name].ndim == 3:
            return writer.add("Gemm", [x, matrix, bias], output, output)
        return writer.add("Add", [writer.add("MatMul", [x, matrix], output), bias], output, output)

    def _convolution(self, node: onnx.NodeProto) -> None:
        given, (name, kernel, *rest) = attributes_of(node), node.input
        x, weights, groups = self._input_of(node, name), self._constants[kernel], given.get("group", 1)
        bias = self._constants[rest[0]] if any(rest) else np.zeros(len(weights))
        grid, images = self._grids[x], self._seen(name)
        images = images[:: 1 + images.size * weights[0, 0].size // _MOST_CALIBRATED]
        windows = Windows.of(given, images.shape[2:], weights.shape[2:]).over(images, 0)
        patches = np.moveaxis(windows, 1, -2).reshape(-1, groups, weights[0].size).swapaxes(0, 1)
        matrices = weights.reshape(groups, -1, weights[0].size).swapaxes(1, 2).astype(np.float64)
        fitted = [
            self._fitted(
                matrix * grid.scale, grid.codes(rows) - grid.zero, own + rows.mean(axis=0) @ matrix, False
            )
            for rows, matrix, own in zip(patches, matrices, bias.reshape(groups, -1), strict=True)
        ]
        whole, scale, start = (np.concatenate(parts, axis=-1) for parts in zip(*fitted, strict=True))
        parameters = self._parameters(
            node.output[0], whole.T.reshape(weights.shape), 0, start, scale, grid.scale
        )
        self._writer.copy(node, [x, *parameters])

    def _fitted(self, weights: Array, codes: Array, means: Array, shared: bool) -> tuple[Array, Array, Array]:
        """Whole weights, their scales, and whole biases that keep each sum's mean where it was."""
        least = np.maximum(abs(means) / 2**_BIAS_BITS, 1e-20)
        whole, scale = round_weights(weights, codes, self._bits, least, shared)
        return whole, scale, np.rint(means / scale - codes.mean(axis=0) @ whole)

    def _parameters(
        self, stem: str, whole: Array, axis: int, start: Array, scale: Array, unit: Array
    ) -> list[str]:
        """The weights and the bias, for an input of which a code is worth `unit`."""
        writer, scale = self._writer, (scale / unit).astype(np.float32)
        # On x86 without VNNI, ONNX Runtime's products of a uint8 and a full int8 saturate.
        zero, dtype = (128, np.uint8) if self._bits == 8 else (0, np.int8)
        weights = [
            ("weights", whole + zero, dtype),
            ("scales", scale, None),
            ("zeros", scale * 0 + zero, dtype),
        ]
        bias = [("bias", start, np.int32), ("units", scale * unit, np.float32)]
        return [
            writer.add(
                "DequantizeLinear", [writer.constant(f"{stem}_{n}", a, t) for n, a, t in parts], stem, axis=at
            )
            for parts, at in ((weights, axis), (bias, 0))
        ]
