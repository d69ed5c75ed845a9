"""The MLIR function that a model becomes, written as text: linalg on tensors of static shape."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwgen.ir.coding import Array
from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith.onnx.scalars import INTEGER, Body, Operand, Scalar, is_float, type_name, where
from hwgen.tosa_to_arith.program import check_elements

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Tensor:
    """Integers lie from `low` to `high`."""

    name: str
    shape: Shape
    element: str = INTEGER
    low: int = 0
    high: int = 0

    @property
    def type(self) -> str:
        return "tensor<" + "x".join([*map(str, self.shape), self.element]) + ">"

    @property
    def is_float(self) -> bool:
        return is_float(self.element)

    def within(self, low: int, high: int) -> "Tensor":
        return replace(self, low=int(low), high=int(high))


def compact(array: Array) -> Array:
    """The smallest array that broadcasts to this one."""
    for axis in range(array.ndim):
        first = array[(slice(None),) * axis + (slice(1),)]
        if ((array == first) | ((array != array) & (first != first))).all():
            array = first
    return np.array(array.reshape(()) if array.size == 1 else array)


def places(shape: Shape) -> Array:
    """Each element's position in row-major order."""
    return np.arange(math.prod(shape)).reshape(shape)


class Function:
    """Each line is put down to the ONNX operator that is current when it is written."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self.operator = limits, ""
        self._lines: list[tuple[str, str]] = []

    def text(self, arguments: Sequence[Tensor], results: Sequence[Tensor]) -> tuple[str, tuple[str, ...]]:
        """The function, and the operator of each of its lines."""
        parameters = ", ".join(f"{tensor.name}: {tensor.type}" for tensor in arguments)
        head = f"func.func @main({parameters}) -> ({_types(results)}) {{"
        lines = [("", head), *self._lines, ("", f"return {_listed(results)}"), ("", "}")]
        return "\n".join(line for _, line in lines), tuple(operator for operator, _ in lines)

    def check(self, shape: Sequence[int]) -> None:
        check_elements(shape, self.limits)

    def _add(self, operation: str, like: Tensor) -> Tensor:
        self.check(like.shape)
        name = f"%t{len(self._lines)}"
        self._lines.append((self.operator, f"{name} = {operation}"))
        return replace(like, name=name)

    def constant(self, array: Array, narrow: bool = False) -> Tensor:
        """`narrow` stores integers in the fewest bytes, for a reader that extends them."""
        low, high = (0, 0) if array.dtype.kind == "f" else (int(array.min()), int(array.max()))
        if array.dtype.kind != "f":
            array = array.astype(np.min_scalar_type(min(low, ~high, -1)) if narrow else np.int64)
        like = Tensor("", array.shape, type_name(array.dtype), low, high)
        data = array.flat[:1] if compact(array).size == 1 else array
        return self._add(f'arith.constant dense<"0x{data.tobytes().hex()}"> : {like.type}', like)

    def map(self, function: Callable[..., Operand], *operands: Tensor | Array | float) -> Tensor:
        """`function` of the operands' elements, which broadcast. The caller knows the result's bounds."""
        shape = np.broadcast_shapes(*(x.shape if isinstance(x, Tensor) else np.shape(x) for x in operands))
        body, tensors, symbols = Body(), [], []
        for operand in operands:
            if not isinstance(operand, Tensor) and (operand := compact(np.asarray(operand))).ndim == 0:
                symbols.append(operand.item())
                continue
            tensors.append(operand if isinstance(operand, Tensor) else self.constant(operand))
            symbols.append(Scalar(body, f"%x{len(tensors)}", tensors[-1].element))
        result = function(*symbols)
        result = result if isinstance(result, Scalar) else body.of(result, INTEGER)
        like = Tensor("", shape, result.type)
        empty = self._add(f"tensor.empty() : {like.type}", like)
        maps = ", ".join(_broadcast_map(tensor.shape, shape) for tensor in [*tensors, empty])
        loops = ", ".join(['"parallel"'] * len(shape))
        elements = [f"%x{index}: {tensor.element}" for index, tensor in enumerate([*tensors, empty], 1)]
        return self._add(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{loops}]}} "
            + f"ins({_listed(tensors)}) " * bool(tensors)
            + f"outs({_listed([empty])}) {{ ^bb0({', '.join(elements)}): {' '.join(body.lines)} "
            f"linalg.yield {result.name} : {result.type} }} -> {like.type}",
            like,
        )

    def contract(self, operation: str, x: Tensor, weights: Array, bias: Array, shape: Shape) -> Tensor:
        """A named linalg operation that adds its products to `bias`."""
        self.check(shape)
        start, kernel = self.constant(np.broadcast_to(bias, shape)), self.constant(weights, narrow=True)
        return self._add(
            f"{operation} ins({_listed([x, kernel])}) outs({_listed([start])}) -> {start.type}", start
        )

    def reshape(self, tensor: Tensor, shape: Shape) -> Tensor:
        flat = (math.prod(shape),)
        if tensor.shape not in (shape, flat):
            tensor = self._regroup(tensor, flat)
        return tensor if tensor.shape == shape else self._regroup(tensor, shape)

    def _regroup(self, tensor: Tensor, shape: Shape) -> Tensor:
        """To one axis, or from one."""
        like, ranks = replace(tensor, shape=shape), (len(tensor.shape), len(shape))
        groups = [list(range(max(ranks)))] if min(ranks) else []
        if ranks[0] > ranks[1]:
            return self._add(
                f"tensor.collapse_shape {tensor.name} {groups} : {tensor.type} into {like.type}", like
            )
        operands = f"{tensor.name} {groups} output_shape {list(shape)}"
        return self._add(f"tensor.expand_shape {operands} : {tensor.type} into {like.type}", like)

    def take(self, tensors: Sequence[Tensor], chosen: Array) -> Tensor:
        """The elements at these places, counted through the tensors one after another."""
        self.check(chosen.shape)
        if len(tensors) == 1 and np.array_equal(chosen.ravel(), places(tensors[0].shape).ravel()):
            return self.reshape(tensors[0], chosen.shape)
        parts = [self.reshape(tensor, (math.prod(tensor.shape),)) for tensor in tensors]
        flat = parts[0].within(min(part.low for part in parts), max(part.high for part in parts))
        if len(parts) > 1:
            flat = replace(flat, shape=(sum(part.shape[0] for part in parts),))
            names = ", ".join(part.name for part in parts)
            flat = self._add(f"tensor.concat dim(0) {names} : ({_types(parts)}) -> {flat.type}", flat)
        taken = self.map(lambda place: extract(flat, place), self.constant(chosen))
        return taken.within(flat.low, flat.high)

    def fold(self, function: Callable[..., Sequence[Operand]], *tensors: Tensor) -> list[Tensor]:
        """Reduces the last axis in a balanced tree. `function` joins two neighbours, the left one first."""
        while (count := tensors[0].shape[-1]) > 1:
            cells, left = places(tensors[0].shape), np.arange(0, count, 2)
            sides = cells[..., left], cells[..., np.minimum(left + 1, count - 1)]
            pair = [self.take([tensor], side) for side in sides for tensor in tensors]
            tensors = tuple(
                self.map(lambda alone, *x, i=i: where(alone, x[i], function(*x)[i]), left + 1 == count, *pair)
                for i in range(len(tensors))
            )
        return [self.reshape(tensor, tensor.shape[:-1]) for tensor in tensors]


def extract(tensor: Tensor, *indices: Operand) -> Scalar:
    """In a function given to `map`, where at least one index is a symbol."""
    body = next(index.body for index in indices if isinstance(index, Scalar))
    casts = (f"arith.index_cast {body.of(index, INTEGER).name} : {INTEGER} to index" for index in indices)
    names = ", ".join(body.add(cast, "index").name for cast in casts)
    return body.add(f"tensor.extract {tensor.name}[{names}] : {tensor.type}", tensor.element)


def _types(tensors: Sequence[Tensor]) -> str:
    return ", ".join(tensor.type for tensor in tensors)


def _listed(tensors: Sequence[Tensor]) -> str:
    return f"{', '.join(tensor.name for tensor in tensors)} : {_types(tensors)}"


def _broadcast_map(shape: Shape, whole: Shape) -> str:
    loops = [f"d{axis}" for axis in range(len(whole))]
    last = zip(shape, whole[len(whole) - len(shape) :], loops[len(whole) - len(shape) :], strict=True)
    return f"affine_map<({', '.join(loops)}) -> ({', '.join(d if a == b else '0' for a, b, d in last)})>"
