"""An ONNX tensor while its model is lowered: something concrete, and steps that are still to be done to it.

Steps wait because who does them is not yet known. Those on an input fall to the client, up to the first
rounding. Those between a sum and a rounding become one staircase. Those before an output fall to the client.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwgen.ir.coding import ELEMENTWISE, Array, Step, apply
from hwgen.tosa_to_arith.onnx.function import Shape, Tensor, compact

Steps = tuple[Step, ...]

_RISING = {"add", "cast", "exp", "log", "sqrt", "erf", "tanh", "sigmoid", "softplus"}
# These rise strictly where their constant is positive.
_SCALING = {"mul", "div", "leaky_relu", "elu"}
_FLATTENING = {"min", "max", "round"}
_NEUTRAL = {"add": 0, "mul": 1, "div": 1, "min": np.inf, "max": -np.inf, "cast": 0, "fill": np.nan}


@dataclass(frozen=True, eq=False)
class Unsent:
    """Elements that the client still holds, numbered through all of the model's inputs. -1 is a zero."""

    places: Array

    @property
    def shape(self) -> Shape:
        return self.places.shape


@dataclass(frozen=True, eq=False)
class Value:
    """A `base` that is an array is a constant. `dtype` and `shape` are ONNX's, after the steps.

    `is_sum` marks an exact sum that stands for a float computation, whose own rounding ONNX leaves open.
    """

    base: Tensor | Unsent | Array
    dtype: np.dtype
    shape: Shape
    steps: Steps = ()
    is_sum: bool = False

    @staticmethod
    def of(array: Array | float, dtype: np.dtype | None = None) -> "Value":
        """Integers narrower than a byte are held in one."""
        array = np.asarray(array, dtype)
        is_packed = array.dtype.kind == "V" and is_integer(array.dtype)
        return Value(array.astype(np.int8) if is_packed else array, array.dtype, array.shape)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.base, np.ndarray)

    @property
    def is_elementwise(self) -> bool:
        """Whether the base still has the value's shape, element for element."""
        return all(step.name in ELEMENTWISE for step in self.steps)

    def evaluated(self) -> Array:
        assert isinstance(self.base, np.ndarray)
        array = apply(self.steps, self.base)
        return array if self.dtype.kind in "VU" else array.astype(self.dtype)

    def then(self, name: str, constant: Array | float = 0.0) -> "Value":
        """With one more step. A Python number takes the value's own type."""
        own = self.dtype if self.dtype.kind == "f" else np.int64
        constant = np.asarray(constant, None if isinstance(constant, np.ndarray | np.generic) else own)
        step = Step(name, compact(constant) if name in ELEMENTWISE else constant)
        return replace(self, steps=(*self.steps, step))

    def cast(self, dtype: np.dtype | type) -> "Value":
        """Integers stay in 64 bits, whatever their ONNX type."""
        dtype = np.dtype(dtype)
        if dtype == self.dtype or (is_integer(dtype) and is_integer(self.dtype)):
            return replace(self, dtype=dtype)
        return replace(self.then("cast", np.zeros((), dtype)), dtype=dtype)


def is_integer(dtype: np.dtype) -> bool:
    return bool(re.fullmatch(r"u?int\d+", dtype.name))


def range_of(dtype: np.dtype) -> tuple[int, int]:
    bits = int(dtype.name.rpartition("t")[2])
    return (0, 2**bits - 1) if dtype.name.startswith("u") else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def rises(step: Step, strictly: bool = False) -> bool:
    if step.name in _SCALING:
        return bool((step.constant > 0).all())
    return step.name in _RISING or (step.name in _FLATTENING and not strictly)


def is_monotone(steps: Steps) -> bool:
    """Whether each element only rises or only falls."""
    return all(rises(step) or step.name in ("mul", "div") for step in steps)


def varies(constant: Array, axis: int) -> bool:
    """Along an axis that is counted from the last, as -1."""
    return constant.ndim >= -axis and compact(constant).shape[axis:][:1] not in ((), (1,))


def line_of(steps: Sequence[Step]) -> tuple[Array, Array] | None:
    """The slope and intercept of steps that only add and scale, in real arithmetic."""
    slope, intercept = np.ones(()), np.zeros(())
    for step in steps:
        constant = step.constant.astype(np.float64) if step.name in ("add", "mul", "div") else None
        if constant is None:
            if step.name != "cast" or step.constant.dtype.kind != "f":
                return None
        elif step.name == "add":
            intercept = intercept + constant
        else:
            slope, intercept = (apply([Step(step.name, constant)], term) for term in (slope, intercept))
    return (slope, intercept) if np.isfinite(slope).all() and np.isfinite(intercept).all() else None


def moved_steps(values: Sequence[Value], chosen: Array) -> Steps | None:
    """The steps for the elements at these places, counted through the values one after another.

    Where only some of the values have a step, the others get a constant that does nothing, if there is one.
    """
    waiting, steps = [list(value.steps) for value in values], []
    while any(waiting):
        heads = [(steps[0].name, steps[0].constant.dtype) if steps else None for steps in waiting]
        possible = [head for head in heads if head and (_has_neutral(*head) or heads == [head] * len(heads))]
        if not possible:
            return None
        name, dtype = head = possible[0]
        constants = [
            own.pop(0).constant if found == head else np.array(_NEUTRAL[name], dtype)
            for own, found in zip(waiting, heads, strict=True)
        ]
        if len(values) == 1 and constants[0].ndim == 0:
            steps.append(Step(name, constants[0]))
            continue
        spread = [np.broadcast_to(c, value.shape).ravel() for c, value in zip(constants, values, strict=True)]
        steps.append(Step(name, compact(np.concatenate(spread)[chosen])))
    return tuple(steps)


def _has_neutral(name: str, dtype: np.dtype) -> bool:
    return name in _NEUTRAL and (dtype.kind == "f" or name in ("add", "mul"))
