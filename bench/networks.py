"""Int8 networks with seeded weights, in TOSA as TensorFlow Lite's converter writes it."""

import math
from collections.abc import Sequence

import numpy as np

_ZERO_POINT = -128


def _tensor(shape: Sequence[int], element: str) -> str:
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


class _Network:
    """Each layer reads the one before."""

    def __init__(self, shape: tuple[int, int, int, int]) -> None:
        self._rng, self._lines = np.random.default_rng(0), []
        self._argument = self._last = ("%x", _tensor(shape, "i8"))
        self.shape = shape

    def _define(self, operation: str, type_: str) -> tuple[str, str]:
        self._lines.append(f"  %{len(self._lines)} = {operation} -> {type_}")
        return f"%{len(self._lines) - 1}", type_

    def _constant(self, numbers: object, bits: int) -> tuple[str, str]:
        array = np.asarray(numbers).astype(f"<i{bits // 8}")
        type_ = _tensor(array.shape, f"i{bits}")
        return self._define(
            f'"tosa.const"() <{{values = dense<"0x{array.tobytes().hex()}"> : {type_}}}> : ()', type_
        )

    def _apply(self, name: str, constants: list[tuple[str, str]], attributes: str, element: str) -> None:
        names, types = zip(self._last, *constants, strict=True)
        operation = f"tosa.{name} {', '.join(names)} {{{attributes}}} : ({', '.join(types)})"
        self._last = self._define(operation, _tensor(self.shape, element))

    def convolve(
        self, window: tuple[int, int], channels: int, stride: int = 1, depthwise: bool = False
    ) -> None:
        """With `same` padding, and a rescale for each channel that also clamps as a ReLU does."""
        batch, *sizes, depth = self.shape
        height, width = (-(-size // stride) for size in sizes)
        spare = [
            (new - 1) * stride + w - old for new, w, old in zip((height, width), window, sizes, strict=True)
        ]
        pad = ", ".join(f"{total // 2}, {total - total // 2}" for total in spare)
        shape = (*window, depth, 1) if depthwise else (channels, *window, depth)
        weights = self._rng.normal(0, 45, shape).round().clip(-127, 127)
        terms = weights.size // channels
        bias = self._rng.integers(-300, 300, channels) * terms
        self.shape = (batch, height, width, channels)
        constants = [(weights, 8), (bias, 32), ([_ZERO_POINT], 8), ([0], 8)]
        self._apply(
            "depthwise_conv2d" if depthwise else "conv2d",
            [self._constant(*constant) for constant in constants],
            f"acc_type = i32, pad = array<i64: {pad}>, stride = array<i64: {stride}, {stride}>, "
            "dilation = array<i64: 1, 1>",
            "i32",
        )
        # The scale brings a typical sum to a typical activation.
        fractions, exponents = np.frexp(self._rng.uniform(0.7, 1.4, channels) / (40 * math.sqrt(terms)))
        constants = [(fractions * 2**31, 32), (31 - exponents, 8), ([0], 32), ([_ZERO_POINT], 8)]
        self._apply(
            "rescale",
            [self._constant(*constant) for constant in constants],
            "scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = true, "
            "input_unsigned = false, output_unsigned = false",
            "i8",
        )

    def average(self) -> None:
        batch, height, width, channels = self.shape
        self.shape = (batch, 1, 1, channels)
        window = f"array<i64: {height}, {width}>"
        attributes = f"acc_type = i32, kernel = {window}, stride = {window}, pad = array<i64: 0, 0, 0, 0>"
        self._apply("avg_pool2d", [self._constant([_ZERO_POINT], 8)] * 2, attributes, "i8")

    def text(self) -> str:
        (argument, given), (result, type_) = self._argument, self._last
        head = f"func.func @main({argument}: {given}) -> {type_} {{"
        return "\n".join([head, *self._lines, f"  return {result} : {type_}", "}", ""])


def dense(inputs: int, outputs: int) -> str:
    network = _Network((1, 1, 1, inputs))
    network.convolve((1, 1), outputs)
    return network.text()


def keyword_spotter(channels: int = 64, blocks: int = 4) -> str:
    """MLPerf Tiny's depthwise-separable layers, up to the scores: 2.7 million multiply-adds."""
    network = _Network((1, 49, 10, 1))
    network.convolve((10, 4), channels, stride=2)
    for _ in range(blocks):
        network.convolve((3, 3), channels, depthwise=True)
        network.convolve((1, 1), channels)
    network.average()
    network.convolve((1, 1), 12)
    return network.text()
