"""A handler gives an operation its meaning: it looks at it once and returns a function of its operands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hwgen.dataflow.builder import Builder, Word
from hwgen.dataflow.state import State
from hwgen.errors import HwgenError
from hwgen.ir.signature import Element
from hwgen.tosa_to_arith.program import Attributes, Block, Operation, Type

# The frame holds their values from the start, so these have no handler.
CONSTANTS = ("arith.constant", "index.constant", "index.bool.constant", "ub.poison")

# Takes the operands and gives the result, or a sequence where there are several.
Action = Callable[..., Any]
# Takes a block's arguments and gives what it yields.
Body = Callable[..., Sequence[Any]]


@dataclass(frozen=True)
class Site:
    state: State
    operation: Operation
    types: list[Type]
    body: Callable[[Block | None], Body]
    has_constant_operand: bool

    @property
    def builder(self) -> Builder:
        return self.state.builder

    @property
    def attributes(self) -> Attributes:
        return self.operation.attributes

    @property
    def written_as(self) -> str:
        """The operator that the user wrote."""
        return self.builder.sources[self.operation.source].operator or self.operation.name

    @property
    def operand(self) -> Element:
        return self.types[self.operation.operands[0]].element

    @property
    def results(self) -> list[Type]:
        return [self.types[value] for value in self.operation.results]

    @property
    def result(self) -> Element:
        return self.results[0].element

    @property
    def shape(self) -> tuple[int, ...]:
        """The result's, as declared."""
        return self.results[0].shape or ()

    def region(self, index: int) -> Body:
        return self.body(self.operation.regions[index])

    def segments(self, operands: Sequence[Word]) -> list[list[Word]]:
        """The operands in their named groups."""
        rest = iter(operands)
        return [[next(rest) for _ in range(size)] for size in self.attributes["operandSegmentSizes"]]

    def sequence(self, action: Action) -> Action:
        """Adapts an action that always gives a sequence."""
        return (lambda *operands: action(*operands)[0]) if len(self.operation.results) == 1 else action

    def unsupported(self, detail: str = "") -> HwgenError:
        name = self.operation.name
        through = "" if self.written_as == name else f", which needs {name}"
        hint = "docs/operators.md lists the supported ones"
        return self.builder.error(
            f"unsupported operator {self.written_as}{through}{detail}", hint, self.operation.source
        )


Handler = Callable[[Site], Action]


class Handlers(dict[str, Handler]):
    def of(self, names: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.update(dict.fromkeys(names.split(), handler))
            return handler

        return register
