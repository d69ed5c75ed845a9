"""Brings values to the server, in the form that an operator needs: integers if at all possible."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import ARITHMETIC, ELEMENTWISE, Array, Step
from hwgen.ir.signature import Element
from hwgen.tosa_to_arith.onnx.arguments import Arguments, ConflictError, element_of, ends_of
from hwgen.tosa_to_arith.onnx.function import Function, Tensor, compact, places
from hwgen.tosa_to_arith.onnx.scalars import INTEGER, type_name, where
from hwgen.tosa_to_arith.onnx.staircase import staircase
from hwgen.tosa_to_arith.onnx.values import Steps, Unsent, Value, is_integer, line_of, moved_steps

# Where real weights have no grid of their own, they keep as many bits as a float32 has.
FRACTION_BITS = 24


@dataclass(frozen=True)
class Affine:
    """The real values `slope` (codes - `zero`) + `rest`. `zero` is whole, and takes all that it can."""

    codes: Tensor
    slope: Array
    zero: Array
    rest: Array

    @property
    def ends(self) -> tuple[Array, Array]:
        """Of codes - zero."""
        return self.codes.low - self.zero, self.codes.high - self.zero


def is_whole(numbers: Array) -> bool:
    """As nearly as a float32 scale can say."""
    return bool((abs(numbers - np.rint(numbers)) <= 2**-20 * np.maximum(abs(numbers), 1)).all())


@dataclass(frozen=True)
class Server:
    function: Function
    arguments: Arguments

    def take(self, values: Sequence[Value], chosen: Array) -> Value:
        """The elements at these places, counted through the values one after another."""
        self.function.check(chosen.shape)
        first = values[0]
        if len(values) == 1 and not first.is_elementwise:
            return replace(first.then("take", chosen), shape=chosen.shape)
        for ready in (lambda value: value, self.settled, self._as_floats):
            values = list(map(ready, values))
            kinds = {(type(v.base), v.base.element if isinstance(v.base, Tensor) else "") for v in values}
            waiting = len(values) > 1 and isinstance(values[0].base, Tensor) and any(map(_rounding, values))
            can_join = len(kinds) == 1 and not waiting and all(value.is_elementwise for value in values)
            if can_join and (steps := moved_steps(values, chosen)) is not None:
                base = self._joined([value.base for value in values], chosen)
                return Value(base, first.dtype, chosen.shape, steps, any(value.is_sum for value in values))
        raise AssertionError("floats have no steps, so they always join")

    def move(self, value: Value, how: Callable[[Array], Array]) -> Value:
        """`how` rearranges an array of the value's shape."""
        return self.take([value], np.asarray(how(places(value.shape))))

    def _joined(self, bases: Sequence[Tensor | Unsent | Array], chosen: Array) -> Tensor | Unsent | Array:
        arrays = [
            base.places if isinstance(base, Unsent) else base
            for base in bases
            if not isinstance(base, Tensor)
        ]
        if not arrays:
            return self.function.take([base for base in bases if isinstance(base, Tensor)], chosen)
        joined = np.asarray(np.concatenate([array.ravel() for array in arrays])[chosen])
        return Unsent(joined) if isinstance(bases[0], Unsent) else joined

    def settled(self, value: Value) -> Value:
        """With every waiting rounding done."""
        while _rounding(value) and not value.is_constant:
            value = self.rounded_once(value)
        return value

    def rounded_once(self, value: Value) -> Value:
        """With the steps done up to the first rounding, and the whole-number steps just after it."""
        if not (count := _rounding(value)):
            return value
        base, steps = value.base, value.steps[:count]
        low, high = ends_of(steps)
        if isinstance(base, Unsent):
            element = Element("unsigned", max(high - low, 1).bit_length())
            found = self.arguments.send(base, (*steps, Step("add", np.array(-low, np.float32))), element), low
        else:
            assert isinstance(base, Tensor)
            found = None if base.is_float else staircase(self.function, base, steps)
            if found is None:
                floats = self.floats(Value(base, np.dtype(np.float32), base.shape, steps))
                found = self.function.map(lambda x: x.to(INTEGER) - low, floats).within(0, high - low), low
        return Value(
            found[0], value.dtype, value.shape, (Step("add", np.array(found[1])), *value.steps[count:])
        )

    def integers(self, value: Value) -> Value | None:
        """The value as elementwise steps on integers of the server, if it is that."""
        value = self.settled(value)
        is_integral = is_integer(value.dtype) and all(step.constant.dtype.kind == "i" for step in value.steps)
        if isinstance(value.base, Unsent) and is_integral and value.is_elementwise:
            value = replace(value, base=self.arguments.send(value.base, (), element_of(value.dtype)))
        is_sent = isinstance(value.base, Tensor) and not value.base.is_float
        return value if is_sent and value.is_elementwise else None

    def affine(self, value: Value) -> Affine | None:
        """A clamp is done to the codes, if its bound is one."""
        if not (found := self.integers(value)):
            return None
        codes, linear = found.base, []
        assert isinstance(codes, Tensor)
        for step in found.steps:
            if step.name not in ("min", "max"):
                linear.append(step)
                continue
            if not (line := line_of(linear)) or (line[0] <= 0).any():
                return None
            bound = (step.constant - line[1]) / line[0]
            bound = bound.clip(None, codes.high) if step.name == "min" else bound.clip(codes.low, None)
            if not is_whole(bound):
                return None
            bound, clamp = np.rint(bound).astype(np.int64), ARITHMETIC[step.name]
            ends = clamp(np.array(codes.low), bound).min(), clamp(np.array(codes.high), bound).max()
            codes = self.function.map(clamp, codes, bound).within(*ends)
        if not (line := line_of(linear)):
            return None
        slope, intercept = line
        zero = np.rint(-intercept / np.where(slope, slope, np.inf)).clip(-(2**32), 2**32)
        rest = intercept + slope * zero
        rest = np.where(abs(rest) <= 2**-40 * abs(intercept), 0, rest)
        return Affine(codes, compact(slope), compact(zero.astype(np.int64)), compact(rest))

    def total(self, terms: Sequence[Affine], dtype: np.dtype, scale: float | None = None) -> Value:
        """The terms' sum, as integers on one grid. That grid divides `scale`, by which it will be rounded."""
        scale = scale or max(float(abs(term.slope).max()) for term in terms) or 1.0
        unit = scale / 2**FRACTION_BITS
        # ONNX Runtime takes each ratio of scales as a float32.
        weights = [np.rint((term.slope / scale).astype(np.float32) * 2.0**FRACTION_BITS) for term in terms]
        if is_integer(dtype):
            unit, weights = 1.0, [term.slope for term in terms]
        rest = np.rint(sum(term.rest for term in terms) / unit)
        corners = [
            np.broadcast_arrays(*(w * end for end in term.ends))
            for w, term in zip(weights, terms, strict=True)
        ]
        low, high = (rest + sum(extreme(ends, axis=0) for ends in corners) for extreme in (np.min, np.max))
        whole = [np.asarray(array).astype(np.int64) for array in (*weights, rest)]
        shared = math.gcd(*(int(np.gcd.reduce(array.ravel())) for array in whole)) or 1
        *weights, rest = (array // shared for array in whole)
        low, high = require_word(np.min(low) / shared, np.max(high) / shared)
        rest = rest - sum(weight * term.zero for weight, term in zip(weights, terms, strict=True))
        factors = [
            operand for weight, term in zip(weights, terms, strict=True) for operand in (term.codes, weight)
        ]
        total = self.function.map(lambda c, *x: sum(map(np.multiply, x[::2], x[1::2])) + c, rest, *factors)
        return real(total.within(low, high), np.array(unit * shared), dtype)

    def floats(self, value: Value) -> Tensor:
        """The value itself, computed in floats by the server. This is what a quantised model never needs."""
        dtype = value.dtype if value.dtype.kind == "f" else np.dtype(np.float32)
        base, steps = value.base, value.steps
        if isinstance(base, np.ndarray):
            return self.function.constant(value.evaluated().astype(dtype))
        if isinstance(base, Unsent):
            count = next((i for i, step in enumerate(steps) if step.name not in ELEMENTWISE), len(steps))
            base, steps = self.arguments.send(base, steps[:count], element_of(dtype)), steps[count:]
        if base.element != type_name(dtype):
            base = self.function.map(lambda x: x.to(type_name(dtype)), base)
        for step in steps:
            base = self._float_step(base, step)
        return base

    def _as_floats(self, value: Value) -> Value:
        return Value(self.floats(value), value.dtype, value.shape)

    def _float_step(self, x: Tensor, step: Step) -> Tensor:
        function, name, constant = self.function, step.name, step.constant
        if name in ARITHMETIC:
            return function.map(ARITHMETIC[name], x, constant.astype(f"f{int(x.element[1:]) // 8}"))
        if name == "fill":
            return function.map(lambda x, c: where(x == x, x, c), x, constant)
        if name == "take":
            return function.take([x], constant)
        if name in ("softmax", "log_softmax"):
            x = function.map(np.subtract, x, self._along(np.maximum, x, int(constant)))
            powers = function.map(np.exp, x)
            total = self._along(np.add, powers, int(constant))
            if name == "softmax":
                return function.map(np.true_divide, powers, total)
            return function.map(np.subtract, x, function.map(np.log, total))
        if name == "normalise":
            sizes = function.map(lambda x: x * x if constant == 2 else abs(x), x)
            norm = self._along(np.maximum if np.isinf(constant) else np.add, sizes, -1)
            norm = function.map(np.sqrt, norm) if constant == 2 else norm
            return function.map(lambda x, norm: x / where(norm == 0, 1, norm), x, norm)
        if name == "from_blocks":
            raise ConflictError
        if name != "cast" or constant.dtype.kind != "f":
            raise HwgenError("its input is a label or an index, which can only be a result of the model")
        return x

    def _along(self, join: np.ufunc, x: Tensor, axis: int) -> Tensor:
        """Reduces an axis to one element."""
        last = self.function.take([x], np.moveaxis(places(x.shape), axis, -1))
        (reduced,) = self.function.fold(lambda a, b: [join(a, b)], last)
        return self.function.reshape(reduced, np.expand_dims(places(reduced.shape), axis).shape)


def real(total: Tensor, unit: Array, dtype: np.dtype) -> Value:
    """A sum of which 1 stands for `unit`."""
    value = Value(total, dtype, total.shape, is_sum=True)
    return value.then("mul", np.rint(unit).astype(np.int64) if is_integer(dtype) else unit.astype(np.float64))


def require_word(low: float, high: float) -> tuple[int, int]:
    """Bounds that were reckoned in floats, as integers that surely hold."""
    if not -(2**62) < low <= high < 2**62:
        raise HwgenError("its sums would need more than 62 bits", hint="quantise its inputs")
    return int(low) - (int(abs(low)) >> 48), int(high) + (int(abs(high)) >> 48)


def _rounding(value: Value) -> int:
    """How many steps lead to the first rounded integer, or 0."""
    steps: Steps = value.steps
    names = [step.name for step in steps]
    if "round" not in names or any(name not in ELEMENTWISE for name in names[: names.index("round")]):
        return 0
    count = names.index("round") + 1
    while names[count:] and names[count] in ("add", "min", "max") and steps[count].constant.dtype.kind == "i":
        count += 1
    return count
