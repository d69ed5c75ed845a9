"""Circuits that users bring as Verilog, SystemVerilog or BLIF: read as a simulator would, then mapped.

`source/` turns the files into one flat design, and `meaning/` turns that into and-inverter graphs.
"""

from hwgen.circuits.flat import FlatCircuit
from hwgen.circuits.mapping import map_circuit
from hwgen.circuits.reader import SUFFIXES, read_circuit

__all__ = ["SUFFIXES", "FlatCircuit", "map_circuit", "read_circuit"]
