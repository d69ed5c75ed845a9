"""The streaming kernel: a row of butterflies for each stage, with delay commutators between them."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value

from hwgen.arch.poly.order import Order, spread
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.kernel import Kernel
from hwgen.rtl.poly.parts import counter, delay_flag, delay_line, split
from hwgen.rtl.poly.stage import Stage


class _Flow(NamedTuple):
    """Frames at one point of the pipeline. A frame has no gaps, and its control is `Stage.lead` early."""

    valid: Value
    inverse: Value
    data: Value


class StreamingKernel(Kernel):
    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = self.size
        _, last = counter(m, size.stage_beats, self.read, "beat")
        m.d.comb += [self.read.eq(self.filled & self.room), self.claim.eq(self.read & last)]

        early = size.loading.read_latency - Stage.lead
        valid, inverse = delay_flag(m, self.read, early, "valid"), delay(m, self.inverse, early, "inverse")
        flow, before = _Flow(valid, inverse, self.i_data), size.orders[0]
        for number, order in enumerate(size.orders):
            if order.lanes[-1] in before.time:
                m.submodules[f"commutator_{number}"] = commutator = Module()
                flow = self._commute(commutator, flow, before.time.index(order.lanes[-1]))
            else:
                flow = flow._replace(data=self._rewire(flow.data, before, order))
            m.submodules[f"stage_{number}"] = stage = Stage(size, [order])
            beat, _ = counter(m, size.stage_beats, flow.valid, f"beat_{number}")
            m.d.comb += [stage.beat.eq(beat), stage.inverse.eq(flow.inverse), stage.i.eq(flow.data)]
            valid = delay_flag(m, flow.valid, stage.latency, f"valid_{number}")
            flow = _Flow(valid, delay(m, flow.inverse, stage.latency, f"inverse_{number}"), stage.o)
            before = order

        m.d.comb += [self.write.eq(delay_flag(m, flow.valid, Stage.lead, "done")), self.o_data.eq(flow.data)]
        return m

    def _rewire(self, data: Value, before: Order, after: Order) -> Value:
        lanes = split(data, self.size.field.width)
        places = tuple(before.lanes.index(bit) for bit in after.lanes)
        return Cat(lanes[spread(lane, places)] for lane in range(len(lanes)))

    def _commute(self, m: Module, flow: _Flow, bit: int) -> _Flow:
        """Trade the top lane bit for a bit of the beat, in 2^bit + 1 cycles."""
        beats, distance = self.size.stage_beats, 1 << bit
        beat, _ = counter(m, beats, flow.valid, "beat_in")
        crossed = delay(m, beat[bit], Stage.lead, "crossed")
        low, high = split(flow.data, len(flow.data) // 2)
        high = delay_line(m, high, distance, "before")
        low, high = register(m, Mux(crossed, high, low), "low"), register(m, Mux(crossed, low, high), "high")

        valid, inverse = Signal(), Signal(reset_less=True)
        _, last = counter(m, beats, valid, "beat_out")
        with m.If(beat == distance):
            m.d.sync += [valid.eq(1), inverse.eq(flow.inverse)]
        with m.Elif(last):
            m.d.sync += valid.eq(0)
        return _Flow(valid, inverse, Cat(delay_line(m, low, distance, "after"), high))
