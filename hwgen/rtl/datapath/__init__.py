"""The plain circuit of a word graph, and of each of its operations."""

from hwgen.rtl.datapath.circuit import Circuit, port_widths

__all__ = ["Circuit", "port_widths"]
