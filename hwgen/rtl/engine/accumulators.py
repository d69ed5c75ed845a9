"""The accumulators of a batch, and the way out for finished ones."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.size import EngineSize
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import DEEP_LATENCY, Ram
from hwgen.rtl.values import pick, split
from hwgen.tfhe.params import Params


class Accumulators(wiring.Component):
    """`o` is `row`, `LATENCY` cycles later. Rows are written in order, from the first again after `rewind`.

    `dump` pushes the words of `place`, in the order that they are stored, as fast as there is `room`.
    `load` writes `table` to row `table_row` of that place's body. A write takes `WRITE_LATENCY` cycles.
    `place` is steady from two cycles before either.
    """

    LATENCY, WRITE_LATENCY = 1 + DEEP_LATENCY, 1

    row: Signal
    o: list[Signal]
    write: Signal
    rewind: Signal
    i: list[Signal]
    load: Signal
    table_row: Signal
    table: list[Signal]
    dump: Signal
    place: Signal
    room: Signal
    push: Signal
    word: Signal

    def __init__(self, params: Params, size: EngineSize) -> None:
        self.polynomials, self.rows = params.k + 1, size.turn_cycles(params)
        self.depth, self.ultra = size.batch * self.rows, size.ultra
        word = params.word_bits
        super().__init__(
            {"row": In(range(self.depth)), "o": Out(word).array(size.lanes)}
            | {"write": In(1), "rewind": In(1), "i": In(word).array(size.lanes)}
            | {
                "load": In(1),
                "table_row": In(range(size.interval(params))),
                "table": In(word).array(size.lanes),
            }
            | {
                "dump": In(1),
                "place": In(range(size.batch)),
                "room": In(1),
                "push": Out(1),
                "word": Out(word),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lane_bits = exact_log2(len(self.i))
        cursor = Signal(len(self.row) + lane_bits, reset_less=True)
        more = Signal(range(self.rows << lane_bits), reset_less=True)
        dumping, pushes = Signal(), Signal(self.LATENCY + 1)
        step = dumping & self.room
        # By shifts, since synthesis would spend a DSP on a product.
        shifts = [bit for bit in range(self.polynomials.bit_length()) if self.polynomials >> bit & 1]
        first = register(m, sum((self.place << bit for bit in shifts), Const(0)), "first_polynomial")
        with m.If(self.dump):
            m.d.sync += cursor.eq(first << len(self.table_row) + lane_bits)
            m.d.sync += [more.eq((self.rows << lane_bits) - 1), dumping.eq(1)]
        with m.Elif(step):
            m.d.sync += [cursor.eq(cursor + 1), more.eq(more - 1), dumping.eq(more != 0)]

        filling = Signal.like(self.row)
        m.d.sync += filling.eq(Mux(self.rewind, 0, filling + self.write))
        ram = Ram(m, "rows", len(Cat(self.i)), self.depth, DEEP_LATENCY, self.ultra)
        table_row = Cat(self.table_row, register(m, first + self.polynomials - 1, "body_polynomial"))
        writes = Signal()
        m.d.sync += writes.eq(self.write | self.load)
        address = register(m, Mux(self.load, table_row[: len(filling)], filling), "written_row")
        ram.write(address, register(m, Mux(self.load, Cat(self.table), Cat(self.i)), "written"), writes)
        row = ram.read(register(m, Mux(dumping, cursor[lane_bits:], self.row), "address"))
        lane = delay(m, cursor[:lane_bits], self.LATENCY, "lane")
        m.d.sync += pushes.eq(Cat(step, pushes))
        m.d.comb += [Cat(self.o).eq(row), self.push.eq(pushes[-1])]
        m.d.comb += self.word.eq(register(m, pick(lane, split(row, len(self.word))), "dumped"))
        return m
