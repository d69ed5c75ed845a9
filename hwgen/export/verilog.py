"""An Amaranth component as Verilog-2005, with a module for each distinct submodule.

Amaranth's own back end gives every instance a module, escapes names, sets initial values and leaves widths
implicit, none of which an ASIC flow accepts. So we cut the hierarchy at each submodule, let Amaranth lower
each piece to its netlist, and print that.
"""

# Amaranth's type stubs leave out its netlist.
# pyright: reportAttributeAccessIssue=false

import re
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from amaranth import Fragment, Instance, Module, Signal, Value
from amaranth.hdl import _ir
from amaranth.hdl._mem import MemoryInstance
from amaranth.lib import wiring

from hwgen.export.memories import Memory, RamStyle, wrap
from hwgen.export.module import Pin, module_text
from hwgen.export.names import Names, legal

PinAttributes = Mapping[str, Mapping[str, object]]

_DEEPEST = 1_000_000


@dataclass
class Verilog:
    """`modules` has each module's text by name, with `top` last. `instances` counts each one's uses."""

    top: str
    pins: list[Pin] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    memories: dict[str, Memory] = field(default_factory=dict)
    instances: Counter[str] = field(default_factory=Counter)

    @property
    def files(self) -> dict[str, str]:
        return {f"{name}.v": text for name, text in self.modules.items()}


def to_verilog(component: wiring.Component, name: str, *, initial_values: bool = False) -> str:
    """All of a design's modules as one text."""
    return "\n".join(convert(component, name, initial_values=initial_values).modules.values())


def convert(
    component: wiring.Component,
    name: str,
    *,
    initial_values: bool = False,
    attributes: Callable[[list[Pin]], PinAttributes] | None = None,
    ram_style: RamStyle | None = None,
) -> Verilog:
    """A port's name is its path joined by `_`, as `i_payload`. Other modules' names start with `name`.

    A submodule is named after its class, or its `verilog_name`. With `initial_values`, which only an FPGA
    honours, registers and memories have them; without, a ROM is a `case` and nothing starts out known.
    """
    # Amaranth looks for combinational loops by recursion, a few frames for each gate of the longest path.
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _DEEPEST))
    try:
        return _Converter(component, name, initial_values, ram_style).convert(attributes or (lambda pins: {}))
    finally:
        sys.setrecursionlimit(limit)


def _members(origin: object) -> list[tuple[str, Signal, bool]]:
    """A component's ports: the name, the signal, and whether it is an input."""
    if not isinstance(origin, wiring.Component):
        return []
    return [
        ("_".join(map(str, path)), signal, member.flow == wiring.In)
        for path, member, value in origin.signature.flatten(origin)
        if isinstance(signal := Value.cast(value), Signal) and len(signal)
    ]


def _direction(is_input: bool) -> _ir.PortDirection:
    return _ir.PortDirection.Input if is_input else _ir.PortDirection.Output


def _origin(fragment: Fragment) -> object:
    """The object that the designer wrote, from under any wrappers such as `EnableInserter`."""
    wrappers = ("amaranth.hdl._xfrm", Module.__module__)
    return next(
        (origin for origin in fragment.origins or () if type(origin).__module__ not in wrappers), None
    )


def _kind(fragment: Fragment, instance: str | None) -> str:
    if (origin := _origin(fragment)) is None:
        return (instance or "").rstrip("0123456789_") or "block"
    return getattr(
        origin, "verilog_name", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(origin).__name__).lower()
    )


def _instance(module: str, links: Mapping[Pin, Value]) -> Instance:
    return Instance(
        module, *[("i" if pin.is_input else "o", pin.name, value) for pin, value in links.items()]
    )


