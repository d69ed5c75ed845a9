"""The key switch of a batch, a block of words at a time, so that each row of the key is needed once."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.layout import WORD_BYTES, Layout
from hwgen.arch.size import MAX_BATCH
from hwgen.rtl.bus.bursts import Request, Transfer
from hwgen.rtl.bus.unpack import Unpacker
from hwgen.rtl.engine.mask_source import Draws, draws
from hwgen.rtl.engine.switch_digits import SwitchDigits
from hwgen.rtl.engine.switch_rows import SwitchRows
from hwgen.rtl.engine.switch_sums import SwitchSums
from hwgen.rtl.field import delay, register
from hwgen.rtl.values import pick, split

CHOICE_BITS_A_CYCLE = 3


class KeySwitch(wiring.Component):
    """Hardware twin of `tfhe.reference.key_switch`.

    It takes long ciphertexts, each for a `place`. After `start` it reads `key`, and writes the results of
    the first `count` places one after another from `address`. A seeded engine reads only the key's bodies,
    and `draws` its masks. Any other reads all of it, negated.
    """

    place: Signal
    take: Signal
    body: Signal
    long_word: Signal
    start: Signal
    count: Signal
    address: Signal
    key: stream.Interface
    draws: Draws
    request: Transfer
    room: Signal
    push: Signal
    word: Signal
    busy: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        params, size = layout.params, layout.size
        super().__init__(
            {"place": In(range(size.batch)), "take": In(1), "body": In(1), "long_word": In(params.word_bits)}
            | {"start": In(1), "count": In(range(MAX_BATCH + 1)), "address": In(layout.size.address_bits)}
            | {
                "key": In(stream.Signature(size.bus_bits)),
                "request": Out(Request(layout.size)),
                "room": In(1),
            }
            | {"push": Out(1), "word": Out(params.ks_bits), "busy": Out(1)}
            | ({"draws": Out(draws(params.ks_bits))} if size.seeded else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, params, size = self.layout, self.layout.params, self.layout.size
        m.submodules.digits = digits = SwitchDigits(params, size)
        m.submodules.sums = sums = SwitchSums(params, size)
        place, block = Signal(range(size.batch)), Signal(range(layout.switch_blocks))
        column, item = Signal(range(size.switch_lanes)), digits.o.payload
        has_row, row = self._rows(m, digits.start, block, digits.o.valid & item.row_end)
        m.d.sync += digits.last_place.eq(self.count - 1)
        m.d.comb += [
            digits.place.eq(self.place),
            digits.take.eq(self.take),
            digits.body.eq(self.body),
            digits.word.eq(self.long_word),
            digits.body_place.eq(place),
            digits.o.ready.eq(has_row),
            sums.add.eq(digits.o.valid & has_row),
            sums.first.eq(item.first),
            sums.digit.eq(item.digit),
            sums.place.eq(place),
            sums.row.eq(row),
            self.request.more.eq(size.switch_run // size.beat_words - 1),
        ]

        # The addresses of the block's first word in the first result, and in this place's.
        corner, result = (
            Signal(self.layout.size.address_bits, name=name, reset_less=True) for name in ("corner", "result")
        )
        emit = Signal()
        with m.FSM() as fsm:
            with m.State("idle"):
                m.d.sync += [block.eq(0), corner.eq(self.address)]
                with m.If(self.start):
                    m.next = "open"
            with m.State("open"):
                m.d.sync += [result.eq(corner), corner.eq(corner + size.switch_lanes * WORD_BYTES)]
                m.next = "accumulate"
            with m.State("accumulate"), m.If(sums.add):
                m.d.sync += place.eq(Mux(item.row_end, 0, place + 1))
                with m.If(item.end):
                    m.next = "drain"
            with m.State("drain"):
                m.next = "aim"
            with m.State("aim"):
                m.d.sync += self.request.address.eq(result + column * WORD_BYTES)
                m.next = "request"
            with m.State("request"):
                m.d.comb += self.request.valid.eq(1)
                with m.If(self.request.ready):
                    m.next = "emit"
            with m.State("emit"), m.If(self.room):
                m.d.comb += emit.eq(1)
                m.d.sync += column.eq(column + 1)
                with m.If(column == size.switch_lanes - 1):
                    m.next = "advance"
                with m.Elif(column[: exact_log2(size.switch_run)].all()):
                    m.next = "aim"
            with m.State("advance"):
                m.d.sync += [column.eq(0), place.eq(place + 1), result.eq(result + layout.short_bytes)]
                m.next = "aim"
                with m.If(place == digits.last_place):
                    m.d.sync += [place.eq(0), block.eq(block + 1)]
                    m.next = "open"
                    with m.If(block == layout.switch_blocks - 1):
                        m.next = "idle"

        body_block, body_column = divmod(params.n, size.switch_lanes)
        body = Mux((block == body_block) & (column == body_column), digits.rounded_body, 0)
        self._emit(m, emit, column, split(sums.o, params.ks_bits), body)
        m.d.sync += [digits.start.eq(fsm.ongoing("open")), self.busy.eq(self.start | ~fsm.ongoing("idle"))]
        return m

    def _rows(self, m: Module, start: Value, block: Value, used: Value) -> tuple[Value, Value]:
        """Whether a row of the key is there, and a cycle later the row."""
        m.submodules.stored = stored = Unpacker(self.layout.switch_key)
        wiring.connect(m, wiring.flipped(self.key), stored.i)
        if not self.layout.size.seeded:
            m.d.comb += stored.o.ready.eq(used)
            return stored.o.valid, register(m, stored.o.payload, "row")
        m.submodules.drawn = drawn = SwitchRows(self.layout)
        wiring.connect(m, stored.o, drawn.bodies)
        wiring.connect(m, drawn.draws, wiring.flipped(self.draws))
        m.d.comb += [
            drawn.start.eq(start),
            drawn.block.eq(block),
            drawn.count.eq(self.count),
            drawn.used.eq(used),
        ]
        return drawn.valid, drawn.row

    def _emit(self, m: Module, emit: Value, column: Value, words: list[Value], body: Value) -> None:
        choices = split(column, CHOICE_BITS_A_CYCLE)
        for stage, choice in enumerate(choices):
            choice, step = delay(m, choice, stage, f"choice_{stage}"), 1 << len(choice)
            groups = (words[first : first + step] for first in range(0, len(words), step))
            words = [register(m, pick(choice, group), f"picked_{stage}") for group in groups]
        body, pushes = delay(m, body, len(choices), "body"), Signal(len(choices) + 1)
        word = body - words[0] if self.layout.size.seeded else body + words[0]
        m.d.sync += pushes.eq(Cat(emit, pushes))
        m.d.comb += [self.word.eq(register(m, word[: len(body)], "short_word")), self.push.eq(pushes[-1])]
