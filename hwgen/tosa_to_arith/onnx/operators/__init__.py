"""The lowering of each ONNX operator, by family. Importing a family enters it in `LOWERINGS`."""

from hwgen.tosa_to_arith.onnx.nodes import LOWERINGS
from hwgen.tosa_to_arith.onnx.operators import (
    classical,
    elementwise,
    layers,
    moves,
    quantised,
    reductions,
    trees,
)

__all__ = ["LOWERINGS", "classical", "elementwise", "layers", "moves", "quantised", "reductions", "trees"]
