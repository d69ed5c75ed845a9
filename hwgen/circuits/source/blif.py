"""BLIF to a flat design, as Berkeley's report of 1992 defines it and as ABC, VTR and Yosys write it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hwgen.circuits.design import ONE, ZERO, Cell, Design, Wire, terminals
from hwgen.circuits.source.text import read_text
from hwgen.errors import HwgenError, Location
from hwgen.ir.limits import Limits

# Names, areas and delays say nothing of the function.
_IGNORED = re.compile(
    r"\.(attr|param|cname|area|delay|cycle|clock_event|latch_order|wire\w*|(default_|max_)?(in|out)put_\w+"
    r"|default_max_input_load|and_gate_delay)"
)
_BUFFERS = (".conn", ".barbuf")
_INSTANCES = (".subckt", ".gate")
# Yosys's own gates, as their inputs and their cubes.
_GATES = {
    "BUF": "A 1",
    "NOT": "A 0",
    "AND": "AB 11",
    "NAND": "AB 0- -0",
    "OR": "AB 1- -1",
    "NOR": "AB 00",
    "XOR": "AB 10 01",
    "XNOR": "AB 00 11",
    "ANDNOT": "AB 10",
    "ORNOT": "AB 1- -0",
    "MUX": "ABS 1-0 -11",
    "NMUX": "ABS 0-0 -01",
    "AOI3": "ABC 0-0 -00",
    "OAI3": "ABC 00- --0",
    "AOI4": "ABCD 0-0- 0--0 -00- -0-0",
    "OAI4": "ABCD 00-- --00",
}
# Its flip-flops: the clock's polarity, then the reset's and its value, then the enable's.
_FLIP_FLOP = re.compile(r"\$_(S?)DFF(CE|E|)_([NP])(?:([NP])([01]))?([NP])?_")


class _Statement(NamedTuple):
    keyword: str
    words: list[str]
    location: Location
    rows: list[tuple[list[str], Location]]


@dataclass
class _Model:
    location: Location
    ports: dict[str, dict[str, Location]] = field(default_factory=dict)
    body: list[_Statement] = field(default_factory=list)
    is_black_box: bool = False


def read_blif(paths: list[Path], top: str | None, limits: Limits) -> Design:
    """The top is the first model that no other uses."""
    models: dict[str, _Model] = {}
    for path in paths:
        _read_models(path, models)
    file = Location(str(paths[0]))
    if not models:
        raise HwgenError("the file has no module", file)
    used = {s.words[0] for model in models.values() for s in model.body if s.keyword in _INSTANCES}
    top = top or next((name for name in models if name not in used), next(iter(models)))
    if top not in models:
        raise HwgenError(f"there is no module {top!r}", file, f"choose with --entry: {', '.join(models)}")
    return _Flattener(models, top, limits).design


def _statements(path: Path) -> Iterator[_Statement]:
    statement, words, first = None, [], 1
    for number, line in enumerate([*read_text(path).split("\n"), "", ".end"], 1):
        line = line.partition("#")[0].rstrip()
        first = first if words else number
        words += line.removesuffix("\\").split()
        if line.endswith("\\") or not words:
            continue
        where = Location(str(path), first)
        if words[0].startswith("."):
            if statement:
                yield statement
            statement = _Statement(words[0], words[1:], where, [])
        elif statement and statement.keyword == ".names":
            statement.rows.append((words, where))
        else:
            raise HwgenError(
                f"syntax error: expected a command, such as .names, not {words[0][:40]!r}", where
            )
        words = []


def _read_models(path: Path, models: dict[str, _Model]) -> None:
    model = None
    for statement in _statements(path):
        keyword, words, where, _ = statement
        if keyword == ".model" or not model:
            name = words[0] if keyword == ".model" and words else path.stem
            if name in models:
                raise HwgenError(f"there is already a model {name}", where)
            model = models[name] = _Model(where)
        if keyword in (".inputs", ".outputs", ".clock"):
            model.ports.setdefault(keyword, {}).update(dict.fromkeys(words, where))
        elif keyword == ".blackbox":
            model.is_black_box = True
        elif keyword == ".exdc":
            # Don't-cares allow other functions. The model's own stays right.
            model = _Model(where)
        elif keyword == ".end":
            model = None
        elif keyword in (".names", ".latch", *_BUFFERS, *_INSTANCES) and words:
            model.body.append(statement)
        elif keyword != ".model" and not _IGNORED.fullmatch(keyword):
            raise HwgenError(f"syntax error: {keyword} is incomplete, or no command of BLIF's logic", where)


class _Scope:
    """The signals of one instance of a model."""

    def __init__(self, design: Design, prefix: str) -> None:
        self._design, self.prefix = design, prefix
        self.wires: dict[str, Wire] = {}

    def net(self, name: str, where: Location) -> int:
        if name not in self.wires:
            wire = self.wires[name] = self._design.add_wire(self.prefix + name, 1, where)
            wire.initial = {"$false": [ZERO], "$true": [ONE], "$undef": [ZERO]}.get(name)
        return self.wires[name].nets[0]


class _Flattener:
    def __init__(self, models: dict[str, _Model], top: str, limits: Limits) -> None:
        self._models, ports = models, models[top].ports
        self.design = design = Design(top, models[top].location)
        scope = _Scope(design, "")
        for name, where in (ports.get(".inputs", {}) | ports.get(".clock", {})).items():
            scope.net(name, where)
            scope.wires[name].direction = "input"
        design.inputs = terminals(scope.wires.values())
        self._waiting = [(top, scope, 0)]
        instances = 0
        while self._waiting:
            name, inner, depth = self._waiting.pop()
            for limit, size in (("hierarchy", depth), ("unroll", instances)):
                if size > getattr(limits, limit):
                    what = "nested modules" if limit == "hierarchy" else "instances"
                    message = f"the design passes the limit of {getattr(limits, limit):,} {what} here"
                    raise HwgenError(message, models[name].location, f"raise the limit with --max-{limit}")
            instances += 1
            for statement in models[name].body:
                self._add(statement, inner, depth)
        for name, where in ports.get(".outputs", {}).items():
            scope.net(name, where)
        design.outputs = terminals(scope.wires[name] for name in ports.get(".outputs", ()))

    def _add(self, statement: _Statement, scope: _Scope, depth: int) -> None:
        keyword, words, where, rows = statement
        if keyword == ".names":
            *inputs, output = (scope.net(word, where) for word in words)
            self.design.cells.append(_cover(inputs, output, rows, where))
        elif keyword in _BUFFERS and len(words) == 2:
            self.design.copies.append((scope.net(words[1], where), scope.net(words[0], where)))
        elif keyword == ".latch":
            self._latch(words, scope, where)
        elif keyword in _INSTANCES and all("=" in word for word in words[1:]):
            pins = {pin: scope.net(name, where) for pin, name in (word.split("=", 1) for word in words[1:])}
            if words[0] in self._models:
                self._instance(words[0], pins, where, depth)
            else:
                self.design.cells.append(_yosys_cell(words[0], pins, where))
        else:
            raise HwgenError(f"syntax error in this {keyword}", where)

    def _latch(self, words: list[str], scope: _Scope, where: Location) -> None:
        form = re.fullmatch(r"(\S+) (\S+)(?: (re|fe|ah|al) (\S+))?(?: ([0-3]))?", " ".join(words))
        if not form:
            raise HwgenError("expected .latch INPUT OUTPUT [re|fe CLOCK] [INITIAL]", where)
        data, state, kind, control, initial = form.groups()
        cell = Cell("$ff", where, {"D": [scope.net(data, where)], "Q": [scope.net(state, where)]})
        if control not in (None, "NIL"):
            cell.kind, pin = ("$dff", "CLK") if kind in ("re", "fe") else ("$dlatch", "EN")
            cell.pins[pin] = [scope.net(control, where)]
            cell.flags = {f"{pin}_POLARITY"} if kind in ("re", "ah") else set()
        scope.wires[state].initial = {"0": [ZERO], "1": [ONE]}.get(initial)
        self.design.cells.append(cell)

    def _instance(self, name: str, pins: dict[str, int], where: Location, depth: int) -> None:
        model, inner = self._models[name], _Scope(self.design, f"{name}.")
        if model.is_black_box:
            raise HwgenError(f"the module {name} is a black box", where, "write the netlist with its logic")
        for pin, net in pins.items():
            if pin in model.ports.get(".inputs", ()) or pin in model.ports.get(".clock", ()):
                self.design.copies.append((inner.net(pin, where), net))
            elif pin in model.ports.get(".outputs", ()):
                self.design.copies.append((net, inner.net(pin, where)))
            else:
                raise HwgenError(f"the module {name} has no port {pin}", where)
        self._waiting.append((name, inner, depth + 1))


def _cover(inputs: list[int], output: int, rows: list[tuple[list[str], Location]], where: Location) -> Cell:
    cell, value = Cell("$cover", where, {"A": inputs, "Y": [output]}), rows[0][0][-1] if rows else "1"
    for (*parts, result), place in rows:
        cube = "".join(parts)
        if len(cube) != len(inputs) or cube.strip("01-") or result != value or value not in ("0", "1"):
            message = f"expected a cube of {len(inputs)} inputs (0, 1 or -), then the same output as the rest"
            raise HwgenError(message, place)
        cell.cubes.append(cube)
    cell.flags = {"INVERTED"} if value == "0" else set()
    return cell


def _yosys_cell(kind: str, pins: dict[str, int], where: Location) -> Cell:
    def nets(names: str) -> list[int]:
        for name in set(names) - pins.keys():
            raise HwgenError(f"the pin {name} of {kind} is not connected", where)
        return [pins[name] for name in names]

    if kind.startswith("$_") and kind[2:-1] in _GATES:
        inputs, *cubes = _GATES[kind[2:-1]].split()
        return Cell("$cover", where, {"A": nets(inputs), "Y": nets("Y")}, cubes=cubes)
    if not (form := _FLIP_FLOP.fullmatch(kind)):
        raise HwgenError(f"the module {kind} is not defined", where, "give its .model, or unmap the netlist")
    synchronous, enabled, clock, reset, value, enable = form.groups()
    cell = Cell("$sdffce" if enabled == "CE" else "$dff", where, {"D": nets("D"), "Q": nets("Q")})
    reset_pin = "SRST" if synchronous else "ARST"
    for pin, name, polarity in (("CLK", "C", clock), (reset_pin, "R", reset), ("EN", "E", enable)):
        if polarity:
            cell.pins[pin] = nets(name)
            cell.flags |= {f"{pin}_POLARITY"} if polarity == "P" else set()
    if reset:
        cell.pins[f"{reset_pin}_VALUE"] = [ONE if value == "1" else ZERO]
    return cell
