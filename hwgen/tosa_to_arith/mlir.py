"""The one place that imports MLIR's bindings, with what every step needs of them: walks, passes, errors."""

import importlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch_mlir.ir
import torch_mlir.passmanager

from hwgen.errors import HwgenError, Location
from hwgen.ir.words import Source

# The bindings are native modules whose classes are cast at run time, which a type checker cannot follow.
MlirObject = Any
MlirOperation = MlirObject
MlirType = MlirObject
MlirValue = MlirObject
MlirAttribute = MlirObject

ir: MlirObject = torch_mlir.ir
_passes: MlirObject = torch_mlir.passmanager
_stablehlo: MlirObject = importlib.import_module("torch_mlir._mlir_libs._stablehlo")
_stablehlo.register_stablehlo_passes()
scatter_dimensions = _stablehlo.ScatterDimensionNumbers

_LONGEST_MESSAGE = 400


def new_context() -> MlirObject:
    context = ir.Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    _stablehlo.register_dialect(context)
    # The bindings cannot register chlo, but a pass loads the dialects that it may produce.
    with context, ir.Location.unknown():
        run_passes(ir.Module.create().operation, "func.func(stablehlo-complex-math-expander)")
    return context


def from_portable_artifact(data: bytes) -> MlirObject:
    """StableHLO's versioned bytecode, as a module of today's StableHLO."""
    try:
        return _stablehlo.deserialize_portable_artifact(ir.Context.current, data)
    except ValueError as error:
        raise HwgenError(f"cannot read this StableHLO artifact: {error}") from None


def children(operation: MlirOperation) -> list[MlirOperation]:
    return [op.operation for region in operation.regions for block in region for op in block]


def walk(operation: MlirOperation) -> Iterator[MlirOperation]:
    """Everything within, parents first. Take a list of it before changing any."""
    stack = children(operation)[::-1]
    while stack:
        yield (operation := stack.pop())
        stack += children(operation)[::-1]


def defined_values(operation: MlirOperation) -> list[MlirValue]:
    arguments = [value for region in operation.regions for block in region for value in block.arguments]
    return [*operation.results, *arguments]


def attributes(operation: MlirOperation) -> dict[str, MlirAttribute]:
    found = operation.attributes
    return {found[index].name: found[index].attr for index in range(len(found))}


def label(operation: MlirOperation, source: Source) -> None:
    """Passes hand a location on to whatever replaces the operation, so it carries the user's name too."""
    place = ir.Location.file(source.location.file, source.location.line, source.location.column)
    operation.location = ir.Location.name(source.operator, place)


def source_of(location: MlirObject, file: str) -> Source:
    """The first operator and position in a location, however passes have wrapped it."""
    text = str(location)
    operator, position = re.search(r'"([\w.]+)"\(', text), re.search(r'":(\d+):(\d+)', text)
    line, column = map(int, position.groups()) if position else (0, 0)
    return Source(operator[1] if operator else "", Location(file, line, column))


def refusal(operation: MlirOperation, message: str, hint: str | None = None) -> HwgenError:
    """The file's name is filled in by `located`."""
    return HwgenError(message, source_of(operation.location, "").location, hint)


@contextmanager
def located(file: str, lines: bool) -> Iterator[None]:
    """Turns MLIR's diagnostics into hwgen's errors, and names the file in both."""
    try:
        try:
            yield
        except ir.MLIRError as error:
            raise _from_diagnostics(error) from None
    except HwgenError as error:
        place = error.location if error.location and lines else Location(file)
        raise type(error)(error.message, Location(file, place.line, place.column), error.hint) from None


def _from_diagnostics(error: MlirObject) -> HwgenError:
    if not error.error_diagnostics:
        return HwgenError(str(error.message))
    first = error.error_diagnostics[0]
    operator, location = source_of(first.location, "")
    message = first.message.splitlines()[0].replace("pending.", "")
    if unknown := re.search(r"custom op '([\w.]+)' is unknown|unregistered operation '(.*?)'", message):
        message = f"unsupported operator {unknown[1] or unknown[2]}"
    elif missing := re.search(r"not found for custom op '(.*?)'", message):
        message = f"unsupported operator {missing[1]}"
    elif message.startswith(("failed to legalize operation", "op was not bufferized")) and operator:
        message = f"unsupported operator {operator} with these types or attributes"
    return HwgenError(message[:_LONGEST_MESSAGE], location)


def run_passes(module: MlirOperation, pipeline: str, announce: Callable[[str], None] | None = None) -> None:
    if announce:
        announce(f"running {pipeline}")
    _passes.PassManager.parse(f"builtin.module({pipeline})").run(module)
