"""The mapper for all logic that is not a bit heap."""

from hwgen.gates.logic.flat import FlatCircuit, map_circuit
from hwgen.gates.logic.reader import SUFFIXES, read_circuit
from hwgen.gates.logic.subcircuits import map_kernel, map_product_rounding

__all__ = ["SUFFIXES", "FlatCircuit", "map_circuit", "map_kernel", "map_product_rounding", "read_circuit"]
