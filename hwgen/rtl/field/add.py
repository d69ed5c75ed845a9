"""Sums and differences of residues, as expressions. Each fills a cycle, so register the result.

A modulus is a constant, or a signal that is as wide as the residues.
"""

from amaranth import Const, Mux, Value


def lift(value: Value, modulus: int | Value) -> Value:
    """The residue of a number in [-q, q), given in two's complement with one bit more than q."""
    q = Value.cast(modulus)
    return (value[: len(q)] + (q & value[len(q)].replicate(len(q))))[: len(q)]


def sub_mod(a: Value, b: Value, modulus: int | Value) -> Value:
    return lift(a - b, modulus)


def add_mod(a: Value, b: Value, modulus: int | Value) -> Value:
    width = len(Value.cast(modulus))
    total = a + b
    over = (total - modulus)[: width + 1]
    return Mux(over[width], total[:width], over[:width])


def halve_mod(a: Value, modulus: int | Value) -> Value:
    """An odd a has the half (a + q) / 2."""
    width = len(Value.cast(modulus))
    half = Const((modulus + 1) // 2, width) if isinstance(modulus, int) else modulus[1:] + 1
    return (a[1:] + (half & a[0].replicate(width)))[:width]
