"""Models that are unsupported, damaged or too large."""

import numpy as np
import onnx
import pytest
from onnx import helper

from hwgen import dataflow
from hwgen.errors import HwgenError
from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith.onnx import model as reader
from tests.onnx_models import Graph, check, draws


def dense(path):
    g = Graph()
    return g.save(path, g.MatMul(g.input("x", 1, 4), g.weights(4, 2)))


def test_unsupported_nodes_are_all_named_at_once(tmp_path, hwgen):
    g = Graph()
    x = g.input("x", 1, 4)
    g.Cosh(x)
    y = g.Add(g.Sin(g.Relu(g.Sin(x))), g.Custom(x, domain="my.own"))
    g.nodes[1].name = ""
    status, _, err = hwgen("compile", g.save(tmp_path / "m.onnx", y), "-o", tmp_path / "out")
    assert status == 1 and not (tmp_path / "out").exists()
    assert "m.onnx: error: unsupported operators: " in err and "Cosh" not in err
    assert "Sin (the node that gives 'Sin1_0'), Custom (node '/Custom4'), Sin (node '/Sin3')" in err


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda g, x: g.MatMul(x, g.weights(3, 2)), r"MatMul \(node '/MatMul0'\): matrices of shapes"),
        (lambda g, x: g.Reshape(x, [3, 3]), r"Reshape \(node '/Reshape0'\) is not valid"),
        (lambda g, x: g.Reshape(x, g.Cast(x, to=7)), "a cast from float32 to int64"),
        (lambda g, x: g.QuantizeLinear(x, 0.0), "its scale must be finite"),
        (lambda g, x: g.QuantizeLinear(x, g.ReduceMax(x)), "its input 1 must be a constant"),
        (lambda g, x: g.DynamicQuantizeLinear(x, outputs=3)[0], "DynamicQuantizeLinear"),
        (lambda g, x: g.Dropout(x, outputs=2)[1], "only its first 1 of 2 outputs"),
        (lambda g, x: g.Add(g.QuantizeLinear(x, 1.0), np.uint8(1)), "may overflow uint8"),
        (lambda g, x: g.Relu(g.input("s", 1, dtype=object)), "only tensors of floats or integers"),
        (lambda g, x: g.Relu(g.input("y", 1, "width")), "whose shape is not known"),
    ],
)
def test_a_fault_names_its_node(tmp_path, build, words):
    g = Graph()
    with pytest.raises(HwgenError, match=rf"m\.onnx: .*{words}"):
        dataflow.load(g.save(tmp_path / "m.onnx", build(g, g.input("x", 1, 4))))


@pytest.mark.parametrize("keep", [0, 1, 0.5])
def test_a_file_that_is_cut_short(tmp_path, keep):
    data = dense(tmp_path / "m.onnx").read_bytes()
    (tmp_path / "m.onnx").write_bytes(data[: keep if keep in (0, 1) else len(data) // 2])
    with pytest.raises(HwgenError, match=r"not a (whole|valid) ONNX model"):
        dataflow.load(tmp_path / "m.onnx")


def test_a_tree_with_a_cycle(tmp_path):
    g = Graph()
    nodes = {"treeids": [0, 0, 0], "nodeids": [0, 1, 2], "featureids": [0, 0, 0], "values": [0.0, 0.0, 0.0]}
    nodes |= {"modes": ["BRANCH_LT", "LEAF", "LEAF"], "truenodeids": [0, 0, 0], "falsenodeids": [1, 0, 0]}
    leaves = {"target_treeids": [0], "target_nodeids": [1], "target_ids": [0], "target_weights": [1.0]}
    attributes = {f"nodes_{name}": value for name, value in nodes.items()} | leaves
    y = g.TreeEnsembleRegressor(g.input("x", 1, 1), domain="ai.onnx.ml", n_targets=1, **attributes)
    with pytest.raises(HwgenError, match="do not form trees"):
        dataflow.load(g.save(tmp_path / "m.onnx", y))


def test_external_data_is_read_only_from_the_models_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    path = dense(folder / "m.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="m.data", size_threshold=0)
    check(path, draws(1, (1, 4)), 1e-5, floats=True)
    (folder / "m.data").rename(tmp_path / "m.data")
    (folder / "link").symlink_to(tmp_path / "m.data")
    places = dict.fromkeys(["../m.data", str(tmp_path / "m.data"), "link"], "outside the model's folder")
    for location, words in (places | {"m.data": "which is missing"}).items():
        model = onnx.load(path, load_external_data=False)
        model.graph.initializer[0].external_data[0].value = location
        (folder / "moved.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(HwgenError, match=words):
            dataflow.load(folder / "moved.onnx")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "m.onnx").open("wb") as file:
        file.truncate(reader.MOST_BYTES + 1)
    with pytest.raises(HwgenError, match="more than the limit of 268,435,456"):
        dataflow.load(tmp_path / "m.onnx")


def test_one_node_too_many(tmp_path):
    model = onnx.load(dense(tmp_path / "m.onnx"))
    model.graph.node.extend([helper.make_node("Relu", [], [])] * reader.MOST_NODES)
    onnx.save(model, tmp_path / "m.onnx")
    with pytest.raises(HwgenError, match="100,001 nodes"):
        dataflow.load(tmp_path / "m.onnx")


PAST = Limits().elements + 1


def claiming(g, x):
    y = g.MatMul(x, g.weights(1, 1))
    g.constants[0].dims[1] = PAST
    return y


@pytest.mark.parametrize(
    "build",
    [
        claiming,
        lambda g, x: g.Relu(g.input("y", 1, PAST)),
        lambda g, x: g.Add(x, g.ConstantOfShape([PAST])),
        lambda g, x: g.Add(x, g.Cast(g.Range(0, 10**15, 1), to=1)),
        lambda g, x: g.Add(x, g.Tile(g.weights(1), [10**15])),
        lambda g, x: g.Expand(x, [1, 1, 10**15]),
        lambda g, x: g.Pad(x, [0, 0, 0, 0, 0, PAST - 1]),
        lambda g, x: g.Conv(x, g.weights(1, 1, 1), pads=[0, 10**15]),
        lambda g, x: g.MaxPool(x, kernel_shape=[10**12], pads=[10**12, 0]),
        lambda g, x: g.Resize(x, "", np.float32([1, 1, 1e12])),
    ],
)
def test_a_small_file_that_claims_a_huge_tensor(tmp_path, build):
    g = Graph()
    with pytest.raises(HwgenError, match="more than the limit of 16,000,000"):
        dataflow.load(g.save(tmp_path / "m.onnx", build(g, g.input("x", 1, 1, 1))))
