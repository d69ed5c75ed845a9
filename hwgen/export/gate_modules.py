"""The Verilog module of one kind of gate, on plain bits: it adds its inputs, and looks its outputs up."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hwgen.export.module import Pin
from hwgen.export.render import render, vector
from hwgen.ir.wide import TORUS, TORUS_BITS

# Tools parse a long chain of additions by recursion.
_TERMS_A_LINE = 8


class Gate(NamedTuple):
    """Its sum has `bits`, and `terms` are the weight and width of each input.

    The sum's range is cut into equal cells, and each of `tables` has an output's value in every cell.
    """

    bits: int
    offset: int
    terms: tuple[tuple[int, int], ...]
    tables: tuple[tuple[int, ...], ...]


def width_of(values: frozenset[int] | tuple[int, ...]) -> int:
    return max(max(values).bit_length(), 1)


def bits_of(pin: Pin) -> Iterator[str]:
    return (f"{pin.name}[{bit}]" if pin.width > 1 else pin.name for bit in range(pin.width))


@functools.lru_cache(maxsize=1 << 16)
def ordinary(
    modulus: int,
    offset: int,
    terms: tuple[tuple[int, frozenset[int]], ...],
    tables: tuple[tuple[int, ...], ...],
) -> Gate:
    """`terms` have each input's values. A sum that cannot occur gives what the least possible one does."""
    sums = {offset}
    for weight, values in terms:
        sums = {(total + weight * value) % modulus for total in sums for value in values}
    totals = [total if total in sums else min(sums) for total in range(modulus)]
    widths = tuple((weight, width_of(values)) for weight, values in terms)
    return Gate(
        modulus.bit_length() - 1, offset, widths, tuple(tuple(t[total] for total in totals) for t in tables)
    )


@functools.lru_cache(maxsize=1 << 16)
def flat_table(taps: tuple[int, ...], constant: int) -> tuple[int, ...]:
    """A wire's value for each of the 2p slots, modulo 2p."""
    modulus = 2 * len(taps)
    sums = (
        sum(w for tap, w in enumerate(taps) if (total + tap) % modulus < len(taps))
        for total in range(modulus)
    )
    return tuple((constant + high) % modulus for high in sums)


def stepped_table(cells: Sequence[int], unit: int) -> tuple[int, ...]:
    """The first tap's value in `unit`s, for each cell of a whole turn. No digit gives a negative one."""
    words = (word % TORUS for word in (*cells, *(-cell for cell in cells)))
    return tuple(word // unit * (word < TORUS // 2 or word in cells) for word in words)


def module(name: str, gate: Gate) -> str:
    bits, cells = gate.bits, len(gate.tables[0])
    pins = [Pin(f"i{at}", True, width) for at, (_, width) in enumerate(gate.terms)]
    pins += [Pin(f"o{at}", False, width_of(table)) for at, table in enumerate(gate.tables)]
    total, lines = f"{bits}'d{gate.offset}", []
    for at, (weight, width) in enumerate(gate.terms):
        if bits == TORUS_BITS and at and at % _TERMS_A_LINE == 0:
            lines.append(f"wire {vector(bits)}sum{at} = {total};")
            total = f"sum{at}"
        size = min(weight, (1 << bits) - weight)
        operand = f"i{at}" if width == bits else f"{{{bits - width}'d0, i{at}}}"
        total += (" + " if size == weight else " - ") + f"{bits}'d{size} * " * (size != 1) + operand
    lines.append(f"wire {vector(bits)}sum = {total};")
    cell = "sum"
    if cells != 1 << bits:
        more = (cells - 1).bit_length()
        lines.append(f"wire {vector(bits + more)}cells = {{{more}'d0, sum}} * {bits + more}'d{cells};")
        lines.append(f"wire unused = ^cells[{bits - 1}:0];")
        cell = f"cells[{bits + more - 1}:{bits}]"
    # Yosys reads masks of a one-hot sum much faster than it does indexed constants.
    lines.append(f"wire {vector(cells)}sum_is = {cells}'d1 << {cell};")
    for pin, table in zip(pins[len(gate.terms) :], gate.tables, strict=True):
        for bit, target in enumerate(bits_of(pin)):
            digits = "".join(str(value >> bit & 1) for value in reversed(table))
            lines.append(f"assign {target} = |(sum_is & {cells}'b{digits});")
    return render("gates.v", name=name, pins=pins, lines=lines)
