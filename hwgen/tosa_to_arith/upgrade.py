"""Turns `pending` TOSA operators of any age into those of TOSA 1.0.

Before 1.0, shapes, zero points and scales were attributes, operands could differ in rank, and
`fully_connected` existed. An operator's age shows in how many operands it has.
"""

from collections.abc import Callable
from dataclasses import dataclass

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith import emit
from hwgen.tosa_to_arith.elements import element_of
from hwgen.tosa_to_arith.mlir import (
    MlirAttribute,
    MlirOperation,
    MlirType,
    MlirValue,
    attributes,
    ir,
    refusal,
    walk,
)
from hwgen.tosa_to_arith.operators import BROADCASTING, RENAMED, TOSA
from hwgen.tosa_to_arith.respell import PENDING

_ARRAYS = ("pad", "stride", "dilation", "kernel", "out_pad")
_ENUMS = {"rounding_mode": "rounding_mode", "nan_mode": "nan_mode", "mode": "resize_mode"}


@dataclass
class _Draft:
    """The operator that will be made. Helpers insert its new operands before it."""

    name: str
    operands: list[MlirValue]
    attributes: dict[str, MlirAttribute]
    results: list[MlirType]

    def element(self, operand: int) -> MlirType:
        return self.operands[operand].type.element_type

    def take(self, name: str) -> list[int]:
        return emit.integers(self.attributes.pop(name))

    def zero_point(self, element: MlirType, *names: str) -> MlirValue:
        old = self.attributes.get("quantization_info", {})
        found = [old[n] for n in names if n in old] + [
            self.attributes.pop(n) for n in names if n in self.attributes
        ]
        return emit.constant([found[0].value if found else 0], element)

    def create(self) -> MlirOperation:
        return ir.Operation.create(f"tosa.{self.name}", self.results, self.operands, self.attributes)


def _shapes_from(*names: str) -> Callable[[_Draft], None]:
    def upgrade(draft: _Draft) -> None:
        if len(draft.operands) == 1:
            draft.operands += [emit.shape(draft.take(name)) for name in names]

    return upgrade


def _const(draft: _Draft) -> None:
    if "value" in draft.attributes:
        draft.attributes["values"] = draft.attributes.pop("value")


def _reshape(draft: _Draft) -> None:
    _shapes_from("new_shape")(draft)
    # Upstream divides by the product of the other sizes, and dies if that is 0.
    if getattr(draft.operands[1].owner, "name", "") == "tosa.const_shape":
        sizes = emit.constant_operand(draft.operands[1])
        if 0 in sizes and -1 in sizes:
            raise HwgenError(f"cannot infer the -1 in shape {sizes}, as another size is 0")


def _tile(draft: _Draft) -> None:
    _shapes_from("multiples")(draft)
    if isinstance(draft.operands[1].type, ir.RankedTensorType):
        draft.operands[1] = emit.shape(emit.constant_operand(draft.operands[1]))


def _transpose(draft: _Draft) -> None:
    order = emit.constant_operand(draft.operands.pop()) if len(draft.operands) == 2 else draft.take("perms")
    draft.attributes["perms"] = ir.DenseI32ArrayAttr.get(order)


def _pad(draft: _Draft) -> None:
    if isinstance(draft.operands[1].type, ir.RankedTensorType):
        draft.operands[1] = emit.shape(emit.constant_operand(draft.operands[1]))
    if len(draft.operands) == 2:
        draft.operands.append(draft.zero_point(draft.element(0), "input_zp"))
    elif draft.operands[2].type.rank == 0:
        draft.operands[2] = emit.reshape(draft.operands[2], [1])


def _convolution(draft: _Draft) -> None:
    if len(draft.operands) == 3:
        draft.operands += [
            draft.zero_point(draft.element(i), n) for i, n in enumerate(("input_zp", "weight_zp"))
        ]
    draft.attributes.pop("out_shape", None)
    result = draft.results[0].element_type
    draft.attributes.setdefault(
        "acc_type", ir.TypeAttr.get(ir.F32Type.get() if str(result) == "bf16" else result)
    )


def _matmul(draft: _Draft) -> None:
    if len(draft.operands) == 2:
        draft.operands += [
            draft.zero_point(draft.element(i), name) for i, name in enumerate(("a_zp", "b_zp"))
        ]


def _input_and_output_zero_points(draft: _Draft) -> None:
    draft.operands.append(draft.zero_point(draft.element(0), "input_zp", "input1_zp"))
    draft.operands.append(draft.zero_point(draft.results[0].element_type, "output_zp"))


def _negate(draft: _Draft) -> None:
    if len(draft.operands) == 1:
        _input_and_output_zero_points(draft)


def _average_pool(draft: _Draft) -> None:
    _negate(draft)
    accumulator = "f32" if element_of(draft.element(0)).kind == "float" else "i32"
    draft.attributes.setdefault("acc_type", ir.TypeAttr.get(ir.Type.parse(accumulator)))


def _mul(draft: _Draft) -> None:
    if len(draft.operands) == 2:
        shift = draft.attributes.pop("shift", None)
        draft.operands.append(emit.constant([0 if shift is None else shift.value], ir.Type.parse("i8")))


def _rounding(draft: _Draft) -> None:
    if "double_round" in draft.attributes:
        twice = draft.attributes.pop("double_round").value
        draft.attributes["rounding_mode"] = ir.StringAttr.get("DOUBLE_ROUND" if twice else "SINGLE_ROUND")


