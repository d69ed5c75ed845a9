"""Twiddle factors: read from a ROM, or generated as the product of what two small ROMs hold."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.arch.poly.twiddles import TwiddleTable
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.arithmetic import constant_for, multiply
from hwgen.rtl.values import pick, split

_ROM_LATENCY = 3


class TwiddleSource(wiring.Component):
    """`w` has a multiplier's factor for each lane of `tables[table]`, `size.twiddle_latency` cycles later."""

    table: Signal
    limb: Signal
    beat: Signal
    w: Signal

    def __init__(self, size: NttSize, tables: Sequence[TwiddleTable], beats: int) -> None:
        self.size, self.tables = size, tables
        choice = {"table": In(range(len(tables))), "limb": In(range(size.limbs)), "beat": In(range(beats))}
        super().__init__({**choice, "w": Out(tables[0].lanes * size.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = self.size
        if size.twiddles == "stored":
            m.d.comb += self.w.eq(self._read(m, self.tables, "twiddles"))
            return m
        fine, coarse = zip(*(table.factors() for table in self.tables), strict=True)
        shared, limb = self._read(m, coarse, "coarse_twiddles"), delay(m, self.limb, _ROM_LATENCY, "limb")
        lanes = enumerate(split(self._read(m, fine, "fine_twiddles"), size.width))
        products = [multiply(m, size.arithmetic, limb, w, shared, f"multiplier_{lane}") for lane, w in lanes]
        m.d.comb += self.w.eq(Cat(products))
        return m

    def _read(self, m: Module, tables: Sequence[TwiddleTable], name: str) -> Value:
        size, arithmetic = self.size, self.size.arithmetic
        # With the longest first, each table starts at a multiple of its length, so needs no adder.
        longest_first = sorted(range(len(tables)), key=lambda number: -tables[number].depth)
        addresses, depth = {}, 0
        for number in longest_first:
            table = tables[number]
            addresses[number] = Cat(
                *(self.beat[bit] for bit, _ in table.beat_steps), Const(depth // table.depth)
            )
            depth += table.depth
        rows = [
            sum(arithmetic.factor(w, limb) << lane * size.width for lane, w in enumerate(row))
            for limb, (root, modulus) in enumerate(zip(size.roots, arithmetic.moduli, strict=True))
            for number in longest_first
            for row in tables[number].rows(root, modulus)
        ]
        m.submodules[name] = rom = Memory(
            shape=tables[0].lanes * size.width, depth=max(2, len(rows)), init=rows
        )
        port = rom.read_port()
        address = pick(self.table, [addresses[number] for number in range(len(tables))])
        if size.limbs > 1:
            address += constant_for(self.limb, range(0, len(rows), depth), len(port.addr))
        m.d.comb += port.addr.eq(register(m, address[: len(port.addr)], f"{name}_address"))
        return register(m, port.data, f"{name}_row")
