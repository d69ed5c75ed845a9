"""Makes loops, buffers and scalar operators at the current insertion point."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith.elements import element_of
from hwgen.tosa_to_arith.mlir import MlirOperation, MlirType, MlirValue, ir, refusal
from hwgen.tosa_to_arith.operators import PREDICATES


def replace(operation: MlirOperation, rewrite: Callable[[MlirOperation], Sequence[MlirValue]]) -> None:
    """Puts what `rewrite` makes, which is billed to the same line, in the operation's place."""
    with ir.InsertionPoint(operation), operation.location:
        try:
            results = rewrite(operation)
        except HwgenError as error:
            raise (error if error.location else refusal(operation, error.message, error.hint)) from None
    for before, after in zip(operation.results, results, strict=True):
        before.replace_all_uses_with(after)
    operation.erase()


def make(name: str, type_: MlirType, *operands: MlirValue, **attributes: object) -> MlirValue:
    return ir.Operation.create(name, [type_], operands, attributes).result


def integer(width: int) -> MlirType:
    return ir.IntegerType.get_signless(width)


def number(value: int, type_: MlirType = None) -> MlirValue:
    """An index, unless it has another type."""
    type_ = type_ or ir.IndexType.get()
    return make("arith.constant", type_, value=ir.Attribute.parse(f"{value} : {type_}"))


def _like(a: MlirValue, b: MlirValue | int) -> MlirValue:
    return number(b, a.type) if isinstance(b, int) else b


def arith(name: str, a: MlirValue, b: MlirValue | int) -> MlirValue:
    return make(f"arith.{name}", a.type, a, _like(a, b))


def compare(predicate: str, a: MlirValue, b: MlirValue | int) -> MlirValue:
    code = ir.IntegerAttr.get(integer(64), PREDICATES.index(predicate))
    return make("arith.cmpi", integer(1), a, _like(a, b), predicate=code)


def select(condition: MlirValue, a: MlirValue, b: MlirValue | int) -> MlirValue:
    return make("arith.select", a.type, condition, a, _like(a, b))


def converted(value: MlirValue, type_: MlirType, signed: bool = False) -> MlirValue:
    """Between integers of any widths and indices, or between a float and its bits."""
    old, new = element_of(value.type), element_of(type_)
    if value.type == type_:
        return value
    if "float" in (old.kind, new.kind):
        name = "bitcast"
    elif "index" in (str(value.type), str(type_)):
        name = "index_cast" if signed else "index_castui"
    else:
        name = "trunci" if new.width < old.width else "extsi" if signed else "extui"
    return make(f"arith.{name}", type_, value)


def shape_of(type_: MlirType) -> list[int]:
    if not isinstance(type_, ir.ShapedType):
        return []
    if not (type_.has_rank and type_.has_static_shape):
        raise HwgenError(f"this needs a shape that is known, not {type_}", hint="give it with --shape")
    return type_.shape


def signless_element(type_: MlirType) -> MlirType:
    element = type_.element_type if isinstance(type_, ir.ShapedType) else type_
    return integer(element.width) if isinstance(element, ir.IntegerType) else element


def retyped(value: MlirValue, type_: MlirType) -> MlirValue:
    """Adds or removes signedness. The pipeline drops these casts once every type is signless."""
    return value if value.type == type_ else make("builtin.unrealized_conversion_cast", type_, value)


def read(source: MlirValue, indices: Sequence[MlirValue] = ()) -> MlirValue:
    """A signless element of a tensor or a memref; or a scalar itself."""
    if isinstance(source.type, ir.ShapedType):
        name = "memref.load" if isinstance(source.type, ir.MemRefType) else "tensor.extract"
        source = make(name, source.type.element_type, source, *indices)
    return retyped(source, signless_element(source.type))


def write(value: MlirValue, target: MlirValue, indices: Sequence[MlirValue]) -> None:
    ir.Operation.create("memref.store", [], [value, target, *indices])


def buffer(shape: Sequence[int], like: MlirType) -> MlirValue:
    no_operands = ir.DenseI32ArrayAttr.get([0, 0])
    return make(
        "memref.alloc", ir.MemRefType.get(shape, signless_element(like)), operandSegmentSizes=no_operands
    )


def finished(memref: MlirValue, type_: MlirType) -> MlirValue:
    """A buffer that is written no more, as a tensor, a memref or a scalar of this type."""
    if isinstance(type_, ir.MemRefType):
        return memref if memref.type == type_ else make("memref.cast", type_, memref)
    if not isinstance(type_, ir.ShapedType):
        return retyped(read(memref), type_)
    tensor = ir.RankedTensorType.get(memref.type.shape, memref.type.element_type)
    unit = ir.UnitAttr.get()
    return retyped(make("bufferization.to_tensor", tensor, memref, restrict=unit, writable=unit), type_)


def table(numbers: Sequence[int], type_: MlirType) -> MlirValue:
    vector = ir.RankedTensorType.get([len(numbers)], type_)
    text = str(list(map(int, numbers))) if numbers else ""
    return make("arith.constant", vector, value=ir.Attribute.parse(f"dense<{text}> : {vector}"))


@contextmanager
def each(shape: Sequence[int]) -> Iterator[list[MlirValue]]:
    """What is made within the block runs for every index of the shape, in row-major order."""
    with ExitStack() as stack:
        counters = []
        for size in shape:
            loop = ir.Operation.create("scf.for", [], [number(0), number(size), number(1)], regions=1)
            body = loop.regions[0].blocks.append(ir.IndexType.get())
            stack.enter_context(
                ir.InsertionPoint(ir.Operation.create("scf.yield", ip=ir.InsertionPoint(body)))
            )
            counters.append(body.arguments[0])
        yield counters


def regrouped(source: MlirValue, type_: MlirType) -> MlirValue:
    """The same bits as a value of another type. Elements are row-major, and an element's lowest bit first."""
    old, new = element_of(source.type).width, element_of(type_).width
    old_shape, new_shape, piece = shape_of(source.type), shape_of(type_), math.gcd(old, new)
    if math.prod(old_shape) * old != math.prod(new_shape) * new:
        raise HwgenError(f"{source.type} and {type_} differ in their number of bits")
    result = buffer(new_shape, type_)
    with each(new_shape) as indices:
        position, word = number(0), number(0, integer(new))
        for index, size in zip(indices, new_shape, strict=True):
            position = arith("addi", arith("muli", position, size), index)
        for place in range(0, new, piece):
            bit = arith("addi", arith("muli", position, new), place)
            found = _element_at(source, arith("divui", bit, old))
            found = converted(found, integer(old))
            found = arith("shrui", found, converted(arith("remui", bit, old), integer(old)))
            word = arith(
                "ori", word, arith("shli", converted(converted(found, integer(piece)), word.type), place)
            )
        write(converted(word, signless_element(type_)), result, indices)
    return finished(result, type_)


def _element_at(source: MlirValue, position: MlirValue) -> MlirValue:
    indices = []
    for size in reversed(shape_of(source.type)):
        indices.insert(0, arith("remui", position, size))
        position = arith("divui", position, size)
    return read(source, indices)
