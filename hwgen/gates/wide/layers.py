"""Groups the sums of a graph into blocks that share their operands, and blocks into layers that are alike."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from hwgen.gates.demand import Facts
from hwgen.gates.wide import staircase
from hwgen.gates.wide.folding import Ints
from hwgen.gates.wide.forms import WHOLE, Form, Forms, Leaf
from hwgen.gates.wide.staircase import Function, Staircase
from hwgen.ir.ranges import Range, full, input_range
from hwgen.ir.words import Op, WordGraph

# A common factor so large is a rescale's multiplier, and a smaller one is chance.
_LEAST_FACTOR = 16
_WIDEST_VALUE = 58
# Of a sum's operands, the share that may be new to a block: for any sum, then for those that found none.
_NEW_SHARES = 1 / 8, 3 / 4
_LONELY, _SPARSE_TERMS = 4, 32


@dataclass(slots=True, eq=False)
class Member:
    """The word `root` is `factor` T + `offset`, where T is `constant` plus `weights` on its block's leaves.

    If it has a `stair`, then T lies in `range`, and the nodes of `following` compute it, the last being it.
    """

    root: int
    nodes: list[int]
    source: int
    factor: int
    offset: int
    constant: int
    range: Range | None
    weights: Ints = field(init=False)
    stair: Staircase | None = None
    following: list[int] = field(default_factory=list)


class Block(NamedTuple):
    """`ranges` are those over which the leaves are cut into digits."""

    leaves: tuple[Leaf, ...]
    ranges: tuple[Range, ...]
    members: list[Member]


class Layer(NamedTuple):
    """`ranges` counts its leaves by range. Its sums and their staircases stand for `nodes`."""

    blocks: list[Block]
    arguments: set[int]
    ranges: Counter[Range]
    nodes: Ints

    @property
    def fresh(self) -> bool:
        """Whether its leaves are all of `arguments`, which the client can encrypt on ladders."""
        return bool(self.arguments)


class Argument(NamedTuple):
    """How sums read an argument: as numbers in `range`, or else bit by bit."""

    range: Range
    by_bit: bool


class Layers:
    """`layers` follow those that they depend on. Arguments named in `ordinary` come without ladders."""

    def __init__(self, graph: WordGraph, facts: Facts, ordinary: Collection[str] = ()) -> None:
        self.graph, self.facts, self._forms = graph, facts, Forms(graph, facts)
        forms = {form.root: form for form in self._forms if max(map(abs, form.weights.values())) < 1 << 62}
        self.layers: list[Layer] = []
        self.arguments: dict[int, Argument] = {}
        self.elements = [(p, e) for p, port in enumerate(graph.signature.inputs) for e in range(port.size)]
        if not forms:
            return
        following = staircase.followers(graph, facts, forms)
        forms = {root: forms[root] for root in following}
        leaves = Counter(itertools.chain.from_iterable(form.weights for form in forms.values()))
        self._fresh = self._choose_arguments(leaves, ordinary)
        self._widened = {leaf: self._bits_range(leaf) for leaf in leaves}
        members = {root: _member(form) for root, form in forms.items()}
        self._find_stairs(forms, members, following)
        grouped: dict[tuple[int, bool, int, int], list[Block]] = {}
        for level, some in _by_level(graph, forms).items():
            for union, sharing in _cluster(some):
                block, fresh = self._block(union, sharing, members)
                widest = max(high - low for low, high in set(block.ranges)).bit_length()
                key = level, fresh, len(union).bit_length() // 2, (widest - 1).bit_length()
                grouped.setdefault(key, []).append(block)
        self.layers = [self._layer(blocks, key[1]) for key, blocks in sorted(grouped.items())]

    def _layer(self, blocks: list[Block], fresh: bool) -> Layer:
        ranges = dict(itertools.chain.from_iterable(zip(*block[:2], strict=True) for block in blocks))
        members = (member for block in blocks for member in block.members)
        nodes = np.array([node for member in members for node in member.nodes + member.following])
        arguments = {self.element(leaf)[0] for leaf in ranges} if fresh else set()
        return Layer(blocks, arguments, Counter(ranges.values()), nodes)

    def element(self, leaf: Leaf) -> tuple[int, int]:
        """Of an input: its argument, and its place there."""
        return self.elements[cast(int, self.graph.nodes[leaf.node].attr)]

    def _choose_arguments(self, leaves: Counter[Leaf], ordinary: Collection[str]) -> set[Leaf]:
        """Gives each argument the reading that most terms want, and returns the leaves that have it."""
        ports, readings = self.graph.signature.inputs, {}
        names = Counter(port.name for port in ports)
        votes: Counter[tuple[int, Argument]] = Counter()
        for leaf, count in leaves.items():
            if self.graph.nodes[leaf.node].op == Op.INPUT:
                port = ports[index := self.element(leaf)[0]]
                width = port.element.width
                if port.name not in ordinary and names[port.name] == 1 and width <= 64:
                    found = input_range(port).read(width, leaf.signed) if leaf.bit == WHOLE else full(width)
                    readings[leaf] = index, Argument(found, leaf.bit != WHOLE)
                    votes[readings[leaf]] += count
        self.arguments = dict(reading for reading, _ in reversed(votes.most_common()))
        return {leaf for leaf, (index, argument) in readings.items() if self.arguments[index] == argument}

    def _bits_range(self, leaf: Leaf) -> Range:
        """What the leaf's bits can hold, with a sign bit flipped. Bits that nothing wants are left out."""
        low, high = self._forms.range(leaf)
        size = max(~low, high).bit_length() + (low < 0)
        if leaf.bit == WHOLE and (wanted := self.facts.wanted[leaf.node].bit_length()) < size:
            return full(wanted)
        return Range(-1 << size - 1, ~(-1 << size - 1)) if low < 0 else full(size)

    def _find_stairs(
        self, forms: dict[int, Form], members: dict[int, Member], following: dict[int, list[int]]
    ) -> None:
        kept = {leaf.node for leaf in self._widened}
        # A leaf that loses bits gives the sum modulo a power of two, which is no staircase's argument.
        partial = {
            leaf for leaf, found in self._widened.items() if not _holds(found, self._forms.range(leaf))
        }
        sharing: dict[Function, list[tuple[Member, list[int]]]] = {}
        for root, member in members.items():
            if member.range and partial.isdisjoint(forms[root].weights):
                where = self.graph, self.facts, root, following[root]
                if cuts := staircase.narrow_cuts(*where, kept):
                    function = staircase.function_of(*where, cuts, member.factor, member.offset)
                    sharing.setdefault(function, []).append((member, cuts))
        for function, users in sharing.items():
            lows, highs = zip(*(cast(Range, member.range) for member, _ in users), strict=True)
            if stair := staircase.recognise(function, Range(min(lows), max(highs))):
                for member, cuts in users:
                    nodes = following[member.root]
                    member.stair, member.following = stair, nodes[: nodes.index(cuts[stair.cut]) + 1]

    def _block(self, union: set[Leaf], forms: list[Form], members: dict[int, Member]) -> tuple[Block, bool]:
        leaves, fresh = tuple(sorted(union)), union <= self._fresh
        columns = {leaf: column for column, leaf in enumerate(leaves)}
        sharing = [members[root] for root in sorted(form.root for form in forms)]
        for form in forms:
            member = members[form.root]
            member.weights = np.zeros(len(leaves), np.int64)
            member.weights[[columns[leaf] for leaf in form.weights]] = list(form.weights.values())
            member.weights //= member.factor
        ranges = map(self._forms.range if fresh else self._widened.__getitem__, leaves)
        return Block(leaves, tuple(ranges), sharing), fresh


