"""Decides, by modelled time, which sums are wide at a parameter set."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.gates.wide import readings, styles
from hwgen.gates.wide.layers import Block, Layer, Layers, Member
from hwgen.gates.wide.plan import Plan
from hwgen.gates.wide.readings import Layout, Reading, Want
from hwgen.gates.wide.styles import Choice, Demand, Pace, Shape
from hwgen.ir.ranges import Range
from hwgen.tfhe import Params

# A heap's cost is an estimate, so a wide sum must win clearly, and a block must save some rotations.
_MARGIN = 1.3
_LEAST_SAVING = 3
_SAMPLES = 3


class _Way(NamedTuple):
    """A reading's modelled seconds, and those of the ordinary gates that it replaces."""

    member: Member
    reading: Reading
    seconds: float
    replaced: float


def _size(found: Range) -> int:
    return (found.high - found.low).bit_length()


class Planner:
    """`costs` has each node's modelled rotations as ordinary gates."""

    def __init__(self, layers: Layers, costs: NDArray[np.float64], params: Params, pace: Pace) -> None:
        self._layers, self._costs, self._params, self._pace = layers, costs, params, pace
        self._budget, self._rotation = styles.budget_of(params), pace(0, 1)
        self._outputs = Counter(layers.graph.outputs)
        self._layouts: dict[tuple[Choice, bool, tuple[Range, ...]], Layout] = {}
        self._readings: dict[object, Reading | None] = {}

    def seconds(self) -> float:
        """An estimate for the whole program as `plan` has it, from a few sums of each layer."""
        total = float(self._costs.sum()) * self._rotation
        for layer, choice in self._choices():
            members = [(block, member) for block in layer.blocks for member in block.members]
            sample = members[len(members) // (2 * _SAMPLES) :: -(-len(members) // _SAMPLES)]
            ways = [way for block, member in sample for way in self._ways(layer, choice, block, [member])]
            if not ways:
                continue
            # Sums of one layer differ in length, so the sample gives the share that is saved.
            sampled = sum(self._ordinary(member.nodes + member.following) for _, member in sample)
            saved = sum(way.replaced for way in ways) / sampled * self._ordinary(layer.nodes)
            saved -= sum(way.seconds for way in ways) / len(sample) * len(members)
            saved -= sum(
                count * self._widening(layer, choice, found) for found, count in layer.ranges.items()
            )
            total -= max(0.0, saved)
        return total

    def plan(self) -> Plan:
        plan = Plan(self._layers, self._params)
        for layer, choice in self._choices():
            readers = Counter(itertools.chain.from_iterable(block.leaves for block in layer.blocks))
            price = {found: self._widening(layer, choice, found) for found in layer.ranges}
            for block in layer.blocks:
                ways = list(self._ways(layer, choice, block, block.members))
                share = sum(
                    price[found] / readers[leaf]
                    for leaf, found in zip(block.leaves, block.ranges, strict=True)
                )
                if (
                    sum(way.replaced / _MARGIN - way.seconds for way in ways)
                    > share + _LEAST_SAVING * self._rotation
                ):
                    layout = self._layout(layer, choice, block)
                    plan.add(block, layer.fresh, layout, [(way.member, way.reading) for way in ways])
        return plan

    def _choices(self) -> Iterator[tuple[Layer, Choice]]:
        """An argument has one ladder, which the largest layer that reads it chooses."""
        layers, shapes, choices = self._layers.layers, dict[int, Shape](), {}
        for index in sorted(range(len(layers)), key=lambda index: -self._ordinary(layers[index].nodes)):
            layer = layers[index]
            given = {shapes[argument] for argument in layer.arguments if argument in shapes}
            possible = given or styles.shapes_of(self._budget, layer.fresh)
            if len(given) < 2 and (choice := self._choose(layer, list(possible))):
                choices[index] = choice
                shapes |= dict.fromkeys(layer.arguments, choice.shape)
        return ((layers[index], choices[index]) for index in sorted(choices))

    def _choose(self, layer: Layer, shapes: list[Shape]) -> Choice | None:
        block = max(layer.blocks, key=lambda block: len(block.leaves))
        member = block.members[0]
        kept, dropped = self._want(member).size, 0
        if stair := member.stair:
            kept, dropped = stair.steps.bit_length(), max(1, round(-math.log2(stair.line.gap)) - 2)
        overlap = sum(len(each.leaves) for each in layer.blocks) / layer.ranges.total()
        demand = Demand(Counter(map(_size, block.ranges)), len(block.members), kept, dropped, overlap)
        return styles.choose(self._params, self._pace, demand, layer.fresh, shapes)

    def _widening(self, layer: Layer, choice: Choice, found: Range) -> float:
        return (
            0 if layer.fresh else styles.widening(self._budget, choice.shape, _size(found)) * self._rotation
        )

    def _ordinary(self, nodes: list[int] | NDArray[np.int64]) -> float:
        return float(self._costs[nodes].sum()) * self._rotation

    def _want(self, member: Member) -> Want:
        facts, last = self._layers.facts, (member.following or [member.root])[-1]
        size, stair_size = (
            min(facts.shapes[node][0], facts.wanted[node].bit_length()) for node in (member.root, last)
        )
        unfolded = round(float(self._costs[member.following].sum()))
        return Want(size, stair_size, facts.uses[last] > self._outputs[last], unfolded)

    def _layout(self, layer: Layer, choice: Choice, block: Block) -> Layout:
        key = choice, layer.fresh, block.ranges
        if key not in self._layouts:
            self._layouts[key] = Layout(block.ranges, choice.shape, layer.fresh, choice.parts)
        return self._layouts[key]

    def _ways(self, layer: Layer, choice: Choice, block: Block, members: Sequence[Member]) -> Iterator[_Way]:
        """For those members that a wide sum makes faster. A convolution's positions share their readings."""
        layout = self._layout(layer, choice, block)
        gate = self._pace(layout.wires, len(block.members))
        for member in members:
            want = self._want(member)
            key = (
                layout,
                member.weights.tobytes(),
                member.factor,
                member.constant,
                member.range,
                member.stair,
                want,
            )
            if key not in self._readings:
                self._readings[key] = readings.read(member, want, layout, choice.styles)
            if reading := self._readings[key]:
                replaced = self._ordinary(member.nodes + member.following * reading.folded)
                seconds = reading.rotations * gate + reading.ordinary * self._rotation
                if replaced > _MARGIN * seconds:
                    yield _Way(member, reading, seconds, replaced)
