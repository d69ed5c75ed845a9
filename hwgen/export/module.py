"""One level of an Amaranth netlist as the ports and body of a Verilog module."""

# Amaranth's type stubs leave out its netlist.
# pyright: reportAttributeAccessIssue=false

import bisect
import itertools
import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from amaranth import Const
from amaranth.hdl import _nir as nir
from amaranth.hdl._nir import Net

from hwgen.export import operators
from hwgen.export.names import Names, legal
from hwgen.export.render import literal, vector
from hwgen.export.statements import Guarded, Statements, block, indent
from hwgen.export.wires import Wire, Wires, constant

_ZERO = Net.from_const(0)


class Pin(NamedTuple):
    """A port of a Verilog module."""

    name: str
    is_input: bool
    width: int


def attribute_text(attributes: Mapping[str, object]) -> str:
    pairs = ", ".join(f"{name} = {_parameter(value)}" for name, value in attributes.items())
    return f"(* {pairs} *) " if pairs else ""


def _parameter(value: Any) -> str:
    if isinstance(value, Const):
        return literal(value.value % 2 ** len(value), len(value))
    return json.dumps(int(value) if isinstance(value, bool) else value)


def unused_sink(bits: Sequence[str]) -> list[str]:
    """Bits dropped on purpose, such as a product's low half, go to the sink that linters know."""
    rows = [", ".join(bits[at : at + 4]) + "," for at in range(0, len(bits), 4)]
    return ["wire unused = &{", *indent(rows), "  1'b0", "};"] if bits else []


def module_text(
    netlist: nir.Netlist,
    pins: Sequence[Pin],
    attributes: Mapping[str, Mapping[str, object]],
    initial_values: bool,
) -> str:
    """All that follows `module NAME`. `attributes` are those of the pins."""
    return _Writer(netlist, pins, initial_values).text(attributes)


