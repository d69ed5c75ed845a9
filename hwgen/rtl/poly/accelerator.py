"""The polynomial accelerator: a sequencer, a memory, a pointwise unit and an NTT core."""

from typing import Any

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.accelerator import AcceleratorSize, Alu, Source, Target
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.core import NttCore
from hwgen.rtl.poly.memory import PolyMemory
from hwgen.rtl.poly.parts import Skid, beat_layout, counter, delay_flag, split
from hwgen.rtl.poly.pointwise import PointwiseLane


class Accelerator(wiring.Component):
    """Runs one `Instruction` at a time, to its end, while the core works on the rows that it was given.

    `size` is the core's, which also describes the streams `i` and `o`.
    """

    instructions: Any
    i: Any
    o: Any

    def __init__(self, whole: AcceleratorSize) -> None:
        self.whole, self.size = whole, whole.core
        super().__init__(
            {
                "instructions": In(stream.Signature(data.StructLayout({"data": whole.instruction_bits}))),
                "i": In(stream.Signature(beat_layout(self.size))),
                "o": Out(stream.Signature(beat_layout(self.size, last=1))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, pipeline = Module(), Module()
        size, field = self.size, self.size.field
        advance, issue, b_turn = Signal(), Signal(), Signal()
        m.submodules.pipeline = EnableInserter(advance)(pipeline)
        m.submodules.core = core = NttCore(size)
        m.submodules.memory = memory = PolyMemory(self.whole)
        m.submodules.skid = skid = Skid(self.o.payload.shape())
        wiring.connect(m, skid.o, wiring.flipped(self.o))

        valid = delay_flag(pipeline, issue, self.whole.pipeline_latency, "valid")
        read_beat, last_read = counter(m, size.beats, issue & advance, "read_beat")
        write_beat, last_written = counter(m, size.beats, valid & advance, "write_beat")
        now, reading = self._sequence(m, issue & advance & last_read, valid & advance & last_written)

        stored, from_core = now.source == Source.MEMORY, now.source == Source.CORE
        offered = Mux(from_core, core.o.valid, self.i.valid)
        m.d.comb += [
            issue.eq(reading & Mux(stored, b_turn | (now.alu == Alu.SCALE), offered)),
            self.i.ready.eq(reading & advance & (now.source == Source.INPUT)),
            core.o.ready.eq(reading & advance & from_core),
        ]
        # With both rows in the memory, a beat of `a` is read in one cycle and one of `b` in the next.
        pipeline.d.sync += b_turn.eq(reading & ~issue)
        a_turn = stored & ~b_turn
        m.d.comb += [
            memory.advance.eq(advance),
            memory.read_slot.eq(Mux(a_turn, now.a, now.b)),
            memory.read_beat.eq(read_beat),
            memory.rotation.eq(Mux(a_turn, now.rotation, 0)),
        ]

        streamed = delay(pipeline, Mux(from_core, core.o.p.data, self.i.p.data), memory.latency, "streamed")
        fetched = Cat(memory.read_data, memory.wrapped)
        fetched = Mux(now.alu == Alu.SCALE, fetched, register(pipeline, fetched, "fetched_before"))
        a = Mux(stored, fetched, streamed)
        negated = register(m, (size.modulus - now.scalar)[: field.width], "negated")
        operands = zip(split(a, field.width), split(memory.read_data, field.width), strict=False)
        results = []
        for number, (left, right) in enumerate(operands):
            pipeline.submodules[f"lane_{number}"] = lane = PointwiseLane(field)
            m.d.comb += [lane.alu.eq(now.alu), lane.a.eq(left), lane.b.eq(right)]
            m.d.comb += lane.scalar.eq(Mux(a[len(streamed) + number], negated, now.scalar))
            results.append(lane.y)

        to_core, to_output = now.target >= Target.FORWARD, now.target == Target.OUTPUT
        m.d.comb += [
            advance.eq(~valid | Mux(to_core, core.i.ready, skid.i.ready | ~to_output)),
            core.i.valid.eq(valid & to_core),
            core.i.p.user.eq(now.target == Target.INVERSE),
            skid.i.valid.eq(valid & to_output),
            skid.i.p.last.eq(last_written),
            memory.write.eq(valid & (now.target == Target.MEMORY)),
            memory.write_slot.eq(now.result),
            memory.write_beat.eq(write_beat),
            *(sink.eq(Cat(results)) for sink in (core.i.p.data, skid.i.p.data, memory.write_data)),
        ]
        return m

    def _sequence(self, m: Module, all_read: Value, all_written: Value) -> tuple[Any, Value]:
        """The instruction in hand, and whether it has beats left to read."""
        now = Signal(data.StructLayout(self.whole.fields))
        idle, reading = Signal(init=1), Signal()
        m.d.comb += self.instructions.ready.eq(idle)
        with m.If(idle & self.instructions.valid):
            m.d.sync += [Value.cast(now).eq(self.instructions.p.data), idle.eq(0), reading.eq(1)]
        with m.If(all_read):
            m.d.sync += reading.eq(0)
        with m.If(all_written):
            m.d.sync += idle.eq(1)
        return now, reading
