"""The mapper for all logic that is not a bit heap."""

from hwgen.gates.logic.subcircuits import map_product_rounding, map_subcircuit

__all__ = ["map_product_rounding", "map_subcircuit"]
