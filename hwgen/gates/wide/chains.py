"""The gates that read one wide sum, lowest digit first, with each gate's bias and noise bounded.

Digits to be dropped have an odd radix R: the phases d/R fall in every other cell of 2R, so a negacyclic table
can hold each. A window of 2H values takes two gates: the sign gives its top bit, and with that taken off the
rest lies in half of the torus, where any function can be read. A last gate reads what is left of the sum.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.gates.wide.folding import Ints
from hwgen.gates.wide.styles import MOST_DITHER, Shape, Style
from hwgen.ir.netlist import plain_table
from hwgen.ir.wide import TORUS, rung_weights
from hwgen.tfhe import Params, noise

# A wire's taps, then its tap offset.
Wire = tuple[int, ...]


class Gate(NamedTuple):
    """All of a gate but what the block adds. `terms` are pairs of a weight and one of the chain's wires."""

    modulus: int
    table: tuple[int, ...]
    terms: tuple[tuple[int, int], ...]
    wires: tuple[Wire, ...]
    shift: float
    margin: float
    variance: float


class Skeleton(NamedTuple):
    """`bits` are the wires of the binary digits, lowest first."""

    gates: tuple[Gate, ...]
    bits: tuple[int, ...]


class Columns(NamedTuple):
    """The digits of a block's leaves: each one's leaf, place and largest value, and whether it is fresh."""

    shape: Shape
    leaf: NDArray[np.intp]
    place: Ints
    top: Ints
    fresh: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Chain:
    """Ordinary gates read each wire of `exports` times its factor, as a bit of that norm."""

    gates: tuple[Gate, ...]
    row: Ints
    constant: int
    shifts: list[int]
    first_weights: NDArray[np.int8]
    exports: tuple[tuple[int, int], ...]
    norms: list[float]


