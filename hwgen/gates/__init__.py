"""From a word graph to weighted-sum gates, with the fewest blind rotations; and the proof of the result."""

from hwgen.gates.checker import Verdict, check
from hwgen.gates.estimate import choose_params
from hwgen.gates.mapper import map_graph

__all__ = ["Verdict", "check", "choose_params", "map_graph"]