def _rescale(draft: _Draft) -> None:
    _rounding(draft)
    if len(draft.operands) == 1:
        multiplier = ir.Type.parse("i32" if draft.attributes["scale32"].value else "i16")
        draft.operands.append(emit.constant(draft.take("multiplier"), multiplier))
        draft.operands.append(emit.constant(draft.take("shift"), ir.Type.parse("i8")))
    if len(draft.operands) == 3:
        _input_and_output_zero_points(draft)
    for name, type_ in (("input_unsigned", draft.element(0)), ("output_unsigned", draft.results[0])):
        if name not in draft.attributes or element_of(type_).kind == "unsigned":
            draft.attributes[name] = ir.BoolAttr.get(element_of(type_).kind == "unsigned")


def _clamp(draft: _Draft) -> None:
    if "min_val" in draft.attributes:
        return
    element = element_of(draft.element(0))
    old = {name: draft.attributes.pop(name, None) for name in ("min_int", "max_int", "min_fp", "max_fp")}
    for end in ("min", "max"):
        if element.kind == "float":
            bound = ir.FloatAttr.get(draft.element(0), old[f"{end}_fp"].value)
        else:
            least = 0 if element.kind == "unsigned" else -(2 ** (element.width - 1))
            number = min(max(old[f"{end}_int"].value, least), least + 2**element.width - 1)
            bound = ir.IntegerAttr.get(draft.element(0), number)
        draft.attributes[f"{end}_val"] = bound


_UPGRADES: dict[str, Callable[[_Draft], None]] = {
    **dict.fromkeys(("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"), _convolution),
    "apply_scale": _rounding,
    "avg_pool2d": _average_pool,
    "clamp": _clamp,
    "const": _const,
    "const_shape": _const,
    "matmul": _matmul,
    "mul": _mul,
    "negate": _negate,
    "pad": _pad,
    "rescale": _rescale,
    "reshape": _reshape,
    "resize": _shapes_from("scale", "offset", "border"),
    "slice": _shapes_from("start", "size"),
    "tile": _tile,
    "transpose": _transpose,
}


def _equalise_ranks(draft: _Draft) -> None:
    count = 3 if draft.name == "select" else 2
    ranked = {i: v for i, v in enumerate(draft.operands[:count]) if isinstance(v.type, ir.RankedTensorType)}
    rank = max((value.type.rank for value in ranked.values()), default=0)
    for index, value in ranked.items():
        if value.type.rank < rank:
            draft.operands[index] = emit.reshape(value, [1] * (rank - value.type.rank) + value.type.shape)


def _normalise_attributes(draft: _Draft) -> None:
    found = draft.attributes
    found.pop("quantization_info", None)
    for name in found.keys() & _ARRAYS:
        found[name] = ir.DenseI64ArrayAttr.get(emit.integers(found[name]))
    for name in found.keys() & _ENUMS.keys():
        if isinstance(found[name], ir.StringAttr):
            found[name] = ir.Attribute.parse(f"#tosa.{_ENUMS[name]}<{found[name].value}>")
    if "axis" in found:
        found["axis"] = ir.IntegerAttr.get(ir.Type.parse("i32"), found["axis"].value)


def _fully_connected(draft: _Draft) -> list[MlirValue]:
    """As a 1x1 convolution, which is how TOSA 1.0 spells it."""
    batch, outputs = draft.operands[0].type.shape[0], draft.operands[1].type.shape[0]
    for index, value in enumerate(draft.operands[:2]):
        draft.operands[index] = emit.reshape(value, [value.type.shape[0], 1, 1, value.type.shape[1]])
    draft.name, result = "conv2d", draft.results[0]
    draft.results = [ir.RankedTensorType.get([batch, 1, 1, outputs], result.element_type)]
    draft.attributes |= {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}
    operands = [*_finish(draft), emit.shape([batch, outputs])]
    return list(ir.Operation.create("tosa.reshape", [result], operands).results)


def _finish(draft: _Draft) -> list[MlirValue]:
    if draft.name == "fully_connected":
        return _fully_connected(draft)
    if draft.name in BROADCASTING:
        _equalise_ranks(draft)
    if draft.name in _UPGRADES:
        _UPGRADES[draft.name](draft)
    _normalise_attributes(draft)
    return list(draft.create().results)


def upgrade(module: MlirOperation) -> None:
    for old in [operation for operation in walk(module) if operation.name.startswith(PENDING)]:
        written = old.name.removeprefix(PENDING)
        name = written.removeprefix("tosa.")
        name = RENAMED.get(name, name)
        if name not in TOSA and name != "fully_connected":
            raise refusal(
                old, f"unsupported operator {written}", "docs/operators.md lists the supported ones"
            )
        draft = _Draft(name, list(old.operands), attributes(old), [value.type for value in old.results])
        with ir.InsertionPoint(old), old.location:
            try:
                results = _finish(draft)
            except HwgenError as error:
                raise refusal(old, f"{written} {error.message}") from None
            except KeyError as error:
                raise refusal(old, f"{written} lacks the attribute {error}") from None
            except (AttributeError, IndexError, TypeError, ValueError, ir.MLIRError):
                raise refusal(
                    old, f"{written} has operands or attributes that no version of TOSA allows"
                ) from None
        for before, after in zip(old.results, results, strict=True):
            before.replace_all_uses_with(after)
        old.erase()
