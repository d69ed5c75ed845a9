"""The accelerator's memory of polynomials."""

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import Ram
from hwgen.rtl.values import split


class PolyMemory(wiring.Component):
    """Gives a beat of the row `read_row`, rotated up by `rotation`, after `latency` cycles with `advance`.

    `wrapped` marks the lanes that came round the end, and so must change sign. Each lane is a bank.
    """

    latency = 3

    advance: Signal
    read_row: Signal
    read_beat: Signal
    rotation: Signal
    read_data: Signal
    wrapped: Signal
    write: Signal
    write_row: Signal
    write_beat: Signal
    write_data: Signal

    def __init__(self, size: AcceleratorSize) -> None:
        self.size = size
        core = size.core
        row, beat, bits = In(size.fields["a"]), In(range(core.beats)), core.lanes * core.width
        reading = {
            "read_row": row,
            "read_beat": beat,
            "rotation": In(core.index_bits),
            "read_data": Out(bits),
        }
        writing = {"write": In(1), "write_row": row, "write_beat": beat, "write_data": In(bits)}
        super().__init__({"advance": In(1), **reading, "wrapped": Out(core.lanes), **writing})

    def elaborate(self, platform: object) -> Module:
        m, pipeline = Module(), Module()
        m.submodules.pipeline = EnableInserter(self.advance)(pipeline)
        core = self.size.core
        lane_bits = core.lanes.bit_length() - 1
        lane_turns, beat_turns = self.rotation[:lane_bits], self.rotation[lane_bits:]
        row = register(pipeline, self.read_row, "row")

        words: list[Value] = []
        for bank, written in enumerate(split(self.write_data, core.width)):
            ram = Ram(m, f"bank_{bank}", core.width, self.size.rows * core.beats, latency=1)
            ram.write(Cat(self.write_beat, self.write_row), written, self.write)
            beat = self.read_beat - beat_turns
            if bank:
                beat -= lane_turns >= core.lanes - bank
            beat = register(pipeline, beat[: len(self.read_beat) + 1], f"beat_{bank}")
            word = ram.read(Cat(beat[:-1], row), self.advance)
            wrapped = register(pipeline, beat[-1], f"wrapped_{bank}")
            words.append(register(pipeline, Cat(word, wrapped), f"word_{bank}"))

        for bit in range(lane_bits):
            turn = delay(pipeline, lane_turns[bit], self.latency, f"turn_{bit}")
            words = [Mux(turn, words[lane - (1 << bit)], word) for lane, word in enumerate(words)]
        m.d.comb += self.read_data.eq(Cat(word[:-1] for word in words))
        m.d.comb += self.wrapped.eq(Cat(word[-1] for word in words))
        return m
