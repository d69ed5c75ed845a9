"""Sorting and top-k, as Batcher's odd-even merge sort (Knuth, The Art of Computer Programming, 5.3.4).

It has the fewest comparators there can be for up to 8 elements, and about n log2(n)^2 / 4 beyond. To keep
the first k, each sorted part is cut to k before it is merged. A network is not stable, so each element
carries its position, which breaks ties.
"""

from collections.abc import Callable, Sequence
from functools import partial

from hwgen.errors import HwgenError
from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith import scalar
from hwgen.tosa_to_arith.elements import element_of
from hwgen.tosa_to_arith.mlir import MlirOperation, MlirType, MlirValue, children, ir
from hwgen.tosa_to_arith.regions import evaluated
from hwgen.tosa_to_arith.scalar import arith, compare, converted, each, integer, read, write

# Takes two elements, each as a value of every operand and then its position: does the first come first?
Precedes = Callable[[list[MlirValue], list[MlirValue]], MlirValue]

# A comparator is three word operations at the least, and the limit counts eight gates for each.
_GATES = 24


def network(size: int, kept: int, limits: Limits) -> tuple[list[tuple[int, int]], list[int]]:
    """Pairs of places, whose first gets the earlier element; and the places of the first `kept`, in order."""
    pairs: list[tuple[int, int]] = []

    def merge(a: list[int], b: list[int]) -> list[int]:
        if len(a) * len(b) <= 1:
            if a and b:
                pairs.append((a[0], b[0]))
            return a + b
        even, odd = merge(a[::2], b[::2]), merge(a[1::2], b[1::2])
        between = list(zip(odd, even[1:], strict=False))
        pairs.extend(between)
        woven = [place for pair in between for place in pair]
        return [even[0], *woven, *odd[len(between) :], *even[1 + len(between) :]]

    def sort(places: range) -> list[int]:
        half = len(places) // 2
        order = merge(sort(places[:half]), sort(places[half:])) if half else list(places)
        if len(pairs) * _GATES > limits.gates:
            raise HwgenError(
                f"sorting {size:,} elements would pass the limit of {limits.gates:,} gates",
                hint="raise the limit with --max-gates",
            )
        return order[:kept]

    order = sort(range(size))
    return pairs, order


def _sorted(
    operands: Sequence[MlirValue], axis: int, kept: int, precedes: Precedes, limits: Limits
) -> list[MlirValue]:
    """A buffer for each operand, and one for the positions that the elements came from."""
    shape = scalar.shape_of(operands[0].type)
    size, others = shape[axis], shape[:axis] + shape[axis + 1 :]
    pairs, order = network(size, kept, limits)
    # As wide as an argsort's own indices, so that the two are one and the same.
    types = [*(operand.type for operand in operands), integer(32)]
    results = [scalar.buffer([*others[:axis], kept, *others[axis:]], type_) for type_ in types]
    columns = [scalar.buffer([size], type_) for type_ in types]
    *sides, places = (
        scalar.table(found, ir.IndexType.get())
        for found in ([a for a, _ in pairs], [b for _, b in pairs], order)
    )
    with each(others) as row:
        with each([size]) as (place,):
            values = [read(operand, [*row[:axis], place, *row[axis:]]) for operand in operands]
            for value, column in zip([*values, converted(place, integer(32))], columns, strict=True):
                write(value, column, [place])
        with each([len(pairs)]) as step:
            first, second = ([read(side, step)] for side in sides)
            a, b = ([read(column, place) for column in columns] for place in (first, second))
            swap = precedes(b, a)
            for column, x, y in zip(columns, a, b, strict=True):
                write(scalar.select(swap, y, x), column, first)
                write(scalar.select(swap, x, y), column, second)
        with each([kept]) as rank:
            for column, result in zip(columns, results, strict=True):
                write(read(column, [read(places, rank)]), result, [*row[:axis], *rank, *row[axis:]])
    return results


def _by_key(
    type_: MlirType, descending: bool, size: int, a: list[MlirValue], b: list[MlirValue]
) -> MlirValue:
    """One comparison, of the first operand with the position as its low bits. Floats are totally ordered."""
    element, bits = element_of(type_), (size - 1).bit_length()
    wide = integer(element.width + 33)

    def key(values: list[MlirValue]) -> MlirValue:
        word = converted(values[0], integer(element.width))
        if element.kind == "float":
            word = arith("xori", word, arith("shrui", arith("shrsi", word, element.width - 1), 1))
        word = arith("xori", word, -descending)
        word = converted(word, wide, signed=element.kind != "unsigned" and element.width > 1)
        return arith("addi", arith("shli", word, bits), converted(values[-1], wide))

    return compare("slt", key(a), key(b))


def _plain_direction(sort: MlirOperation) -> str | None:
    """LT or GT, if the comparator is just that comparison of the first operand's integers."""
    (test, *rest), arguments = children(sort), list(sort.regions[0].blocks[0].arguments)
    if test.name != "stablehlo.compare" or list(test.operands) != arguments[:2] or len(rest) != 1:
        return None
    if element_of(arguments[0].type).kind == "float" or list(rest[0].operands) != [test.result]:
        return None
    return next((name for name in ("LT", "GT") if name in str(test.attributes["comparison_direction"])), None)


def sort(operation: MlirOperation, limits: Limits) -> list[MlirValue]:
    operands, found = list(operation.operands), operation.attributes
    shape = scalar.shape_of(operands[0].type)
    axis = (found["dimension"].value if "dimension" in found else -1) % len(shape)

    def as_written(a: list[MlirValue], b: list[MlirValue]) -> MlirValue:
        return evaluated(operation, [value for pair in zip(a[:-1], b, strict=False) for value in pair])[0]

    def stably(a: list[MlirValue], b: list[MlirValue]) -> MlirValue:
        earlier = compare("ult", a[-1], b[-1])
        return scalar.select(earlier, arith("xori", as_written(b, a), 1), as_written(a, b))

    direction, precedes = _plain_direction(operation), as_written
    # Equal integers with nothing attached cannot be told apart.
    if "is_stable" in found and found["is_stable"].value and not (direction and len(operands) == 1):
        precedes = partial(_by_key, operands[0].type, direction == "GT", shape[axis]) if direction else stably
    buffers = _sorted(operands, axis, shape[axis], precedes, limits)
    return [scalar.finished(b, result.type) for b, result in zip(buffers, operation.results, strict=False)]


def top_k(operation: MlirOperation, limits: Limits) -> list[MlirValue]:
    """The greatest along the last axis, and their indices. Of equal values, the first comes first."""
    operand, (values, indices) = operation.operands[0], operation.results
    shape, kept = scalar.shape_of(operand.type), scalar.shape_of(values.type)
    if not shape or kept[:-1] != shape[:-1] or kept[-1] > shape[-1] or element_of(indices.type).width != 32:
        raise HwgenError(f"top_k of {operand.type} cannot give {values.type} and {indices.type}")
    buffers = _sorted(
        [operand], len(shape) - 1, kept[-1], partial(_by_key, operand.type, True, shape[-1]), limits
    )
    return [scalar.finished(b, result.type) for b, result in zip(buffers, operation.results, strict=True)]
