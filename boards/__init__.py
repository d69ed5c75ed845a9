"""Boards: their descriptions, the tops that hwgen puts on them, and the tools that make a bitstream."""

from hwgen.boards.board import Board, Dram, Ethernet
from hwgen.boards.catalog import BOARDS, find
from hwgen.boards.chips import Area
from hwgen.boards.measure import area, route

__all__ = ["BOARDS", "Area", "Board", "Dram", "Ethernet", "area", "find", "route"]
