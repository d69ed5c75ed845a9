"""What the client does to a model's values before it encrypts them, and after it decrypts them.

A coding is a list of steps, each a named function of the value and one constant. Types follow NumPy's
rules, so a float32 value and a float32 constant round as they do in ONNX. The names are a stored format.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[[Array, Array], Array]

ERF = np.frompyfunc(math.erf, 1, 1)


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    constant: Array = field(default_factory=lambda: np.zeros((), np.float32))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[str, str, tuple[int, ...], bytes]:
        return self.name, self.constant.dtype.str, self.constant.shape, self.constant.tobytes()


def apply(steps: Iterable[Step], value: Array) -> Array:
    with np.errstate(all="ignore"):
        for step in steps:
            value = np.asarray(FUNCTIONS[step.name](value, step.constant))
    return value


def order_keys(floats: Array) -> Array:
    """Integers in the floats' order. Both zeros give 0, and NaN gives the greatest integer of that width."""
    words = floats.view(f"i{floats.itemsize}")
    top = np.iinfo(words.dtype).max
    return np.where(np.isnan(floats), top, np.where(words < 0, -(words & top), words))


def _erf(x: Array) -> Array:
    found = cast(Array, ERF(x))
    return np.asarray(found, x.dtype) if isinstance(x, np.ndarray | np.generic) else found


def _log_softmax(x: Array, axis: Array) -> Array:
    x = x - x.max(int(axis), keepdims=True)
    return x - np.log(np.exp(x).sum(int(axis), keepdims=True))


def _normalise(x: Array, order: Array) -> Array:
    norm = np.linalg.norm(x, float(order), axis=-1, keepdims=True)
    return x / np.where(norm, norm, 1)


def _to_blocks(rows: Array, bits: Array) -> Array:
    """Block floating point: a row x becomes the integers (x, 1) 2^e, the greatest of `bits` bits, and e."""
    rows = np.concatenate([rows, np.ones_like(rows[:, :1])], axis=1)
    exponent = int(bits) - np.frexp(abs(rows).max(axis=1, keepdims=True))[1]
    whole = np.rint(np.ldexp(rows, exponent)).clip(1 - 2 ** int(bits), 2 ** int(bits) - 1)
    return np.where(np.isinf(rows).any(), np.nan, np.concatenate([whole, exponent], axis=1))


# The compiler also calls these on symbols, where the server has to compute them: they use only ufuncs.
ARITHMETIC: dict[str, Function] = {
    "add": lambda x, c: x + c,
    "mul": lambda x, c: x * c,
    "div": lambda x, c: x / c,
    "min": np.minimum,
    "max": np.maximum,
    "round": lambda x, _: np.rint(x),
    "abs": lambda x, _: abs(x),
    "exp": lambda x, _: np.exp(x),
    "log": lambda x, _: np.log(x),
    "sqrt": lambda x, _: np.sqrt(x),
    "erf": lambda x, _: _erf(x),
    "tanh": lambda x, _: np.tanh(x),
    "sigmoid": lambda x, _: 1 / (1 + np.exp(-x)),
    "softplus": lambda x, _: np.maximum(x, 0) + np.log(1 + np.exp(-abs(x))),
    "leaky_relu": lambda x, c: np.maximum(x, 0) + np.minimum(x, 0) * c,
    "elu": lambda x, c: np.maximum(x, 0) + (np.exp(np.minimum(x, 0)) - 1) * c,
    "hard_swish": lambda x, _: x * np.maximum(np.minimum(x * (1 / 6) + 0.5, 1), 0),
    "gelu": lambda x, _: x * 0.5 * (1 + _erf(x * math.sqrt(0.5))),
    "gelu_tanh": lambda x, _: x * 0.5 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))),
}
# In these the constant is broadcast against the value, and each element is on its own.
ELEMENTWISE: dict[str, Function] = {
    **ARITHMETIC,
    "cast": lambda x, c: x.astype(c.dtype),
    "fill": lambda x, c: np.where(np.isnan(x), c, x),
    "order": lambda x, _: order_keys(x),
}
FUNCTIONS: dict[str, Function] = {
    **ELEMENTWISE,
    "take": lambda x, places: x.ravel()[places],
    "look_up": lambda x, table: table[x.astype(np.int64)],
    "softmax": lambda x, axis: np.exp(_log_softmax(x, axis)),
    "log_softmax": _log_softmax,
    "normalise": _normalise,
    "argmax": lambda x, axis: x.argmax(int(axis), keepdims=True),
    "to_blocks": _to_blocks,
    "from_blocks": lambda x, _: np.ldexp(x[:, :-1].astype(np.float64), -x[:, -1:]),
}
