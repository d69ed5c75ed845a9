"""The rotator's one decision: whether an accumulator starts an iteration in this interval."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.size import MAX_BATCH, EngineSize
from hwgen.rtl.engine.key_buffer import BUFFERS
from hwgen.tfhe.params import Params


class Turns(wiring.Component):
    """After `start`, gives each of `count` places a turn for every bit of the short key.

    A turn begins with an interval, once every part of the iteration's key is `loaded` and the accumulator
    has `returned`. From then nothing can hold it up. `active` is set while it is read, and `place`, `power`,
    `first`, `body` and `row` describe it. Bit j of `began` says that a turn began j intervals ago, and of
    `closed` that it was its iteration's last.
    """

    # Cycles from `returned` to the earliest start of that accumulator's turn.
    REACTION = 4

    start: Signal
    count: Signal
    loaded: Signal
    returned: Signal
    phase: Signal
    began: Signal
    closed: Signal
    active: Signal
    place: Signal
    power: Signal
    first: Signal
    body: Signal
    row: Signal
    idle: Signal
    key_wait: Signal
    turn_wait: Signal

    def __init__(self, params: Params, size: EngineSize, intervals: int) -> None:
        self.params, self.size = params, size
        flags = ("active", "first", "body", "idle", "key_wait", "turn_wait")
        super().__init__(
            {"start": In(1), "count": In(range(MAX_BATCH + 1)), "returned": In(1)}
            | {"loaded": In(1 + size.seeded)}
            | {"phase": Out(range(size.interval(params))), "began": Out(intervals), "closed": Out(intervals)}
            | {"place": Out(range(size.batch)), "power": Out(range(size.batch * params.n))}
            | {"row": Out(range(size.batch * size.turn_cycles(params))), **{flag: Out(1) for flag in flags}}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, batch = self.params, self.size.batch
        last_place, place = Signal(range(batch), reset_less=True), Signal(range(batch))
        powers = Signal.like(self.power)
        polynomial = Signal(range(params.k + 1))
        keys = [Signal(range(BUFFERS + 1), name=f"keys_{part}") for part in range(len(self.loaded))]
        keyed, accumulators = Cat(count.any() for count in keys).all(), Signal(range(batch + 1))
        pending, able, closing = Signal(), Signal(), Signal()
        ending, tick, go = Signal(), Signal(), Signal()
        nearly = self.phase == self.size.interval(params) - 2

        m.d.comb += self.body.eq(polynomial == params.k)
        m.d.sync += [
            self.phase.eq(self.phase + 1),
            tick.eq(nearly),
            go.eq(nearly & able),
            able.eq(pending & keyed & (accumulators != 0) & (~self.active | self.body)),
            closing.eq(pending & (place == last_place)),
            ending.eq(powers == batch * (params.n - 1)),
            *(count.eq(count + self.loaded[part] - (go & closing)) for part, count in enumerate(keys)),
            accumulators.eq(accumulators + self.returned - go),
            self.row.eq(self.row + self.active),
            self.idle.eq(~self.start & ~pending & ~self.began.any()),
            self.key_wait.eq(pending & ~self.active & ~keyed),
            self.turn_wait.eq(pending & ~self.active & keyed),
        ]
        with m.If(tick):
            m.d.sync += [self.began.eq(Cat(go, self.began)), self.closed.eq(Cat(go & closing, self.closed))]
            m.d.sync += [polynomial.eq(polynomial + 1), self.active.eq(self.active & ~self.body)]
        with m.If(go):
            m.d.sync += [self.active.eq(1), polynomial.eq(0), self.first.eq(powers == 0)]
            m.d.sync += [self.place.eq(place), self.power.eq(powers + place), place.eq(place + 1)]
            with m.If(place == 0):
                m.d.sync += self.row.eq(0)
            with m.If(closing):
                m.d.sync += [place.eq(0), powers.eq(Mux(ending, 0, powers + batch)), pending.eq(~ending)]
        with m.If(self.start):
            m.d.sync += [pending.eq(1), last_place.eq(self.count - 1), accumulators.eq(self.count)]
        return m


class Timeline:
    """Strobes at fixed times after a turn begins."""

    def __init__(self, m: Module, turns: Turns, interval: int) -> None:
        self.m, self.turns, self.interval = m, turns, interval

    def pulse(self, time: int, name: str, *, closing: bool = False) -> Value:
        """For one cycle of every turn, or only of an iteration's last."""
        ago, phase = divmod(time - 1, self.interval)
        strobe = Signal(name=name)
        history = self.turns.closed if closing else self.turns.began
        self.m.d.sync += strobe.eq(history[ago] & (self.turns.phase == phase))
        return strobe

    def window(self, time: int, length: int, name: str) -> Value:
        """For `length` intervals."""
        ago, phase = divmod(time - 1, self.interval)
        strobe = Signal(name=name)
        with self.m.If(self.turns.phase == phase):
            self.m.d.sync += strobe.eq(self.turns.began[ago : ago + length].any())
        return strobe
