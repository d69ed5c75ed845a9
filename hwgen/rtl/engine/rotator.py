"""Blind rotation of a batch: one ring of pipelines, which each accumulator goes round n times."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.layout import ADDRESS_BITS, Layout, round_up
from hwgen.arch.size import MAX_BATCH
from hwgen.rtl.bus.bursts import Request
from hwgen.rtl.engine.accumulators import Accumulators
from hwgen.rtl.engine.dot import Dot
from hwgen.rtl.engine.key_buffer import KeyBuffer
from hwgen.rtl.engine.monomial import Monomial, first_coefficient
from hwgen.rtl.engine.timing import counter, delay_line, position
from hwgen.rtl.engine.transform import Transforms
from hwgen.rtl.engine.turns import Timeline, Turns
from hwgen.rtl.field import add_mod, delay, register
from hwgen.rtl.storage import Ram


class Rotator(wiring.Component):
    """Hardware twin of `tfhe.reference.blind_rotate`, for the first `count` places after `start`.

    While it is `idle`, `load` takes the next `power` of `place`, with `last` set for the body's, and `dump`
    pushes the accumulator of `place`. Times are counted from the start of a turn.
    """

    start: Signal
    count: Signal
    key_address: Signal
    key_request: Any
    key: stream.Interface
    place: Signal
    load: Signal
    last: Signal
    power: Signal
    dump: Signal
    room: Signal
    push: Signal
    word: Signal
    idle: Signal
    busy: Signal
    key_wait: Signal
    turn_wait: Signal

    def __init__(self, layout: Layout) -> None:
        self.params, self.size = params, size = layout.params, layout.size
        field, lanes = size.field(params), size.lanes
        self.slot, self.turn = size.slot_cycles(params), size.turn_cycles(params)
        self._accumulators, self._keys = Accumulators(params, size), KeyBuffer(layout)
        self._monomial = Monomial(params, lanes, Accumulators.LATENCY + 1)
        self._forward = Transforms(field, params.degree, lanes, params.levels, self._monomial.end)
        self._dots = [Dot(field, (params.k + 1) * params.levels) for _ in range(lanes)]
        # The products start as soon as the last polynomial's first digits are stored.
        self._recall = self._forward.end + params.k * self.slot + 1
        products = self._recall + 2 + self._dots[0].latency
        self._inverse = Transforms(field, params.degree, lanes, 1, products, inverse=True)
        self._store = self._inverse.end + 1
        self._turns = Turns(params, size, (self._store + self.turn) // self.slot + 1)
        self.loop_cycles = round_up(self._store, self.slot)
        super().__init__(
            {"start": In(1), "count": In(range(MAX_BATCH + 1)), "key_address": In(ADDRESS_BITS)}
            | {"key_request": Out(Request()), "key": In(stream.Signature(size.bus_bits))}
            | {"place": In(range(size.batch)), "load": In(1), "last": In(1)}
            | {"power": In(range(2 * params.degree)), "dump": In(1), "room": In(1), "push": Out(1)}
            | {"word": Out(params.word_bits), "idle": Out(1), "busy": Out(1)}
            | {"key_wait": Out(1), "turn_wait": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.turns = turns = self._turns
        m.submodules.accumulators = accumulators = self._accumulators
        m.submodules.monomial = monomial = self._monomial
        m.submodules.forward = forward = self._forward
        m.submodules.inverse = inverse = self._inverse
        when = Timeline(m, turns, self.slot)
        m.d.comb += [
            Cat(turns.start, turns.count).eq(Cat(self.start, self.count)),
            Cat(self.idle, self.busy).eq(Cat(turns.idle, turns.active)),
            Cat(self.key_wait, self.turn_wait).eq(Cat(turns.key_wait, turns.turn_wait)),
            Cat(accumulators.dump, accumulators.place, accumulators.room).eq(
                Cat(self.dump, self.place, self.room)
            ),
            Cat(self.push, self.word).eq(Cat(accumulators.push, accumulators.word)),
            accumulators.row.eq(turns.row),
        ]

        power, body = self._powers(m)
        with m.If(when.pulse(monomial.power_time - 1, "power_due")):
            m.d.sync += monomial.power.eq(power)
        m.d.comb += _wire(monomial.i, self._source(m, body))
        for level in range(self.params.levels):
            m.d.comb += _wire(forward.i[level], monomial.o[level])
        m.d.comb += _wire(inverse.i[0], self._multiply(m, when))

        before = delay_line(m, monomial.plain, inverse.end - monomial.plain_time, "before")
        for lane, change in enumerate(inverse.o[0]):
            after = add_mod(before[lane], change, self.params.modulus)
            m.d.comb += accumulators.i[lane].eq(register(m, after, f"after_{lane}"))
        m.d.comb += [
            accumulators.write.eq(when.window(self._store, self.params.k + 1, "storing")),
            accumulators.rewind.eq(when.pulse(self._store + self.turn - 1, "stored", closing=True)),
            # A turn's first read reaches the RAM a cycle after it begins, so just after the first write.
            turns.returned.eq(when.pulse(self._store - Turns.REACTION, "returned")),
        ]
        return m

    def _powers(self, m: Module) -> tuple[Value, Value]:
        """The turn's power and its body's, from a cycle before its accumulator."""
        batch, turns, latency = self.size.batch, self._turns, Accumulators.LATENCY - 1
        masks = Ram(m, "masks", len(self.power), batch * self.params.n, latency)
        bodies = Ram(m, "bodies", len(self.power), batch, latency)
        offset, mask = Signal.like(turns.power), Signal()
        with m.If(self.load):
            m.d.sync += offset.eq(Mux(self.last, 0, offset + batch))
        m.d.sync += mask.eq(self.load & ~self.last)
        masks.write(register(m, offset + self.place, "mask_address"), register(m, self.power, "mask"), mask)
        bodies.write(self.place, self.power, self.load & self.last)
        return masks.read(turns.power), bodies.read(turns.place)

    def _source(self, m: Module, body: Value) -> list[Value]:
        """What is stored, but in the first iteration the test polynomial times X^-body."""
        params, lanes, due = self.params, self.size.lanes, Accumulators.LATENCY
        first, in_body = delay(m, self._turns.first, due, "first"), delay(m, self._turns.body, due, "body")
        coefficient = first_coefficient(position(m, self.slot, (due - 1,), "cycle"), lanes)
        above = (coefficient + body)[exact_log2(self.slot) :]
        words: list[Value] = []
        for lane, stored in enumerate(self._accumulators.o):
            negative = register(m, (above + lane)[exact_log2(lanes)], f"negative_{lane}")
            test = Mux(in_body, Mux(negative, params.modulus - params.half_unit, params.half_unit), 0)
            words.append(register(m, Mux(first, test, stored), f"source_{lane}"))
        return words

    def _multiply(self, m: Module, when: Timeline) -> list[Value]:
        """The transformed digits are kept, and read again for each polynomial of the result."""
        m.submodules.keys = keys = self._keys
        wiring.connect(m, keys.request, wiring.flipped(self.key_request))
        wiring.connect(m, wiring.flipped(self.key), keys.beats)
        recall = when.pulse(self._recall + 2 - KeyBuffer.LATENCY, "recall")
        m.d.comb += [
            Cat(keys.start, keys.address).eq(Cat(self.start, self.key_address)),
            self._turns.loaded.eq(keys.loaded),
            keys.rewind.eq(recall),
            keys.advance.eq(when.pulse(self._recall, "key_taken", closing=True)),
            keys.release.eq(when.pulse(self._recall + self.turn, "key_done", closing=True)),
        ]

        bits, arrival, word = exact_log2(self.slot), self._forward.end, self.params.word_bits
        write_bank, read_bank = Signal(), Signal()
        m.d.sync += write_bank.eq(write_bank ^ when.pulse(arrival - 1, "arrival"))
        m.d.sync += read_bank.eq(read_bank ^ recall)
        writing = Cat(counter(m, bits, [(arrival, 0)], "writing"), write_bank)
        reading = Cat(counter(m, bits, [(self._recall, 0)], "reading"), read_bank)
        digits = Cat(Cat(level) for level in self._forward.o)
        kept = []
        for polynomial in range(self.params.k + 1):
            ram = Ram(m, f"digits_{polynomial}", len(digits), 2 * self.slot)
            ram.write(writing, digits, when.window(arrival + polynomial * self.slot, 1, f"keep_{polynomial}"))
            row = ram.read(reading)
            kept += [row.word_select(index, word) for index in range(len(digits) // word)]

        factors = [keys.row.word_select(index, word) for index in range(len(kept))]
        for lane, dot in enumerate(self._dots):
            m.submodules[f"dot_{lane}"] = dot
            mine = slice(lane, None, self.size.lanes)
            m.d.comb += _wire(dot.a, kept[mine]) + _wire(dot.b, factors[mine])
        return [dot.y for dot in self._dots]


def _wire(ports: Sequence[Signal], values: Sequence[Value]) -> list:
    return [port.eq(value) for port, value in zip(ports, values, strict=True)]
