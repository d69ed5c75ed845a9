"""ONNX models through the commands: quantised, compiled, and run on ciphertexts."""

import csv
import json

import numpy as np
import onnx
import pytest
from skl2onnx import to_onnx
from sklearn import datasets, ensemble, model_selection, neural_network, pipeline, preprocessing

from hwgen import api
from tests.onnx_models import Graph, draws, oracle

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CORPUS = "boosted_label cnn_qdq_int8_channel cnnconv_qop_int8_tensor logreg_label mlp_qdq_int8_tensor tree"


def saved(path, rows, header=""):
    np.savetxt(path, np.reshape(rows, (len(rows), -1)), delimiter=",", header=header, comments="")
    return path


def network(folder, seed=0):
    g = Graph(seed)
    hidden = g.Relu(g.Gemm(g.input("x", None, 3), g.weights(3, 2), g.weights(2)))
    return g.save(folder / "float.onnx", g.Gemm(hidden, g.weights(2, 2), g.weights(2)))


def test_a_forest_from_a_spreadsheet_to_decrypted_labels(tmp_path, hwgen):
    rows, targets = datasets.load_iris(return_X_y=True)
    forest = ensemble.RandomForestClassifier(3, max_depth=2, random_state=0)
    forest.fit(rows, np.array(["setosa", "versicolor", "virginica"])[targets])
    onnx.save(to_onnx(forest, np.float32(rows[:1])), model := tmp_path / "forest.onnx")
    lines = [";".join(map(str, row)).replace(".", ",") for row in rows[::55]]
    (tmp_path / "in.csv").write_text("\n".join(["Irises", "a;b;c;d", *lines]), "utf-8-sig")
    build, keys, sent, answer = (tmp_path / name for name in ("build", "keys", "in.enc", "out.enc"))
    client, secret = build / "client", ("--key", keys / "secret.key")
    for words in (
        ("compile", model, "-o", build, "--params", "toy", "--slots", 4),
        ("keygen", client, "-o", keys),
        ("encrypt", client, *secret, "--inputs", tmp_path / "in.csv", "-o", sent),
        ("evaluate", build, "--key", keys / "eval.key", sent, "-o", answer),
    ):
        status, _, err = hwgen(*words)
        assert status == 0, err
    header, *found = csv.reader(hwgen("decrypt", client, *secret, answer, "--csv").out.splitlines())
    assert header == ["output_label", *(f"output_probability[{index}]" for index in range(3))]
    assert [row[0] for row in found] == forest.predict(rows[::55]).tolist()
    np.testing.assert_allclose(
        np.float32([row[1:] for row in found]), forest.predict_proba(rows[::55]), atol=1e-5
    )
    assert hwgen("decrypt", client, *secret, answer).out.startswith('vector 0: output_label = ["setosa"], ')
    report = json.loads((build / "report.json").read_text())
    assert report["float_rotations"] == 0 and "onnx.TreeEnsembleClassifier" in report["rotations_by_operator"]

    lines = [f"{line};setosa" for line in lines]
    (tmp_path / "in.csv").write_text("\n".join(["a;b;c;d;output_label", *lines]))
    status, _, err = hwgen("run", build, "--inputs", tmp_path / "in.csv")
    assert status == 1 and "vector 1: output_label[0] is versicolor, and setosa was expected" in err


