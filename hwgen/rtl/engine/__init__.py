"""The engine, which does whole gates from a program in memory."""

from hwgen.rtl.engine.engine import Engine

__all__ = ["Engine"]
