"""The streaming kernel: a row of butterflies for each stage, with delay commutators between them."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value

from hwgen.rtl.delays import delay_line
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.kernel import Kernel
from hwgen.rtl.poly.parts import counter, delay_flag, rewire
from hwgen.rtl.poly.stage import Stage
from hwgen.rtl.values import split


class _Flow(NamedTuple):
    """Frames at one point of the pipeline. A frame has no gaps, and its control is a stage's `lead` early."""

    valid: Value
    job: Value
    data: Value


class StreamingKernel(Kernel):
    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, source, sink = self.size, self.source, self.sink
        _, last = counter(m, size.stage_beats, source.read, "beat")
        m.d.comb += [source.read.eq(source.filled & sink.room), sink.claim.eq(source.read & last)]

        stages = [Stage(size, [order]) for order in size.orders]
        lead = stages[0].lead
        early = size.loading.read_latency + size.twiddle_wait - lead
        valid, job = delay_flag(m, source.read, early, "valid"), delay(m, self.job, early, "job")
        flow, before = _Flow(valid, job, delay(m, source.data, size.twiddle_wait, "data")), size.orders[0]
        for number, (order, stage) in enumerate(zip(size.orders, stages, strict=True)):
            if order.lanes[-1] in before.time:
                m.submodules[f"commutator_{number}"] = commutator = Module()
                flow = self._commute(commutator, flow, before.time.index(order.lanes[-1]), lead)
            else:
                flow = flow._replace(data=rewire(flow.data, before.lanes, order.lanes))
            m.submodules[f"stage_{number}"] = stage
            beat, _ = counter(m, size.stage_beats, flow.valid, f"beat_{number}")
            m.d.comb += [stage.beat.eq(beat), stage.job.eq(flow.job), stage.i.eq(flow.data)]
            valid = delay_flag(m, flow.valid, stage.latency, f"valid_{number}")
            flow, before = _Flow(valid, delay(m, flow.job, stage.latency, f"job_{number}"), stage.o), order

        m.d.comb += [sink.write.eq(delay_flag(m, flow.valid, lead, "done")), sink.data.eq(flow.data)]
        return m

    def _commute(self, m: Module, flow: _Flow, bit: int, lead: int) -> _Flow:
        """Trade the top lane bit for a bit of the beat, in 2^bit + 1 cycles."""
        beats, distance = self.size.stage_beats, 1 << bit
        beat, _ = counter(m, beats, flow.valid, "beat_in")
        crossed = delay(m, beat[bit], lead, "crossed")
        low, high = split(flow.data, len(flow.data) // 2)
        high = delay_line(m, high, distance, "before")
        low, high = register(m, Mux(crossed, high, low), "low"), register(m, Mux(crossed, low, high), "high")

        valid, job = Signal(), Signal(len(flow.job), reset_less=True)
        _, last = counter(m, beats, valid, "beat_out")
        with m.If(beat == distance):
            m.d.sync += [valid.eq(1), job.eq(flow.job)]
        with m.Elif(last):
            m.d.sync += valid.eq(0)
        return _Flow(valid, job, Cat(delay_line(m, low, distance, "after"), high))