def function(values: Sequence[int], half: int, slots: int) -> Wire:
    """Of a digit from 0 to `half`, when the torus holds 2 `half`. One tap falls between each two values."""
    taps = [0] * slots
    for digit in range(1, len(values)):
        taps[(half - digit) * slots // half] = values[digit - 1] - values[digit]
    return (*taps, values[-1])


class _Known(NamedTuple):
    """A digit that later gates take off."""

    gate: int
    taps: Wire
    scale: int
    place: int
    top: int


@functools.cache
def skeleton(style: Style, odd_digits: int, bits: int, last_half: int) -> Skeleton:
    """Unless `last_half` is 0, it ends with a gate on that many values and one, whose wires are left open."""
    budget, odd = style.budget, style.odd
    params, slots = budget.params, budget.params.slots
    gates: list[Gate] = []
    known: list[_Known] = []
    bit_wires: list[int] = []

    def add(
        place: int, radix: int, table: tuple[int, ...], scale: int, reads: dict[int, Wire], top: int
    ) -> None:
        """`reads` are by their place within the digit."""
        modulus, margin = place * radix, 1 / (4 * radix if radix % 2 else 2 * radix)
        shift, terms, totals = margin - 1 / (4 * slots), [], np.zeros((len(gates), slots))
        if radix % 2:
            margin -= 1 / (4 * params.degree)  # its cells' edges fall on whole coefficients
        for wire, digit in enumerate(known):
            weight = (modulus - (digit.place << digit.scale + 1)) // (2 * modulus)
            error = (weight / 2**digit.scale + digit.place / modulus) * digit.top / 2
            shift, margin = shift - error, margin - abs(error) - abs(weight) * budget.slip
            if weight:
                terms.append((weight, wire))
                totals[digit.gate] += weight * np.array(digit.taps[:-1])
        variance = float(noise.tap_norm(params, totals).sum()) * budget.tap
        known.extend(_Known(len(gates), taps, scale, place * at, top) for at, taps in reads.items())
        gates.append(Gate(modulus, table, tuple(terms), tuple(reads.values()), shift, margin, variance))

    # Cell c is the phase c/(2R). An odd cell's digit is the one half a turn on, so it is negated.
    cells = ((-(cell + odd) if cell % 2 else cell) // 2 for cell in range(odd))
    odd_table = tuple(cell * (TORUS >> style.odd_scale) % TORUS for cell in cells)
    for digit in range(odd_digits):
        add(odd**digit, odd, odd_table, style.odd_scale, {1: (1, *[0] * slots)}, odd - 1)
    flat = (TORUS >> style.fine + 1,)
    while len(bit_wires) < bits:
        size, place = min(style.half.bit_length(), bits - len(bit_wires)), odd**odd_digits << len(bit_wires)
        half, sign = 1 << size - 1, len(known)
        add(place, 2 * half, flat, style.fine, {half: function([0] * half + [1], half, slots)}, 1)
        if half > 1:
            low = {1 << i: function([v >> i & 1 for v in range(half)], half, slots) for i in range(size - 1)}
            add(place, 2 * half, flat, style.fine, low, 1)
        bit_wires += [*range(sign + 1, sign + size), sign]
    if last_half:
        add(odd**odd_digits << bits, 2 * last_half, plain_table(slots), 0, {}, 0)
    return Skeleton(tuple(gates), tuple(bit_wires))


def complete(
    style: Style, gates: tuple[Gate, ...], columns: Columns, row: Ints, constant: int, exported: Sequence[int]
) -> Chain | None:
    """The chain for these weights. None if a gate's bias and noise do not fit its margin."""
    budget, (_, step, rungs, together) = style.budget, columns.shape
    moduli, which = np.unique([gate.modulus for gate in gates], return_inverse=True)
    digits, rests = rung_weights(row, moduli[:, None], step, rungs)
    errors = rests * (columns.top / 2 ** (step * rungs + 1)) / moduli[:, None]
    weights = digits.astype(np.float64)
    biases = (
        np.abs(errors).sum(axis=1) + (row.size * rungs << step - 1) * budget.slip + 1 / budget.params.modulus
    )
    fresh, widened = weights[:, columns.fresh], weights[:, ~columns.fresh]
    rung = np.arange(rungs)
    covariance = noise.tap_covariance(budget.params)[np.ix_(rung % together, rung % together)]
    covariance = covariance * (rung[:, None] // together == rung // together)
    variances = np.einsum("gvr,gvr->g", fresh, fresh) * budget.fresh
    variances += np.einsum("gvr,gvr->g", widened @ covariance, widened) * budget.tap
    biases[0] += MOST_DITHER * int(columns.top.max()) / 2 ** (step * rungs)
    variances[0] = (
        variances[0] ** 0.5 + MOST_DITHER * (budget.fresh if columns.fresh.all() else budget.tap) ** 0.5
    ) ** 2

    shifts, centres = [], errors.sum(axis=1)
    for gate, at in zip(gates, which, strict=True):
        if budget.needs(biases[at] + 1 / TORUS, variances[at] + gate.variance) > gate.margin:
            return None
        shifts.append(
            round((constant % gate.modulus / gate.modulus + gate.shift + centres[at]) * TORUS) % TORUS
        )
    exports, norms = _exports(budget.params, gates, tuple(exported))
    return Chain(gates, row, constant, shifts, digits[0].ravel().copy(), exports, norms)


@functools.lru_cache(maxsize=1 << 10)
def _exports(
    params: Params, gates: tuple[Gate, ...], exported: tuple[int, ...]
) -> tuple[tuple[tuple[int, int], ...], list[float]]:
    """The store takes these wires to be independent, so each norm adds up the sizes of its covariances."""
    driver, taps = zip(*((g, wire[:-1]) for g, gate in enumerate(gates) for wire in gate.wires), strict=True)
    factors = [plain_table(params.slots)[0] // gates[driver[wire]].table[0] for wire in exported]
    scaled = np.array(taps, np.float64)[list(exported)] * np.array(factors)[:, None]
    gate = np.array(driver)[list(exported)]
    covariance = scaled @ noise.tap_covariance(params) @ scaled.T * (gate[:, None] == gate)
    return tuple(zip(exported, factors, strict=True)), np.abs(covariance).sum(axis=1).tolist()
