"""Trains a classifier on scikit-learn's digits, and saves it as ONNX, with its images as CSV.

The images are E. Alpaydin and C. Kaynak's Optical Recognition of Handwritten Digits (UCI, CC BY 4.0).
"""

import argparse
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write float.onnx and three CSV files")
    folder: Path = parser.parse_args().folder

    digits = load_digits()
    train, test, train_labels, test_labels = train_test_split(
        digits.data.astype(np.float32), digits.target, stratify=digits.target, random_state=0
    )
    model = MLPClassifier((16,), alpha=1, learning_rate_init=0.01, max_iter=1000, random_state=0)
    model.fit(train, train_labels)

    exported = to_onnx(model, train[:1], options={"zipmap": False})
    # Without its probabilities, the model tells the client only the digit.
    del exported.graph.output[1]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "float.onnx").write_bytes(exported.SerializeToString())
    header = ",".join(digits.feature_names)
    for name, rows in {"train": train, "test": test, "image": test[:1]}.items():
        np.savetxt(folder / f"{name}.csv", rows, fmt="%g", delimiter=",", header=header, comments="")
    print(f"Of {len(test)} held-out images, the model gets {model.score(test, test_labels):.1%} right.")
    print(f"image.csv shows a {test_labels[0]}.")


if __name__ == "__main__":
    main()
