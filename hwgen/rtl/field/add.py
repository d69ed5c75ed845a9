"""Sums and differences of residues, as expressions. Each fills a cycle, so register the result."""

from amaranth import Const, Mux, Value


def lift(value: Value, modulus: int) -> Value:
    """The residue of a number in [-q, q), given in two's complement with one bit more than q."""
    width = modulus.bit_length()
    return (value[:width] + (Const(modulus) & value[width].replicate(width)))[:width]


def sub_mod(a: Value, b: Value, modulus: int) -> Value:
    return lift(a - b, modulus)


def add_mod(a: Value, b: Value, modulus: int) -> Value:
    width = modulus.bit_length()
    total = a + b
    over = (total - modulus)[: width + 1]
    return Mux(over[width], total[:width], over[:width])


def halve_mod(a: Value, modulus: int) -> Value:
    """An odd a has the half (a + q) / 2."""
    width = modulus.bit_length()
    return (a[1:] + (Const((modulus + 1) // 2, width) & a[0].replicate(width)))[:width]
