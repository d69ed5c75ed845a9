"""Blind rotation of a batch: one ring of pipelines, which each accumulator goes round n times."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.layout import Layout, round_up
from hwgen.arch.size import MAX_BATCH
from hwgen.rtl.bus.bursts import Request, Transfer
from hwgen.rtl.delays import delay_line
from hwgen.rtl.engine import words as modular
from hwgen.rtl.engine.accumulators import Accumulators
from hwgen.rtl.engine.dot import Dot
from hwgen.rtl.engine.key_buffer import KeyBuffer
from hwgen.rtl.engine.mask_source import Draws, draws
from hwgen.rtl.engine.monomial import Monomial, first_coefficient
from hwgen.rtl.engine.resets import ResetChain
from hwgen.rtl.engine.table_loader import TableLoader
from hwgen.rtl.engine.timing import counter, position
from hwgen.rtl.engine.torus import ToTorus
from hwgen.rtl.engine.transform import Transforms
from hwgen.rtl.engine.turns import Timeline, Turns
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import Ram
from hwgen.rtl.values import split


class Rotator(wiring.Component):
    """Hardware twin of `tfhe.reference.blind_rotate`, for the first `count` places after `start`.

    While it is `idle`, `load` takes the next `power` of `place`, with `last` set for the body's. After that,
    `table` takes the place's own test polynomial from the words that arrive, and is `loading` meanwhile.
    `dump` pushes the accumulator of `place`. Times are counted from the start of a turn.
    """

    start: Signal
    count: Signal
    key_address: Signal
    key_request: Transfer
    key: stream.Interface
    draws: Draws
    place: Signal
    load: Signal
    last: Signal
    power: Signal
    table: Signal
    arrives: Signal
    table_word: Signal
    loading: Signal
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
        self.fields, lanes = size.fields(params), size.lanes
        self.interval, self.turn = size.interval(params), size.turn_cycles(params)
        self._accumulators, self._keys = Accumulators(params, size), KeyBuffer(layout)
        self._monomial = Monomial(params, self.fields, lanes, Accumulators.LATENCY + 1)
        self._forward = Transforms(self.fields, params.degree, lanes, params.levels, self._monomial.end)
        # The products start as soon as the last polynomial's first digits are stored.
        self._recall = self._forward.end + params.k * self.interval + 1
        products = self._recall + 2 + self.fields.dot_latency((params.k + 1) * params.levels)
        self._inverse = Transforms(self.fields, params.degree, lanes, 1, products, inverse=True)
        self._store = self._inverse.end + self.fields.torus_latency(params) + 1
        stored = self._store + Accumulators.WRITE_LATENCY
        self._turns = Turns(params, size, (stored + self.turn) // self.interval + 1)
        self.loop_cycles = round_up(stored, self.interval)
        super().__init__(
            {"start": In(1), "count": In(range(MAX_BATCH + 1)), "key_address": In(layout.size.address_bits)}
            | {"key_request": Out(Request(layout.size)), "key": In(stream.Signature(size.bus_bits))}
            | {
                "place": In(range(size.batch)),
                "load": In(1),
                "last": In(1),
                "power": In(range(2 * params.degree)),
            }
            | {"table": In(1), "arrives": In(1), "table_word": In(params.word_bits), "loading": Out(1)}
            | {"dump": In(1), "room": In(1), "push": Out(1), "word": Out(params.word_bits)}
            | {"idle": Out(1), "busy": Out(1), "key_wait": Out(1), "turn_wait": Out(1)}
            | ({"draws": Out(draws(1))} if size.seeded else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params = self.params
        m.submodules.turns = turns = self._turns
        m.submodules.monomial = monomial = self._monomial
        m.submodules.forward = forward = self._forward
        m.submodules.inverse = inverse = self._inverse
        accumulators, resets = self._accumulators, ResetChain(m)
        resets.add("accumulators", accumulators, 1)
        resets.add("keys", self._keys, 2)
        when = Timeline(m, turns, self.interval)
        m.d.comb += [
            turns.start.eq(self.start),
            turns.count.eq(self.count),
            self.idle.eq(turns.idle),
            self.busy.eq(turns.active),
            self.key_wait.eq(turns.key_wait),
            self.turn_wait.eq(turns.turn_wait),
            accumulators.dump.eq(self.dump),
            accumulators.place.eq(self.place),
            accumulators.room.eq(self.room),
            accumulators.row.eq(turns.row),
            self.push.eq(accumulators.push),
            self.word.eq(accumulators.word),
        ]

        power, body = self._powers(m)
        with m.If(when.pulse(monomial.power_time - 1, "power_due")):
            m.d.sync += monomial.power.eq(power)
        _wire(m, monomial.i, self._source(m, body))
        for level in range(params.levels):
            _wire(m, forward.i[level], monomial.o[level])
        _wire(m, inverse.i[0], self._multiply(m, when))

        before = delay_line(m, Cat(monomial.plain), self._store - 1 - monomial.plain_time, "before")
        for lane, word in enumerate(split(before, params.word_bits)):
            m.submodules[f"to_torus_{lane}"] = change = ToTorus(params, self.fields)
            m.d.comb += change.i.eq(inverse.o[0][lane])
            m.d.comb += accumulators.i[lane].eq(
                register(m, modular.add(params, word, change.o), f"after_{lane}")
            )
        stored = self._store + Accumulators.WRITE_LATENCY
        m.d.comb += [
            accumulators.write.eq(when.window(self._store, params.k + 1, "storing")),
            accumulators.rewind.eq(when.pulse(self._store + self.turn - 1, "stored", closing=True)),
            # A turn's first read reaches the RAM a cycle after it begins, so just after the first write.
            turns.returned.eq(when.pulse(stored - Turns.REACTION, "returned")),
        ]
        return m

    def _powers(self, m: Module) -> tuple[Value, Value]:
        """The turn's power and its body's, from a cycle before its accumulator."""
        batch, turns, latency = self.size.batch, self._turns, Accumulators.LATENCY - 1
        masks = Ram(m, "masks", len(self.power), batch * self.params.n, latency, self.size.ultra)
        bodies = Ram(m, "bodies", len(self.power), batch, latency)
        offset, mask = Signal.like(turns.power), Signal()
        with m.If(self.load):
            m.d.sync += offset.eq(Mux(self.last, 0, offset + batch))
        m.d.sync += mask.eq(self.load & ~self.last)
        masks.write(register(m, offset + self.place, "mask_address"), register(m, self.power, "mask"), mask)
        bodies.write(self.place, self.power, self.load & self.last)
        return masks.read(turns.power), bodies.read(turns.place)

    def _tables(self, m: Module) -> Value:
        """Whether the turn's place has a test polynomial of its own, which is then its stored body."""
        if not self.size.sum_lanes:
            return Const(0)
        m.submodules.table_loader = loader = TableLoader(self.params, self.size)
        accumulators, own = self._accumulators, Signal(self.size.batch, reset_less=True)
        with m.If(self.load):
            m.d.sync += loader.power.eq(self.power)
        with m.If(self.load | self.table):
            m.d.sync += own.bit_select(self.place, 1).eq(self.table)
        m.d.comb += [
            loader.start.eq(self.table),
            loader.arrives.eq(self.arrives),
            loader.word.eq(self.table_word),
            self.loading.eq(loader.busy),
            accumulators.load.eq(loader.write),
            accumulators.table_row.eq(loader.row),
        ]
        _wire(m, accumulators.table, loader.o)
        return own.bit_select(self._turns.place, 1)

    def _source(self, m: Module, body: Value) -> list[Value]:
        """What is stored, but in the first iteration no masks, and the test polynomial times X^-body."""
        params, turns, lanes, due = self.params, self._turns, self.size.lanes, Accumulators.LATENCY
        made = delay(m, turns.first & ~(turns.body & self._tables(m)), due, "made")
        in_body = delay(m, turns.body, due, "body")
        coefficient = first_coefficient(position(m, self.interval, (due - 1,), "cycle"), lanes)
        above = (coefficient + body)[exact_log2(self.interval) :]
        words: list[Value] = []
        for lane, stored in enumerate(self._accumulators.o):
            negative = register(m, (above + lane)[exact_log2(lanes)], f"negative_{lane}")
            test = Mux(in_body, Mux(negative, params.modulus - params.half_unit, params.half_unit), 0)
            words.append(register(m, Mux(made, test, stored), f"source_{lane}"))
        return words

    def _key_rows(self, m: Module, when: Timeline) -> Value:
        """The key's words for the products, which begin two cycles after the digits are recalled."""
        keys = self._keys
        wiring.connect(m, keys.request, wiring.flipped(self.key_request))
        wiring.connect(m, wiring.flipped(self.key), keys.beats)
        if self.size.seeded:
            wiring.connect(m, keys.draws, wiring.flipped(self.draws))
        m.d.comb += [
            keys.start.eq(self.start),
            keys.address.eq(self.key_address),
            self._turns.loaded.eq(keys.loaded),
            keys.rewind.eq(when.pulse(self._recall + 2 - keys.latency, "key_due")),
            keys.advance.eq(when.pulse(self._recall, "key_taken", closing=True)),
            keys.release.eq(when.pulse(self._recall + self.turn, "key_done", closing=True)),
        ]
        return keys.row

    def _multiply(self, m: Module, when: Timeline) -> list[Value]:
        """The transformed digits are kept, and read again for each polynomial of the result."""
        fields, lanes = self.fields, self.size.lanes
        bits, arrival = exact_log2(self.interval), self._forward.end
        write_bank, read_bank = Signal(), Signal()
        m.d.sync += write_bank.eq(write_bank ^ when.pulse(arrival - 1, "arrival"))
        m.d.sync += read_bank.eq(read_bank ^ when.pulse(self._recall - 1, "recall"))
        writing = Cat(counter(m, bits, [(arrival, 0)], "writing"), write_bank)
        reading = Cat(counter(m, bits, [(self._recall, 0)], "reading"), read_bank)
        digits = Cat(Cat(level) for level in self._forward.o)
        kept = []
        for polynomial in range(self.params.k + 1):
            ram = Ram(m, f"digits_{polynomial}", len(digits), 2 * self.interval)
            keep = when.window(arrival + polynomial * self.interval, 1, f"keep_{polynomial}")
            ram.write(writing, digits, keep)
            kept += split(ram.read(reading), fields.width)

        factors, terms = split(self._key_rows(m, when), fields.width), len(kept) // lanes
        results = []
        for lane in range(lanes):
            residues = []
            for prime, (field, place) in enumerate(zip(fields.each, fields.places, strict=True)):
                m.submodules[f"dot_{lane}_{prime}"] = dot = Dot(field, terms)
                _wire(m, dot.a, [word[place] for word in kept[lane::lanes]])
                _wire(m, dot.b, [word[place] for word in factors[lane::lanes]])
                residues.append(
                    delay(m, dot.y, fields.dot_latency(terms) - dot.latency, f"padded_{lane}_{prime}")
                )
            results.append(Cat(residues))
        return results


def _wire(m: Module, ports: Sequence[Signal], values: Sequence[Value]) -> None:
    m.d.comb += [port.eq(value) for port, value in zip(ports, values, strict=True)]
