"""The gate netlist as Verilog on plain bits: one instance for each blind rotation.

A signal holds a whole number. The rungs of a ladder are one signal, and a wide sum's gate adds torus words.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from hwgen.export import gate_modules
from hwgen.export.gate_modules import Gate, bits_of, width_of
from hwgen.export.module import Pin, unused_sink
from hwgen.export.names import Names, legal
from hwgen.export.render import render, vector
from hwgen.export.verilog import Verilog
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Port, Signature
from hwgen.ir.wide import NO_SUM, TORUS, TORUS_BITS, Ladder
from hwgen.rtl.datapath import port_widths

_BIT = frozenset({0, 1})


class _Signal(NamedTuple):
    """`values` has every value that it can take, and perhaps more."""

    name: str
    values: frozenset[int]

    @property
    def width(self) -> int:
        return width_of(self.values)


def pins_of(signature: Signature) -> list[Pin]:
    """The same ports as the program's circuit has."""
    names = Names(["unused"])
    inputs, outputs = port_widths(signature)
    widths = {**inputs, **outputs}
    return [Pin(names.fresh(name), name in inputs, width) for name, width in widths.items() if width]


def gates_verilog(netlist: Netlist, top: str) -> Verilog:
    """A module for each kind of gate, which adds its weighted inputs and looks its outputs up by the sum."""
    return _Writer(netlist, top).write()


class _Writer:
    """Each of `_wires` is a signal times a torus word. `_unread` has the signals that nothing reads whole."""

    def __init__(self, netlist: Netlist, top: str) -> None:
        self._netlist, self._modulus, self._unit = netlist, 2 * netlist.slots, TORUS // (2 * netlist.slots)
        self._result, self._lines = Verilog(top, pins_of(netlist.signature)), list[str]()
        names = [name for pin in self._result.pins if pin.is_input for name in bits_of(pin)]
        self._wires = [(_Signal(name, _BIT), self._unit) for name in names]
        self._unread = dict.fromkeys(names)
        self._first_driven = netlist.inputs
        first = 0
        for port in netlist.signature.inputs:
            if ladder := netlist.ladders.get(port.name):
                self._add_rungs(port, ladder, names[first : first + port.bits])
            first += port.bits

    def _add_rungs(self, port: Port, ladder: Ladder, bits: list[str]) -> None:
        width, size = port.element.width, (ladder.high - ladder.low).bit_length()
        for first in range(0, len(bits), width):
            name, read = f"excess{len(self._wires)}", bits[first : first + size]
            word = ", ".join(reversed(read))
            self._lines.append(
                f"wire [{size - 1}:0] {name} = {{{word}}} - {size}'d{ladder.low % (1 << size)};"
            )
            for each in read:
                del self._unread[each]
            for digit, top in enumerate(ladder.tops):
                low = digit * ladder.digit_bits
                signal = _Signal(f"{name}[{low + top.bit_length() - 1}:{low}]", frozenset(range(top + 1)))
                self._wires += [(signal, TORUS >> ladder.step * (rung + 1)) for rung in range(ladder.rungs)]
                self._unread[signal.name] = None

    def _terms(self, sums: Sums, row: int, unit: int) -> list[tuple[int, _Signal]]:
        """Each signal once, with its weight in that unit."""
        words: Counter[_Signal] = Counter()
        for wire, weight in zip(*(part.tolist() for part in sums.row(row)[:2]), strict=True):
            signal, word = self._wires[wire]
            words[signal] += weight * word
        return [(word % TORUS // unit, signal) for signal, word in words.items() if word % TORUS]

    def _gate(self, index: int, table: tuple[int, ...]) -> tuple[Gate, list[_Signal], list[tuple[int, int]]]:
        """Its kind and its inputs; and for each of its wires, which output that is, and its word."""
        netlist, first = self._netlist, self._first_driven
        driven = range(netlist.first_wire[index] - first, netlist.first_wire[index + 1] - first)
        wide = netlist.wide if netlist.wide and netlist.wide.sum[index] != NO_SUM else None
        if len(table) == 1:
            rows = ((tuple(netlist.taps[row].tolist()), int(netlist.tap_offset[row])) for row in driven)
            tables = tuple(gate_modules.flat_table(*row) for row in rows)
            wires = [(at, 2 * table[0]) for at in range(len(driven))]
        elif wide:
            unit = math.gcd(*table)
            tables, wires = (gate_modules.stepped_table(table, unit),), [(0, unit)]
        else:
            run = next(cell for cell, word in enumerate(table) if word)
            tables = (tuple(table[cell - cell % run] // table[run] for cell in range(len(table))) * 2,)
            wires = [(0, word) for word in table[run : run + len(driven)]]
        offset = int(netlist.gates.offset[index]) % self._modulus
        if wide:
            terms = self._terms(netlist.terms(np.array([index])), 0, 1)
            constant = (int(wide.shift[index]) + offset * self._unit + self._unit // 2) % TORUS
            gate = Gate(
                TORUS_BITS, constant, tuple((weight, signal.width) for weight, signal in terms), tables
            )
        else:
            terms = sorted(
                self._terms(netlist.gates, index, self._unit), key=lambda term: (term[0], term[1].width)
            )
            gate = gate_modules.ordinary(
                self._modulus, offset, tuple((w, s.values) for w, s in terms), tables
            )
        return gate, [signal for _, signal in terms], wires

    def write(self) -> Verilog:
        netlist, result, lines = self._netlist, self._result, self._lines
        operators = [
            legal(source.operator.rpartition(".")[2] or "gate").rstrip("_") for source in netlist.sources
        ]
        kinds: dict[Gate, str] = {}
        for index, table in enumerate(netlist.table.tolist()):
            gate, inputs, wires = self._gate(index, netlist.tables[table])
            outputs = [_Signal(f"w{len(self._wires) + at}", frozenset(t)) for at, t in enumerate(gate.tables)]
            self._wires += [(outputs[at], word) for at, word in wires]
            kind = kinds.setdefault(gate, f"{result.top}_rotation_{len(kinds) + 1}")
            result.instances[kind] += 1
            links = [f".i{at}({signal.name})" for at, signal in enumerate(inputs)]
            links += [f".o{at}({signal.name})" for at, signal in enumerate(outputs)]
            lines += [f"wire {vector(signal.width)}{signal.name};" for signal in outputs]
            lines.append(f"{kind} u_{operators[netlist.gate_source[index]]}_{index} ({', '.join(links)});")
            self._unread |= dict.fromkeys(signal.name for signal in outputs)
            for signal in inputs:
                self._unread.pop(signal.name, None)

        # An output is a bit, so the lowest bit of its sum is all of it.
        for row, target in enumerate(
            name for pin in result.pins if not pin.is_input for name in bits_of(pin)
        ):
            odd = [signal for weight, signal in self._terms(netlist.outputs, row, self._unit) if weight % 2]
            operands, offset = (
                [signal.name + "[0]" * (signal.width > 1) for signal in odd],
                netlist.outputs.offset[row],
            )
            for name in operands:
                self._unread.pop(name, None)
            operands += [f"1'b{offset % 2}"] * bool(offset % 2 or not operands)
            lines.append(f"assign {target} = {' ^ '.join(operands)};")
        lines += unused_sink(list(self._unread))

        for gate, kind in kinds.items():
            result.modules[kind] = gate_modules.module(kind, gate)
        result.modules[result.top] = render("gates.v", name=result.top, pins=result.pins, lines=lines)
        return result
