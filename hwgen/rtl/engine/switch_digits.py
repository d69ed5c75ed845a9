"""The digits of the ciphertexts that wait for the key switch."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.size import EngineSize
from hwgen.rtl.engine.digits import digit_fields, rescaled, signed_digit
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import DEEP_LATENCY, Fifo, Ram
from hwgen.rtl.values import pick, split
from hwgen.tfhe.params import Params

# Deep enough that, once it has filled, a digit is there in every cycle.
QUEUE_DEPTH = 32


class SwitchDigits(wiring.Component):
    """Takes the words of a long ciphertext for `place`, and keeps them rounded.

    After `start`, gives every digit in the order of the key's rows, for each place up to `last_place`.
    `first` marks the digits of the first row, `row_end` each row's last, and `end` the very last.
    `rounded_body` is that of `body_place`, a cycle later.
    """

    LATENCY = 1 + DEEP_LATENCY

    place: Signal
    take: Signal
    body: Signal
    word: Signal
    start: Signal
    last_place: Signal
    o: stream.Interface
    body_place: Signal
    rounded_body: Signal

    def __init__(self, params: Params, size: EngineSize) -> None:
        self.params, self.batch, self.ultra = params, size.batch, size.ultra
        self.item = data.StructLayout(
            {"digit": signed(params.ks_base_log), "first": 1, "row_end": 1, "end": 1}
        )
        place = range(size.batch)
        super().__init__(
            {"place": In(place), "take": In(1), "body": In(1), "word": In(params.word_bits)}
            | {"start": In(1), "last_place": In(place), "o": Out(stream.Signature(self.item))}
            | {"body_place": In(place), "rounded_body": Out(params.ks_bits)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params = self.params
        ram = Ram(
            m,
            "digits",
            params.ks_levels * params.ks_base_log,
            self.batch * params.long_dimension,
            DEEP_LATENCY,
            self.ultra,
        )
        self._keep(m, ram)
        self._recall(m, ram)
        return m

    def _keep(self, m: Module, ram: Ram) -> None:
        params = self.params
        masks, body, offset = Signal(2), Signal(), Signal(range(self.batch * params.long_dimension))
        m.d.sync += [masks.eq(Cat(self.take & ~self.body, masks)), body.eq(self.take & self.body)]
        with m.If(masks[0] | body):
            m.d.sync += offset.eq(Mux(body, 0, offset + self.batch))
        fraction = register(m, rescaled(params, self.word), "fraction")
        fields = register(m, digit_fields(params, fraction, params.ks_levels, params.ks_base_log), "fields")
        ram.write(register(m, offset + self.place, "address"), fields, masks[1])

        bodies = Ram(m, "bodies", params.ks_bits, self.batch, latency=1)
        bodies.write(self.place, fraction[-params.ks_bits :], body)
        m.d.comb += self.rounded_body.eq(bodies.read(self.body_place))

    def _recall(self, m: Module, ram: Ram) -> None:
        params = self.params
        m.submodules.queue = queue = Fifo(self.item.size, QUEUE_DEPTH, slack=self.LATENCY + 2)
        running, steps = Signal(), Signal(self.LATENCY + 1)
        place, level = Signal(range(self.batch)), Signal(range(params.ks_levels))
        offset = Signal(range(self.batch * params.long_dimension))
        row_end = place == self.last_place
        word_end = row_end & (level == params.ks_levels - 1)
        end = word_end & (offset == self.batch * (params.long_dimension - 1))

        step = running & queue.room
        m.d.sync += steps.eq(Cat(step, steps))
        with m.If(self.start):
            m.d.sync += [running.eq(1), offset.eq(0)]
        with m.Elif(step):
            m.d.sync += [running.eq(~end), place.eq(Mux(row_end, 0, place + 1))]
            with m.If(word_end):
                m.d.sync += [level.eq(0), offset.eq(offset + self.batch)]
            with m.Elif(row_end):
                m.d.sync += level.eq(level + 1)

        fields = ram.read(register(m, offset + place, "wanted"))
        field = pick(delay(m, level, self.LATENCY, "level"), split(fields, params.ks_base_log)[::-1])
        marks = delay(m, Cat((offset == 0) & (level == 0), row_end, end), self.LATENCY, "marks")
        m.d.comb += [
            queue.push.eq(steps[-1]),
            queue.word.eq(register(m, Cat(signed_digit(field), marks), "item")),
        ]
        m.d.comb += [self.o.payload.eq(queue.o.payload), self.o.valid.eq(queue.o.valid)]
        m.d.comb += queue.o.ready.eq(self.o.ready)
