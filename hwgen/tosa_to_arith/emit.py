"""Makes small TOSA operators at the current insertion point, and reads constants back."""

import math
from collections.abc import Sequence

from hwgen.errors import HwgenError
from hwgen.ir.words_eval import signed
from hwgen.tosa_to_arith.elements import element_of, words_of
from hwgen.tosa_to_arith.mlir import MlirAttribute, MlirType, MlirValue, ir
from hwgen.tosa_to_arith.program import DYNAMIC


def integers(attribute: MlirAttribute) -> list[int]:
    if isinstance(attribute, ir.DenseIntElementsAttr):
        width, words = element_of(attribute.type).width, words_of(attribute)
        return [signed(word, width) for word in words] * (
            math.prod(attribute.type.shape) // max(len(words), 1)
        )
    return [item if isinstance(item, int) else item.value for item in attribute]


def constant_operand(value: MlirValue) -> list[int]:
    owner = getattr(value.owner, "operation", None)
    if owner is None or owner.name not in ("tosa.const", "tosa.const_shape", "arith.constant"):
        raise HwgenError("needs a constant where it has a computed value")
    return integers(owner.attributes["value" if owner.name == "arith.constant" else "values"])


def constant(numbers: Sequence[int], element: MlirType) -> MlirValue:
    point = "." if element_of(element).kind == "float" else ""
    listed = ", ".join(f"{number}{point}" for number in numbers)
    values = ir.Attribute.parse(f"dense<[{listed}]> : tensor<{len(numbers)}x{element}>")
    return ir.Operation.create("tosa.const", [values.type], [], {"values": values}).result


def shape(sizes: Sequence[int]) -> MlirValue:
    listed = str([-1 if size == DYNAMIC else size for size in sizes]) if sizes else ""
    values = ir.Attribute.parse(f"dense<{listed}> : tensor<{len(sizes)}xindex>")
    type_ = ir.Type.parse(f"!tosa.shape<{len(sizes)}>")
    return ir.Operation.create("tosa.const_shape", [type_], [], {"values": values}).result


def tensor(name: str, sizes: Sequence[int], *operands: MlirValue, **attributes: MlirAttribute) -> MlirValue:
    """An operator whose result has these sizes and its first operand's element type."""
    type_ = ir.RankedTensorType.get(sizes, operands[0].type.element_type)
    return ir.Operation.create(name, [type_], operands, attributes).result


def reshape(value: MlirValue, sizes: Sequence[int]) -> MlirValue:
    return tensor("tosa.reshape", sizes, value, shape(sizes))
