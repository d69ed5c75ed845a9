"""The gate netlist as Verilog on plain bits: one instance for each blind rotation."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from hwgen.export.module import Pin, unused_sink
from hwgen.export.names import Names, legal
from hwgen.export.render import render, vector
from hwgen.export.verilog import Verilog
from hwgen.ir.netlist import Netlist
from hwgen.ir.signature import Signature
from hwgen.rtl.datapath import port_widths

_BIT = frozenset({0, 1})


class _Wire(NamedTuple):
    """`values` has every value modulo 2p that the wire can take, and perhaps more."""

    name: str
    values: frozenset[int]

    @property
    def width(self) -> int:
        return _width(self.values)


class _Gate(NamedTuple):
    """`terms` are the weight and width of each input. Each table has a wire's value for every sum."""

    offset: int
    terms: tuple[tuple[int, int], ...]
    tables: tuple[tuple[int, ...], ...]


def _width(values: frozenset[int] | tuple[int, ...]) -> int:
    return max(max(values).bit_length(), 1)


def pins_of(signature: Signature) -> list[Pin]:
    """The same ports as the program's circuit has."""
    names = Names(["unused"])
    inputs, outputs = port_widths(signature)
    widths = {**inputs, **outputs}
    return [Pin(names.fresh(name), name in inputs, width) for name, width in widths.items() if width]


def gates_verilog(netlist: Netlist, top: str) -> Verilog:
    """A module for each kind of gate, which adds its weighted inputs and looks its outputs up by the sum."""
    pins = pins_of(netlist.signature)
    result = Verilog(top, pins)
    wires = [_Wire(name, _BIT) for pin in pins if pin.is_input for name in _bits(pin)]
    kinds: dict[_Gate, str] = {}
    operators = [
        legal(source.operator.rpartition(".")[2] or "gate").rstrip("_") for source in netlist.sources
    ]
    modulus, first_driven = 2 * netlist.slots, len(wires)
    lines = []
    for index in range(netlist.rotations):
        read, weights, offset = netlist.gates.row(index)
        terms = sorted(
            (
                (weight % modulus, wires[wire])
                for wire, weight in zip(read.tolist(), weights.tolist(), strict=True)
            ),
            key=lambda term: (term[0], term[1].width),
        )
        driven = range(netlist.first_wire[index] - first_driven, netlist.first_wire[index + 1] - first_driven)
        taps = tuple((*netlist.taps[row].tolist(), int(netlist.tap_offset[row])) for row in driven)
        gate = _gate(modulus, offset % modulus, tuple((weight, wire.values) for weight, wire in terms), taps)
        outputs = [_Wire(f"w{len(wires) + at}", frozenset(table)) for at, table in enumerate(gate.tables)]
        wires += outputs
        kind = kinds.setdefault(gate, f"{top}_rotation_{len(kinds) + 1}")
        result.instances[kind] += 1
        links = [f".i{at}({wire.name})" for at, (_, wire) in enumerate(terms)]
        links += [f".o{at}({wire.name})" for at, wire in enumerate(outputs)]
        lines += [f"wire {vector(wire.width)}{wire.name};" for wire in outputs]
        lines.append(f"{kind} u_{operators[netlist.gate_source[index]]}_{index} ({', '.join(links)});")

    # An output is a bit, so the lowest bit of its sum is all of it.
    unread = set(range(len(wires))) - set(netlist.gates.wire.tolist())
    lowest_read = set()
    for row, target in enumerate(name for pin in pins if not pin.is_input for name in _bits(pin)):
        read, weights, offset = netlist.outputs.row(row)
        odd = read[weights % 2 == 1].tolist()
        lowest_read.update(odd)
        operands = [wires[wire].name + "[0]" * (wires[wire].width > 1) for wire in odd]
        operands += [f"1'b{offset % 2}"] * (offset % 2 or not operands)
        lines.append(f"assign {target} = {' ^ '.join(operands)};")
    lines += unused_sink(
        [wires[wire].name for wire in sorted(unread) if wire not in lowest_read or wires[wire].width > 1]
    )

    for gate, kind in kinds.items():
        result.modules[kind] = _gate_module(kind, gate, modulus)
    result.modules[top] = render("gates.v", name=top, pins=pins, lines=lines)
    return result


def _bits(pin: Pin) -> Iterator[str]:
    return (f"{pin.name}[{bit}]" if pin.width > 1 else pin.name for bit in range(pin.width))


@functools.lru_cache(maxsize=1 << 16)
def _gate(
    modulus: int,
    offset: int,
    terms: tuple[tuple[int, frozenset[int]], ...],
    taps: tuple[tuple[int, ...], ...],
) -> _Gate:
    """Each of `taps` ends with its offset. A sum that cannot occur gives what the least possible one does."""
    sums = {offset}
    for weight, values in terms:
        sums = {(total + weight * value) % modulus for total in sums for value in values}

    def value(row: tuple[int, ...], total: int) -> int:
        *weights, constant = row
        high = (weight for tap, weight in enumerate(weights) if (total + tap) % modulus < modulus // 2)
        return (constant + sum(high)) % modulus

    totals = [total if total in sums else min(sums) for total in range(modulus)]
    tables = tuple(tuple(value(row, total) for total in totals) for row in taps)
    return _Gate(offset, tuple((weight, _width(values)) for weight, values in terms), tables)


def _gate_module(name: str, gate: _Gate, modulus: int) -> str:
    bits = modulus.bit_length() - 1
    pins = [Pin(f"i{at}", True, width) for at, (_, width) in enumerate(gate.terms)]
    pins += [Pin(f"o{at}", False, _width(table)) for at, table in enumerate(gate.tables)]
    total = f"{bits}'d{gate.offset}"
    for at, (weight, width) in enumerate(gate.terms):
        size = min(weight, modulus - weight)
        operand = f"i{at}" if width == bits else f"{{{bits - width}'d0, i{at}}}"
        total += (" + " if size == weight else " - ") + f"{bits}'d{size} * " * (size != 1) + operand
    # Yosys reads masks of a one-hot sum much faster than it does indexed constants.
    lines = [f"wire {vector(bits)}sum = {total};", f"wire {vector(modulus)}sum_is = {modulus}'d1 << sum;"]
    for pin, table in zip(pins[len(gate.terms) :], gate.tables, strict=True):
        for bit, target in enumerate(_bits(pin)):
            digits = "".join(str(value >> bit & 1) for value in reversed(table))
            lines.append(f"assign {target} = |(sum_is & {modulus}'b{digits});")
    return render("gates.v", name=name, pins=pins, lines=lines)
