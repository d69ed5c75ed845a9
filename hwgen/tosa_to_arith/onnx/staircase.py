"""Requantisation: steps that lead from an integer to a rounded integer, done without floats.

The steps are evaluated as ONNX defines them, to find where the result changes. The server then gets the
cheapest form that changes at just those places: a line, a table or a binary search.
"""

from dataclasses import dataclass

import numpy as np

from hwgen.ir.coding import Array, Step, apply
from hwgen.tosa_to_arith.onnx import lines
from hwgen.tosa_to_arith.onnx.function import Function, Tensor, extract
from hwgen.tosa_to_arith.onnx.lines import Line
from hwgen.tosa_to_arith.onnx.scalars import Operand, where
from hwgen.tosa_to_arith.onnx.values import Steps, is_monotone, line_of

_LARGEST_TABLE = 1024


@dataclass(frozen=True)
class _Channels:
    """Elements with the same constants share a channel. Those in `steps` are columns, a row for each."""

    of_element: Array
    steps: Steps

    @staticmethod
    def of(steps: Steps) -> "_Channels":
        constants = np.broadcast_arrays(*(step.constant for step in steps))
        rows = np.stack([constant.ravel().astype(np.float64) for constant in constants], axis=1)
        _, first, inverse = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        columns = (Step(s.name, c.ravel()[first, None]) for s, c in zip(steps, constants, strict=True))
        return _Channels(inverse.reshape(constants[0].shape), tuple(columns))

    def at(self, totals: Array) -> Array:
        # NaN comes of a root or logarithm outside its domain, which ONNX Runtime gives the lowest code.
        results = apply(self.steps, totals)
        return np.nan_to_num(results, nan=np.nanmin(results, initial=0)).astype(np.int64)

    def only(self, channel: int, sign: int) -> Steps:
        return (
            Step("mul", np.array(sign)),
            *(Step(step.name, step.constant[channel, 0]) for step in self.steps),
        )


def staircase(function: Function, total: Tensor, steps: Steps) -> tuple[Tensor, int] | None:
    """Codes that count from 0, and the result that 0 stands for."""
    channels, is_narrow = _Channels.of(steps), total.high - total.low < _LARGEST_TABLE
    if not is_monotone(steps):
        return _table(function, total, channels) if is_narrow else None
    ends = channels.at(np.array([total.low, total.high]))
    signs, zero = np.where(ends[:, 1] < ends[:, 0], -1, 1), int(ends.min())
    least, most = ends.min(axis=1), ends.max(axis=1)
    function.check((len(ends), int((most - least).max())))
    spans = np.sort(signs[:, None] * np.array([total.low, total.high]))
    rises = _rises(channels, signs, spans, least, most)
    found = []
    for channel, (sign, span) in enumerate(zip(signs.tolist(), spans.tolist(), strict=True)):
        own = rises[channel, : most[channel] - least[channel]]
        stairs = lines.Staircase(own, int(least[channel]) - zero, *span)
        if not (line := lines.fit(stairs) or _nearly(channels.only(channel, sign), stairs, zero)):
            break
        found.append(line)
    each = channels.of_element
    if is_narrow and (len(found) < len(ends) or any(line.exceptions for line in found)):
        return _table(function, total, channels)
    if len(found) == len(ends):
        codes = _along(function, total, found, signs, each, (least - zero, most - zero))
    else:
        codes = _search(function, total, rises, signs, each, least - zero)
    return codes.within(0, int(most.max()) - zero), zero


def _rises(channels: _Channels, signs: Array, spans: Array, least: Array, most: Array) -> Array:
    """For each channel and level above its least, the first sign T that reaches it, or one past them all."""
    levels = least[:, None] + np.arange(1, 1 << int((most - least).max()).bit_length())
    below, above = (np.broadcast_to(end[:, None], levels.shape) for end in (spans[:, 0], spans[:, 1] + 1))
    while (above - below > 1).any():
        middle = (below + above) // 2
        reaches = channels.at(signs[:, None] * middle) >= levels
        below, above = np.where(reaches, below, middle), np.where(reaches, middle, above)
    return above


def _nearly(steps: Steps, stairs: lines.Staircase, zero: int) -> Line | None:
    unclamped = [step for step in steps if step.name not in ("min", "max")]
    point = [step.name for step in unclamped].index("round")
    before, after = line_of(unclamped[:point]), line_of(unclamped[point + 1 :])
    if not before or not after:
        return None
    return lines.fit_nearly(stairs, float(before[0]), float(before[1]), int(after[1]) - zero)


def _along(
    function: Function,
    total: Tensor,
    found: list[Line],
    signs: Array,
    each: Array,
    clamps: tuple[Array, Array],
) -> Tensor:
    m, b, s, ties, offset = np.array([[line.m, line.b, line.s, line.ties, line.offset] for line in found]).T
    # A channel with fewer exceptions has the others at a result of -1, which stands for none.
    exceptions = np.full((len(found), max(len(line.exceptions) for line in found), 2), -1)
    for row, line, sign in zip(exceptions, found, signs, strict=True):
        row[: len(line.exceptions)] = np.array(line.exceptions, np.int64).reshape(-1, 2) * [sign, 1]

    def code(t: Operand, m: Operand, b: Operand, s: Operand, tie: Operand, *rest: Operand) -> Operand:
        added, least, most, *pairs = rest
        result = lines.rounded(t, m, b, s, tie) + added if ties.any() else lines.rounded(t, m, b, s)
        result = np.minimum(np.maximum(result, least), most)
        for at, there in zip(pairs[::2], pairs[1::2], strict=True):
            result = where((t == at) & (there >= 0), there, result)
        return result

    columns = [m * signs, b, s, ties, offset, *clamps, *exceptions.reshape(len(found), -1).T]
    return function.map(code, total, *(column[each] for column in columns))


def _table(function: Function, total: Tensor, channels: _Channels) -> tuple[Tensor, int]:
    function.check((channels.of_element.max() + 1, total.high - total.low + 1))
    results = channels.at(np.arange(total.low, total.high + 1))
    zero = int(results.min())
    table = function.constant(results - zero)
    codes = function.map(lambda t, row: extract(table, row, t - total.low), total, channels.of_element)
    return codes.within(0, table.high), zero


def _search(
    function: Function, total: Tensor, rises: Array, signs: Array, each: Array, least: Array
) -> Tensor:
    table = function.constant(rises)

    def code(t: Operand, row: Operand, sign: Operand, start: Operand) -> Operand:
        passed = t * 0
        for bit in reversed(range(rises.shape[1].bit_length())):
            passed = passed ^ (t * sign >= extract(table, row, passed ^ (1 << bit) - 1)) << bit
        return passed + start

    return function.map(code, total, each, signs[each], least[each])
