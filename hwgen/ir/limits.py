"""Bounds on a program's size, checked before the time or memory is spent."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Each field is raised by the flag `--max-FIELD`."""

    gates: int = 50_000_000
    elements: int = 16_000_000
    nesting: int = 64
    iterations: int = 50_000_000
    # Of a circuit: the rounds of one block's loops, and its instances; and how deeply its modules nest.
    unroll: int = 100_000
    hierarchy: int = 256
