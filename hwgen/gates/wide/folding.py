"""Folds a staircase into a sum: whole weights F and a divisor D whose quotient crosses each step with it.

Let T = c + sum of W_i x_i, with x_i from 0 to top_i, and let the staircase reach level k at T = t_k. Take a
slope a, and round a W_i to F_i. Then sum of F_i x_i is a (T - c) + E, where E lies between E- and E+,
the totals of the negative and positive rounding errors times the tops. The quotient
Q = (C + sum of F_i x_i) // D is then right if

    C + a (t_k - c) + E-  >=  k D     and     C + a (t_k - 1 - c) + E+  <  k D     at every step k.

Floats only propose a slope. These inequalities are checked in whole numbers.

Rounding away from zero has one line on each side. Then the sum is first compared with a *pivot* between
them, and that bit is one more term.
"""

import bisect
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.ir.ranges import Range

Ints = NDArray[np.int64]
# The slope is kept to so many more bits than the weights.
SLOPE_BITS = 12
# A line that comes nearer than this to a corner, in levels, needs more digits than the exact sum would.
_LEAST_GAP = 2.0**-36
_MOST_PIVOTS_TRIED = 24


class Side(NamedTuple):
    """Corners (T, k): the quotient must be at least k at each of `reached`, and less at each of `missed`."""

    reached: list[tuple[int, int]]
    missed: list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Line:
    """`gap` is the room, in levels, that `slope` leaves between the corners. One step has any slope: 0."""

    slope: float
    gap: float
    span: int
    sides: tuple[Side, ...]
    pivot: int | None = None

    def within(self, sums: Range) -> "Line":
        """A sum that stays on one side of the pivot needs that side alone."""
        if self.pivot is None or sums.low < self.pivot <= sums.high:
            return self
        return replace(self, sides=(self.sides[sums.low >= self.pivot],), pivot=None)


class Fold(NamedTuple):
    """`constants` has one for each side. The quotient lies in `reach` while T is in its range."""

    row: Ints
    constants: list[int]
    reach: Range


def one_step(step: int) -> Line:
    return Line(0.0, 1.0, 0, (Side([(step, 1)], [(step - 1, 1)]),))


def fit(steps: Ints) -> Line | None:
    """`steps[k - 1]` is the least sum that reaches level k."""
    if len(steps) == 1:
        return one_step(int(steps[0]))
    if (line := _line(steps, len(steps))).gap > _LEAST_GAP:
        return _trimmed(line)

    def straight(some: Ints) -> int:
        """How many steps from the first on lie on one line."""
        counts = range(2, len(some) + 1)
        return 1 + bisect.bisect(
            counts, False, key=lambda count: _line(some[:count], count).gap <= _LEAST_GAP
        )

    splits = range(max(1, len(steps) - straight(-steps[::-1])), min(len(steps) - 1, straight(steps)) + 1)
    nearest_zero = sorted(splits, key=lambda split: abs(int(steps[split])))[:_MOST_PIVOTS_TRIED]
    best = max((_line(steps, split) for split in nearest_zero), key=lambda line: line.gap, default=line)
    return _trimmed(best) if best.gap > _LEAST_GAP else None


def _line(steps: Ints, split: int) -> Line:
    """The best common slope for the steps before `split`, and for any from there on."""
    corners = [(step, level + 1) for level, step in enumerate(steps.tolist())]
    before = [(step - 1, level) for step, level in corners]
    sides, pivot = (Side(corners, before),), None
    if split < len(steps):
        pivot = (corners[split - 1][0] + corners[split][0] + 1) // 2
        sides = (
            Side(corners[:split], [*before[:split], (pivot - 1, split + 1)]),
            Side([(pivot, split), *corners[split:]], before[split:]),
        )
    points = [[(np.array(part) - (steps[0], 0)).T.astype(np.float64) for part in side] for side in sides]
    span, longer = int(steps[-1] - steps[0]), max(steps[:split], steps[split:], key=len)
    run = int(longer[-1] - longer[0])
    low, high = (len(longer) - 1) / (run + 1), (len(longer) - 1) / max(run - 1, 0.5)
    # The gap is concave in the slope, so each round keeps the two intervals beside the best.
    while True:
        slopes = np.linspace(low, high, 33)[:, None]
        gaps = np.min(
            [(k - slopes * t).min(1) - (j - slopes * s).max(1) for (s, j), (t, k) in points], axis=0
        )
        best = int(gaps.argmax())
        if (high - low) * span <= max(gaps[best], _LEAST_GAP) or high - low < high * 2**-48:
            return Line(float(slopes[best, 0]), float(gaps[best]), span, sides, pivot)
        low, high = float(slopes[max(best - 1, 0), 0]), float(slopes[min(best + 1, 32), 0])


def _trimmed(line: Line) -> Line:
    """A line that clears the corners' convex hulls clears them all."""
    return replace(
        line, sides=tuple(Side(_hull(reached, 1), _hull(missed, -1)) for reached, missed in line.sides)
    )


def _hull(points: list[tuple[int, int]], side: int) -> list[tuple[int, int]]:
    """The upper hull of points in order, or for side -1 the lower."""
    hull: list[tuple[int, int]] = []
    for x, y in points:
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if side * ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) < 0:
                break
            hull.pop()
        hull.append((x, y))
    return hull


def prove(
    line: Line, weights: Ints, tops: Ints, constant: int, sums: Range, divisor: int, slope: int
) -> Fold | None:
    """The fold by `slope` / 2^SLOPE_BITS, if it is right at every step. T is in `sums`."""
    if slope * int(np.abs(weights).max()) >> 62 or slope >> 62:
        return None
    exact = weights * slope
    row = exact + (1 << SLOPE_BITS - 1) >> SLOPE_BITS
    errors = ((row << SLOPE_BITS) - exact) * tops
    under, over, whole = int(errors[errors < 0].sum()), int(errors[errors > 0].sum()), divisor << SLOPE_BITS
    constants = []
    for reached, missed in line.sides:
        needed = max(level * whole - slope * (step - constant) for step, level in reached) - under
        least = -(-needed >> SLOPE_BITS)
        if any(
            (least << SLOPE_BITS) + slope * (step - constant) + over >= level * whole
            for step, level in missed
        ):
            return None
        constants.append(least)
    low = (min(constants) << SLOPE_BITS) + slope * (sums.low - constant) + under
    high = (max(constants) << SLOPE_BITS) + slope * (sums.high - constant) + over
    return Fold(row, constants, Range(low // whole, high // whole))