def test_a_network_is_quantised_and_runs_encrypted(tmp_path, hwgen):
    model, rows, output = (
        network(tmp_path),
        saved(tmp_path / "rows.csv", draws(30, (1, 3)), "a,b,c"),
        tmp_path / "q.onnx",
    )
    status, out, err = hwgen("quantize", model, "--calibrate", rows, "--bits", 4, "-o", output, "--slots", 4)
    assert status == 0, err
    before, after = (np.array(oracle(path, draws(30, (1, 3)))) for path in (model, output))
    rotations = api.compile(output, tmp_path / "build", api.Options(slots=4))["blind_rotations"]
    assert f"{np.mean(before.argmax(-1) == after.argmax(-1)):.1%} of the labels on the 30 " in out
    assert f"{rotations} rotations at 4 slots" in out
    results = api.run(output, rows, "cpu", api.Options(params="toy", slots=4), limit=2)
    np.testing.assert_allclose([result.outputs for result in results], after[:2], atol=1e-6)
    assert results[0].names == [onnx.load(model).graph.output[0].name]
    assert "linalg.matmul" in hwgen("lower", output, "--to", "arith").out

    turned = saved(tmp_path / "turned.csv", np.flip(draws(2, (1, 3)), -1), "c,b,a")
    np.testing.assert_allclose([r.outputs for r in api.run(tmp_path / "build", turned)], after[:2], atol=1e-6)
    (tmp_path / "nan.csv").write_text("1,2,3\n4,NaN,6")
    status, _, err = hwgen("run", tmp_path / "build", "--inputs", tmp_path / "nan.csv")
    assert status == 1 and "row 2, column 2: x[0][1] is f32: expected a number that the model can take" in err


def test_quantize_loses_no_file(tmp_path, hwgen):
    model, rows = network(tmp_path), saved(tmp_path / "rows.csv", draws(3, (1, 3)))
    (tmp_path / "mine.onnx").write_bytes(data := model.read_bytes())
    for name, bits, expected in (
        ("float.onnx", 4, 1),
        ("mine.onnx", 4, 1),
        ("q.onnx", 9, 2),
        ("q.txt", 4, 2),
    ):
        assert (
            hwgen("quantize", model, "--calibrate", rows, "--bits", bits, "-o", tmp_path / name).status
            == expected
        )
    assert [path.read_bytes() for path in tmp_path.glob("*.onnx")] == [data, data]


@pytest.mark.slow
def test_a_float_model_gets_a_warning_that_names_the_quantiser(tmp_path, hwgen):
    status, _, err = hwgen("compile", network(tmp_path), "-o", tmp_path / "build", "--slots", 4)
    cost = json.loads((tmp_path / "build" / "report.json").read_text())["float_rotations"]
    assert status == 0 and cost and f"{cost:,} rotations" in err and "hwgen quantize float.onnx" in err


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CORPUS.split(), "mlpnobias_qop_uint8_tensor"])
def test_the_corpus_gives_its_vectors_without_floats(corpus, tmp_path, name):
    assert api.compile(corpus / "onnx" / f"{name}.onnx", tmp_path / "build")["float_rotations"] == 0
    assert api.run(tmp_path / "build", corpus / "onnx" / f"{name}.json")


def agreement_at_five_bits(model, calibration, rows, labels, folder):
    assert api.quantize(model, calibration, folder / "q.onnx", 5)["blind_rotations"] <= 1500
    return np.mean(
        [result.outputs[0] for result in api.run(folder / "q.onnx", rows)] == np.reshape(labels, (-1, 1))
    )


@pytest.mark.slow
def test_the_corpus_classifier_at_five_bits(corpus, tmp_path):
    folder = corpus / "float"
    vectors = json.loads((folder / "wine.json").read_text())["vectors"]
    rows, labels = ([vector[side] for vector in vectors] for side in ("inputs", "outputs"))
    assert agreement_at_five_bits(folder / "wine.onnx", folder / "wine.csv", rows, labels, tmp_path) >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize(("name", "hidden"), [("iris", 8), ("breast_cancer", 8), ("digits", 16)])
def test_other_classifiers_at_five_bits(tmp_path, name, hidden):
    rows, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
    train, test, labels, _ = model_selection.train_test_split(np.float32(rows), targets, random_state=2)
    layers = neural_network.MLPClassifier((hidden,), learning_rate_init=0.01, random_state=2)
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), layers).fit(train, labels)
    onnx.save(to_onnx(model, train[:1]), path := tmp_path / "float.onnx")
    held_out = [[row] for row in test]
    assert (
        agreement_at_five_bits(
            path, saved(tmp_path / "rows.csv", train), held_out, model.predict(test), tmp_path
        )
        >= 0.95
    )
