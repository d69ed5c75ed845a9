"""Networks as ONNX Runtime quantises them, made afresh, against ONNX Runtime."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from hwgen import dataflow
from tests.onnx_models import NETWORKS, Graph, check, draws, has_floats, oracle, outputs_of

FORMS = {
    "qdq_int8": (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, False),
    "qdq_uint8_channel": (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QInt8, True),
    "qdq_int4_channel": (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QInt4, True),
    "qop_uint8": (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QUInt8, False),
    "qop_int8_channel": (QuantFormat.QOperator, QuantType.QInt8, QuantType.QInt8, True),
}


def quantised(path, shape, form):
    name, (kind, activations, weights, per_channel) = onnx.load(path).graph.input[0].name, FORMS[form]
    feeds = iter([{name: row[0]} for row in draws(20, shape, seed=2)])
    quantization.quantize_static(
        path,
        path.with_stem("quantised"),
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        quant_format=kind,
        activation_type=activations,
        weight_type=weights,
        per_channel=per_channel,
    )
    return path.with_stem("quantised")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("network", NETWORKS)
def test_a_quantised_network_is_exact_and_has_no_floats(tmp_path, network, form):
    graph = Graph(seed=len(form), opset=21)
    output, shape = network(graph)
    path = quantised(graph.save(tmp_path / "float.onnx", output), shape, form)
    check(path, [*draws(12, shape), *([np.full(shape, end, np.float32)] for end in (-9, 0, 9))])


@pytest.mark.parametrize("network", NETWORKS)
def test_a_float_network_runs_in_floats(tmp_path, network):
    graph = Graph()
    output, shape = network(graph)
    check(graph.save(tmp_path / "float.onnx", graph.Softmax(output)), draws(1, shape), 1e-5, floats=True)


@pytest.mark.parametrize("form", ["qdq_int8", "qop_uint8"])
def test_a_last_softmax_is_the_clients(tmp_path, form):
    graph = Graph()
    scores = graph.Softmax(
        graph.Gemm(graph.input("x", 1, 6), graph.weights(4, 6) * 3, graph.weights(4), transB=1)
    )
    path = quantised(graph.save(tmp_path / "float.onnx", scores, graph.ArgMax(scores, axis=1)), (1, 6), form)
    loaded, rows = dataflow.load(path), draws(40, (1, 6))
    assert not has_floats(loaded)
    for row, (probabilities, label) in zip(rows, oracle(path, rows), strict=True):
        ours = outputs_of(loaded, row)
        # ONNX Runtime's quantised softmax uses a table of its own, which may be one step off.
        np.testing.assert_allclose(ours[0], probabilities, atol=1.01 / 255)
        assert ours[1].tolist() == label.tolist()


def test_a_batch_is_given_by_its_shape(tmp_path):
    graph = Graph()
    output, shape = NETWORKS[1](graph)
    path = quantised(graph.save(tmp_path / "float.onnx", output), shape, "qdq_uint8_channel")
    check(path, draws(2, (3, *shape[1:])), shapes={0: (3, *shape[1:])})
