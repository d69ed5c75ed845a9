"""ONNX graphs as exporters write them, and their comparison with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from hwgen import dataflow
from hwgen.ir import words_eval
from hwgen.ir.values import from_words, to_words
from hwgen.ir.words import Op


class Graph:
    """`graph.Relu(x)` adds a node. An array among its inputs becomes a constant."""

    def __init__(self, seed=0, opset=17):
        self.random, self.opset = np.random.default_rng(seed), opset
        self.nodes, self.constants, self.inputs = [], [], []

    def input(self, name, *shape, dtype=np.float32):
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def weights(self, *shape):
        return (self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)

    def __getattr__(self, operator):
        def add(*inputs, outputs=1, **attributes):
            made = [f"{operator}{len(self.nodes)}_{index}" for index in range(outputs)]
            name = f"/{operator}{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, map(self._name, inputs), made, name, **attributes))
            return made[0] if outputs == 1 else made

        return add

    def _name(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value, np.float32 if type(value) is float else None)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def save(self, path, *outputs):
        graph = helper.make_graph(self.nodes, "model", self.inputs, [], self.constants)
        domains = {node.domain for node in self.nodes} - {""}
        opsets = [helper.make_opsetid("", self.opset), *(helper.make_opsetid(name, 1) for name in domains)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        known = {each.name: each for each in onnx.shape_inference.infer_shapes(model).graph.value_info}
        for name in outputs:
            output = known.get(name, helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None]))
            output.type.tensor_type.shape.SetInParent()
            model.graph.output.append(output)
        onnx.save(model, path)
        return path


def oracle(path, rows, fused=True):
    """ONNX Runtime's outputs for each row of arguments."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    # Without this, products of uint8 and int8 saturate on x86 processors that lack VNNI.
    if not any(node.op_type.startswith(("QLinear", "QGemm")) for node in onnx.load(path).graph.node):
        options.add_session_config_entry("session.x64quantprecision", "1")
    if not fused:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    names = [each.name for each in session.get_inputs()]
    return [
        [np.array([list(row.values()) for row in out]) if isinstance(out, list) else out for out in outputs]
        for outputs in (session.run(None, dict(zip(names, row, strict=True))) for row in rows)
    ]


def outputs_of(graph, row):
    ports = graph.signature.inputs
    words = [word for port, value in zip(ports, row, strict=True) for word in to_words(port, value).tolist()]
    found = iter(words_eval.evaluate(graph, words))
    return [from_words(port, [next(found) for _ in range(port.size)]) for port in graph.signature.outputs]


def has_floats(graph):
    return any(node.op >= Op.FADD for node in graph.nodes)


def check(path, rows, tolerance=0.0, floats=False, fused=True, **options):
    """Compares every output with ONNX Runtime's, and returns the word graph."""
    graph = dataflow.load(path, **options)
    assert has_floats(graph) == floats
    assert not graph.signature.assertions
    for row, expected in zip(rows, oracle(path, rows, fused), strict=True):
        for ours, theirs in zip(outputs_of(graph, row), expected, strict=True):
            assert ours.shape == theirs.shape
            if theirs.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
            else:
                assert ours.tolist() == theirs.tolist()
    return graph


def draws(count, *shapes, seed=1):
    random = np.random.default_rng(seed)
    return [[random.normal(size=shape).astype(np.float32) for shape in shapes] for _ in range(count)]


def torch_mlp(g):
    x = g.input("input", "batch", 3, 4)
    x = g.Relu(g.Gemm(g.Flatten(x), g.weights(7, 12), g.weights(7), transB=1))
    x = g.Tanh(g.Gemm(x, g.weights(6, 7), g.weights(6), transB=1))
    return g.Gemm(x, g.weights(4, 6), g.weights(4), transB=1), (1, 3, 4)


def torch_cnn(g):
    """With the arithmetic on shapes that `x.view(x.size(0), -1)` leaves."""
    x = g.input("input", "batch", 2, 7, 6)
    x = g.Relu(g.Conv(x, g.weights(4, 2, 3, 3), g.weights(4), pads=[1, 1, 1, 1]))
    x = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    x = g.Clip(g.Conv(x, g.weights(4, 1, 2, 2), g.weights(4), group=4), 0.0, 6.0)
    batch = g.Unsqueeze(g.Gather(g.Shape(x), g.Constant(value=numpy_helper.from_array(np.array(0)))), [0])
    x = g.Reshape(x, g.Concat(batch, [-1], axis=0))
    return g.Gemm(x, g.weights(3, 24), g.weights(3), transB=1), (1, 2, 7, 6)


def torch_residual(g):
    x = g.input("input", 1, 2, 5, 5)
    x = g.Relu(g.Conv(x, g.weights(3, 2, 3, 3), g.weights(3), strides=[2, 2], pads=[1, 1, 1, 1]))
    y = g.Conv(x, g.weights(3, 3, 2, 2), g.weights(3), dilations=[2, 2], pads=[1, 1, 1, 1])
    y = g.Mul(y, g.Sigmoid(y))
    x = g.Concat(g.Relu(g.Add(x, y)), g.LeakyRelu(y, alpha=0.1), axis=1)
    return g.Gemm(g.Flatten(g.GlobalAveragePool(x)), g.weights(3, 6), g.weights(3), transB=1), (1, 2, 5, 5)


def keras_cnn(g):
    """Channels last, with each Dense as a MatMul and an Add."""
    x = g.Transpose(g.input("image", "unk", 6, 6, 2), perm=[0, 3, 1, 2])
    x = g.Relu(g.Conv(g.Pad(x, [0, 0, 0, 1, 0, 0, 1, 0]), g.weights(3, 2, 3, 3), g.weights(3)))
    x = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2], auto_pad="SAME_UPPER")
    x = g.Reshape(g.Transpose(x, perm=[0, 2, 3, 1]), [-1, 27])
    x = g.Relu(g.Add(g.MatMul(x, g.weights(5, 27).T), g.weights(5)))
    return g.Add(g.MatMul(x, g.weights(3, 5).T), g.weights(3)), (1, 6, 6, 2)


def sequence_cnn(g):
    x = g.Conv(g.input("signal", 1, 2, 9), g.weights(4, 1, 3), group=2, auto_pad="SAME_LOWER", strides=[2])
    statistics = g.weights(4), g.weights(4), g.weights(4), abs(g.weights(4)) + 0.5
    x = g.HardSwish(g.BatchNormalization(x, *statistics))
    return g.MatMul(g.Flatten(x), g.weights(3, 20).T), (1, 2, 9)


NETWORKS = [torch_mlp, torch_cnn, torch_residual, keras_cnn, sequence_cnn]
