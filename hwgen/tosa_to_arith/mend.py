"""Where upstream's lowering fails or differs from TOSA's specification, this goes around it."""

import math
from collections.abc import Sequence

from hwgen.tosa_to_arith import emit
from hwgen.tosa_to_arith.elements import element_of
from hwgen.tosa_to_arith.mlir import MlirOperation, MlirValue, attributes, ir, refusal, source_of, walk
from hwgen.tosa_to_arith.operators import SIGN_MATTERS
from hwgen.tosa_to_arith.program import DYNAMIC

_SEARCH_FROM_AN_EXTREME = ("tosa.reduce_max", "tosa.reduce_min", "tosa.max_pool2d", "tosa.argmax")


def keep_unsigned_meaning(module: MlirOperation) -> None:
    """Upstream is about to read unsigned types as signed. TOSA defines them only for `rescale`."""
    for operation in [op for op in walk(module) if op.name.removeprefix("tosa.") in SIGN_MATTERS]:
        tensors = [v for v in (*operation.operands, *operation.results) if isinstance(v.type, ir.ShapedType)]
        if all(element_of(value.type).kind != "unsigned" for value in tensors):
            continue
        if operation.name != "tosa.cast":
            raise refusal(
                operation, f"{operation.name} is not defined on unsigned types", "rescale or cast them first"
            )
        with ir.InsertionPoint(operation), operation.location:
            operation.operands[0] = _as_wide_integer(operation.operands[0], operation.result)


def _as_wide_integer(value: MlirValue, result: MlirValue) -> MlirValue:
    """An operand that gives the same result when it is cast with no regard to signedness."""
    old, new, i64 = element_of(value.type), element_of(result.type), ir.Type.parse("i64")
    if old.kind == "int":
        return value
    if max(old.width, new.width) > 32:
        raise refusal(
            result.owner.operation, "unsupported operator tosa.cast between types this wide and unsigned"
        )
    type_ = ir.RankedTensorType.get(value.type.shape, i64)
    wide = ir.Operation.create("tosa.cast", [type_], [value]).result
    if old.kind == "float":
        low, high = (ir.IntegerAttr.get(i64, bound) for bound in (0, 2**new.width - 1))
        return emit.tensor("tosa.clamp", type_.shape, wide, min_val=low, max_val=high)
    mask = emit.reshape(emit.constant([2**old.width - 1], i64), [1] * type_.rank)
    return emit.tensor("tosa.bitwise_and", type_.shape, wide, mask)


def decompose(module: MlirOperation) -> None:
    """Runs once shapes are inferred. Upstream's own decompositions fail on some paddings."""
    for operation in list(walk(module)):
        if operation.name == "tosa.transpose_conv2d":
            rewrite = _transposed_convolution
        elif operation.name == "tosa.resize" and _widens_one_pixel(operation):
            rewrite = _repeated_pixel
        else:
            continue
        if not all(value.type.has_static_shape for value in (operation.operands[0], operation.result)):
            raise refusal(
                operation, f"{operation.name} needs shapes that are known", "give them with --shape"
            )
        with ir.InsertionPoint(operation), operation.location:
            operation.result.replace_all_uses_with(rewrite(operation))
        operation.erase()


def fix_slice_sizes(module: MlirOperation) -> None:
    """A size of -1 takes the rest of its axis. Once that is known, upstream's lowering needs it spelt out."""
    for operation in [op for op in walk(module) if op.name == "tosa.slice" and op.operands[0].type.has_rank]:
        source, *bounds = operation.operands
        starts, sizes = map(emit.constant_operand, bounds)
        for axis, (start, whole) in enumerate(zip(starts, source.type.shape, strict=True)):
            if sizes[axis] == -1 and whole != DYNAMIC:
                if not 0 <= start < whole:
                    raise refusal(
                        operation, f"this slice starts at {start}, but dimension {axis} has size {whole}"
                    )
                sizes[axis] = whole - start
        with ir.InsertionPoint(operation), operation.location:
            operation.operands[2] = emit.shape(sizes)


