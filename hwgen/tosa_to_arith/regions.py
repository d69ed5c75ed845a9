"""Applies a StableHLO operator's region, such as a sort's comparator, to scalars."""

from collections.abc import Sequence

from hwgen.tosa_to_arith import scalar
from hwgen.tosa_to_arith.mlir import MlirOperation, MlirValue, children, walk


def evaluated(operation: MlirOperation, scalars: Sequence[MlirValue]) -> list[MlirValue]:
    """Copies the region to the insertion point. Its values are tensors of one element."""
    values = {
        argument: scalar.make(
            "tensor.from_elements", argument.type, scalar.retyped(value, argument.type.element_type)
        )
        for argument, value in zip(operation.regions[0].blocks[0].arguments, scalars, strict=True)
    }
    *body, last = children(operation)
    for original in body:
        copy = original.clone().operation
        for inner in [copy, *walk(copy)]:
            for index, operand in enumerate(inner.operands):
                inner.operands[index] = values.get(operand, operand)
        values.update(zip(original.results, copy.results, strict=True))
    return [scalar.read(values.get(value, value)) for value in last.operands]
