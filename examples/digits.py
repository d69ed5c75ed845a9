"""Trains an int8 classifier on scikit-learn's digits, and writes it as TOSA with its test images.

The images are E. Alpaydin and C. Kaynak's Optical Recognition of Handwritten Digits (UCI, CC BY 4.0).
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

HIDDEN = 16
# Rotations follow the bits that are summed, so pixels, weights and activations use little of their int8.
TOP_PIXEL, TOP_WEIGHT, TOP_ACTIVATION = 15, 7, 15

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Network:
    weights: list[Integers]
    biases: list[Integers]
    shift: int

    def predict(self, images: Integers) -> Integers:
        sums = images.clip(0, TOP_PIXEL) @ self.weights[0] + self.biases[0]
        hidden = ((sums + (1 << self.shift - 1)) >> self.shift).clip(0, TOP_ACTIVATION)
        return (hidden @ self.weights[1] + self.biases[1]).argmax(axis=1)


def quantise(model: MLPClassifier, pixels: Integers) -> Network:
    """`model` was fitted to pixels / TOP_PIXEL. Each unit is what an integer's 1 stands for."""
    weight_units = [np.quantile(abs(layer), 0.998) / TOP_WEIGHT for layer in model.coefs_]
    weights = [
        np.rint(layer / unit).clip(-TOP_WEIGHT, TOP_WEIGHT).astype(np.int64)
        for layer, unit in zip(model.coefs_, weight_units, strict=True)
    ]
    sum_unit = weight_units[0] / TOP_PIXEL
    hidden_bias = np.rint(model.intercepts_[0] / sum_unit).astype(np.int64)
    shift = int(np.ceil(np.log2(np.quantile(pixels @ weights[0] + hidden_bias, 0.99) / TOP_ACTIVATION)))
    score_unit = sum_unit * 2**shift * weight_units[1]
    return Network(weights, [hidden_bias, np.rint(model.intercepts_[1] / score_unit).astype(np.int64)], shift)


def tosa(network: Network) -> str:
    def constant(name: str, values: object, element: str) -> str:
        array = np.asarray(values)
        kind = f"tensor<{'x'.join(map(str, array.shape))}x{element}>"
        return f'%{name} = "tosa.const"() <{{values = dense<{array.tolist()}> : {kind}}}> : () -> {kind}'

    def row(size: int, element: str) -> str:
        return f"tensor<1x1x{size}x{element}>"

    def dense(name: str, operand: str, layer: int) -> list[str]:
        ins, outs = network.weights[layer].shape
        sums = row(outs, "i32")
        return [
            constant(f"weights{layer}", [network.weights[layer]], "i8"),
            constant(f"bias{layer}", [[network.biases[layer]]], "i32"),
            f"%products{layer} = tosa.matmul %{operand}, %weights{layer}, %zero, %zero : "
            f"({row(ins, 'i8')}, tensor<1x{ins}x{outs}xi8>, tensor<1xi8>, tensor<1xi8>) -> {sums}",
            f"%{name} = tosa.add %products{layer}, %bias{layer} : ({sums}, {sums}) -> {sums}",
        ]

    def clamp(name: str, operand: str, size: int, top: int) -> str:
        bounds, kind = f"{{min_val = 0 : i8, max_val = {top} : i8}}", row(size, "i8")
        return f"%{name} = tosa.clamp %{operand} {bounds} : ({kind}) -> {kind}"

    body = [
        constant("zero", [0], "i8"),
        constant("wide_zero", [0], "i32"),
        constant("multiplier", [2**30], "i32"),
        constant("shift", [30 + network.shift], "i8"),
        clamp("pixels", "image", 64, TOP_PIXEL),
        *dense("sums", "pixels", 0),
        "%scaled = tosa.rescale %sums, %multiplier, %shift, %wide_zero, %zero {scale32 = true, "
        "rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false}"
        f" : ({row(HIDDEN, 'i32')}, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>)"
        f" -> {row(HIDDEN, 'i8')}",
        clamp("hidden", "scaled", HIDDEN, TOP_ACTIVATION),
        *dense("scores", "hidden", 1),
        f"%digit = tosa.argmax %scores {{axis = 2 : i32}} : ({row(10, 'i32')}) -> tensor<1x1xi32>",
        "return %digit : tensor<1x1xi32>",
    ]
    head = f"func.func @main(%image: {row(64, 'i8')}) -> tensor<1x1xi32> {{"
    return "\n  ".join([head, *body]) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write digits.mlir, test.json and image.npy")
    folder: Path = parser.parse_args().folder

    images, labels = load_digits(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(
        images.astype(np.int64), labels, test_size=0.25, stratify=labels, random_state=0
    )
    pixels = train.clip(0, TOP_PIXEL)
    model = MLPClassifier((HIDDEN,), alpha=0.1, learning_rate_init=0.01, max_iter=1000, random_state=0)
    model.fit(pixels / TOP_PIXEL, train_labels)
    network = quantise(model, pixels)
    predicted = network.predict(test)

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "digits.mlir").write_text(tosa(network))
    vectors = [{"inputs": [x.tolist()], "outputs": [int(y)]} for x, y in zip(test, predicted, strict=True)]
    (folder / "test.json").write_text(json.dumps({"vectors": vectors}))
    np.save(folder / "image.npy", test[0].astype(np.int8))
    before = model.score(test.clip(0, TOP_PIXEL) / TOP_PIXEL, test_labels)
    after = np.mean(predicted == test_labels)
    print(f"Of {len(test)} held-out images: float {before:.1%} right, int8 {after:.1%}.")
    print(f"image.npy shows a {test_labels[0]}.")


if __name__ == "__main__":
    main()
