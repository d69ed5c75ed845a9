"""A row of butterflies with their twiddle factors."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.arch.poly.order import Order
from hwgen.arch.poly.ring import powers
from hwgen.arch.poly.twiddles import twiddle_table
from hwgen.rtl.field import Butterfly, delay, register
from hwgen.rtl.poly.parts import split


class Stage(wiring.Component):
    """Works in any one of `orders`. `order`, `inverse` and `beat` come `lead` cycles before their data."""

    # A twiddle takes three cycles to fetch, and its butterfly wants it one cycle after the data.
    lead = 2

    order: Signal
    inverse: Signal
    beat: Signal
    i: Signal
    o: Signal

    def __init__(self, size: NttSize, orders: list[Order]) -> None:
        self.size, self.orders = size, orders
        self.latency = size.field.butterfly_latency("both")
        bits = 2 * size.abreast * size.field.width
        choice = {"order": In(range(len(orders)))} if len(orders) > 1 else {}
        beat = In(range(size.stage_beats))
        super().__init__({**choice, "inverse": In(1), "beat": beat, "i": In(bits), "o": Out(bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        field, abreast = self.size.field, self.size.abreast
        inverse = delay(m, self.inverse, self.lead, "inverse")
        i, o = split(self.i, field.width), split(self.o, field.width)
        for lane, twiddle in enumerate(split(self._fetch(m), field.width)):
            m.submodules[f"butterfly_{lane}"] = butterfly = Butterfly(field, "both", halving=True)
            m.d.comb += [
                butterfly.a.eq(i[lane]),
                butterfly.b.eq(i[abreast + lane]),
                butterfly.w.eq(twiddle),
                butterfly.inverse.eq(inverse),
                o[lane].eq(butterfly.x),
                o[abreast + lane].eq(butterfly.y),
            ]
        return m

    def _fetch(self, m: Module) -> Signal:
        size, width = self.size, self.size.field.width
        root_powers = powers(size.root, 2 * size.degree, size.modulus)
        tables = {
            2 * number + inverse: twiddle_table(size.field, root_powers, order, inverse=inverse)
            for number, order in enumerate(self.orders)
            for inverse in (False, True)
        }
        address = Signal(range(sum(len(table.rows) for table in tables.values())), reset_less=True)
        rows: list[int] = []
        with m.Switch(Cat(self.inverse, self.order) if len(self.orders) > 1 else self.inverse):
            # With the longest first, each table starts at a multiple of its length, so no adder is needed.
            for key, table in sorted(tables.items(), key=lambda item: -len(item[1].rows)):
                start = Const(len(rows) // len(table.rows))
                with m.Case(key):
                    m.d.sync += address.eq(Cat(*(self.beat[bit] for bit in table.beat_bits), start))
                rows += [sum(w << lane * width for lane, w in enumerate(row)) for row in table.rows]
        m.submodules.twiddles = rom = Memory(shape=size.abreast * width, depth=len(rows), init=rows)
        port = rom.read_port()
        m.d.comb += port.addr.eq(address)
        return register(m, port.data, "twiddle")