def _holds(outer: Range, inner: Range) -> bool:
    return outer.low <= inner.low and inner.high <= outer.high


def _member(form: Form) -> Member:
    factor = math.gcd(*form.weights.values())
    if factor < _LEAST_FACTOR:
        factor &= -factor
    constant, offset = divmod(form.constant, factor)
    found = form.range and Range(*((end - offset) // factor for end in form.range))
    small = found if found and not max(map(abs, found)) >> _WIDEST_VALUE else None
    return Member(form.root, form.nodes, form.source, factor, offset, constant, small)


def _by_level(graph: WordGraph, forms: dict[int, Form]) -> dict[int, list[Form]]:
    """Sums of one level do not depend on each other."""
    levels: list[int] = []
    found: dict[int, list[Form]] = {}
    for index, node in enumerate(graph.nodes):
        levels.append(max(map(levels.__getitem__, node.args), default=0) + (index in forms))
        if index in forms:
            found.setdefault(levels[-1], []).append(forms[index])
    return found


_Cluster = tuple[set[Leaf], list[Form]]


def _cluster(forms: list[Form]) -> list[_Cluster]:
    """Zero weights leave a neuron a few operands short, and pruning many. Sliding windows stay apart."""
    clusters = _merge(((set(form.weights), [form]) for form in forms), _NEW_SHARES[0])
    lonely = [len(sharing) < _LONELY and len(union) >= _SPARSE_TERMS for union, sharing in clusters]
    settled = [cluster for cluster, alone in zip(clusters, lonely, strict=True) if not alone]
    return settled + _merge(itertools.compress(clusters, lonely), _NEW_SHARES[1])


def _merge(clusters: Iterable[_Cluster], new_share: float) -> list[_Cluster]:
    merged: list[_Cluster] = []
    # The latest few clusters that hold each leaf.
    homes: dict[Leaf, list[int]] = {}
    for leaves, forms in sorted(clusters, key=lambda cluster: -len(cluster[0])):
        near = {home for leaf in itertools.islice(leaves, 4) for home in homes.get(leaf, ())[-32:]}
        fitting = (home for home in near if len(merged[home][0]) <= len(leaves) * (1 + 8 * new_share))
        count, home = min(
            ((len(leaves - merged[home][0]), home) for home in fitting), default=(len(leaves), 0)
        )
        if count > new_share * len(leaves):
            home = len(merged)
            merged.append((set(), []))
        for leaf in leaves - merged[home][0]:
            homes.setdefault(leaf, []).append(home)
        merged[home][0].update(leaves)
        merged[home][1].extend(forms)
    return merged
