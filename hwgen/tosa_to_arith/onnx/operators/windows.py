"""The sliding windows of convolutions and pools."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.tosa_to_arith.onnx.function import Shape


@dataclass(frozen=True)
class Windows:
    """For each axis after the batch and the channels. `overhang` is padding that only `ceil_mode` adds."""

    kernel: Shape
    strides: Shape
    dilations: Shape
    padding: list[tuple[int, int]]
    overhang: Shape
    counts: Shape

    @staticmethod
    def of(attributes: Mapping[str, Sequence[int]], sizes: Shape, kernel: Sequence[int]) -> "Windows":
        rank, mode = len(sizes), str(attributes.get("auto_pad", "NOTSET"))
        strides, dilations = (tuple(attributes.get(name, [1] * rank)) for name in ("strides", "dilations"))
        before, after = np.reshape(attributes.get("pads", [0] * 2 * rank), (2, rank)).tolist()
        padding, overhang, counts = [], [], []
        for size, length, stride, gap, start, end in zip(
            sizes, kernel, strides, dilations, before, after, strict=True
        ):
            span = (length - 1) * gap + 1
            if mode.startswith("SAME"):
                total = max((math.ceil(size / stride) - 1) * stride + span - size, 0)
                start = (total + (mode == "SAME_LOWER")) // 2
                end = total - start
            count = (size + start + end - span) // stride + 1
            # A window that would start in the padding is left out.
            if (
                attributes.get("ceil_mode")
                and (size + start + end - span) % stride
                and count * stride < size + start
            ):
                count += 1
            if min(count, length, stride, gap) < 1 or min(start, end) < 0:
                raise HwgenError(f"its window does not fit an axis of {size}")
            padding.append((start, end))
            overhang.append(max((count - 1) * stride + span - size - start - end, 0))
            counts.append(count)
        return Windows(tuple(kernel), strides, dilations, padding, tuple(overhang), tuple(counts))

    def padded_shape(self, shape: Shape) -> Shape:
        extra = [sum(ends) + more for ends, more in zip(self.padding, self.overhang, strict=True)]
        return *shape[:2], *(size + more for size, more in zip(shape[2:], extra, strict=True))

    def over(self, array: Array, padding: float, overhang: float = 0) -> Array:
        """The array's windows, with a last axis along each."""
        array = np.pad(array, [(0, 0), (0, 0), *self.padding], constant_values=padding)
        array = np.pad(
            array, [(0, 0), (0, 0), *((0, more) for more in self.overhang)], constant_values=overhang
        )
        spans = [(length - 1) * gap + 1 for length, gap in zip(self.kernel, self.dilations, strict=True)]
        views = sliding_window_view(array, tuple(spans), tuple(range(2, array.ndim)))  # pyright: ignore
        views = views[:, :, *(slice(None, None, step) for step in (*self.strides, *self.dilations))]
        return views.reshape(*array.shape[:2], *self.counts, -1)
