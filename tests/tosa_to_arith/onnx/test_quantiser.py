"""The quantiser's models are standard ONNX, near to the float ones, and lower to what ONNX Runtime gives."""

import numpy as np
import onnx
import pytest
from skl2onnx import to_onnx
from sklearn import datasets, ensemble, linear_model

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith.onnx.quantiser.rewrite import quantise
from hwgen.tosa_to_arith.onnx.quantiser.runtime import likeness
from tests.onnx_models import NETWORKS, Graph, check, draws, oracle, torch_mlp


def quantised(path, rows, bits):
    model = onnx.load(path)
    made = quantise(model, [{model.graph.input[0].name: row[0]} for row in rows], bits)
    onnx.checker.check_model(made, full_check=True)
    onnx.save(made, path.with_stem("quantised"))
    return path.with_stem("quantised")


@pytest.mark.parametrize(("bits", "error"), [(2, 1.5), (5, 0.3), (8, 0.08)])
@pytest.mark.parametrize("network", NETWORKS)
def test_a_network(tmp_path, network, bits, error):
    graph = Graph(seed=bits)
    output, shape = network(graph)
    before, rows = graph.save(tmp_path / "float.onnx", output), draws(12, shape, seed=5)
    after = quantised(before, draws(200, shape), bits)
    assert check(after, rows, 1e-5).signature.inputs[0].element.width == bits
    old, new = (np.array(oracle(path, rows)) for path in (before, after))
    assert np.std(new - old) < error * np.std(old - old.mean(axis=0))
    weights = [
        onnx.numpy_helper.to_array(t)
        for t in onnx.load(after).graph.initializer
        if t.name.endswith("_weights")
    ]
    assert weights and all(np.ptp(layer.astype(int)) < 2**bits for layer in weights)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        linear_model.LogisticRegression(),
        ensemble.RandomForestClassifier(5, random_state=0),
        linear_model.LinearRegression(),
    ],
)
def test_a_classical_model(tmp_path, model):
    samples, targets = datasets.load_iris(return_X_y=True)
    is_classifier = hasattr(model, "predict_proba")
    model.fit(samples, np.array(["a", "b", "c"])[targets] if is_classifier else targets)
    onnx.save(to_onnx(model, np.float32(samples[:1])), tmp_path / "float.onnx")
    rows = [[row[None]] for row in np.float32(samples)]
    after = quantised(tmp_path / "float.onnx", rows[::2], 6)
    assert check(after, rows[1::4], 1e-5).signature.inputs[0].type == "1x4xui6"
    old, new = (np.array([out[0] for out in oracle(path, rows)]) for path in (tmp_path / "float.onnx", after))
    found = likeness(onnx.load(tmp_path / "float.onnx"), onnx.load(after), [{"X": row[0]} for row in rows])
    if is_classifier:
        assert found["agreement"] == np.mean(old == new) > 0.95
    else:
        assert found["agreement"] is None and found["error"] == pytest.approx(
            np.sqrt(np.mean((old - new) ** 2))
        )
        assert found["error"] < 0.05


def test_one_calibration_row_gives_a_model_that_is_right_on_it(tmp_path):
    graph = Graph()
    output, shape = torch_mlp(graph)
    before, rows = graph.save(tmp_path / "float.onnx", output), draws(1, shape)
    np.testing.assert_allclose(oracle(quantised(before, rows, 4), rows), oracle(before, rows), atol=1e-4)
    check(tmp_path / "quantised.onnx", rows, 1e-5)


def test_what_cannot_be_quantised(tmp_path):
    graph = Graph()
    output, shape = torch_mlp(graph)
    before, rows = graph.save(tmp_path / "float.onnx", output), draws(3, shape)
    with pytest.raises(HwgenError, match="already quantised"):
        quantised(quantised(before, rows, 4), rows, 4)
    with pytest.raises(HwgenError, match="infinite or NaN"):
        quantised(before, [*rows, [rows[0][0] * np.nan]], 4)