class _Writer:
    def __init__(self, netlist: nir.Netlist, pins: Sequence[Pin], initial_values: bool) -> None:
        self.netlist, self.pins, self.initial_values = netlist, pins, initial_values
        self.names = Names([*(pin.name for pin in pins), "unused"])
        self.wires = Wires()
        self.statements = Statements(netlist, self.wires)
        self.registers: dict[Wire, nir.FlipFlop] = {}
        self.instances: list[tuple[nir.Instance, str, dict[str, Wire]]] = []
        for name, (start, width) in netlist.top.ports_i.items():
            self.wires.add(Wire(_nets(0, start, start + width), name))
        operators.share_equal(netlist)
        widths = operators.needed_widths(netlist)
        for index, cell in enumerate(netlist.cells):
            self._add_wires(index, cell, widths)

    def _add_wires(self, index: int, cell: nir.Cell, widths: Mapping[int, int]) -> None:
        def add(start: int, stop: int, drive: Any) -> Wire:
            return self.wires.add(Wire(_nets(index, start, stop), drive=drive))

        match cell:
            case nir.Operator():
                wire = add(0, widths[index], lambda wire: operators.expression(cell, wire.width, self.wires))
                # A product takes its width from its surroundings, so it needs a wire of its own.
                wire.may_inline = cell.operator != "*"
            case nir.Part():
                add(
                    0,
                    cell.width if cell.stride > 1 else max(cell.width, len(cell.value)),
                    partial(self._part, cell),
                )
            case nir.FlipFlop():
                self.registers[add(0, len(cell.data), partial(self._register, cell))] = cell
            case nir.AssignmentList():
                # Each field gets a wire, as one field may be computed from another.
                guarded = [Guarded((), 0, cell.default), *self.statements.guard(cell.assignments)]
                edges = sorted({edge for g in guarded for edge in (g.start, g.start + len(g.value))})
                fields: list[list[Guarded]] = [[] for _ in edges[1:]]
                for path, start, value in guarded:
                    for at in range(
                        bisect.bisect_left(edges, start), bisect.bisect_left(edges, start + len(value))
                    ):
                        piece = Guarded(path, 0, value[edges[at] - start : edges[at + 1] - start])
                        fields[at] = fields[at] if path else []
                        fields[at].append(piece)
                for (start, stop), field in zip(itertools.pairwise(edges), fields, strict=True):
                    add(start, stop, partial(self._choice, field))
            case nir.Instance():
                outputs = {
                    port: add(start, start + width, None) for port, (start, width) in cell.ports_o.items()
                }
                stem = legal(cell.name).rstrip("_")
                for port, wire in outputs.items():
                    wire.name = self.names.fresh(f"{stem}_{port}")
                self.instances.append((cell, self.names.fresh(f"u_{stem}"), outputs))

    def _assignment(self, wire: Wire, sign: str, item: Guarded) -> str:
        target = wire.select(range(item.start, item.start + len(item.value)))
        return f"{target} {sign} {self.wires.whole(item.value)};"

    def _choice(self, guarded: list[Guarded], wire: Wire) -> str | list[str]:
        if len(guarded) == 1:
            return self.wires.whole(guarded[0].value)
        return block("always @*", self.statements.lines(guarded, partial(self._assignment, wire, "=")))

    def _part(self, cell: nir.Part, wire: Wire) -> str | list[str]:
        fill = cell.value[-1] if cell.value_signed and cell.value else _ZERO

        def word(start: int) -> list[Net]:
            return [*cell.value[start : start + wire.width], *[fill] * wire.width][: wire.width]

        if (offset := constant(cell.offset)) is not None:
            return self.wires.text(word(offset * cell.stride))
        if cell.stride == 1:
            return operators.shift("s>>" if cell.value_signed else "u>>", word(0), cell.offset, self.wires)
        starts = range(0, len(cell.value), cell.stride)[: 2 ** len(cell.offset)]
        labels = [*(literal(at, len(cell.offset)) for at in range(len(starts))), "default"]
        words = [*map(word, starts), word(len(cell.value))]
        arms = [
            f"{at}: {self._assignment(wire, '=', Guarded((), 0, w))}"
            for at, w in zip(labels, words, strict=True)
        ]
        return block("always @*", [f"case ({self.wires.whole(cell.offset)})", *indent(arms), "endcase"])

    def _register(self, cell: nir.FlipFlop, wire: Wire) -> list[str]:
        guarded = [Guarded((), 0, cell.data)]
        source = None if cell.data[0].is_const else self.netlist.cells[cell.data[0].cell]
        if (
            isinstance(source, nir.AssignmentList)
            and list(cell.data) == _nets(cell.data[0].cell, 0, len(source.default))
            and not self._is_named(cell.data[0])
        ):
            guarded = [Guarded((), 0, source.default), *self.statements.guard(source.assignments)]
        if list(guarded[0].value) == wire.nets and len(guarded) > 1:
            del guarded[0]
        body = self.statements.lines(guarded, partial(self._assignment, wire, "<="))
        events = f"{cell.clk_edge}edge {self.wires.text([cell.clk])}"
        if cell.arst != 0:
            events += f" or posedge {self.wires.text([cell.arst])}"
            reset = f"{wire.select(range(wire.width))} <= {literal(cell.init % 2**wire.width, wire.width)};"
            body = [f"if ({self.wires.text([cell.arst])}) {reset}", *block("else", body)]
        return block(f"always @({events})", body)

    def _is_named(self, net: Net) -> bool:
        place = self.wires.place(net)
        return place is not None and bool(place[0].name)

    def _name_wires(self) -> None:
        """A wire takes the name of the signal that it carries; an inner signal's before a port's."""
        outputs = self.netlist.top.ports_o
        signals = [
            (signal.name, self.netlist.signals[signal])
            for module in self.netlist.modules
            for signal in module.signal_names
            if not signal.name.startswith("$")
        ]
        port_names = {pin.name for pin in self.pins}
        inner = [(name, nets) for name, nets in signals if legal(name) not in port_names]
        for whole in (True, False):
            for name, nets in [*inner, *outputs.items()]:
                for at, net in enumerate(nets[:1] if whole else nets):
                    wire, bit = self.wires.place(net) or (None, 0)
                    if wire is None or bit or wire.name or list(nets[at : at + wire.width]) != wire.nets:
                        continue
                    if len(nets) == wire.width:
                        wire.name = name if outputs.get(name) is nets else self.names.fresh(name)
                    elif not whole:
                        wire.name = self.names.fresh(f"{name}_{at + wire.width - 1}_{at}")

    def _instance(self, cell: nir.Instance, name: str, outputs: Mapping[str, Wire]) -> list[str]:
        parameters = ", ".join(f".{key}({_parameter(value)})" for key, value in cell.parameters.items())
        links = [f".{port}({self.wires.whole(nets)})" for port, nets in cell.ports_i.items() if nets]
        links += [f".{port}({wire.name})" for port, wire in outputs.items() if wire.width]
        head = f"{attribute_text(cell.attributes)}{cell.type}{parameters and f' #({parameters})'} {name} ("
        return [head, *indent([f"{link}," for link in links[:-1]] + links[-1:]), ");"]

    def text(self, attributes: Mapping[str, Mapping[str, object]]) -> str:
        self._name_wires()
        instances = [line for instance in self.instances for line in self._instance(*instance)]
        outputs = {name: self.wires.whole(nets) for name, nets in self.netlist.top.ports_o.items()}
        logic: dict[Wire, str | list[str]] = {}
        while self.wires.wanted:
            if (wire := self.wires.wanted.pop()).drive:
                logic[wire] = wire.drive(wire)

        kinds = {pin.name: "wire" for pin in self.pins}
        declarations, assignments, blocks = [], [], []
        temporaries = (self.names.fresh(f"t{number}") for number in itertools.count(1))
        for wire in self.wires.all:
            driver = logic.get(wire)
            if (wire.drive and driver is None) or not wire.width:
                continue
            if isinstance(driver, str) and self.wires.inline(wire, driver):
                continue
            wire.name = wire.name or next(temporaries)
            kind = "reg" if isinstance(driver, list) else "wire"
            register = self.registers.get(wire)
            if register and self.initial_values:
                blocks.append(f"initial {wire.name} = {literal(register.init % 2**wire.width, wire.width)};")
            if wire.name in kinds:
                kinds[wire.name] = kind
                outputs.pop(wire.name, None)
            else:
                marks = attribute_text(register.attributes) if register else ""
                declarations.append(f"{marks}{kind} {vector(wire.width)}{wire.name};")
            if isinstance(driver, str):
                assignments.append(f"assign {wire.name} = {driver};")
            blocks += driver if isinstance(driver, list) else []
        assignments += [f"assign {name} = {value};" for name, value in outputs.items()]

        ports = [
            attribute_text(attributes.get(name, {}))
            + f"{'input' if is_input else 'output'} {kinds[name]} {vector(width)}{name}"
            for name, is_input, width in self.pins
        ]
        sections = [declarations, assignments, blocks, instances, self._unused(logic)]
        body = "\n\n".join(
            "\n".join(indent(list(map(self.wires.spell, lines)))) for lines in sections if lines
        )
        return " (\n" + ",\n".join(indent(ports)) + f"\n);\n{body}\nendmodule\n"

    def _unused(self, logic: Mapping[Wire, object]) -> list[str]:
        present = [wire for wire in self.wires.all if wire in logic or not wire.drive]
        return unused_sink([wire.select(bits) for wire in present for bits in wire.unread()])


def _nets(cell: int, start: int, stop: int) -> list[Net]:
    return [Net.from_cell(cell, bit) for bit in range(start, stop)]
