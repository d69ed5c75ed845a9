"""The walk-through's classifier, step by step, and the quantiser on scikit-learn's small data sets."""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.common import ROOT, table
from hwgen import api

CPU = api.Options(board="cpu")


def _network(hidden: int) -> MLPClassifier:
    return MLPClassifier((hidden,), learning_rate_init=0.01)


# The data set, the model, and its bits; None compiles it as it is.
MODELS = [
    ("iris", "4-8-3 network", _network(8), 5),
    ("wine", "13-8-3 network", _network(8), 5),
    ("breast_cancer", "30-8-1 network", _network(8), 5),
    *(("digits", "64-16-10 network", _network(16), bits) for bits in (3, 5, 8)),
    *(("wine", "10 trees of depth 4", RandomForestClassifier(10, max_depth=4), bits) for bits in (None, 5)),
    *(("wine", "logistic regression", LogisticRegression(), bits) for bits in (None, 5)),
]


def _timed(step: Callable[[], object]) -> str:
    began = time.process_time()
    step()
    return f"{time.process_time() - began:.1f} s"


def _labels(results: list[api.Result]) -> np.ndarray:
    return np.concatenate([result.outputs[0] for result in results])


def _walk_through(folder: Path) -> list[list[object]]:
    subprocess.run([sys.executable, ROOT / "examples" / "digits.py", folder], check=True, capture_output=True)
    program, model, keys = folder / "digits.onnx", folder / "model", folder / "keys"
    image, digit, report = folder / "image.enc", folder / "digit.enc", {}
    steps = {
        "quantize": lambda: api.quantize(folder / "float.onnx", folder / "train.csv", program, 5, CPU),
        "compile": lambda: report.update(api.compile(program, model, CPU)),
        "keygen": lambda: api.keygen(model, keys),
        "encrypt": lambda: api.encrypt(model, keys / "secret.key", folder / "image.csv", image),
        "evaluate one image": lambda: api.evaluate(model, keys / "eval.key", image, digit),
    }
    times: list[list[object]] = [[f"{name}, in CPU time", _timed(step)] for name, step in steps.items()]
    (decrypted,) = _labels(api.decrypt(model, keys / "secret.key", digit))
    assert [decrypted] == _labels(api.run(model, folder / "image.csv")).tolist()
    board = api.compile(program, folder / "fpga", api.Options(board="ecpix5"))
    key, sent, answer = (path.stat().st_size / 1e3 for path in (keys / "eval.key", image, digit))
    return [
        [f"rotations at {report['params']['name']}", report["blind_rotations"]],
        *times,
        ["evaluation key, image, result", f"{key / 1e3:.0f} MB, {sent:.0f} kB, {answer:.0f} kB"],
        [
            f"one image on the ECPIX-5 at {board['params']['name']}, modelled",
            f"{board['targets'][0]['seconds']:.1f} s",
        ],
    ]


def _models(folder: Path) -> Iterator[list[object]]:
    for index, (name, title, estimator, bits) in enumerate(MODELS):
        rows, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
        train, test, labels, _ = train_test_split(
            rows.astype(np.float32), targets, test_size=0.4, random_state=0
        )
        model = make_pipeline(StandardScaler(), estimator.set_params(random_state=0)).fit(train, labels)
        program, build = folder / f"{index}.onnx", folder / f"{index}"
        program.write_bytes(to_onnx(model, train[:1]).SerializeToString())
        if bits:
            api.quantize(program, train, program := folder / f"{index}_quantised.onnx", bits)
        report = api.compile(program, build)
        agreement = np.mean(_labels(api.run(build, test)) == model.predict(test))
        cost = f"{report['blind_rotations']:,} at {report['slots']} slots"
        yield [name.replace("_", " "), title, bits or "as it is", f"{agreement:.1%} of {len(test)}", cost]


def main() -> None:
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Stochastic Optimizer")
        table(["Figure", "Value"], _walk_through(Path(name)), name="digits.steps")
        head = ["Data set", "Model", "Bits", "Agreement", "Rotations"]
        table(head, _models(Path(name)), name="digits.models")
