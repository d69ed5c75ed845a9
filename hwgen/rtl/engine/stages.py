"""The two kinds of step of a streaming NTT, each for one way or two."""

from collections.abc import Sequence

import numpy as np
from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.field import Field
from hwgen.arch.transform import Exchange, Stage
from hwgen.rtl.engine.timing import MIN_RAM_DELAY, Times, delay_line, delay_ways, lookup
from hwgen.rtl.field import Butterfly, register


class Butterflies(wiring.Component):
    """Does `stages[way]` on frames that come at `times`. Each way leaves `latencies[way]` cycles later."""

    i: list[Signal]
    o: list[Signal]

    def __init__(self, field: Field, stages: Sequence[Stage], times: Times, *, inverse: bool) -> None:
        self.field, self.stages, self.times = field, stages, times
        self.butterflies = [Butterfly(field, "inverse" if inverse else "forward") for _ in stages[0].pairs]
        lanes = 2 * len(self.butterflies)
        super().__init__({"i": In(field.width).array(lanes), "o": Out(field.width).array(lanes)})

    @staticmethod
    def latencies(field: Field, ways: int, *, inverse: bool) -> Times:
        return (field.butterfly_latency("inverse" if inverse else "forward"),) * ways

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tables = np.stack([stage.twiddles for stage in self.stages], axis=-1).reshape(
            len(self.butterflies), -1
        )
        due = tuple(time + self.butterflies[0].twiddle_lag for time in self.times)
        twiddles = lookup(m, tables, self.field.width, due, "twiddles")
        for butterfly, twiddle, (a, b) in zip(self.butterflies, twiddles, self.stages[0].pairs, strict=True):
            m.submodules[f"butterfly_{a}"] = butterfly
            m.d.comb += [butterfly.a.eq(self.i[a]), butterfly.b.eq(self.i[b]), butterfly.w.eq(twiddle)]
            m.d.comb += [self.o[a].eq(butterfly.x), self.o[b].eq(butterfly.y)]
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
        even = delay_line(m, self.i[0::2], padding, "even")
        odd = delay_ways(m, self.i[1::2], self.times, tuple(padding + wait for wait in waits), "odd")

        times = tuple(time + padding for time in self.times)
        beats = np.arange(2 * max(exchange.distance for exchange in self.exchanges))
        crossed = np.stack([beats // exchange.distance % 2 for exchange in self.exchanges], axis=-1)
        (cross,) = lookup(m, crossed.reshape(1, -1), 1, times, "cross")
        early = [Mux(cross, b, a) for a, b in zip(even, odd, strict=True)]
        early = delay_ways(m, early, times, tuple(wait + 1 for wait in waits), "early")
        for pair, (a, b) in enumerate(zip(even, odd, strict=True)):
            m.d.comb += self.o[2 * pair].eq(early[pair])
            m.d.comb += self.o[2 * pair + 1].eq(register(m, Mux(cross, a, b), f"late_{pair}"))
        return m


def _waits(exchanges: Sequence[Exchange]) -> tuple[Times, int]:
    """Each way's distance in cycles, and what both lanes wait besides, so that a RAM can hold either way."""
    waits = tuple(len(exchanges) * exchange.distance for exchange in exchanges)
    return waits, max(0, MIN_RAM_DELAY - min(waits)) if len(set(waits)) > 1 else 0
