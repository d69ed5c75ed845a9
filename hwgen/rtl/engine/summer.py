"""The engine's working ciphertext: weighted sums of wires and of samples, a word a cycle."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.instructions import Op
from hwgen.arch.layout import Layout
from hwgen.rtl.engine.instruction import INSTRUCTION, is_op
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import Ram


class Summer(wiring.Component):
    """Makes one pass over the sum for each `start`. `instruction` is steady from two cycles before.

    ADD and TAP take a `word` whenever `arrives` is set. The instructions that move the sum clear it, and
    while there is `room` they `give` its words as `result`. `inside` is clear for padding, and `body` marks
    the last word that is not.
    """

    start: Signal
    instruction: data.View
    arrives: Signal
    word: Signal
    room: Signal
    give: Signal
    result: Signal
    inside: Signal
    body: Signal
    busy: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.depth = max(layout.long_words, layout.short_words)
        word = layout.params.word_bits
        super().__init__(
            {
                "start": In(1),
                "instruction": In(INSTRUCTION),
                "arrives": In(1),
                "word": In(word),
                "room": In(1),
            }
            | {"give": Out(1), "result": Out(word), "inside": Out(1), "body": Out(1), "busy": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, layout, now = self.layout.params, self.layout, self.instruction
        tap = register(m, is_op(now, Op.TAP), "tap")
        offset = register(m, is_op(now, Op.OFFSET), "offset")
        fetches = register(m, is_op(now, Op.ADD, Op.TAP), "fetches")
        moves = register(m, ~is_op(now, Op.ADD, Op.TAP, Op.OFFSET), "moves")
        short = register(m, now.short & ~is_op(now, Op.TAP, Op.DIGITS) | is_op(now, Op.POWERS), "short")
        body = register(m, Mux(short, params.n, params.long_dimension), "body")
        words = Mux(tap, layout.accumulator_words, Mux(short, layout.short_words, layout.long_words))

        index = Signal(range(max(self.depth, layout.accumulator_words)), reset_less=True)
        more = Signal.like(index, reset_less=True)
        running, steps = Signal(), Signal(4)
        step = running & Mux(fetches, self.arrives, self.room)
        with m.If(self.start):
            m.d.sync += [running.eq(1), index.eq(Mux(offset, body, 0))]
            m.d.sync += more.eq(Mux(offset, 0, Mux(is_op(now, Op.CLEAR), self.depth, words) - 1))
        with m.Elif(step):
            m.d.sync += [running.eq(more != 0), index.eq(index + 1), more.eq(more - 1)]
        m.d.sync += steps.eq(Cat(step, steps))

        target, wraps = self._sample(index)
        address = register(m, Mux(tap, target, index), "address")
        negate = delay(m, ~offset & (now.negate ^ tap & wraps), 2, "negate")
        term = delay(m, Mux(offset, now.value, self.word)[: params.word_bits], 2, "term")
        inside, at_body = delay(m, address <= body, 2, "inside"), delay(m, address == body, 2, "at_body")

        # A short sum wraps at a power of two, as a torus does. Only its low bits are ever used.
        modulus = Const(0) if params.torus else Mux(short, 0, params.modulus)
        term = register(m, Mux(negate, modulus - term, term)[: params.word_bits], "signed_term")
        ram = Ram(m, "sum", params.word_bits, self.depth)
        old = ram.read(address)
        total = old + term
        over = (total - modulus)[: params.word_bits + 1]
        new = register(m, Mux(moves, 0, Mux(over[-1], total, over))[: params.word_bits], "new")
        ram.write(delay(m, address, 3, "written"), new, steps[3] & register(m, inside | moves, "kept"))

        m.d.comb += [self.give.eq(steps[2] & moves), self.result.eq(old), self.busy.eq(running | steps.any())]
        m.d.comb += [self.inside.eq(inside), self.body.eq(at_body)]
        return m

    def _sample(self, index: Value) -> tuple[Value, Value]:
        """Where a word of a dumped accumulator goes, and whether it changes sign.

        Coefficient c of a mask is word j - c of sample j. The body's others fall past the end.
        """
        params = self.layout.params
        bits, slot_bits = exact_log2(params.degree), exact_log2(params.slots)
        coefficient = index[:bits].rotate_right(max(1, exact_log2(self.layout.size.lanes)))
        word = Cat(Const(0, bits - slot_bits), self.instruction.index[:slot_bits]) - coefficient
        return Cat(word[:bits], index[bits:]), word[bits]
