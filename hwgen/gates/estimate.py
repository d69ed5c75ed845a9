"""How many rotations a word graph will take, without mapping it, and which parameters then run it soonest."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from hwgen.gates.cones import find_cones
from hwgen.gates.costs import node_work, prices
from hwgen.gates.demand import gather
from hwgen.gates.wide.layers import Layers
from hwgen.gates.wide.planning import Planner
from hwgen.gates.wide.styles import Pace
from hwgen.ir.words import WordGraph
from hwgen.tfhe import Params


class Survey:
    """What is known of a graph before any parameters are chosen.

    If sums may be `wide`, the arguments named in `ordinary` must be read from their bits, with no ladder.
    """

    def __init__(self, graph: WordGraph, *, wide: bool = False, ordinary: Collection[str] = ()) -> None:
        self.graph, self.facts = graph, gather(graph)
        self._work = node_work(graph, self.facts)
        self.cones = find_cones(graph, self.facts, self._work)
        self._layers = Layers(graph, self.facts, ordinary) if wide else None

    def costs(self, params: Params) -> NDArray[np.float64]:
        """Modelled rotations for each node, with no wide sums."""
        price = prices(params)
        costs = self._work @ np.array(price, np.float64)
        for cone in self.cones:
            if saving := cone.saving(price):
                costs[cone.nodes] *= 1 - saving / costs[cone.nodes].sum()
        return costs

    def planner(self, params: Params, pace: Pace) -> Planner | None:
        """None if there can be no wide sum. The keys of tfhe-rs are too noisy for any."""
        if not self._layers or not self._layers.layers or params.from_tfhe_rs:
            return None
        return Planner(self._layers, self.costs(params), params, pace)

    def seconds(self, params: Params, pace: Pace) -> float:
        """Modelled, for one vector among many."""
        planner = self.planner(params, pace)
        total = planner.seconds() if planner else float(self.costs(params).sum()) * pace(0, 1)
        return max(pace(0, 1), total)


def choose_params(survey: Survey, paces: Mapping[Params, Pace]) -> Params:
    """The set with the least modelled time."""
    if len(paces) == 1:
        return next(iter(paces))
    return min(paces, key=lambda params: survey.seconds(params, paces[params]))
