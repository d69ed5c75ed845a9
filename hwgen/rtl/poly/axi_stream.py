"""AXI4-Stream ports for a core or an accelerator."""

from amaranth import Cat, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.rtl.poly.accelerator import Accelerator
from hwgen.rtl.poly.core import NttCore
from hwgen.rtl.values import split

PORT_NAMES = {"instructions": "s_axis_program", "i": "s_axis", "o": "m_axis"}


class AxiStreamTop(wiring.Component):
    """Each stream's fields become `tdata`, `tuser` and `tlast`, and each lane grows to its `lane_bits`."""

    def __init__(self, core: NttCore | Accelerator) -> None:
        self.core = core
        ports = {}
        for name, member in core.signature.members.items():
            fields = {field: part.width for field, part in getattr(core, name).payload.shape()}
            if name != "instructions":
                fields["data"] = core.framing.lanes * core.framing.lane_bits
            signals = {f"t{field}": Out(bits) for field, bits in fields.items()}
            ports[PORT_NAMES[name]] = member.flow(
                wiring.Signature({**signals, "tvalid": Out(1), "tready": In(1)})
            )
        super().__init__(ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        width, lane_bits = core.framing.width, core.framing.lane_bits
        for name, member in core.signature.members.items():
            inner, outer = getattr(core, name), getattr(self, PORT_NAMES[name])
            pairs: list[tuple[Value, Value]] = [(inner.valid, outer.tvalid)]
            for field, _ in inner.payload.shape():
                wire = getattr(outer, f"t{field}")
                if field == "data" and name != "instructions":
                    wire = Cat(lane[:width] for lane in split(wire, lane_bits))
                pairs.append((inner.payload[field], wire))
            if member.flow == In:
                m.d.comb += [outer.tready.eq(inner.ready), *(inside.eq(outside) for inside, outside in pairs)]
            else:
                m.d.comb += [inner.ready.eq(outer.tready), *(outside.eq(inside) for inside, outside in pairs)]
        return m
