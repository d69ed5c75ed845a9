"""Sites for a design's DSPs and block RAMs, chosen before nextpnr places the rest.

nextpnr gives these their sites greedily, once the logic has settled. Where the block RAMs are nearly all
taken, the last ones then land far from their logic, and routing takes hours.

This is a global placement in the manner of SimPL (Kim, Lee and Markov, 2010). It alternates between the
positions of least wire length, where each cell is also pulled to a target, and new targets that do not
overlap: the logic spread evenly, and the blocks matched to sites at the least total of squared distances.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.sparse import linalg
from scipy.spatial import distance

from hwgen.records import Json

Floats = NDArray[np.float64]

# A net with more readers is a clock, a reset or an enable, and says little about where cells belong.
_MOST_READERS = 64
_PULLS = np.geomspace(2e-3, 1.5, 400)
# A wire counts as at least so many tiles, so that its weight stays finite.
_SHORTEST = 2.0
_SOLVER_STEPS = 60
# Spreading halves the cells so many times.
_HALVINGS = 12


@dataclass(frozen=True)
class Sites:
    """By nextpnr's names, such as `X96/Y82/EBR0`: those for each type of block, and each port bit's pin."""

    blocks: Mapping[str, Sequence[str]]
    pins: Mapping[int, str]


def tiles(sites: Sequence[str]) -> Floats:
    return np.array([re.findall(r"\d+", site)[:2] for site in sites], np.float64).reshape(-1, 2)


def floorplan(cells: Mapping[str, Json], sites: Sites, seed: int = 1) -> dict[str, str]:
    """A site for each of Yosys's `cells` that is a block."""
    names = [name for name, cell in cells.items() if cell["connections"]]
    wires, pins = _Wires([cells[name] for name in names], list(sites.pins)), tiles(list(sites.pins.values()))
    members = {kind: np.flatnonzero([cells[name]["type"] == kind for name in names]) for kind in sites.blocks}
    places = {kind: tiles(found) for kind, found in sites.blocks.items()}
    # Rows of blocks span the chip, and the outer ones lie about as far from their edges.
    every = np.vstack(list(places.values()))
    size = every.max(axis=0) + every.min(axis=0)

    target = np.random.default_rng(seed).normal(size / 2, 1, (len(names), 2))
    position, chosen = target.copy(), {}
    for pull in _PULLS:
        for axis in (0, 1):
            position[:, axis] = wires.settled(position[:, axis], pins[:, axis], target[:, axis], pull)
        target = _spread(position) * size
        for kind, blocks in members.items():
            costs = distance.cdist(target[blocks], places[kind], "sqeuclidean")
            chosen[kind] = optimize.linear_sum_assignment(costs)[1]
            target[blocks] = places[kind][chosen[kind]]
    return {
        names[block]: sites.blocks[kind][site]
        for kind, blocks in members.items()
        for block, site in zip(blocks, chosen[kind], strict=True)
    }


class _Wires:
    """A wire from each net's driver to each of its readers. The pins are numbered after the cells."""

    def __init__(self, cells: Sequence[Json], pins: Sequence[int]) -> None:
        nets: dict[int, list[int]] = defaultdict(list)
        for index, cell in enumerate(cells):
            for port, bits in cell["connections"].items():
                drives = cell["port_directions"][port] == "output"
                # A constant is a string.
                for net in (nets[bit] for bit in bits if isinstance(bit, int)):
                    net.insert(0 if drives else len(net), index)
        for index, bit in enumerate(pins):
            nets[bit].insert(0, len(cells) + index)
        rows = [
            (driver, reader, len(readers))
            for driver, *readers in nets.values()
            if len(readers) <= _MOST_READERS
            for reader in readers
        ]
        ends = np.array(rows).T
        # Readers of one net share most of their way.
        self.share = 1 / np.sqrt(ends[2])
        signs, wire = np.repeat([1.0, -1.0], len(rows)), np.tile(np.arange(len(rows)), 2)
        across = sparse.csr_array((signs, (wire, ends[:2].ravel())), (len(rows), len(cells) + len(pins)))
        self.to_cells, self.to_pins = across[:, : len(cells)], across[:, len(cells) :]

    def settled(self, now: Floats, pins: Floats, target: Floats, pull: float) -> Floats:
        """Along one axis. A square over the present length stands for the length."""
        fixed = self.to_pins @ pins
        weights = self.share / np.maximum(np.abs(self.to_cells @ now + fixed), _SHORTEST)
        weighted = self.to_cells.T @ sparse.diags_array(weights)
        # A block has a hundred wires, and must still reach its site.
        pulls = pull * (abs(self.to_cells).T @ self.share + 1) / 3
        system = (weighted @ self.to_cells + sparse.diags_array(pulls)).tocsr()
        jacobi = sparse.diags_array(1 / system.diagonal()).tocsr()
        return linalg.cg(system, pulls * target - weighted @ fixed, now, maxiter=_SOLVER_STEPS, M=jacobi)[0]


def _spread(position: Floats) -> Floats:
    """Over the unit square, by cutting every part in equal halves, across each axis in turn."""
    count = len(position)
    part, corner, side = np.zeros(count, np.int64), np.zeros((count, 2)), np.ones(2)
    span = np.ptp(position) + 1
    for halving in range(_HALVINGS):
        axis = halving % 2
        order = np.argsort(part * span + position[:, axis])
        part[order] = np.arange(count) * (2 << halving) // count
        side[axis] /= 2
        corner[:, axis] += part % 2 * side[axis]
    return corner + side / 2
