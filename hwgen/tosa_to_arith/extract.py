"""Copies a lowered module out of MLIR into plain data."""

import math

from hwgen.errors import HwgenError
from hwgen.ir.words import Source
from hwgen.tosa_to_arith.bufferize import reuse_buffers
from hwgen.tosa_to_arith.elements import element_of, words_of
from hwgen.tosa_to_arith.mlir import (
    MlirAttribute,
    MlirObject,
    MlirOperation,
    MlirType,
    MlirValue,
    attributes,
    children,
    ir,
    refusal,
    source_of,
)
from hwgen.tosa_to_arith.program import Attributes, Block, Function, Interface, Operation, Program, Type


def extract(module: MlirOperation, entry: Interface) -> Program:
    sources = {entry.source: 0}
    functions, globals_ = {}, {}
    for operation in children(module):
        reader = _Reader(entry.source.location.file, sources)
        if operation.name == "memref.global":
            globals_[operation.attributes["sym_name"].value] = reader.operation(operation)
        elif operation.name == "func.func" and (body := reader.operation(operation).regions[0]):
            functions[operation.attributes["sym_name"].value] = Function(body, reader.types)
    return Program(entry, functions, globals_, list(sources))


class _Reader:
    """Numbers one function's values."""

    def __init__(self, file: str, sources: dict[Source, int]) -> None:
        self._file, self._sources = file, sources
        self._numbers: dict[MlirValue, int] = {}
        self.types: list[Type] = []

    def operation(self, operation: MlirOperation, enclosing: int = 0) -> Operation:
        # The bodies of named linalg operators have no location.
        origin = source_of(operation.location, self._file)
        source = self._sources.setdefault(origin, len(self._sources)) if origin.operator else enclosing
        try:
            operands = tuple(self._numbers[value] for value in operation.operands)
            plain: Attributes = {name: _plain(value) for name, value in attributes(operation).items()}
            if operation.name == "memref.subview":
                plain["kept"] = _kept_axes(operation, plain["static_sizes"])
            regions = tuple(self._region(region, source) for region in operation.regions)
            return Operation(
                operation.name, operands, self._define(operation.results), plain, regions, source
            )
        except HwgenError as error:
            raise (error if error.location else refusal(operation, error.message)) from None

    def _region(self, region: MlirObject, source: int) -> Block | None:
        if len(region.blocks) > 1:
            raise HwgenError("unsupported branches: these blocks do not form structured control flow")
        if not len(region.blocks):
            return None
        arguments = self._define(region.blocks[0].arguments)
        *body, last = [self.operation(op.operation, source) for op in region.blocks[0]]
        # scf.reduce ends its block and also has regions that must run.
        block = Block(arguments, tuple([*body, last] if last.regions else body), last.operands)
        return reuse_buffers(block, self.types)

    def _define(self, values: list[MlirValue]) -> range:
        first = len(self.types)
        for value in values:
            self._numbers[value] = len(self.types)
            self.types.append(_type(value.type))
        return range(first, len(self.types))


def _kept_axes(subview: MlirOperation, sizes: list[int]) -> list[int]:
    """Which axes a subview keeps. Of several of size 1, dropping any gives the same elements."""
    wanted, kept = list(subview.result.type.shape), []
    for axis, size in enumerate(sizes):
        if len(kept) < len(wanted) and (size != 1 or wanted[len(kept)] == 1):
            kept.append(axis)
    return kept


def _type(type_: MlirType) -> Type:
    if not isinstance(type_, ir.ShapedType):
        return Type(element_of(type_))
    return Type(element_of(type_), tuple(type_.shape) if type_.has_rank else ())


def _plain(attribute: MlirAttribute) -> object:
    """None for the kinds that no operation's meaning depends on."""
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr):
        return words_of(attribute)[0]
    if isinstance(attribute, ir.StringAttr | ir.FlatSymbolRefAttr):
        return (
            attribute.value_bytes.decode(errors="replace")
            if hasattr(attribute, "value_bytes")
            else attribute.value
        )
    if isinstance(attribute, ir.DenseI64ArrayAttr | ir.DenseI32ArrayAttr):
        return list(attribute)
    if isinstance(attribute, ir.ArrayAttr):
        return [_plain(item) for item in attribute]
    if isinstance(attribute, ir.AffineMapAttr):
        return [getattr(result.maybe_downcast(), "position", None) for result in attribute.value.results]
    if isinstance(attribute, ir.DenseElementsAttr) or str(attribute).startswith("sparse<"):
        return words_of(attribute) if math.prod(attribute.type.shape) else []
    return str(attribute) if str(attribute).startswith("#") else None
