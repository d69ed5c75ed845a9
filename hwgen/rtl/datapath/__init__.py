"""The plain circuit of a word graph, and of each of its operations."""

from hwgen.rtl.datapath.circuit import Circuit, port_widths
from hwgen.rtl.datapath.kernel import Kernel, Shape

__all__ = ["Circuit", "Kernel", "Shape", "port_widths"]
