"""Streaming NTTs that never stall, in which every butterfly works every cycle."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.fields import Fields
from hwgen.arch.transform import Exchange, Stage, Step, steps
from hwgen.rtl.delays import delay_line
from hwgen.rtl.engine.resets import ResetChain
from hwgen.rtl.engine.stages import Butterflies, Commutator
from hwgen.rtl.engine.timing import Times, counter
from hwgen.rtl.field import delay, register


class Transforms(wiring.Component):
    """Transforms a polynomial on each of `channels`, of `lanes` words each, every N / lanes cycles.

    Frames come at the time `start`, and leave at `end`. A channel of one lane would keep its butterflies
    busy only half of the time, so two share theirs, and one that is left over goes twice round half as many.
    """

    i: list[list[Signal]]
    o: list[list[Signal]]

    def __init__(
        self, fields: Fields, degree: int, lanes: int, channels: int, start: int, *, inverse: bool = False
    ) -> None:
        words = (channels, lanes)
        super().__init__({"i": In(fields.width).array(*words), "o": Out(fields.width).array(*words)})
        # The pipeline is laid out here, since its length is the parent's concern.
        self._m = m = Module()
        chain = _Chain(m, ResetChain(m), fields, inverse)
        todo = steps(fields, degree, lanes, inverse=inverse)
        results: list[_Bundle] = []
        if lanes > 1:
            results = [chain.run(_Bundle(list(channel), (start,)), todo) for channel in self.i]
        else:
            for first in range(0, channels - 1, 2):
                results += chain.share(self.i[first][0], self.i[first + 1][0], start, todo)
            if channels % 2:
                results.append(chain.fold(self.i[-1][0], start, todo))

        self.end = max(result.times[0] for result in results)
        for channel, result in enumerate(results):
            aligned = delay_line(m, Cat(result.lanes), self.end - result.times[0], f"align_{channel}")
            m.d.comb += Cat(self.o[channel]).eq(aligned)

    def elaborate(self, platform: object) -> Module:
        return self._m


@dataclass(frozen=True)
class _Bundle:
    lanes: list[Value]
    times: Times


@dataclass
class _Chain:
    m: Module
    resets: ResetChain
    fields: Fields
    inverse: bool
    names: list[str] = dataclasses.field(default_factory=list)

    def run(self, bundle: _Bundle, *ways: Sequence[Step]) -> _Bundle:
        """The reset follows the data down the pipeline, so each unit counts its time from its own."""
        for lag, step in enumerate(zip(*ways, strict=True), start=1):
            due = tuple(time - lag for time in bundle.times)
            if isinstance(step[0], Stage):
                unit = Butterflies(self.fields, cast(list[Stage], step), due, inverse=self.inverse)
            else:
                unit = Commutator(self.fields.width, len(bundle.lanes), cast(list[Exchange], step), due)
            self.resets.add(self._name(type(unit).__name__.lower()), unit, lag)
            self.m.d.comb += [port.eq(value) for port, value in zip(unit.i, bundle.lanes, strict=True)]
            times = (time + wait for time, wait in zip(bundle.times, self._latencies(step), strict=True))
            bundle = _Bundle(list(unit.o), tuple(times))
        return bundle

    def share(self, first: Value, second: Value, start: int, todo: list[Step]) -> list[_Bundle]:
        """Two channels are the two ways of one pipeline."""
        later = self._pairs(register(self.m, second, self._name("second")), start + 1)
        both = self.run(self._merge(self._pairs(first, start), later), todo, todo)
        return [self._serial(both, way) for way in range(2)]

    def fold(self, serial: Value, start: int, todo: list[Step]) -> _Bundle:
        """The first half of the steps is way 0, which comes back as way 1 for the second half.

        There is one step too many to pair up. Its way takes it alone, before the two ways merge.
        """
        m, paired = self.m, len(todo) // 2
        cut = paired | 1
        halves = todo[:cut][-paired:], todo[cut:][-paired:]
        leads = todo[: cut - paired], todo[cut : len(todo) - paired]

        fresh = self._alone(self._pairs(serial, start), leads[0])
        back = fresh.times[0] + 1 + sum(self._latencies(step)[0] for step in zip(*halves, strict=True))
        returned = [Signal(self.fields.width, name=self._name("returned")) for _ in range(2)]
        again = self._alone(_Bundle(list(returned), (back,)), leads[1])
        if (again.times[0] - fresh.times[0]) % 2 == 0:
            later = [delay(m, lane, 1, self._name("parity")) for lane in again.lanes]
            again = _Bundle(later, (again.times[0] + 1,))
        both = self.run(self._merge(fresh, again), *halves)
        m.d.comb += [port.eq(value) for port, value in zip(returned, both.lanes, strict=True)]
        return self._serial(both, 1)

    def _alone(self, bundle: _Bundle, todo: list[Step]) -> _Bundle:
        """Steps for a way that has no partner: what passes on the other cycles is never used."""
        (time,) = bundle.times
        done = self.run(_Bundle(bundle.lanes, (time, time + 1)), todo, todo)
        return _Bundle(done.lanes, done.times[:1])

    def _pairs(self, serial: Value, start: int) -> _Bundle:
        return _Bundle([register(self.m, serial, self._name("even")), serial], (start + 1,))

    def _merge(self, first: _Bundle, second: _Bundle) -> _Bundle:
        turn = self._turn(first.times[0])
        choices = zip(first.lanes, second.lanes, strict=True)
        lanes: list[Value] = [register(self.m, Mux(turn, a, b), self._name("merged")) for a, b in choices]
        return _Bundle(lanes, (first.times[0] + 1, second.times[0] + 1))

    def _serial(self, both: _Bundle, way: int) -> _Bundle:
        even, odd = both.lanes
        word = Mux(self._turn(both.times[way]), even, delay(self.m, odd, 1, self._name("odd")))
        return _Bundle([register(self.m, word, self._name("serial"))], (both.times[way] + 1,))

    def _turn(self, time: int) -> Value:
        """Set in the cycles of the way that has this time."""
        return counter(self.m, 1, [(time, 1)], self._name("turn"))

    def _latencies(self, step: Sequence[Step]) -> Times:
        if isinstance(step[0], Stage):
            return (self.fields.butterfly_latency,) * len(step)
        return Commutator.latencies(cast(list[Exchange], step))

    def _name(self, kind: str) -> str:
        self.names.append(kind)
        return f"{kind}_{self.names.count(kind) - 1}"
