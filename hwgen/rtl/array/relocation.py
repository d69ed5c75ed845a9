"""From an engine's own addresses to the bus's."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.array.registers import BUS_ADDRESS_BITS
from hwgen.arch.layout import Layout
from hwgen.rtl.bus.axi import axi_signature
from hwgen.rtl.field import register


class Relocation(wiring.Component):
    """Adds `keys` to an address inside the keys, and `beyond` to any other.

    A burst lies on one side, since the keys end at a multiple of its size. An address takes three cycles,
    fewer than any burst of data does.
    """

    i: wiring.PureInterface
    o: wiring.PureInterface
    keys: Signal
    beyond: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout, size = layout, layout.size
        super().__init__(
            {
                "i": In(axi_signature(size.bus_bits, size.address_bits)),
                "o": Out(axi_signature(size.bus_bits, BUS_ADDRESS_BITS)),
                "keys": In(BUS_ADDRESS_BITS),
                "beyond": In(BUS_ADDRESS_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        held = [channel + name for channel in ("ar", "aw") for name in ("addr", "len", "valid", "ready")]
        for name, member in self.o.signature.members.items():
            inner, outer = getattr(self.i, name), getattr(self.o, name)
            if name not in held:
                m.d.comb += outer.eq(inner) if member.flow == Out else inner.eq(outer)
        for channel in ("ar", "aw"):
            self._relocate(m, channel)
        return m

    def _relocate(self, m: Module, channel: str) -> None:
        address, length, valid, ready, bus_address, bus_length, bus_valid, bus_ready = (
            getattr(side, channel + name)
            for side in (self.i, self.o)
            for name in ("addr", "len", "valid", "ready")
        )
        taken = Signal(len(address) + len(length) + 1, name=f"{channel}_taken", reset_less=True)
        adding = Signal(name=f"{channel}_adding")
        with m.If(ready):
            m.d.sync += taken.eq(Cat(address, length, address < self.layout.keys_bytes))
        m.d.comb += ready.eq(~adding & ~bus_valid)
        m.d.sync += [adding.eq(valid & ready), bus_valid.eq(adding | bus_valid & ~bus_ready)]
        moved = taken[: len(address)] + Mux(taken[-1], self.keys, self.beyond)
        m.d.comb += bus_address.eq(register(m, moved[:BUS_ADDRESS_BITS], f"{channel}_moved"))
        m.d.comb += bus_length.eq(taken[len(address) : -1])
