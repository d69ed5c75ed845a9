"""Two narrow gates in one rotation: at 8 slots, (a + b) + 3 (c + d) gives both a & b and c ^ d.

Gates are placed as late as the depth allows, and each takes along partners whose leaves are ready by then.
So packing makes no loop and adds no depth.
"""

import functools
import heapq
import itertools
from collections import defaultdict

import numpy as np

from hwgen.gates.logic.cells import Cell, Cells, Gate, Noise
from hwgen.gates.logic.weights import UNKNOWN, quietest_taps

_PARTNERS = 8
_Vector = tuple[int, ...]
_Functions = tuple[tuple[_Vector, int], ...]


def pack(cells: Cells, noise: Noise) -> Cells:
    packer = _Packer(cells, noise)
    packer.run()
    return Cells(_depth_first(packer.steps, [node for node, _ in cells.outputs]), cells.outputs)


def _reads(step: Gate | Cell) -> list[int]:
    return [node for node, _ in step.terms] + ([step.gate] if isinstance(step, Cell) and step.gate else [])


def _depth_first(steps: dict[int, Gate | Cell], roots: list[int]) -> dict[int, Gate | Cell]:
    """An order in which few wires are live at once."""
    ordered: dict[int, Gate | Cell] = {}
    stack = [root for root in reversed(roots) if root in steps]
    while stack:
        if waiting := [read for read in _reads(steps[stack[-1]]) if read in steps and read not in ordered]:
            stack += waiting
        else:
            name = stack.pop()
            ordered[name] = steps[name]
    return ordered


class _Packer:
    def __init__(self, cells: Cells, noise: Noise) -> None:
        self.steps, self._noise = dict(cells.steps), noise
        self._slots = len(noise.covariance)
        self._most_leaves = self._slots // 4 + 2
        self._combine = functools.cache(self._combine_weights)
        self._tap_norm = functools.cache(lambda taps: float(taps @ noise.covariance @ taps))
        self._readers: dict[int, list[int]] = defaultdict(list)
        self._norm = dict(enumerate([0.0, *noise.inputs]))
        self._limit = dict.fromkeys(self.steps, noise.budget)
        for (node, _), limit in zip(cells.outputs, noise.outputs, strict=True):
            self._limit[node] = min(limit, self._limit.get(node, limit))
        for name, step in self.steps.items():
            self._norm[name] = self._norm_of(step)
            for read in _reads(step):
                self._readers[read].append(name)

    def run(self) -> None:
        steps, readers = self.steps, self._readers
        # Rotations from each step to the last output, its own included.
        height: dict[int, int] = {}
        for name in reversed(steps):
            after = max((height[reader] for reader in readers[name]), default=0)
            height[name] = after + isinstance(steps[name], Gate)
        waiting = {name: sum(read in steps for read in _reads(step)) for name, step in steps.items()}
        released = [name for name in steps if not waiting[name]]
        due: list[tuple[int, int]] = []
        # The narrow gates that are ready, under each of their leaves and under minus their number.
        pools: dict[int, dict[int, None]] = defaultdict(dict)
        placed = set()

        def keys(gate: int) -> list[int]:
            leaves = _reads(steps[gate])
            return [*leaves, -len(leaves)] if len(leaves) < self._most_leaves else []

        def finish(name: int) -> None:
            placed.add(name)
            for key in keys(name) if isinstance(steps[name], Gate) else ():
                del pools[key][name]
            for reader in readers[name]:
                waiting[reader] -= 1
                if not waiting[reader]:
                    released.append(reader)

        while released or due:
            while released:
                if isinstance(steps[name := released.pop()], Cell):
                    finish(name)
                    continue
                heapq.heappush(due, (-height[name], name))
                for key in keys(name):
                    pools[key][name] = None
            level = due[0][0] if due else 0
            while due and due[0][0] == level:
                if (gate := heapq.heappop(due)[1]) in placed:
                    continue
                finish(gate)
                for key in [*keys(gate)[:-1], -1, -2, -3] if keys(gate) else ():
                    for partner in list(itertools.islice(pools[key], _PARTNERS)):
                        if self._merge(gate, partner):
                            finish(partner)

    def _merge(self, gate: int, partner: int) -> bool:
        steps = self.steps
        leaves = list(dict.fromkeys(_reads(steps[gate]) + _reads(steps[partner])))
        if len(leaves) > self._most_leaves:
            return False
        weights = (tuple(dict(steps[one].terms).get(leaf, 0) for leaf in leaves) for one in (gate, partner))
        names = [self._readers[gate], self._readers[partner]]
        cells = {name: cell for name in itertools.chain(*names) if isinstance(cell := steps[name], Cell)}
        functions = (tuple((cells[name].taps, cells[name].constant) for name in group) for group in names)
        if not (combined := self._combine(*zip(weights, functions, strict=True))):
            return False
        changes: dict[int, Gate | Cell] = {gate: Gate(tuple(zip(leaves, combined[0], strict=True)))}
        for (name, cell), (taps, constant) in zip(cells.items(), combined[1], strict=True):
            changes[name] = Cell(gate, taps, constant, cell.terms)
        if not self._apply(changes):
            return False
        for leaf in leaves:
            self._readers[leaf].append(gate)
        self._readers[gate] = list(cells)
        return True

    def _combine_weights(self, *gates: tuple[_Vector, _Functions]) -> tuple[_Vector, _Functions] | None:
        """The shortest weights, one gate's plus a multiple of the other's, that give all their functions."""
        slots = self._slots
        a, b = (np.array(weights) for weights, _ in gates)
        points = np.indices((2,) * len(a)).reshape(len(a), -1).T
        tables = [
            (((points @ weights)[:, None] + np.arange(slots)) % (2 * slots) < slots) @ np.array(taps)
            + constant
            for weights, functions in gates
            for taps, constant in functions
        ]
        sums = (x + factor * y for x, y in ((a, b), (b, a)) for factor in range(1 - slots, slots + 1))
        centred = (slots - (slots - weights) % (2 * slots) for weights in sums)
        for weights in sorted(centred, key=lambda weights: weights @ weights):
            if weights @ weights > self._noise.budget:
                break
            residues, functions = points @ weights % (2 * slots), []
            for table in tables:
                wanted, taps = np.full(2 * slots, UNKNOWN), np.zeros(slots + 1, np.int64)
                wanted[residues] = table
                if (wanted[residues] != table).any() or quietest_taps(
                    wanted, self._noise.covariance, taps
                ) == np.inf:
                    break
                functions.append((tuple(taps[:-1].tolist()), int(taps[-1])))
            else:
                return tuple(weights.tolist()), tuple(functions)
        return None

    def _apply(self, changes: dict[int, Gate | Cell]) -> bool:
        """Make the changes, unless they put some step over its noise limit."""
        old_steps, old_norms = {name: self.steps[name] for name in changes}, {}
        self.steps.update(changes)
        stack = list(changes)
        while stack:
            step = self.steps[name := stack.pop()]
            if (norm := self._norm_of(step)) <= self._norm[name]:
                continue
            if norm > self._limit[name] + 1e-9:
                self.steps.update(old_steps)
                self._norm.update(old_norms)
                return False
            old_norms.setdefault(name, self._norm[name])
            self._norm[name] = norm
            stack += self._readers[name] if isinstance(step, Cell) else []
        return True

    def _norm_of(self, step: Gate | Cell) -> float:
        own = self._tap_norm(step.taps) if isinstance(step, Cell) else 0.0
        return own + sum(weight**2 * self._norm[node] for node, weight in step.terms)
