"""The key switch of a batch, a block of words at a time, so that each row of the key is read once."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.arch.layout import ADDRESS_BITS, WORD_BYTES, Layout
from hwgen.arch.size import MAX_BATCH
from hwgen.rtl.bus.bursts import Request
from hwgen.rtl.bus.unpack import Unpacker
from hwgen.rtl.engine.switch_digits import SwitchDigits
from hwgen.rtl.field import register


class KeySwitch(wiring.Component):
    """Hardware twin of `tfhe.reference.key_switch`, given the key negated.

    It takes long ciphertexts, each for a `place`. After `start` it reads the whole `key`, and writes
    the results of the first `count` places one after another from `address`.
    """

    place: Signal
    take: Signal
    body: Signal
    long_word: Signal
    start: Signal
    count: Signal
    address: Signal
    key: stream.Interface
    request: Any
    room: Signal
    push: Signal
    word: Signal
    busy: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        params, size = layout.params, layout.size
        super().__init__(
            {"place": In(range(size.batch)), "take": In(1), "body": In(1), "long_word": In(params.word_bits)}
            | {"start": In(1), "count": In(range(MAX_BATCH + 1)), "address": In(ADDRESS_BITS)}
            | {"key": In(stream.Signature(size.bus_bits)), "request": Out(Request()), "room": In(1)}
            | {"push": Out(1), "word": Out(params.ks_bits), "busy": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, params, size = self.layout, self.layout.params, self.layout.size
        m.submodules.digits = digits = SwitchDigits(params, size)
        m.submodules.rows = rows = Unpacker(layout.switch_key)
        wiring.connect(m, wiring.flipped(self.key), rows.i)
        place, block = Signal(range(size.batch)), Signal(range(layout.switch_blocks))
        column = Signal(range(size.switch_lanes))
        last_place = place == digits.last_place
        m.d.sync += digits.last_place.eq(self.count - 1)
        m.d.comb += [
            Cat(digits.place, digits.take, digits.body).eq(Cat(self.place, self.take, self.body)),
            digits.word.eq(self.long_word),
            digits.body_place.eq(place),
            digits.o.ready.eq(rows.o.valid),
            rows.o.ready.eq(digits.o.valid & digits.o.payload.row_end),
            self.request.more.eq(size.switch_lanes // size.beat_words - 1),
        ]
        fire = digits.o.valid & rows.o.valid
        sums = self._accumulate(m, fire, place, digits.o.payload, rows.o.payload)

        emit = Signal()
        with m.FSM() as fsm:
            with m.State("idle"), m.If(self.start):
                m.d.sync += block.eq(0)
                m.next = "open"
            with m.State("open"):
                m.d.comb += digits.start.eq(1)
                m.d.sync += self.request.address.eq(self.address + block * (size.switch_lanes * WORD_BYTES))
                m.next = "accumulate"
            with m.State("accumulate"), m.If(fire):
                m.d.sync += place.eq(Mux(digits.o.payload.row_end, 0, place + 1))
                with m.If(digits.o.payload.end):
                    m.next = "request"
            with m.State("request"):
                m.d.comb += self.request.valid.eq(1)
                with m.If(self.request.ready):
                    m.d.sync += self.request.address.eq(self.request.address + layout.short_bytes)
                    m.next = "emit"
            with m.State("emit"), m.If(self.room):
                m.d.comb += emit.eq(1)
                m.d.sync += column.eq(column + 1)
                with m.If(column == size.switch_lanes - 1):
                    m.d.sync += [place.eq(Mux(last_place, 0, place + 1)), block.eq(block + last_place)]
                    with m.If(~last_place):
                        m.next = "request"
                    with m.Elif(block == layout.switch_blocks - 1):
                        m.next = "idle"
                    with m.Else():
                        m.next = "open"

        picked = register(m, sums.word_select(column, params.ks_bits), "picked")
        body = register(m, Mux(Cat(column, block) == params.n, digits.rounded_body, 0), "body")
        pushes = Signal(2)
        m.d.sync += pushes.eq(Cat(emit, pushes))
        m.d.comb += [self.word.eq(register(m, picked + body, "result")), self.push.eq(pushes[-1])]
        m.d.comb += self.busy.eq(~fsm.ongoing("idle"))
        return m

    def _accumulate(self, m: Module, fire: Value, place: Value, item: Any, row: Value) -> Value:
        """Adds a digit times the row to a place's sums. Gives the sums of the last cycle's `place`."""
        bits, size = self.layout.params.ks_bits, self.layout.size
        m.submodules.sums = memory = Memory(shape=len(row), depth=max(2, size.batch), init=[])
        writer = memory.write_port()
        # A batch of one adds to the same sums in every cycle.
        reader = memory.read_port(transparent_for=[writer])
        sums, fired = Value.cast(reader.data), Signal()
        first = register(m, item.first, "first")

        totals = []
        for lane in range(size.switch_lanes):
            key = row.word_select(lane, bits)
            total: Value = Const(0)
            for low in range(0, bits, size.switch_limb):
                product = register(
                    m, (key[low : low + size.switch_limb] * item.digit), f"product_{lane}_{low}"
                )
                total += product.shift_left(low)
            totals.append((Mux(first, 0, sums.word_select(lane, bits)) + total)[:bits])
        m.d.sync += fired.eq(fire)
        m.d.comb += [reader.addr.eq(place), writer.addr.eq(register(m, place, "adding"))]
        m.d.comb += [writer.data.eq(Cat(totals)), writer.en.eq(fired)]
        return sums
