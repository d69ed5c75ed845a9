"""Takes HEIR's secret dialect out: what is computed under `secret.generic` is simply computed."""

from hwgen.tosa_to_arith import scalar
from hwgen.tosa_to_arith.mlir import (
    MlirOperation,
    MlirType,
    MlirValue,
    children,
    defined_values,
    ir,
    refusal,
    walk,
)

OPERATORS = ("secret.generic", "secret.conceal", "secret.reveal", "secret.cast")


def is_secret(type_: MlirType) -> bool:
    return isinstance(type_, ir.TupleType) and type_.num_types == 2 and str(type_.get_type(1)) == "none"


def revealed(type_: MlirType) -> MlirType:
    return type_.get_type(0) if is_secret(type_) else type_


def unwrap(module: MlirOperation) -> None:
    operations = list(walk(module))
    for operation in operations:
        for value in defined_values(operation):
            if is_secret(value.type):
                value.set_type(revealed(value.type))
        if operation.name == "func.func":
            old = operation.attributes["function_type"].value
            new = ir.FunctionType.get(list(map(revealed, old.inputs)), list(map(revealed, old.results)))
            operation.attributes["function_type"] = ir.TypeAttr.get(new)
    for operation in [op for op in operations if op.name in OPERATORS]:
        if operation.name == "secret.cast":
            scalar.replace(operation, _cast)
            continue
        if operation.name == "secret.generic":
            _inline(operation)
        else:
            _forward(operation, operation.results, operation.operands)
        operation.erase()


def _cast(cast: MlirOperation) -> list[MlirValue]:
    if len(cast.operands) != 1 or len(cast.results) != 1:
        raise refusal(cast, "secret.cast takes one value and gives one")
    return [scalar.regrouped(cast.operands[0], cast.result.type)]


def _inline(generic: MlirOperation) -> None:
    body = children(generic)
    if not body or body[-1].name != "secret.yield" or len(generic.regions[0].blocks) != 1:
        raise refusal(generic, "secret.generic needs one block that ends with secret.yield")
    _forward(generic, generic.regions[0].blocks[0].arguments, generic.operands)
    _forward(body[-1], generic.results, body[-1].operands)
    for operation in body[:-1]:
        operation.move_before(generic)


def _forward(operation: MlirOperation, old: list[MlirValue], new: list[MlirValue]) -> None:
    expected, found = (", ".join(str(value.type) for value in values) for values in (old, new))
    if expected != found:
        raise refusal(operation, f"{operation.name} passes ({found}) where ({expected}) is expected")
    for before, after in zip(old, new, strict=True):
        before.replace_all_uses_with(after)
