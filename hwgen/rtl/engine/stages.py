"""The two kinds of step of a streaming NTT, each for one way or two."""

from collections.abc import Sequence

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.fields import Fields
from hwgen.arch.transform import Exchange, Stage
from hwgen.rtl.delays import delay_line
from hwgen.rtl.engine.timing import MIN_RAM_DELAY, Times, delay_ways, lookup
from hwgen.rtl.field import Butterfly, delay, register
from hwgen.rtl.values import split


class Butterflies(wiring.Component):
    """Does `stages[way]` on frames that come at `times`. They take a butterfly's latency."""

    i: list[Signal]
    o: list[Signal]

    def __init__(self, fields: Fields, stages: Sequence[Stage], times: Times, *, inverse: bool) -> None:
        self.fields, self.stages, self.times = fields, stages, times
        self.inverse = inverse
        lanes = 2 * len(stages[0].pairs)
        super().__init__({"i": In(fields.width).array(lanes), "o": Out(fields.width).array(lanes)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fields, pairs = self.fields, self.stages[0].pairs
        units = [[Butterfly(field, inverse=self.inverse) for field in fields.each] for _ in pairs]
        tables = np.stack([stage.twiddles for stage in self.stages], axis=-1).reshape(len(pairs), -1)
        due = tuple(time + units[0][0].twiddle_lag for time in self.times)
        twiddles = lookup(m, tables, fields.width, due, "twiddles")
        for residues, twiddle, (a, b) in zip(units, twiddles, pairs, strict=True):
            for prime, (unit, bits) in enumerate(zip(residues, fields.places, strict=True)):
                m.submodules[f"butterfly_{a}_{prime}"] = unit
                m.d.comb += [unit.a.eq(self.i[a][bits]), unit.b.eq(self.i[b][bits]), unit.w.eq(twiddle[bits])]
                early = fields.butterfly_latency - unit.latency
                for lane, result in ((a, unit.x), (b, unit.y)):
                    m.d.comb += self.o[lane][bits].eq(delay(m, result, early, f"padded_{lane}_{prime}"))
        return m


class Commutator(wiring.Component):
    """Does `exchanges[way]`: odd lanes wait, the lanes cross half of the time, then even lanes wait."""

    i: list[Signal]
    o: list[Signal]

    def __init__(self, width: int, lanes: int, exchanges: Sequence[Exchange], times: Times) -> None:
        self.exchanges, self.times = exchanges, times
        super().__init__({"i": In(width).array(lanes), "o": Out(width).array(lanes)})

    @staticmethod
    def latencies(exchanges: Sequence[Exchange]) -> Times:
        waits, padding = _waits(exchanges)
        return tuple(padding + wait + 1 for wait in waits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        waits, padding = _waits(self.exchanges)
        times, width = tuple(time + padding for time in self.times), len(self.i[0])
        beats = np.arange(2 * max(exchange.distance for exchange in self.exchanges))
        crossed = np.stack([beats // exchange.distance % 2 for exchange in self.exchanges], axis=-1)
        (cross,) = lookup(m, crossed.reshape(1, -1), 1, times, "cross")

        even = delay_line(m, Cat(self.i[0::2]), padding, "even")
        odd, early = Signal(len(even)), Signal(len(even))
        if len(set(waits)) == 1:
            # Both waits are as long, so one RAM holds them.
            both = delay_line(m, Cat(*self.i[1::2], Mux(cross, odd, even)), waits[0], "waiting")
            m.d.comb += [odd.eq(both[: len(odd)]), early.eq(register(m, both[len(odd) :], "early"))]
        else:
            before, after = (tuple(wait + more for wait in waits) for more in (padding, 1))
            m.d.comb += odd.eq(delay_ways(m, Cat(self.i[1::2]), self.times, before, "odd"))
            m.d.comb += early.eq(delay_ways(m, Mux(cross, odd, even), times, after, "early"))
        late = register(m, Mux(cross, even, odd), "late")
        for pair, words in enumerate(zip(split(early, width), split(late, width), strict=True)):
            m.d.comb += [self.o[2 * pair].eq(words[0]), self.o[2 * pair + 1].eq(words[1])]
        return m


def _waits(exchanges: Sequence[Exchange]) -> tuple[Times, int]:
    """Each way's distance in cycles, and what both lanes wait besides, so that a RAM can hold either way."""
    waits = tuple(len(exchanges) * exchange.distance for exchange in exchanges)
    return waits, max(0, MIN_RAM_DELAY - min(waits)) if len(set(waits)) > 1 else 0