def _padded(value: MlirValue, amounts: Sequence[int], fill: MlirValue) -> MlirValue:
    """`amounts` go before and after each axis in turn. A negative one crops."""
    before, after = amounts[::2], amounts[1::2]
    grown = [size + max(a, 0) + max(b, 0) for size, a, b in zip(value.type.shape, before, after, strict=True)]
    sizes = [size + a + b for size, a, b in zip(value.type.shape, before, after, strict=True)]
    value = emit.tensor("tosa.pad", grown, value, emit.shape([max(a, 0) for a in amounts]), fill)
    return emit.tensor(
        "tosa.slice", sizes, value, emit.shape([max(-a, 0) for a in before]), emit.shape(sizes)
    )


def _transposed_convolution(operation: MlirOperation) -> MlirValue:
    """A convolution, by the mirrored kernel, of the input spread out with its zero point."""
    image, kernel, bias, zero, kernel_zero = operation.operands
    found = attributes(operation)
    (down, across), (top, bottom, left, right) = found.pop("stride"), found.pop("out_pad")
    (batch, height, width, channels), (_, rows, columns, _) = image.type.shape, kernel.type.shape
    image = emit.reshape(image, [batch, height, 1, width, 1, channels])
    image = _padded(image, [0, 0, 0, 0, 0, down - 1, 0, 0, 0, across - 1, 0, 0], zero)
    image = emit.reshape(image, [batch, height * down, width * across, channels])
    border = [rows - 1 + top, rows - down + bottom, columns - 1 + left, columns - across + right]
    image = _padded(image, [0, 0, *border, 0, 0], zero)
    for axis in (1, 2):
        mirror = ir.IntegerAttr.get(ir.Type.parse("i32"), axis)
        kernel = emit.tensor("tosa.reverse", kernel.type.shape, kernel, axis=mirror)
    plain = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}
    found |= {name: ir.DenseI64ArrayAttr.get(numbers) for name, numbers in plain.items()}
    operands = [image, kernel, bias, zero, kernel_zero]
    return ir.Operation.create("tosa.conv2d", [operation.result.type], operands, found).result


def _widens_one_pixel(resize: MlirOperation) -> bool:
    image = resize.operands[0].type
    return (
        image.has_rank
        and image.shape[1:3] == [1, 1]
        and image.element_type != resize.result.type.element_type
    )


def _repeated_pixel(resize: MlirOperation) -> MlirValue:
    """Every neighbour is the one pixel, and integer weights add up to the scales' numerators."""
    result, (down, _, across, _) = resize.result.type, emit.constant_operand(resize.operands[1])
    tiled = emit.tensor("tosa.tile", result.shape, resize.operands[0], emit.shape([1, *result.shape[1:3], 1]))
    wide = ir.Operation.create("arith.extsi", [result], [tiled]).result
    weight = ir.Attribute.parse(f"dense<{down * across}> : {result}")
    scale = ir.Operation.create("arith.constant", [result], [], {"value": weight}).result
    return emit.tensor("arith.muli", result.shape, wide, scale)


def start_from_infinity(module: MlirOperation) -> None:
    """Upstream starts a float maximum from the least finite number, which is wrong if all are -infinity."""
    for operation in walk(module):
        start = operation.attributes["value"] if operation.name == "arith.constant" else None
        if start is None or not isinstance(start, ir.FloatAttr) or not abs(start.value) > 1:
            continue
        if source_of(operation.location, "").operator in _SEARCH_FROM_AN_EXTREME:
            infinity = math.copysign(math.inf, start.value)
            operation.attributes["value"] = ir.FloatAttr.get(start.type, infinity, loc=operation.location)


def bitcast_elementwise(module: MlirOperation) -> None:
    """Upstream can bufferize arith's bitcast, but not tensor's."""
    for operation in [op for op in walk(module) if op.name == "tensor.bitcast"]:
        with ir.InsertionPoint(operation), operation.location:
            new = ir.Operation.create("arith.bitcast", [operation.result.type], list(operation.operands))
        operation.result.replace_all_uses_with(new.result)
        operation.erase()


def unwrap_scalars(module: MlirOperation) -> None:
    """In a reduction's body, upstream puts each number in a tensor, and the next operator takes it out."""
    for wrapper in [
        op for op in walk(module) if op.name == "tensor.from_elements" and not op.result.type.rank
    ]:
        for reader in [use.owner.operation for use in wrapper.result.uses]:
            if reader.name == "tensor.extract":
                reader.result.replace_all_uses_with(wrapper.operands[0])
                reader.erase()
        if not list(wrapper.result.uses):
            wrapper.erase()
