"""The mapper for all logic that is not a bit heap."""

from hwgen.gates.logic.subcircuits import map_product_rounding, map_subcircuit

__all__ = ["map_product_rounding", "map_subcircuit"]


def __getattr__(name: str) -> object:
    import importlib

    if name == "map_kernel":
        return map_subcircuit
    if name in ("SUFFIXES", "FlatCircuit", "map_circuit", "read_circuit"):
        return getattr(importlib.import_module("hwgen.circuits"), name)
    raise AttributeError(name)
