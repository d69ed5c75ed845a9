"""An Amaranth component as Verilog-2005."""

from amaranth import Value
from amaranth.back import verilog
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring


def to_verilog(component: wiring.Component, name: str) -> str:
    """All of a design's modules as one text. A port's name is its path joined by `_`, as `i_payload`."""
    ports = {
        "_".join(map(str, path)): (
            Value.cast(value),
            PortDirection.Input if member.flow == wiring.In else PortDirection.Output,
        )
        for path, member, value in component.signature.flatten(component)
    }
    return verilog.convert(component, name, ports=ports, emit_src=False, strip_internal_attrs=True)
