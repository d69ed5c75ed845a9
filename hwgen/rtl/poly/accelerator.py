"""The polynomial accelerator: a sequencer, a memory, a pointwise unit and an NTT core."""

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.accelerator import AcceleratorSize, Alu, Source, Target
from hwgen.arch.poly.helpers import Conversion
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.conversion import Lift, Recombine, convert
from hwgen.rtl.poly.core import Kernels
from hwgen.rtl.poly.memory import PolyMemory
from hwgen.rtl.poly.parts import Skid, counter, delay_flag
from hwgen.rtl.poly.pointwise import Pointwise
from hwgen.rtl.poly.ports import beats
from hwgen.rtl.values import split


class Accelerator(wiring.Component):
    """Runs one `Instruction` at a time, to its end, while the core works on the rows that it was given."""

    instructions: stream.Interface
    i: stream.Interface
    o: stream.Interface

    def __init__(self, size: AcceleratorSize) -> None:
        self.size, self.framing = size, size.framing
        super().__init__(
            {
                "instructions": In(stream.Signature(data.StructLayout({"data": size.instruction_bits}))),
                "i": In(beats(size.framing)),
                "o": Out(beats(size.framing, last=1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, pipeline = Module(), Module()
        core = self.size.core
        advance, issue, b_turn, valid = Signal(), Signal(), Signal(), Signal()
        m.submodules.pipeline = EnableInserter(advance)(pipeline)
        m.submodules.kernels = kernels = Kernels(core)
        m.submodules.transformed = transformed = Skid(kernels.o.payload.shape())
        m.submodules.memory = memory = PolyMemory(self.size)
        pipeline.submodules.pointwise = pointwise = Pointwise(self.size)
        m.submodules.skid = skid = Skid(self.o.payload.shape())
        wiring.connect(m, kernels.o, transformed.i)
        wiring.connect(m, skid.o, wiring.flipped(self.o))

        read_beat, last_read = counter(m, core.beats, issue & advance, "read_beat")
        write_beat, last_written = counter(m, core.beats, valid & advance, "write_beat")
        now, reading = self._sequence(m, issue & advance & last_read, valid & advance & last_written)

        stored, from_input, from_core = (now.source == source for source in Source)
        offered = Mux(from_core, transformed.o.valid, self.i.valid)
        m.d.comb += [
            issue.eq(reading & Mux(stored, b_turn | (now.alu == Alu.SCALE), offered)),
            self.i.ready.eq(reading & advance & from_input),
            transformed.o.ready.eq(reading & advance & from_core),
        ]
        # With both rows in the memory, a beat of `a` is read in one cycle and one of `b` in the next.
        pipeline.d.sync += b_turn.eq(reading & ~issue)
        a_turn = stored & ~b_turn
        m.d.comb += [
            memory.advance.eq(advance),
            memory.read_row.eq(Mux(a_turn, now.a, now.b)),
            memory.read_beat.eq(read_beat),
            memory.rotation.eq(Mux(a_turn, now.rotation, 0)),
        ]

        streamed, computing = transformed.o.p.data, issue & ~from_input
        if not core.conversion:
            streamed, computing = Mux(from_core, streamed, self.i.p.data), issue
        fetched = Cat(memory.read_data, memory.wrapped)
        fetched = Mux(now.alu == Alu.SCALE, fetched, register(pipeline, fetched, "fetched_before"))
        a = Mux(stored, fetched, delay(pipeline, streamed, memory.latency, "streamed"))
        m.d.comb += [
            pointwise.alu.eq(now.alu),
            pointwise.limb.eq(now.limb),
            pointwise.scalar.eq(now.scalar),
            pointwise.valid.eq(delay_flag(pipeline, computing, memory.latency, "fetching")),
            Cat(pointwise.a, pointwise.wrapped).eq(a),
            pointwise.b.eq(memory.read_data),
        ]
        done, words, output = pointwise.done, pointwise.y, pointwise.y
        if core.conversion:
            done, words, output = self._convert(pipeline, core.conversion, now, issue, pointwise)

        to_core, to_output = now.target >= Target.FORWARD, now.target == Target.OUTPUT
        m.d.comb += [
            valid.eq(done),
            advance.eq(~valid | Mux(to_core, kernels.i.ready, skid.i.ready | ~to_output)),
            kernels.i.valid.eq(valid & to_core),
            kernels.i.p.op.inverse.eq(now.target == Target.INVERSE),
            kernels.i.p.limb.eq(now.limb),
            kernels.i.p.last.eq(last_written),
            kernels.i.p.data.eq(words),
            skid.i.valid.eq(valid & to_output),
            skid.i.p.last.eq(last_written),
            skid.i.p.data.eq(output),
            memory.write.eq(valid & (now.target == Target.MEMORY)),
            memory.write_row.eq(now.result),
            memory.write_beat.eq(write_beat),
            memory.write_data.eq(words),
        ]
        return m

    def _convert(
        self, m: Module, conversion: Conversion, now: data.View, issue: Value, pointwise: Pointwise
    ) -> tuple[Value, Value, Value]:
        """Gives when a beat is done, its words, and its residues modulo Q. It skips units it need not use."""
        from_input, to_output = now.source == Source.INPUT, now.target == Target.OUTPUT
        recombining = to_output | now.reduce
        output = Cat(convert(m, Recombine, conversion, split(pointwise.y, conversion.helpers.width)))
        recombined = delay_flag(m, pointwise.done & recombining, conversion.recombine_latency, "recombining")

        residues = register(m, Mux(from_input, self.i.p.data, output), "residues")
        words = Cat(convert(m, Lift, conversion, split(residues, conversion.width)))
        lifting = Mux(from_input, issue, recombined & ~to_output)
        lifted = delay_flag(m, lifting, 1 + conversion.lift_latency, "lifting")
        done = lifted | recombined & to_output | pointwise.done & ~recombining
        return done, Mux(from_input | now.reduce, words, pointwise.y), output

    def _sequence(self, m: Module, all_read: Value, all_written: Value) -> tuple[data.View, Value]:
        """The instruction in hand, and whether it has beats left to read."""
        fields = self.size.fields
        now = Signal(data.StructLayout(fields | {"limb": fields.get("limb", 0)}))
        idle, reading = Signal(init=1), Signal()
        m.d.comb += self.instructions.ready.eq(idle)
        with m.If(idle & self.instructions.valid):
            m.d.sync += [Value.cast(now).eq(self.instructions.p.data), idle.eq(0), reading.eq(1)]
        with m.If(all_read):
            m.d.sync += reading.eq(0)
        with m.If(all_written):
            m.d.sync += idle.eq(1)
        return now, reading
