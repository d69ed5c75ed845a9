"""From a word graph to weighted-sum gates, with the fewest blind rotations; and the proof of the result."""

from hwgen.gates.checker import Verdict, check
from hwgen.gates.estimate import Survey, choose_params
from hwgen.gates.mapper import map_graph, map_survey
from hwgen.gates.wide.styles import Pace

__all__ = ["Pace", "Survey", "Verdict", "check", "choose_params", "map_graph", "map_survey"]
