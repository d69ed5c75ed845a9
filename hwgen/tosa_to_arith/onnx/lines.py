"""A rising staircase of integers as a line: f(T) = clamp((T m + b) >> s), proved at every step.

Let t_j be the least T with f(T) >= j. Both sides only rise, so they are equal everywhere if they are equal
at each t_j - 1 and t_j. That holds if m t_j + b >= j 2^s > m (t_j - 1) + b for all j, and any two steps
i < j then bound the slope from below: m / 2^s > (j - i) / (t_j - t_i + 1).

Two things leave no such line. ONNX Runtime multiplies in float32, which moves a step that lies very near a
tie: the few T that it passes are exceptions. And exact ties go up and down in turn, to the even side: a tie
shows as zeros below the point, and clears the lowest bit.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from hwgen.ir.coding import Array
from hwgen.tosa_to_arith.onnx.scalars import Operand

_WORD_BITS = 62
_MOST_PAIRED_STEPS = 512
_MOST_EXCEPTIONS = 24


@dataclass(frozen=True)
class Line:
    """The bits of `ties` in T m + b are all zero at a tie. Each exception is a T and the result there."""

    m: int
    b: int
    s: int
    ties: int = 0
    offset: int = 0
    exceptions: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Staircase:
    """It starts at `least`, and rises at each of `steps`. T lies from `low` to `high`."""

    steps: Array
    least: int
    low: int
    high: int

    @property
    def reach(self) -> int:
        return max(-self.low, self.high)

    def at(self, totals: Array) -> Array:
        return self.least + np.searchsorted(self.steps, totals, side="right")


def rounded(total: Operand, m: Operand, b: Operand, s: Operand, ties: Operand | None = None) -> Operand:
    """On numbers or on symbols."""
    scaled = total * m + b
    if ties is None:
        return scaled >> s
    return (scaled >> s) & ((((scaled & ties) == 0) & (ties > 0)) * 1 ^ -1)


def fit(stairs: Staircase) -> Line | None:
    """The line of the fewest bits."""
    steps = stairs.steps
    if len(steps) == 0:
        return Line(0, stairs.least, 0)
    sample = np.arange(0, len(steps), 1 + len(steps) // _MOST_PAIRED_STEPS)
    rise, run = (np.subtract.outer(side, side) for side in (sample, steps[sample]))
    least = Fraction(float(np.max(rise / (abs(run) + 1))))
    at, levels = steps.astype(object), np.arange(len(steps)).astype(object) + stairs.least + 1
    for s in range(_WORD_BITS):
        m = math.floor(least * 2**s) + 1
        needed = (levels << s) - m * at
        if not _is_word(line := Line(m, needed.max(), s), stairs):
            break
        if line.b < needed.min() + m:
            return line
    return None


def fit_nearly(stairs: Staircase, slope: float, intercept: float, offset: int) -> Line | None:
    """For a staircase that is round(slope T + intercept) + offset, but for the rounding of floats."""
    levels = np.arange(len(stairs.steps)).astype(object) + stairs.least + 1
    halves = (levels - offset - Fraction(1, 2) - Fraction(intercept)) / Fraction(slope)
    straight = replace(stairs, steps=np.array([math.ceil(half) for half in halves]))
    if abs(straight.steps - stairs.steps).sum() > _MOST_EXCEPTIONS:
        return _with_ties(stairs, Fraction(slope), Fraction(intercept) + Fraction(1, 2), offset)
    # The line keeps as many of the moved steps as it can.
    line = fit(straight)
    for moved in np.flatnonzero(straight.steps != stairs.steps):
        nearer = replace(stairs, steps=np.where(levels == levels[moved], stairs.steps, straight.steps))
        if found := fit(nearer):
            straight, line = nearer, found
    passed = [total for ends in np.sort([straight.steps, stairs.steps], axis=0).T for total in range(*ends)]
    return line and replace(line, exceptions=_exceptions(stairs, np.unique(passed)))


def _with_ties(stairs: Staircase, slope: Fraction, intercept: Fraction, offset: int) -> Line | None:
    """An exception must lie at a step, with its neighbours right: then nothing between steps is wrong."""
    inner = np.unique(np.concatenate([stairs.steps - 1, stairs.steps]))
    probes = np.unique(np.concatenate([inner - 1, inner, inner + 1]).clip(stairs.low, stairs.high))
    wanted, best = stairs.at(probes), None
    for s in range(1, _WORD_BITS):
        m, b = round(slope * 2**s), round(intercept * 2**s)
        # The lowest bits hold the error of m and b, so they cannot show a tie.
        error = math.ceil(abs(m - slope * 2**s) * stairs.reach + abs(b - intercept * 2**s))
        line = Line(m, b + error, s, 2**s - 2 ** (2 * error).bit_length(), offset)
        if line.ties > 0 and _is_word(line, stairs):
            got = rounded(probes, line.m, line.b, s, line.ties) + offset
            wrong = probes[got.clip(stairs.least, stairs.least + len(stairs.steps)) != wanted]
            if (
                len(wrong) < (len(best.exceptions) if best else _MOST_EXCEPTIONS)
                and np.isin(wrong, inner).all()
            ):
                best = replace(line, exceptions=_exceptions(stairs, wrong))
    return best


def _exceptions(stairs: Staircase, totals: Array) -> tuple[tuple[int, int], ...]:
    return tuple(zip(totals.tolist(), stairs.at(totals).tolist(), strict=True))


def _is_word(line: Line, stairs: Staircase) -> bool:
    return abs(line.m) * stairs.reach + abs(line.b) < 2**_WORD_BITS
