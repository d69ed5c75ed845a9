"""The mapper for all logic that is not a bit heap."""

from hwgen.gates.logic.kernels import map_kernel

__all__ = ["map_kernel"]
