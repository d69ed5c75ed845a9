"""How many rotations a word graph will take, without mapping it, and which parameters then run it soonest."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError
from hwgen.gates.cones import find_cones
from hwgen.gates.costs import node_work, prices
from hwgen.gates.demand import gather
from hwgen.ir.words import WordGraph
from hwgen.tfhe import SECURE, Params


class Survey:
    """What is known of a graph before any parameters are chosen."""

    def __init__(self, graph: WordGraph) -> None:
        self.facts = gather(graph)
        self._work = node_work(graph, self.facts)
        self.cones = find_cones(graph, self.facts, self._work)

    def costs(self, params: Params) -> NDArray[np.float64]:
        """Modelled rotations for each node."""
        price = prices(params)
        costs = self._work @ np.array(price, np.float64)
        for cone in self.cones:
            if saving := cone.saving(price):
                costs[cone.nodes] *= 1 - saving / costs[cone.nodes].sum()
        return costs


def choose_params(
    graph: WordGraph, cost: Callable[[Params], float], candidates: Sequence[Params] = SECURE
) -> Params:
    """The set with the least modelled time. `cost` is the time of one rotation, or inf if it cannot run."""
    times = {params: time for params in candidates if math.isfinite(time := cost(params))}
    if not times:
        raise HwgenError("no parameter set fits this target", hint="choose a larger board")
    survey = Survey(graph)
    return min(times, key=lambda params: times[params] * max(1.0, survey.costs(params).sum()))
