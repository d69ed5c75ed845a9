"""What a parameter set's noise allows a wide sum: how many bits a rotation reads, and on what ladder.

A gate is safe if bias + z deviations fit its margin, where z gives the failure rate. All are fractions of
the modulus. Bias and noise here are expected values, for choosing; `chains` bounds each gate exactly.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hwgen.ir.wide import LONGEST_STEP, TORUS_BITS
from hwgen.tfhe import Params, noise
from hwgen.tfhe.search import LOG2_FAILURE

# The modelled seconds of a gate that adds so many wires of a block, which so many sums share.
Pace = Callable[[int, int], float]
# Terms of weight 1 on a last rung, which may be added to set two equal rotations apart.
MOST_DITHER = 2
_HEAVIEST_TERM = 1 << 12
_MOST_RUNGS = 6


class Shape(NamedTuple):
    """A ladder's. One rotation widens a digit to `together` rungs, a power of two."""

    digit_bits: int
    step: int
    rungs: int
    together: int

    @property
    def rotations(self) -> int:
        return -(-self.rungs // self.together)


@dataclass(frozen=True)
class Budget:
    """Variances of a tap, of a fresh ciphertext and of both switches. `finest` is the last usable scale."""

    params: Params
    tap: float
    fresh: float
    switches: float
    deviations: float
    finest: int
    # What rounding torus words to residues can move a wire by.
    slip: float

    def needs(self, bias: float, variance: float) -> float:
        return bias + self.deviations * math.sqrt(self.switches + variance)

    def bit_norm(self, shape: Shape, bits: int) -> float:
        """The most noise that each bit of a digit may have as it is widened, however they are correlated."""
        return self.params.max_norm / (shape.together * ((1 << bits) - 1)) ** 2


@functools.cache
def budget_of(params: Params) -> Budget:
    # Only the insecure sets fail more often than the target, and there a wide gate may do the same.
    target = max(LOG2_FAILURE, noise.log2_failure(params, params.max_norm)) - 0.01
    low, high = 0.0, 20.0
    while high - low > 1e-4:
        middle = (low + high) / 2
        low, high = (middle, high) if noise.log2_tail(middle, 1) > target else (low, middle)
    return Budget(
        params,
        noise.rotation_variance(params),
        4.0**params.fresh_log2_std + 1 / (12 * params.modulus**2),
        noise.key_switch_variance(params) + noise.modulus_switch_variance(params),
        high,
        min(TORUS_BITS, params.word_bits) - 1,
        0.0 if params.torus else 2 * params.slots / params.modulus,
    )


@dataclass(frozen=True)
class Style:
    """Two rotations read a window of 2 `half` values; for a `half` of 1, one does.

    Bits come out at the scale 2^-`fine`, and odd digits at 2^-`odd_scale`, so that later gates can take them
    off precisely. `bias` and `variance` are what that leaves.
    """

    budget: Budget
    half: int
    fine: int
    odd_scale: int
    bias: float
    variance: float

    @property
    def odd(self) -> int:
        """The radix of digits that are dropped, or 1. An odd radix needs no second rotation."""
        return max(1, self.half - 1)

    def rotations(self, bits: int) -> int:
        windows, rest = divmod(bits, self.half.bit_length())
        return windows * min(self.half, 2) + min(rest, 2)


@functools.cache
def styles_of(params: Params) -> tuple[Style, ...]:
    """The fastest first."""
    budget = budget_of(params)
    found = (_style(budget, half) for half in (16, 8, 4, 1) if half <= params.slots)
    return tuple(style for style in found if budget.needs(style.bias, style.variance) < 1 / (4 * style.half))


def _style(budget: Budget, half: int) -> Style:
    params, odd = budget.params, half - 1
    unit = params.slots.bit_length()
    # Ordinary gates read bits times 2^(fine - unit), as many together as their slots hold.
    load = max(4, sum(4**i * max(1, odd / 2**i) for i in range(unit - 1)))
    scales = [
        scale
        for scale in range(unit, unit + 7)
        if scale == unit or 4 ** (scale - unit) * load <= params.max_norm
    ]

    def of_bits(scale: int) -> tuple[float, float]:
        return 2.0 ** -(scale + 1), 4.0 ** (scale - 1 - (half == 1)) * 1.5 * budget.tap

    def of_odd(scale: int) -> tuple[float, float]:
        return (odd - 1) * 2.0 ** -(scale + 3) * (scale / math.log2(odd) + 1), 1.2 * (
            2**scale / odd**2
        ) ** 2 * budget.tap

    fine = min(scales, key=lambda scale: budget.needs(*of_bits(scale)))
    if half == 1:
        return Style(budget, half, fine, 0, *of_bits(fine))
    odd_scales = range(unit, (2 * odd * _HEAVIEST_TERM).bit_length())
    odd_scale = min(odd_scales, key=lambda scale: budget.needs(*of_odd(scale)))
    bias, variance = map(max, of_bits(fine), of_odd(odd_scale))
    return Style(budget, half, fine, odd_scale, bias, variance)


class Demand(NamedTuple):
    """Of a layer: its largest block's operands, counted by their bits; the sums that share them; the bits
    that each sum keeps and drops; and how many blocks share the cost of widening an operand."""

    sizes: Counter[int]
    sums: int
    kept: int
    dropped: int
    overlap: float


class Choice(NamedTuple):
    """Each block is cut into `parts`. A sum tries `styles` in turn."""

    shape: Shape
    styles: tuple[Style, ...]
    parts: int


def widening(budget: Budget, shape: Shape, bits: int) -> float:
    """The rotations that widen a value of so many bits, with those that must first make them quieter."""
    noisy = budget.bit_norm(shape, min(bits, shape.digit_bits)) < budget.params.port_norm / 2
    return -(-bits // shape.digit_bits) * shape.rotations + noisy * bits


def shapes_of(budget: Budget, fresh: bool) -> Iterator[Shape]:
    slots = budget.params.slots
    sizes = (2, 4, 8) if fresh else range(1, slots.bit_length())
    for bits, step, rungs in itertools.product(sizes, range(2, LONGEST_STEP + 1), range(1, _MOST_RUNGS + 1)):
        # Of a fresh layer, only the bits that compare with a pivot are widened.
        widened = 1 if fresh else bits
        shape = Shape(bits, step, rungs, min(1 << (rungs - 1).bit_length(), slots >> widened))
        if step * rungs <= budget.finest and budget.bit_norm(shape, widened) >= 1:
            yield shape


def choose(params: Params, pace: Pace, demand: Demand, fresh: bool, shapes: list[Shape]) -> Choice | None:
    """The fastest way among the fewest parts that fit any margin."""
    budget, styles = budget_of(params), styles_of(params)
    for parts in (1 << power for power in range((demand.sizes.total() // 8).bit_length() or 1)):
        timed = []
        for shape in shapes:
            bits = shape.digit_bits
            digits = sum(count * -(-size // bits) for size, count in demand.sizes.items()) / parts
            top, wires = (1 << min(bits, max(demand.sizes))) - 1, math.ceil(digits * shape.rungs)
            # Rounding errors and weights are about uniform, and few of them may all be large.
            luck = 1 + 2 / math.sqrt(digits)
            bias = (digits / 8 * luck + MOST_DITHER) * top * 2.0 ** -(shape.step * shape.rungs)
            variance = wires * (4**shape.step + 2) / 12 * luck * (budget.fresh if fresh else budget.tap)
            for place, style in enumerate(styles):
                if budget.needs(style.bias + bias, style.variance + variance) < 1 / (4 * style.half):
                    dropped = demand.dropped and demand.dropped + math.log2(digits * top)
                    gates = style.rotations(demand.kept) + dropped / max(1, math.log2(style.odd))
                    seconds = parts * demand.sums * gates * pace(wires, demand.sums)
                    if not fresh:
                        widen = sum(
                            count * widening(budget, shape, size) for size, count in demand.sizes.items()
                        )
                        seconds += widen / demand.overlap * pace(0, 1)
                    timed.append(
                        (seconds, wires, budget.needs(bias, variance), Choice(shape, styles[place:], parts))
                    )
                    break
        if timed:
            return min(timed, key=lambda each: each[:-1])[-1]
    return None
