"""A lowered program as plain data, so that nothing above the child process needs MLIR."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hwgen.errors import HwgenError
from hwgen.ir.limits import Limits
from hwgen.ir.signature import Element, Port
from hwgen.ir.words import Source

DYNAMIC = -(2**63)
# With a float type after it, the name of the function that stands for the logistic function.
LOGISTIC = "hwgen.logistic."
# Numbers, strings and lists of them. Which an attribute is, its operator says.
Attributes = dict[str, Any]


class Type(NamedTuple):
    """A scalar, or with `shape` a memref. `index` is a 64-bit integer. Layouts are left out."""

    element: Element
    shape: tuple[int, ...] | None = None


class Operation(NamedTuple):
    """Values are numbered within their function. Constants are unsigned words; a splat lists one."""

    name: str
    operands: tuple[int, ...]
    results: range
    attributes: Attributes
    regions: tuple["Block | None", ...]
    source: int


class Block(NamedTuple):
    """`yielded` are the terminator's operands."""

    arguments: range
    operations: tuple[Operation, ...]
    yielded: tuple[int, ...]

    def walk(self) -> Iterator[Operation]:
        for operation in self.operations:
            yield operation
            for region in filter(None, operation.regions):
                yield from region.walk()


class Function(NamedTuple):
    body: Block
    types: list[Type]


class Interface(NamedTuple):
    """What the user wrote of the entry function, and lowering would lose."""

    name: str
    source: Source
    arguments: tuple[Port, ...]
    marked: frozenset[int]
    memrefs: frozenset[int]
    results: tuple[Element, ...]


@dataclass(frozen=True)
class Program:
    entry: Interface
    functions: dict[str, Function]
    globals: dict[str, Operation]
    sources: list[Source]


class Origin(NamedTuple):
    """What MLIR that was made from a model cannot say: the model's operator for each line, and its ports."""

    operators: tuple[str, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


@dataclass(frozen=True)
class Request:
    """`file` is the name that messages use; `text` is that file's MLIR. Only MLIR text has `lines`."""

    file: str
    text: str
    lines: bool = True
    entry: str | None = None
    shapes: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    origin: Origin | None = None


def check_elements(shape: Sequence[int], limits: Limits) -> None:
    if (count := math.prod(shape)) > limits.elements:
        raise HwgenError(
            f"this tensor has {count:,} elements, more than the limit of {limits.elements:,}",
            hint="raise the limit with --max-elements",
        )
