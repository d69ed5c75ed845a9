"""StableHLO's scatter, as a loop over its updates in row-major order.

An update whose window does not fit is dropped whole, as XLA and so JAX do. It goes to a margin beyond the
result, which nothing reads, so dropping it needs no selection at every element.
"""

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith import scalar
from hwgen.tosa_to_arith.elements import element_of
from hwgen.tosa_to_arith.mlir import MlirOperation, MlirValue, ir, scatter_dimensions
from hwgen.tosa_to_arith.regions import evaluated
from hwgen.tosa_to_arith.scalar import arith, each, read, shape_of, write


def scatter(operation: MlirOperation) -> list[MlirValue]:
    operands, count = list(operation.operands), len(operation.results)
    inputs, starts, updates = operands[:count], operands[count], operands[count + 1 :]
    if any(
        a.type.element_type != b.type.element_type for a, b in zip(inputs, operation.results, strict=True)
    ):
        raise HwgenError(
            "unsupported operator stablehlo.scatter with results of a wider type than its inputs"
        )
    dims = scatter_dimensions(operation.attributes["scatter_dimension_numbers"])
    shape, update_shape, vector = shape_of(inputs[0].type), shape_of(updates[0].type), dims.index_vector_dim
    scattered = list(dims.scattered_dims_to_operand_dims)
    spanned = [
        a for a in range(len(shape)) if a not in (*dims.inserted_window_dims, *dims.input_batching_dims)
    ]
    window_axis = dict(zip(spanned, dims.update_window_dims, strict=True))
    window = [update_shape[window_axis[axis]] if axis in window_axis else 1 for axis in range(len(shape))]

    padded = [size + window[axis] * (axis in scattered) for axis, size in enumerate(shape)]
    buffers = [_copied(value, shape, padded) for value in inputs]
    with each(update_shape) as update:
        row = [counter for axis, counter in enumerate(update) if axis not in dims.update_window_dims]
        place = [
            update[window_axis[axis]] if axis in window_axis else scalar.number(0)
            for axis in range(len(shape))
        ]
        for axis, source in zip(dims.input_batching_dims, dims.scatter_indices_batching_dims, strict=True):
            place[axis] = row[source - (source > vector)]
        for component, axis in enumerate(scattered):
            within = [scalar.number(component)] * (vector < starts.type.rank)
            start = read(starts, [*row[:vector], *within, *row[vector:]])
            start = scalar.converted(start, ir.IndexType.get(), signed=element_of(starts.type).kind == "int")
            bounded = arith("minui", start, shape[axis])
            if window[axis] > 1:
                bounded = scalar.select(
                    scalar.compare("ule", start, shape[axis] - window[axis]), bounded, shape[axis]
                )
            place[axis] = arith("addi", place[axis], bounded)
        arguments = [read(buffer, place) for buffer in buffers] + [read(value, update) for value in updates]
        for value, buffer in zip(evaluated(operation, arguments), buffers, strict=True):
            write(value, buffer, place)
    return [
        scalar.finished(_copied(buffer, shape, shape), result.type)
        for buffer, result in zip(buffers, operation.results, strict=True)
    ]


def _copied(source: MlirValue, shape: list[int], room: list[int]) -> MlirValue:
    target = scalar.buffer(room, source.type)
    with each(shape) as indices:
        write(read(source, indices), target, indices)
    return target
