"""scikit-learn's trees and linear models through skl2onnx, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.helpers.onnx_helper import select_model_inputs_outputs
from sklearn import compose, datasets, ensemble, impute, linear_model, preprocessing, svm, tree
from sklearn.pipeline import make_pipeline

from hwgen import dataflow
from hwgen.errors import HwgenError
from tests.onnx_models import Graph, check, draws, outputs_of

pytestmark = pytest.mark.filterwarnings("ignore")

CLASSIFIERS = {
    "tree": lambda: tree.DecisionTreeClassifier(),
    "forest": lambda: ensemble.RandomForestClassifier(10),
    "shallow forest": lambda: ensemble.RandomForestClassifier(7, max_depth=3),
    "forest of 20": lambda: ensemble.ExtraTreesClassifier(20, max_features=1),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=6, max_depth=2),
    "scaled tree": lambda: make_pipeline(
        preprocessing.StandardScaler(), tree.DecisionTreeClassifier(max_depth=4)
    ),
    "logistic": lambda: linear_model.LogisticRegression(max_iter=30),
    "scaled logistic": lambda: make_pipeline(preprocessing.MinMaxScaler(), linear_model.LogisticRegression()),
    "linear svm": lambda: svm.LinearSVC(),
}
REGRESSORS = {
    "tree": lambda: tree.DecisionTreeRegressor(max_depth=4),
    "forest": lambda: ensemble.RandomForestRegressor(5, max_depth=3),
    "boosting": lambda: ensemble.GradientBoostingRegressor(n_estimators=6),
    "linear": lambda: linear_model.LinearRegression(),
    "ridge": lambda: make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge()),
}


def exported(tmp_path, model, rows, targets, **options):
    np.random.seed(0)
    model.fit(rows[::3], targets[::3])
    onnx.save(
        to_onnx(model, None if "initial_types" in options else rows[:1], **options), tmp_path / "m.onnx"
    )
    return tmp_path / "m.onnx"


def mixed(rows, count=40):
    """Rows of features from different samples, which lie near the boundaries between classes."""
    shuffled = np.random.default_rng(0).permuted(rows, axis=0)[:count]
    return [[row[None]] for row in (*shuffled, rows[0] * 0, -rows[0])]


@pytest.mark.parametrize("data", ["wine", "breast_cancer"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_gives_its_labels(tmp_path, name, data):
    rows, targets = getattr(datasets, f"load_{data}")(return_X_y=True)
    labels = np.array(["red", "rosé", "white"] if data == "wine" else [7, -1])[targets]
    rows = rows.astype(np.float32)
    check(exported(tmp_path, CLASSIFIERS[name](), rows, labels), mixed(rows), 1e-5)


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_gives_its_values(tmp_path, name):
    rows, targets = datasets.load_diabetes(return_X_y=True)
    rows = rows.astype(np.float32)
    check(exported(tmp_path, REGRESSORS[name](), rows, targets), mixed(rows, 10), 1e-5)


def test_a_linear_model_takes_any_magnitude_and_a_batch(tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32) * np.float32([1e-4, 1, 1e5])
    targets = rows @ np.array([[1e4, 1e-2], [2, 3e-6], [3e-5, 1e-11]]) + [5, 1e-6]
    graph = dataflow.load(
        exported(
            tmp_path,
            linear_model.LinearRegression(tol=1e-12),
            rows.astype(float),
            targets,
            initial_types=[("X", FloatTensorType([None, 3]))],
        ),
        shapes={0: (3, 3)},
    )
    batch = abs(rows[:3]) * np.float32([[1e25], [1], [1e-25]])
    wanted = batch @ np.array([[1e4, 1e-2], [2, 3e-6], [3e-5, 1e-11]]) + [5, 1e-6]
    np.testing.assert_allclose(outputs_of(graph, [batch])[0], wanted, rtol=1e-5)
    with pytest.raises(
        HwgenError, match=r"X\[1\]\[2\] is f32: expected a number that the model can take, got inf"
    ):
        outputs_of(graph, [np.where(np.arange(9).reshape(3, 3) == 5, np.inf, batch)])


@pytest.mark.parametrize("last", [tree.DecisionTreeClassifier, linear_model.LogisticRegression])
def test_columns_are_chosen_scaled_and_imputed_by_the_client(tmp_path, last):
    rows, targets = datasets.load_iris(return_X_y=True)
    rows = np.where(np.arange(rows.size).reshape(rows.shape) % 44 == 3, np.nan, rows).astype(np.float32)
    columns = compose.make_column_transformer(
        (preprocessing.StandardScaler(), [2, 0]), (impute.SimpleImputer(), [3])
    )
    check(exported(tmp_path, make_pipeline(columns, last()), rows, targets), mixed(rows), 1e-5)


def test_an_output_may_lack_its_type(tmp_path):
    rows, targets = datasets.load_iris(return_X_y=True)
    path = exported(tmp_path, tree.DecisionTreeClassifier(), np.float32(rows), targets)
    onnx.save(select_model_inputs_outputs(onnx.load(path), ["output_label"]), path)
    check(path, mixed(np.float32(rows), 5))


def test_a_table_has_a_port_for_each_column(tmp_path):
    g = Graph()
    x = g.Concat(g.Cast(g.input("age", None, 1, dtype=np.int64), to=1), g.input("dose", None, 1), axis=1)
    path = g.save(
        tmp_path / "m.onnx", stumps(g, x, ["BRANCH_LEQ", "BRANCH_GT"], [40.5, 0.5], features=[0, 1])
    )
    rows = [[np.array([[age]]), np.float32([[dose]])] for age in (40, 41) for dose in (0.5, 0.6)]
    assert [port.name for port in check(path, rows).signature.inputs] == ["age", "dose"]


def stumps(g, x, modes, thresholds, tracks=0, features=None):
    """A tree for each test, which adds its own power of 2 where the test holds."""
    count, each = len(modes), lambda *three: [item for row in zip(*three, strict=True) for item in row]
    zeros, leaves = [0] * count, ["LEAF"] * count
    return g.TreeEnsembleRegressor(
        x,
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=np.arange(count).repeat(3),
        nodes_nodeids=[0, 1, 2] * count,
        nodes_modes=each(modes, leaves, leaves),
        nodes_featureids=each(features or zeros, zeros, zeros),
        nodes_values=np.float32(each(thresholds, zeros, zeros)),
        nodes_truenodeids=[1, 0, 0] * count,
        nodes_falsenodeids=[2, 0, 0] * count,
        nodes_missing_value_tracks_true=[tracks, 0, 0] * count,
        target_treeids=range(count),
        target_nodeids=[1] * count,
        target_ids=zeros,
        target_weights=np.float32(2 ** np.arange(count)),
    )


@pytest.mark.parametrize("tracks", [0, 1])
@pytest.mark.parametrize("source", ["client", "server", "codes"])
def test_every_kind_of_test_at_its_threshold(tmp_path, tracks, source):
    g, modes = Graph(), [f"BRANCH_{mode}" for mode in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]
    x, points = g.input("x", 1, 1), np.float32([-1.5, 0, -0.0, 3e38, -np.inf, np.inf])
    points = np.concatenate(
        [points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf), [np.nan]], dtype="f4"
    )
    if source == "server":
        x = g.Max(x, x)
    if source == "codes":
        x, points = (
            g.DequantizeLinear(g.QuantizeLinear(x, 0.5, np.int8(0)), 0.5, np.int8(0)),
            np.float32(np.arange(-5, 3) / 2),
        )
    path = g.save(tmp_path / "m.onnx", stumps(g, x, modes * 3, np.repeat([-1.5, 0, 3e38], 6), tracks))
    check(path, [[point.reshape(1, 1)] for point in points], floats=source == "server")


def test_a_normaliser_before_a_model_runs_in_floats(tmp_path):
    rows = np.float32(draws(30, 3))[:, 0]
    model = make_pipeline(preprocessing.Normalizer(), linear_model.LogisticRegression())
    check(
        exported(tmp_path, model, rows, rows[:, 0] > 0, options={"zipmap": False}),
        draws(3, (1, 3)),
        1e-5,
        floats=True,
    )
