"""The accelerator's memory of polynomials."""

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.parts import ram, split


class PolyMemory(wiring.Component):
    """Gives a beat of the row `read_slot`, rotated up by `rotation`, after `latency` cycles with `advance`.

    `wrapped` marks the lanes that came round the end, and so must change sign. Each lane is a bank.
    """

    latency = 3

    advance: Signal
    read_slot: Signal
    read_beat: Signal
    rotation: Signal
    read_data: Signal
    wrapped: Signal
    write: Signal
    write_slot: Signal
    write_beat: Signal
    write_data: Signal

    def __init__(self, size: AcceleratorSize) -> None:
        self.size = size
        core = size.core
        slot, beat, bits = In(size.fields["a"]), In(range(core.beats)), core.lanes * core.field.width
        reading = {"read_slot": slot, "read_beat": beat, "rotation": In(core.stages), "read_data": Out(bits)}
        writing = {"write": In(1), "write_slot": slot, "write_beat": beat, "write_data": In(bits)}
        super().__init__({"advance": In(1), **reading, "wrapped": Out(core.lanes), **writing})

    def elaborate(self, platform: object) -> Module:
        m, pipeline = Module(), Module()
        m.submodules.pipeline = EnableInserter(self.advance)(pipeline)
        core = self.size.core
        lane_bits = core.lanes.bit_length() - 1
        lane_turns, beat_turns = self.rotation[:lane_bits], self.rotation[lane_bits:]
        slot = register(pipeline, self.read_slot, "slot")

        words: list[Value] = []
        for bank, written in enumerate(split(self.write_data, core.field.width)):
            write, read = ram(m, core.field.width, self.size.slots * core.beats, f"bank_{bank}")
            beat = self.read_beat - beat_turns
            if bank:
                beat -= lane_turns >= core.lanes - bank
            beat = register(pipeline, beat[: len(self.read_beat) + 1], f"beat_{bank}")
            m.d.comb += [read.addr.eq(Cat(beat[:-1], slot)), read.en.eq(self.advance)]
            m.d.comb += [write.addr.eq(Cat(self.write_beat, self.write_slot)), write.en.eq(self.write)]
            m.d.comb += write.data.eq(written)
            wrapped = register(pipeline, beat[-1], f"wrapped_{bank}")
            words.append(register(pipeline, Cat(read.data, wrapped), f"word_{bank}"))

        for bit in range(lane_bits):
            turn = delay(pipeline, lane_turns[bit], self.latency, f"turn_{bit}")
            words = [Mux(turn, words[lane - (1 << bit)], word) for lane, word in enumerate(words)]
        m.d.comb += self.read_data.eq(Cat(word[:-1] for word in words))
        m.d.comb += self.wrapped.eq(Cat(word[-1] for word in words))
        return m
