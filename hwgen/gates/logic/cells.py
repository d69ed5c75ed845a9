"""A chosen cover as wires and rotations, with each sum's exact noise and a refresh where it is too much."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Signature
from hwgen.ir.words import Source

Terms = tuple[tuple[int, int], ...]
_SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Noise:
    """Norms: the covariance of a rotation's taps, what a sum may have, and what each port bit has."""

    covariance: NDArray[np.float64]
    budget: float
    inputs: Sequence[float]
    outputs: Sequence[float]


class Gate(NamedTuple):
    """A rotation by a sum of (node, weight)."""

    terms: Terms


class Cell(NamedTuple):
    """A node: taps of the gate `gate` unless that is 0, plus a constant, plus a sum of (node, weight)."""

    gate: int
    taps: tuple[int, ...]
    constant: int
    terms: Terms


@dataclass
class Cells:
    """Node 0 is false and nodes from 1 are the inputs. `steps` are in topological order."""

    steps: dict[int, Gate | Cell]
    outputs: list[tuple[int, bool]]


class _Row(NamedTuple):
    weights: dict[int, int]
    constant: int


@dataclass
class _Rotation:
    total: _Row
    wires: list[int] = field(default_factory=list)


class Wiring:
    """The netlist of some cells. `overloads` has the true norm of each step that needed a refresh."""

    def __init__(self, cells: Cells, noise: Noise) -> None:
        covariance, budget, input_norms = noise.covariance, noise.budget, noise.inputs
        self.cells = cells
        self._covariance, self._slots, self._inputs = covariance, len(covariance), len(input_norms)
        self._rotations: list[_Rotation] = []
        # For each wire. Inputs are independent, so each counts as a rotation of its own.
        self._origin = [-1 - wire for wire in range(self._inputs)]
        self._wire_norm = list(input_norms)
        self._taps: list[tuple[int, ...]] = [()] * self._inputs
        self._tap_norms: dict[tuple[int, ...], float] = {}
        self._rows = {0: _Row({}, 0)} | {1 + wire: _Row({wire: 1}, 0) for wire in range(self._inputs)}
        self._refreshes: Counter[int] = Counter()
        self._rotation_of: dict[frozenset[tuple[int, int]], int] = {}
        self.overloads: dict[int, float] = {}

        totals = {}
        for name, step in cells.steps.items():
            if isinstance(step, Gate):
                totals[name] = self._within(name, _Row({}, 0), step.terms, budget)
            else:
                own = self._read(totals[step.gate], step.taps) if step.gate else _Row({}, 0)
                start = own._replace(constant=own.constant + step.constant)
                self._rows[name] = self._within(name, start, step.terms, budget)
        self._outputs = [
            self._within(node, _Row({}, int(negated)), ((node, -1 if negated else 1),), limit)
            for (node, negated), limit in zip(cells.outputs, noise.outputs, strict=True)
        ]

    @property
    def cost(self) -> tuple[int, int]:
        """Rotations, then depth."""
        levels: list[int] = []
        for rotation in self._rotations:
            origins = (self._origin[wire] for wire in rotation.total.weights)
            levels.append(1 + max((levels[origin] for origin in origins if origin >= 0), default=0))
        return len(levels), max(levels, default=0)

    def netlist(self, signature: Signature, source: Source) -> Netlist:
        wires = [wire for rotation in self._rotations for wire in rotation.wires]
        number = np.arange(len(self._origin))
        number[wires] = self._inputs + np.arange(len(wires))
        counts = [self._inputs, *(len(rotation.wires) for rotation in self._rotations)]
        return Netlist(
            signature=signature,
            slots=self._slots,
            gates=_sums([rotation.total for rotation in self._rotations], number),
            first_wire=np.cumsum(counts, dtype=np.int32),
            taps=np.array([self._taps[wire] for wire in wires], np.int8).reshape(-1, self._slots),
            tap_offset=np.zeros(len(wires), np.int8),
            outputs=_sums(self._outputs, number),
            gate_source=np.zeros(len(self._rotations), np.int32),
            sources=(source,),
        )

    def _within(self, name: int, start: _Row, terms: Terms, limit: float) -> _Row:
        """`start` plus the terms, the noisiest of which are refreshed until the sum's norm allows it."""
        while (norm := self._norm(total := self._sum(start, terms))) > limit + _SLACK:
            self.overloads.setdefault(name, norm)
            node, _ = max(terms, key=lambda term: (-self._refreshes[term[0]], self._excess(*term)))
            again = self._refreshes[node]
            self._refresh(node)
            # Copies of one wire share their refresh, so only refreshing one of them further sets it apart.
            while again and any(self._same_source(node, other) for other, _ in terms if other != node):
                self._refresh(node)
        return total

    def _refresh(self, node: int) -> None:
        # The last tap is 1 for the sum 0, and 0 for the sum 1.
        fresh = self._read(self._rows[node], (0,) * (self._slots - 1) + (-1,))
        self._rows[node] = fresh._replace(constant=fresh.constant + 1)
        self._refreshes[node] += 1

    def _same_source(self, node: int, other: int) -> bool:
        ours, theirs = ({self._origin[wire] for wire in self._rows[each].weights} for each in (node, other))
        return not ours.isdisjoint(theirs)

    def _excess(self, node: int, weight: int) -> float:
        return weight**2 * (self._norm(self._rows[node]) - 1)

    def _sum(self, start: _Row, terms: Terms) -> _Row:
        weights, constant = dict(start.weights), start.constant
        for node, factor in terms:
            row = self._rows[node]
            constant += factor * row.constant
            for wire, weight in row.weights.items():
                weights[wire] = weights.get(wire, 0) + factor * weight
        centred = {wire: self._centred(weight) for wire, weight in weights.items()}
        return _Row({wire: weight for wire, weight in centred.items() if weight}, self._centred(constant))

    def _centred(self, value: int) -> int:
        return self._slots - (self._slots - value) % (2 * self._slots)

    def _norm(self, row: _Row) -> float:
        groups: dict[int, list[tuple[int, int]]] = {}
        for wire, weight in row.weights.items():
            groups.setdefault(self._origin[wire], []).append((wire, weight))
        norm = 0.0
        for group in groups.values():
            if len(group) == 1:
                norm += group[0][1] ** 2 * self._wire_norm[group[0][0]]
            else:
                scaled = ([weight * tap for tap in self._taps[wire]] for wire, weight in group)
                norm += self._tap_norm(map(sum, zip(*scaled, strict=True)))
        return norm

    def _tap_norm(self, taps: Iterable[int]) -> float:
        taps = tuple(taps)
        if taps not in self._tap_norms:
            self._tap_norms[taps] = float(taps @ self._covariance @ taps)
        return self._tap_norms[taps]

    def _read(self, total: _Row, taps: tuple[int, ...]) -> _Row:
        """Taps of a rotation by `total`. Sums that differ only in their constant are one rotation."""
        slots = self._slots
        rotation = self._rotation_of.setdefault(frozenset(total.weights.items()), len(self._rotations))
        if rotation == len(self._rotations):
            self._rotations.append(_Rotation(total))
        shift = total.constant - self._rotations[rotation].total.constant
        # Tap j + p is one minus tap j.
        turned = [(taps + (0,) * slots)[(j - shift) % (2 * slots)] for j in range(2 * slots)]
        wire = self._wire(rotation, tuple(turned[j] - turned[j + slots] for j in range(slots)))
        return _Row({wire: 1}, sum(turned[slots:]))

    def _wire(self, rotation: int, taps: tuple[int, ...]) -> int:
        wires = self._rotations[rotation].wires
        for wire in wires:
            if self._taps[wire] == taps:
                return wire
        wires.append(len(self._origin))
        self._origin.append(rotation)
        self._taps.append(taps)
        self._wire_norm.append(self._tap_norm(taps))
        return wires[-1]


def _sums(rows: Sequence[_Row], number: NDArray[np.int64]) -> Sums:
    return Sums(
        np.cumsum([0, *(len(row.weights) for row in rows)], dtype=np.int64),
        number[[wire for row in rows for wire in row.weights]].astype(np.int32),
        np.array([weight for row in rows for weight in row.weights.values()], np.int8),
        np.array([row.constant for row in rows], np.int8),
    )
