"""Finds the entry function, fixes its dynamic shapes, and records what lowering would lose."""

import re

from hwgen.errors import HwgenError, UsageError
from hwgen.ir.signature import Port
from hwgen.tosa_to_arith.elements import element_of
from hwgen.tosa_to_arith.mlir import (
    MlirOperation,
    MlirType,
    attributes,
    children,
    ir,
    refusal,
    source_of,
    walk,
)
from hwgen.tosa_to_arith.program import DYNAMIC, Interface, Request, check_elements
from hwgen.tosa_to_arith.secrets import is_secret, revealed
from hwgen.tosa_to_arith.tokens import Tokens


def find_entry(module: MlirOperation, name: str | None) -> MlirOperation:
    functions = {_name(op): op for op in walk(module) if op.name == "func.func" and children(op)}
    public = [n for n, op in functions.items() if str(attributes(op).get("sym_visibility")) != '"private"']
    if not functions:
        raise HwgenError("this file defines no function")
    if name is None and ("main" in functions or len(public) == 1):
        name = "main" if "main" in functions else public[0]
    choices = "choose one with --entry: " + ", ".join(functions)
    if name is None:
        raise HwgenError("there is no @main, and no single public function", hint=choices)
    if (name := name.removeprefix("@")) not in functions:
        raise HwgenError(f"there is no function @{name}", hint=choices)
    return functions[name]


def isolate(function: MlirOperation) -> None:
    """Leaves the entry as the only public symbol, so that what it does not use can be dropped."""
    for operation in children(function.parent):
        if operation.name in ("func.func", "memref.global"):
            operation.attributes["sym_visibility"] = ir.StringAttr.get("private")
    del function.attributes["sym_visibility"]


def describe(function: MlirOperation, request: Request) -> Interface:
    signature = function.attributes["function_type"].value
    tags = attributes(function).get("arg_attrs")
    types = list(signature.inputs)
    marked = {i for i, type_ in enumerate(types) if is_secret(type_) or (tags and "secret.secret" in tags[i])}
    for index in request.shapes:
        if not 0 <= index < len(types):
            raise UsageError(f"--shape names argument {index}, but @{_name(function)} takes {len(types)}")
    aliases = _written_names(_name(function), request)
    try:
        ports = tuple(
            Port(
                f"arg{i}",
                element_of(type_),
                _shape(i, type_, request),
                i in marked or not marked,
                alias=aliases.get(i, ""),
            )
            for i, type_ in enumerate(map(revealed, types))
        )
        results = tuple(element_of(revealed(type_)) for type_ in signature.results)
    except HwgenError as error:
        raise refusal(function, error.message, error.hint) from None
    memrefs = [
        i for i, t in enumerate(types) if isinstance(revealed(t), ir.MemRefType | ir.UnrankedMemRefType)
    ]
    source = source_of(function.location, request.file)
    return Interface(_name(function), source, ports, frozenset(marked), frozenset(memrefs), results)


def _written_names(function: str, request: Request) -> dict[int, str]:
    """What the text calls the arguments, where that is more than a number. MLIR's parser forgets it."""
    tokens = Tokens(request.text if request.lines else "", request.file)
    for index, word in enumerate(tokens.words):
        if word == f"@{function}" and "func.func" in tokens.words[max(index - 2, 0) : index]:
            names = [tokens[item.start].removeprefix("%") for item in tokens.items(index + 1)]
            return {i: name for i, name in enumerate(names) if not re.fullmatch(r"(arg)?\d+", name)}
    return {}


def specialise(function: MlirOperation, interface: Interface) -> None:
    """Gives tensor arguments their static shapes, keeps them from being written, and marks secrets."""
    block = function.regions[0].blocks[0]
    tags = attributes(function).get("arg_attrs") or [[]] * len(interface.arguments)
    new_tags = []
    for index, (value, port, old_tags) in enumerate(
        zip(block.arguments, interface.arguments, tags, strict=True)
    ):
        new_tags.append({tag.name: tag.attr for tag in _entries(old_tags)})
        if index in interface.marked:
            new_tags[-1]["secret.secret"] = ir.UnitAttr.get()
        if isinstance(declared := value.type, ir.RankedTensorType | ir.UnrankedTensorType):
            new_tags[-1]["bufferization.writable"] = ir.BoolAttr.get(False)
            if not (declared.has_rank and declared.has_static_shape):
                value.set_type(ir.RankedTensorType.get(port.shape, declared.element_type))
                _cast_for_other_dialects(value, declared, function)
    results = function.attributes["function_type"].value.results
    signature = ir.FunctionType.get([value.type for value in block.arguments], results)
    function.attributes["function_type"] = ir.TypeAttr.get(signature)
    function.attributes["arg_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(tags) for tags in new_tags])


def _entries(dictionary: list) -> list:
    return [dictionary[index] for index in range(len(dictionary))]


def _cast_for_other_dialects(value: MlirOperation, declared: MlirType, function: MlirOperation) -> None:
    """TOSA takes the static shape and infers from it. Other operators must still see the declared type."""
    others = [use.owner.operation for use in value.uses if not use.owner.operation.name.startswith("tosa.")]
    if others:
        start = ir.InsertionPoint.at_block_begin(function.regions[0].blocks[0])
        cast = ir.Operation.create("tensor.cast", [declared], [value], loc=function.location, ip=start)
        for operation in others:
            operation.replace_uses_of_with(value, cast.result)


def _name(function: MlirOperation) -> str:
    return function.attributes["sym_name"].value


def _shape(index: int, type_: MlirType, request: Request) -> tuple[int, ...]:
    given = request.shapes.get(index)
    shaped = isinstance(type_, ir.ShapedType)
    declared = None if shaped and not type_.has_rank else tuple(type_.shape) if shaped else ()
    if given is None:
        if declared is None or DYNAMIC in declared[1:]:
            raise HwgenError(
                f"argument {index} is {type_}, whose shape is not known",
                hint=f"give it with --shape {index}=AxBxC",
            )
        given = tuple(1 if size == DYNAMIC else size for size in declared)
    elif declared is not None and (
        len(given) != len(declared)
        or any(d not in (g, DYNAMIC) for g, d in zip(given, declared, strict=True))
    ):
        raise HwgenError(f"argument {index} is {type_}, which cannot have shape {'x'.join(map(str, given))}")
    check_elements(given, request.limits)
    return tuple(given)
