"""A model's inputs as ports. The first use of each on the server decides how the client codes it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwgen.ir.coding import Array, Step, apply
from hwgen.ir.signature import F16, F32, F64, TEXT, Coding, Element, Port
from hwgen.ir.values import integer_range
from hwgen.tosa_to_arith.onnx.function import Function, Shape, Tensor, compact, places
from hwgen.tosa_to_arith.onnx.scalars import INTEGER
from hwgen.tosa_to_arith.onnx.values import Steps, Unsent, Value, is_integer, range_of


class ConflictError(Exception):
    """No one coding serves all the uses of an input, so the model must take its inputs as they are."""


def element_of(dtype: np.dtype) -> Element:
    if is_integer(dtype):
        low, high = range_of(dtype)
        return Element("int" if low else "unsigned", (high - low).bit_length())
    return {2: F16, 4: F32, 8: F64}[dtype.itemsize] if dtype.kind == "f" else TEXT


def mlir_type(element: Element) -> str:
    return f"{'f' if element.kind == 'float' else 'i'}{element.width}"


@dataclass
class _Argument:
    """`seen` is the port as users see it. Only the `used` elements' constants in `steps` matter so far."""

    name: str
    seen: Port
    first: int
    used: Array
    steps: Steps = ()
    sent: tuple[Port, Tensor] | None = None


class Arguments:
    def __init__(
        self, function: Function, inputs: Mapping[str, tuple[np.dtype, Shape]], as_they_are: bool
    ) -> None:
        self._function, self._arguments = function, []
        self.values: dict[str, Value] = {}
        first = 0
        for index, (name, (dtype, shape)) in enumerate(inputs.items()):
            seen = Port(name, element_of(dtype), shape)
            argument = _Argument(f"%arg{index}", seen, first, np.zeros(seen.size, bool))
            self._arguments.append(argument)
            is_sent = as_they_are or (is_integer(dtype) and seen.element.width <= 16)
            base = self._receive(argument, seen) if is_sent else Unsent(first + places(shape))
            self.values[name] = Value(base, dtype, shape)
            first += seen.size

    def send(self, unsent: Unsent, steps: Steps, element: Element) -> Tensor:
        """The elements after these steps, which the client does, and which leave them of type `element`."""
        tensors, chosen = [], unsent.places.copy()
        for argument, own in self._holders(unsent):
            local = unsent.places[own] - argument.first
            constants = [np.broadcast_to(step.constant, unsent.shape)[own] for step in steps]
            if argument.sent is None:
                size = argument.seen.size
                argument.steps = tuple(
                    Step(s.name, np.full(size, c[0])) for s, c in zip(steps, constants, strict=True)
                )
                self._receive(argument, replace(argument.seen, element=element))
            _claim(argument, element, [step.name for step in steps], local, constants)
            assert argument.sent
            chosen[own] = local + sum(math.prod(tensor.shape) for tensor in tensors)
            tensors.append(argument.sent[1])
        if (zeros := unsent.places < 0).any():
            chosen[zeros] = np.arange(zeros.sum()) + sum(math.prod(tensor.shape) for tensor in tensors)
            known = apply(steps, np.zeros(unsent.shape, np.float32))[zeros]
            kind = f"f{element.width // 8}" if element.kind == "float" else np.int64
            tensors.append(self._function.constant(known.astype(kind)))
        return self._function.take(tensors, chosen)

    def send_blocks(self, unsent: Unsent, steps: Steps, bits: int) -> Tensor:
        """Rows in block floating point: each has two more columns, for the constant 1 and the exponent."""
        (argument, _), *others = self._holders(unsent)
        if others or argument.sent or (unsent.places < 0).any():
            raise ConflictError
        chosen, (rows, columns) = unsent.places - argument.first, unsent.shape
        is_whole = np.array_equal(chosen, places(argument.seen.shape))
        steps = (*([] if is_whole else [Step("take", chosen)]), *steps, Step("to_blocks", np.array(bits)))
        coding = Coding(argument.seen.element, argument.seen.shape, steps)
        return self._receive(
            argument, Port(argument.seen.name, Element("int", bits + 1), (rows, columns + 2), coding=coding)
        )

    def finish(self) -> tuple[list[Port], list[Tensor]]:
        """The ports, and the function's parameters."""
        ports, parameters = [], []
        for argument in self._arguments:
            port, seen = argument.sent[0] if argument.sent else argument.seen, argument.seen
            steps = [Step(step.name, compact(step.constant.reshape(seen.shape))) for step in argument.steps]
            ports.append(
                replace(port, coding=Coding(seen.element, seen.shape, tuple(steps))) if steps else port
            )
            parameters.append(Tensor(argument.name, port.shape, mlir_type(port.element)))
        return ports, parameters

    def _holders(self, unsent: Unsent) -> list[tuple[_Argument, Array]]:
        found = [
            (a, (a.first <= unsent.places) & (unsent.places < a.first + a.seen.size)) for a in self._arguments
        ]
        return [(argument, own) for argument, own in found if own.any()]

    def _receive(self, argument: _Argument, port: Port) -> Tensor:
        tensor = Tensor(argument.name, port.shape, mlir_type(port.element))
        if not tensor.is_float:
            low, high = integer_range(port.element)
            tensor = self._function.map(lambda x: x.to(INTEGER, signed=low < 0), tensor).within(low, high)
        argument.sent = port, tensor
        return tensor


def _claim(
    argument: _Argument, element: Element, names: list[str], local: Array, constants: Sequence[Array]
) -> None:
    assert argument.sent
    port = argument.sent[0]
    if port.coding or port.element != element or [step.name for step in argument.steps] != names:
        raise ConflictError
    for step, constant in zip(argument.steps, constants, strict=True):
        fresh = ~argument.used[local]
        step.constant[local[fresh]] = constant[fresh]
        if not np.array_equal(step.constant[local], constant, equal_nan=True):
            raise ConflictError
    argument.used[local] = True


def ends_of(steps: Steps) -> tuple[int, int]:
    """The least and greatest result of steps that end by rounding and clamping."""
    last = max(index for index, step in enumerate(steps) if step.name == "round")
    low, high = (apply(steps[last:], np.array(end)) for end in (-np.inf, np.inf))
    return int(low.min()), int(high.max())
