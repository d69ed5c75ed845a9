"""A block from LiteX's generators, as a part of an Amaranth design."""

import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import migen
from amaranth import Instance
from litex.build.lattice import common as lattice
from litex.gen import LiteXContext
from litex.gen.fhdl import verilog

from hwgen.boards.chips import Family

_PRIMITIVES = {
    "ecp5": lattice.lattice_ecp5_trellis_special_overrides,
    "ice40": lattice.lattice_ice40_special_overrides,
}


class LitexBlock:
    """Build the block in `module`, join its signals to Amaranth's with `input` and `output`, and take
    `instance`."""

    def __init__(self, name: str, family: Family = "ecp5") -> None:
        self.name = name
        self.module: Any = migen.Module()
        self._family = family
        self._ports: list[tuple[str, Any, Any]] = []

    def _port(self, direction: str, name: str, outside: Any) -> Any:
        inside = migen.Signal(len(outside), name_override=f"port_{name}")
        self._ports.append((direction, inside, outside))
        return inside

    def input(self, name: str, outside: Any) -> Any:
        return self._port("i", name, outside)

    def output(self, name: str, outside: Any) -> Any:
        return self._port("o", name, outside)

    def pads(self, ports: Mapping[str, tuple[str, Any]]) -> Any:
        """A record of pins, from each one's direction (`i`, `o` or `io`) and Amaranth port."""
        record = migen.Record([])
        for name, (direction, port) in ports.items():
            signal = self._port(direction, name, port)
            record.layout.append((name, len(signal)))
            setattr(record, name, signal)
        return record

    def domain(self, name: str, clock: Any = None, reset: Any = None) -> Any:
        """A clock domain, driven from outside if `clock` is given."""
        domain = migen.ClockDomain(name)
        self.module.clock_domains += domain
        if clock is not None:
            self.module.comb += domain.clk.eq(self.input(f"{name}_clock", clock))
        if reset is not None:
            self.module.comb += domain.rst.eq(self.input(f"{name}_reset", reset))
        return domain

    def instance(self, platform: Any) -> Instance:
        """Adds the block's Verilog to the platform's files."""
        LiteXContext.top = None
        converted = verilog.convert(
            self.module,
            {inside for _, inside, _ in self._ports},
            self.name,
            platform=SimpleNamespace(device=self._family),
            special_overrides=_PRIMITIVES[self._family],
            attr_translate={"keep": ("keep", "true")},
        )
        # The comments carry the date, which would defeat the cache.
        platform.add_file(f"{self.name}.v", re.sub(r"(?m)^//.*\n", "", converted.main_source))
        ports = [(direction, inside.name_override, outside) for direction, inside, outside in self._ports]
        return Instance(self.name, *ports)  # pyright: ignore[reportArgumentType]
