"""A rising staircase of integers as a line: f(T) = clamp((T m + b) >> s), proved at every step.

Let t_j be the least T with f(T) >= j. Both sides only rise, so they are equal everywhere if they are equal
at each t_j - 1 and t_j. That holds if m t_j + b >= j 2^s > m (t_j - 1) + b for all j, and any two steps
i < j then bound the slope from below: m / 2^s > (j - i) / (t_j - t_i + 1).

Rounding half to even has no such line where ties occur, since they go up and down in turn. A tie shows as
zeros below the point, and clears the lowest bit. ONNX Runtime multiplies in float32, which now and then
moves one step by one place: such a T is an exception.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from hwgen.ir.coding import Array
from hwgen.tosa_to_arith.onnx.scalars import Operand

_WORD_BITS = 62
_MOST_PAIRED_STEPS = 512
_MOST_EXCEPTIONS = 4


@dataclass(frozen=True)
class Line:
    """The bits of `ties` in T m + b are all zero at a tie. Each exception is a T and what to add there."""

    m: int
    b: int
    s: int
    ties: int = 0
    offset: int = 0
    exceptions: tuple[tuple[int, int], ...] = ()


def rounded(total: Operand, m: Operand, b: Operand, s: Operand, ties: Operand | None = None) -> Operand:
    """On numbers or on symbols."""
    scaled = total * m + b
    if ties is None:
        return scaled >> s
    return (scaled >> s) & ((((scaled & ties) == 0) & (ties > 0)) * 1 ^ -1)


def fit(steps: Array, first: int, reach: int) -> Line | None:
    """The line of the fewest bits. `steps` are the t_j from j = `first` on, and no |T| exceeds `reach`."""
    if len(steps) == 0:
        return Line(0, first - 1, 0)
    sample = np.arange(0, len(steps), 1 + len(steps) // _MOST_PAIRED_STEPS)
    rise, run = (np.subtract.outer(side, side) for side in (sample, steps[sample]))
    least = Fraction(float(np.max(rise / (abs(run) + 1))))
    at, levels = steps.astype(object), np.arange(first, first + len(steps)).astype(object)
    for s in range(_WORD_BITS):
        m = math.floor(least * 2**s) + 1
        needed = (levels << s) - m * at
        if needed.max() < needed.min() + m:
            return _if_it_fits(Line(m, needed.max(), s), reach)
    return None


def fit_with_ties(
    staircase: Callable[[Array], Array], steps: Array, ends: tuple[int, int], exact: tuple[float, float, int]
) -> Line | None:
    """For a staircase that is round(slope T + intercept) + offset, by `exact`, between clamps."""
    slope, intercept, offset = Fraction(exact[0]), Fraction(exact[1]) + Fraction(1, 2), exact[2]
    reach, inner = max(map(abs, ends)), np.unique(np.concatenate([steps - 1, steps]))
    probes = np.unique(np.concatenate([inner - 1, inner, inner + 1]).clip(*ends))
    wanted, (least, most), best = staircase(probes), staircase(np.array(ends)), None
    for s in range(1, _WORD_BITS):
        m, b = round(slope * 2**s), round(intercept * 2**s)
        # The lowest bits hold the error of m and b, so they cannot show a tie.
        error = math.ceil(abs(m - slope * 2**s) * reach + abs(b - intercept * 2**s))
        line = _if_it_fits(Line(m, b + error, s, 2**s - 2 ** (2 * error).bit_length(), offset), reach)
        if line is None or line.ties <= 0:
            continue
        got = np.asarray(rounded(probes, line.m, line.b, s, line.ties)) + offset
        wrong = got.clip(least, most) != wanted
        if (
            wrong.sum() <= (len(best.exceptions) - 1 if best else _MOST_EXCEPTIONS)
            and np.isin(probes[wrong], inner).all()
        ):
            best = replace(
                line,
                exceptions=tuple(zip(probes[wrong].tolist(), (wanted - got)[wrong].tolist(), strict=True)),
            )
    return best


def _if_it_fits(line: Line, reach: int) -> Line | None:
    return line if abs(line.m) * reach + abs(line.b) < 2**_WORD_BITS else None
