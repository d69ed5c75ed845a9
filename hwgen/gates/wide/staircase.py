"""Recognises a staircase by what it computes: a function of one sum that moves one way, a unit at a time.

A rescale with its clamp is one, however it rounds, and so are a comparison and a division by a constant.
The sum's range is split until interval arithmetic proves each piece flat, so the steps are exact.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwgen.gates.cones import program
from hwgen.gates.demand import Facts
from hwgen.gates.wide import intervals
from hwgen.gates.wide.folding import Line, fit
from hwgen.gates.wide.intervals import Interval, Lanes
from hwgen.ir.ranges import Range
from hwgen.ir.words import Node, WordGraph

MOST_LEVELS = 1 << 12
_USUAL_LEVELS = 1 << 8
_MOST_NODES = 64
_PIECES = 8


class Function(NamedTuple):
    """A graph of its own, whose root is `factor` T + `offset`. All else passes through each of `cuts`."""

    steps: tuple[Node, ...]
    cuts: tuple[int, ...]
    factor: int
    offset: int


@dataclass(frozen=True, eq=False)
class Staircase:
    """Modulo its width, the function's cut of this number is `least` plus the steps that `sign` T reaches."""

    cut: int
    sign: int
    least: int
    steps: int
    line: Line


def followers(graph: WordGraph, facts: Facts, roots: Collection[int]) -> dict[int, list[int]]:
    """The nodes that depend on each root alone. A root among another's followers is left out."""
    found: dict[int, list[int]] = {}
    owners: dict[int, int] = {}
    variable = [
        bool(mask) and low != high for mask, (low, high) in zip(facts.wanted, facts.ranges, strict=True)
    ]
    for index, (op, width, args, _) in enumerate(graph.nodes):
        if variable[index] and op in intervals.OPS and width <= intervals.WIDEST:
            owner, *others = {owners.get(arg) for arg in args if variable[arg]} or {None}
            if owner is not None and not others and len(found[owner]) < _MOST_NODES:
                owners[index] = owner
                found[owner].append(index)
                continue
        if index in roots:
            found[index] = []
            if width <= intervals.WIDEST:
                owners[index] = index
    return found


def narrow_cuts(
    graph: WordGraph, facts: Facts, root: int, nodes: list[int], kept: Collection[int]
) -> list[int]:
    """The followers through which all use of the root passes, from the first that has few values.

    None lies beyond a node of `kept`, whose bits another sum needs.
    """
    cuts, inside, unseen = [], {root}, facts.uses[root]
    for index in [] if root in kept else nodes:
        unseen -= sum(arg in inside for arg in graph.nodes[index].args)
        if not unseen:
            cuts.append(index)
        if index in kept:
            break
        inside.add(index)
        unseen += facts.uses[index]
    for most in (_USUAL_LEVELS, MOST_LEVELS):
        for place, cut in enumerate(cuts):
            if facts.ranges[cut].high - facts.ranges[cut].low < most:
                return cuts[place:]
    return []


def function_of(
    graph: WordGraph, facts: Facts, root: int, nodes: list[int], cuts: list[int], factor: int, offset: int
) -> Function:
    steps, places = program(graph, facts, root, nodes[: nodes.index(cuts[-1]) + 1])
    return Function(steps, tuple(places[cut] for cut in cuts), factor, offset)


def recognise(function: Function, sums: Range) -> Staircase | None:
    """The last cut that is a staircase over these values of T, and that a line fits."""
    starts = _flats(function, sums)
    if starts is None:
        return None
    values = _evaluate(function, function.steps, Interval(starts, starts))
    for number, cut in reversed(list(enumerate(function.cuts))):
        value, width = values[cut], function.steps[cut].width
        levels = np.broadcast_to(value.low, starts.shape)
        moves = np.diff(levels) << intervals.WIDEST - width
        steps, unit = starts[1:][moves != 0], np.ones(1, np.int64) << intervals.WIDEST - width
        for sign in (1, -1) if value.point.all() and len(steps) else ():
            if (moves[moves != 0] == sign * unit).all():
                if line := fit(steps if sign > 0 else 1 - steps[::-1]):
                    return Staircase(number, sign, int(levels[0 if sign > 0 else -1]), len(steps), line)
                break
    return None


def _evaluate(function: Function, steps: Sequence[Node], sums: Interval) -> list[Interval]:
    width = steps[0].width
    scaled = intervals.multiply(width, sums, Interval.of(function.factor))
    return intervals.evaluate(steps, intervals.add(width, scaled, Interval.of(function.offset)))


def _flats(function: Function, sums: Range) -> Lanes | None:
    """Where each piece starts on which the first cut is constant. None if there are too many."""
    pieces, flat = Interval(np.array([sums.low]), np.array([sums.high])), []
    while len(pieces.low):
        if len(pieces.low) > 4 * _PIECES * MOST_LEVELS:
            return None
        value = _evaluate(function, function.steps[: function.cuts[0] + 1], pieces)[-1]
        settled = np.broadcast_to(value.point, pieces.low.shape)
        if (pieces.point & ~settled).any():
            return None
        flat.append(pieces.low[settled])
        low, high = (end[~settled, None] for end in pieces)
        size = (high - low) // _PIECES + 1
        starts = low + size * np.arange(_PIECES)
        pieces = Interval(starts[starts <= high], np.minimum(starts + size - 1, high)[starts <= high])
    return np.sort(np.concatenate(flat))