class _Converter:
    def __init__(
        self, component: wiring.Component, name: str, initial_values: bool, ram_style: RamStyle | None
    ) -> None:
        self.initial_values, self.ram_style = initial_values, ram_style
        self.result = Verilog(name)
        self.module_names = Names([name])
        self.defined: dict[str, str] = {}
        ports = [(port, signal, _direction(is_input)) for port, signal, is_input in _members(component)]
        self.design = Fragment.get(component, None).prepare(ports, hierarchy=(name,))
        # For each fragment: how many fragments of its subtree drive each signal, by the signal's id.
        self.drivers: dict[Fragment, Counter[int]] = {}
        self._count_drivers(self.design.fragment)

    def convert(self, attributes: Callable[[list[Pin]], PinAttributes]) -> Verilog:
        links = [(name, signal, way != _ir.PortDirection.Output) for name, signal, way in self.design.ports]
        pins = self._pins(links)
        top = self.result.top
        self.result.pins = list(pins)
        self.result.modules[top] = f"module {top}" + self._text(
            self.design.fragment, pins, attributes(list(pins))
        )
        return self.result

    def _count_drivers(self, fragment: Fragment) -> Counter[int]:
        targets: list[Any] = list(fragment.statements.values())
        if isinstance(fragment, MemoryInstance):
            targets = [port._data for port in fragment._read_ports]
        elif isinstance(fragment, Instance):
            targets = [value for value, direction in fragment.ports.values() if direction == "o"]
        drivers = Counter({id(signal) for target in targets for signal in target._lhs_signals()})
        for child, _, _ in fragment.subfragments:
            drivers.update(self._count_drivers(child))
        self.drivers[fragment] = drivers
        return drivers

    def _pins(self, links: list[tuple[str, Signal, bool]]) -> dict[Pin, Signal]:
        names = Names(["unused"])
        links = sorted(links, key=lambda link: {"clk": 0, "rst": 1}.get(link[0], 2))
        return {Pin(names.fresh(name), is_input, len(signal)): signal for name, signal, is_input in links}

    def _text(self, fragment: Fragment, pins: Mapping[Pin, Signal], attributes: PinAttributes) -> str:
        ports = [(pin.name, signal, _direction(pin.is_input)) for pin, signal in pins.items()]
        netlist = _ir.build_netlist(_ir.Design(self._cut(fragment), ports, hierarchy=("top",)))
        return module_text(netlist, list(pins), attributes, self.initial_values)

    def _cut(self, fragment: Fragment) -> Fragment:
        """A copy in which each submodule is an instance of a Verilog module."""
        copy = Fragment()
        copy.statements, copy.domains = fragment.statements, fragment.domains
        for child, name, _ in fragment.subfragments:
            if isinstance(child, Instance):
                copy.add_subfragment(child, name or child.type)
            elif isinstance(child, MemoryInstance):
                copy.add_subfragment(self._memory(child), name or "memory")
            elif self.drivers[child]:
                kind = _kind(child, name)
                copy.add_subfragment(self._submodule(child, fragment, kind), name or kind)
        return copy

    def _memory(self, instance: MemoryInstance) -> Fragment:
        if not any(len(port._data) for port in instance._read_ports) or not instance._data.depth:
            return Fragment()
        memory, text, links = wrap(instance, self.initial_values, self.ram_style)
        name = self._define(memory.name, text)
        self.result.memories[name] = memory
        return _instance(name, links)

    def _submodule(self, child: Fragment, parent: Fragment, kind: str) -> Fragment:
        driven, everywhere = self.drivers[child], self.drivers[self.design.fragment]
        if any(count != everywhere[signal] for signal, count in driven.items()):
            # Some bits of a signal are driven inside and some outside, which a port cannot say.
            return self._cut(child)
        inside, outside = (self.design.fragments[part].used_signals for part in (child, parent))
        named = {
            id(signal): (name, signal) for name, signal, _ in _members(_origin(child)) if signal in inside
        }
        for signal in inside:
            if signal in outside and len(signal):
                named.setdefault(id(signal), (signal.name, signal))
        pins = self._pins([(name, signal, id(signal) not in driven) for name, signal in named.values()])
        return _instance(self._define(kind, self._text(child, pins, {})), pins)

    def _define(self, kind: str, text: str) -> str:
        if text not in self.defined:
            name = self.defined[text] = self.module_names.fresh(
                f"{self.result.top}_{legal(kind)}".rstrip("_")
            )
            self.result.modules[name] = f"module {name}{text}"
        self.result.instances[self.defined[text]] += 1
        return self.defined[text]
