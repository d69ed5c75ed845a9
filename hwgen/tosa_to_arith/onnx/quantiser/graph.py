"""A graph that is being written, and the plainer float model that it starts from."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper, version_converter

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith.onnx.model import attributes_of, first_line, live_nodes, opset_of, title_of

# The first opset with a scale for each channel.
_OPSET = 13


class Writer:
    """New nodes for `model`. Names are the stem's, numbered where they would clash."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        self._model, self.nodes, self._constants = model, [], list(graph.initializer)
        self._taken = {each.name for each in (*graph.input, *graph.initializer, *graph.node)}
        self._taken.update(name for node in graph.node for name in node.output)

    def _name(self, stem: str) -> str:
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        self._taken.add(name := next(name for name in names if name not in self._taken))
        return name

    def constant(self, stem: str, array: ArrayLike, dtype: type | None = None) -> str:
        array = np.asarray(array, dtype)
        stored = array.astype(object) if array.dtype.kind == "U" else array
        self._constants.append(numpy_helper.from_array(stored, self._name(stem)))
        return self._constants[-1].name

    def add(
        self, operator: str, inputs: Sequence[str], stem: str, output: str = "", **attributes: object
    ) -> str:
        name = self._name(f"{stem}_{operator}")
        self.nodes.append(helper.make_node(operator, inputs, [output or name], name, **attributes))  # pyright: ignore
        return output or name

    def copy(self, node: onnx.NodeProto, inputs: Sequence[str]) -> None:
        self.nodes.append(copied := onnx.NodeProto())
        copied.CopyFrom(node)
        copied.input[:] = inputs

    def finish(self) -> onnx.ModelProto:
        """Without what nothing reads any more."""
        old, model = self._model.graph, onnx.ModelProto()
        nodes = live_nodes(helper.make_graph(self.nodes, old.name, [], old.output))
        read = {name for node in nodes for name in node.input} | {output.name for output in old.output}
        stored = {tensor.name for tensor in self._constants}
        inputs = [each for each in old.input if each.name not in stored]
        constants = [tensor for tensor in self._constants if tensor.name in read]
        model.CopyFrom(self._model)
        model.graph.CopyFrom(helper.make_graph(nodes, old.name, inputs, old.output, constants))
        model.ir_version = max(model.ir_version, 7)
        return model


def plain(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same model in a recent opset, with each linear model as a Gemm."""
    if opset_of(model) < _OPSET:
        if not any(each.domain in ("", "ai.onnx") for each in model.opset_import):
            model.opset_import.append(helper.make_opsetid("", _OPSET))
        try:
            model = version_converter.convert_version(model, _OPSET)
        except (RuntimeError, version_converter.ConvertError) as error:
            hint = f"export it for opset {_OPSET} or later"
            raise HwgenError(
                f"cannot bring the model to opset {_OPSET}: {first_line(error)}", hint=hint
            ) from None
    writer = Writer(model)
    for node in live_nodes(model.graph):
        if node.op_type in ("LinearClassifier", "LinearRegressor"):
            _linear(writer, node)
        else:
            writer.copy(node, node.input)
    return writer.finish()


def _linear(writer: Writer, node: onnx.NodeProto) -> None:
    given, stem = attributes_of(node), node.output[0]
    labels = given.get("classlabels_strings") or given.get("classlabels_ints")
    count = len(labels) if labels else given.get("targets", 1)
    if len(bias := given.get("intercepts") or [0] * count) != count:
        raise HwgenError(f"{title_of(node)} must have coefficients for each of its labels to be quantised")
    weights = writer.constant(f"{stem}_weights", np.reshape(given["coefficients"], (count, -1)).T, np.float32)
    x = writer.add("Cast", node.input, stem, to=onnx.TensorProto.FLOAT)
    scores = writer.add("Gemm", [x, weights, writer.constant(f"{stem}_bias", bias, np.float32)], stem)
    if labels:
        index = writer.add("ArgMax", [scores], stem, axis=1, keepdims=0)
        writer.add("Gather", [writer.constant(f"{stem}_labels", labels), index], stem, stem)
    last = {"SOFTMAX": "Softmax", "LOGISTIC": "Sigmoid"}.get(given.get("post_transform", ""), "Identity")
    writer.add(last, [scores], stem, node.output[-1])


def sole_readers(graph: onnx.GraphProto) -> dict[str, onnx.NodeProto]:
    """For each tensor that is read once, and is no output, the node that reads it."""
    reads = Counter(name for node in graph.node for name in node.input)
    reads.update(output.name for output in graph.output)
    return {name: node for node in graph.node for name in node.input if reads[name] == 1}
