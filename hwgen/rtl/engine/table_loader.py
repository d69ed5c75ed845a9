"""A gate's own test polynomial, on its way from memory to the accumulator."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.size import EngineSize
from hwgen.rtl.engine import words as modular
from hwgen.rtl.field import register
from hwgen.tfhe.params import Params


class TableLoader(wiring.Component):
    """After `start`, takes N words in the accumulators' order, and gives their polynomial times X^-`power`.

    A row's coefficients are N / lanes apart, and stay so: they only change lanes and signs. So each row
    that comes in is one `row` to `write`.
    """

    start: Signal
    power: Signal
    arrives: Signal
    word: Signal
    busy: Signal
    write: Signal
    row: Signal
    o: list[Signal]

    def __init__(self, params: Params, size: EngineSize) -> None:
        self.params = params
        super().__init__(
            {"start": In(1), "power": In(range(2 * params.degree)), "arrives": In(1)}
            | {"word": In(params.word_bits), "busy": Out(1), "write": Out(1)}
            | {"row": Out(range(size.interval(params))), "o": Out(params.word_bits).array(size.lanes)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lane_bits = exact_log2(len(self.o))
        index, taken, row_end = Signal(range(self.params.degree)), Signal(), Signal()
        step = self.busy & self.arrives
        with m.If(self.start):
            m.d.sync += self.busy.eq(1)
        with m.Elif(step):
            m.d.sync += [index.eq(index + 1), self.busy.eq(~index.all())]
        m.d.sync += [taken.eq(step), row_end.eq(step & index[:lane_bits].all()), self.write.eq(row_end)]

        turn = max(1, lane_bits)
        moved = register(m, (index.rotate_right(turn) - self.power)[: len(self.power)], "moved")
        word = modular.negate_if(self.params, moved[-1], register(m, self.word, "word"))
        place = moved[:-1].rotate_left(turn)
        m.d.comb += self.row.eq(register(m, place[lane_bits:], "row"))
        for lane, port in enumerate(self.o):
            held = Signal.like(port, name=f"held_{lane}", reset_less=True)
            with m.If(taken & (place[:lane_bits] == lane)):
                m.d.sync += held.eq(word)
            m.d.comb += port.eq(held)
        return m
