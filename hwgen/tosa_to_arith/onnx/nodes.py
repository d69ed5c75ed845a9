"""What an operator's lowering is given, and the table of those lowerings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.records import Json
from hwgen.tosa_to_arith.onnx.server import Server
from hwgen.tosa_to_arith.onnx.values import Value

ML, MICROSOFT = "ai.onnx.ml.", "com.microsoft."


@dataclass(frozen=True)
class Node:
    """An input that is left out is None. `next_scale` is that of the quantiser which reads the result."""

    operator: str
    inputs: Sequence[Value | None]
    attributes: Json
    outputs: int
    opset: int
    server: Server
    next_scale: float | None = None

    def __getitem__(self, index: int) -> Value:
        if (value := self.optional(index)) is None:
            raise HwgenError(f"its input {index} is missing")
        return value

    def optional(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def get(self, name: str, default: object = None) -> Any:
        return self.attributes.get(name, default)

    def constant(self, index: int, attribute: str = "") -> Array | None:
        """An input that must be known when compiling, and that older opsets gave as an attribute."""
        if attribute in self.attributes:
            return np.asarray(self.attributes[attribute])
        if (value := self.optional(index)) is None:
            return None
        if not value.is_constant:
            raise HwgenError(f"its input {index} must be a constant")
        return value.evaluated()

    def integers(self, index: int, attribute: str = "") -> list[int] | None:
        found = self.constant(index, attribute)
        return None if found is None else found.ravel().tolist()

    def require(self, name: str, *allowed: object) -> None:
        """The first of the allowed values is the attribute's default."""
        if (found := self.get(name, allowed[0])) not in allowed:
            raise HwgenError(f"{name} = {found} is not supported")


Lowering = Callable[[Node], Value | Sequence[Value]]
LOWERINGS: dict[str, Lowering] = {}


def lowers(operators: str, domain: str = "") -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys((domain + name for name in operators.split()), lowering))
        return lowering

    return register


def along(array: Array, axis: int, rank: int) -> Array:
    """A vector as it broadcasts along one axis of a tensor."""
    return array.reshape(()) if array.size == 1 else array.reshape(-1, *[1] * (rank - 1 - axis % rank))
