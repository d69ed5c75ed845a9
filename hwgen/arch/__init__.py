"""Sizes, latencies, formats and the cycle model of the hardware, without any HDL."""

from hwgen.arch.area import Area, estimate_area
from hwgen.arch.cycles import CycleModel
from hwgen.arch.layout import Layout
from hwgen.arch.resources import SIMULATED, Resources
from hwgen.arch.size import EngineSize
from hwgen.arch.sizing import size_engine
from hwgen.arch.work import Work

__all__ = [
    "SIMULATED",
    "Area",
    "CycleModel",
    "EngineSize",
    "Layout",
    "Resources",
    "Work",
    "estimate_area",
    "size_engine",
]
