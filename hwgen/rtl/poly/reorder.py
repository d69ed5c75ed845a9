"""A queue of frames, which are written in one order and read in another."""

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.order import SWITCHES_A_STAGE, Banking, Order, spread
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.parts import counter, delay_flag, tally
from hwgen.rtl.poly.ports import FrameReader, FrameWriter, frame_reader, frame_writer
from hwgen.rtl.storage import Ram
from hwgen.rtl.values import split


def _lanes_by_word(banking: Banking, order: Order, paired: list[int]) -> list[list[int]]:
    """The lanes that make each word of a beat. A word's number is its paired bits, then its spare bits."""
    outer = tuple(order.lanes.index(bit) for bit in (*paired, *banking.spare) if bit in order.lanes)
    inner = tuple(order.lanes.index(bit) for bit in banking.word)
    return [
        [spread(word, outer) | spread(part, inner) for part in range(1 << len(inner))]
        for word in range(1 << len(outer))
    ]


def _exchange(words: list[Value], bit: int, crossed: Value) -> list[Value]:
    return [Mux(crossed, words[number ^ 1 << bit], word) for number, word in enumerate(words)]


def _registers(m: Module, words: list[Value], name: str) -> list[Value]:
    return [register(m, word, f"{name}_{number}") for number, word in enumerate(words)]


class Reorder(wiring.Component):
    """A beat is in `o.data` `banking.read_latency` cycles after `o.read`, counting those with `advance`."""

    i: FrameWriter
    write_last: Signal
    o: FrameReader
    read_last: Signal
    advance: Signal

    def __init__(self, banking: Banking, width: int, frames: int) -> None:
        self.banking, self.width, self.frames = banking, width, frames
        i, o = frame_writer(width << len(banking.write.lanes)), frame_reader(width << len(banking.read.lanes))
        super().__init__(
            {"i": In(i), "write_last": Out(1), "o": In(o), "read_last": Out(1), "advance": In(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        banking = self.banking
        depth = self.frames << len(banking.address)
        banks = [
            Ram(m, f"bank_{bank}", self.width << len(banking.word), depth, latency=1)
            for bank in range(1 << len(banking.paired) + len(banking.spare))
        ]
        self._write(m, banks)
        self._read(m, banks)

        stored = delay_flag(m, self.i.write & self.write_last, banking.write_latency, "stored")
        freed = self.o.read & self.advance & self.read_last
        m.d.comb += self.i.room.eq(tally(m, self.frames, self.i.claim, freed, "claimed") != self.frames)
        m.d.comb += self.o.filled.eq(tally(m, self.frames, stored, freed, "complete") != 0)
        return m

    def _write(self, m: Module, banks: list[Ram]) -> None:
        banking, order = self.banking, self.banking.write
        beat, last = counter(m, 1 << len(order.time), self.i.write, "write_beat")
        frame, _ = counter(m, self.frames, self.i.write & last, "write_frame")
        m.d.comb += self.write_last.eq(last)

        lanes = split(self.i.data, self.width)
        groups = _lanes_by_word(banking, order, [written for written, _ in banking.paired])
        words: list[Value] = [Cat(lanes[lane] for lane in group) for group in groups]
        for level, (_, bit) in enumerate(banking.paired, 1):
            words = _exchange(words, level - 1, beat[order.time.index(bit)])
            if level % SWITCHES_A_STAGE == 0:
                words = _registers(m, words, f"written_{level}")
                beat = register(m, beat, f"write_beat_{level}")

        frame = delay(m, frame, banking.write_latency, "write_frame") if len(frame) else frame
        write = delay_flag(m, self.i.write, banking.write_latency, "writing")
        index = dict(zip(order.time, beat, strict=True))
        spare = Cat(index[bit] for bit in banking.spare if bit in index)
        address = Cat(*(index[bit] for bit in banking.address), frame)
        for bank, ram in enumerate(banks):
            ram.write(address, words[bank % len(words)], write & (spare == bank // len(words)))

    def _read(self, m: Module, banks: list[Ram]) -> None:
        banking, order = self.banking, self.banking.read
        step = self.o.read & self.advance
        beat, last = counter(m, 1 << len(order.time), step, "read_beat")
        frame, _ = counter(m, self.frames, step & last, "read_frame")
        m.d.comb += self.read_last.eq(last)

        words = []
        for bank, ram in enumerate(banks):
            index = dict(zip(order.time, beat, strict=True))
            for level, (written, read) in enumerate(banking.paired):
                index[read] = ~index[written] if bank >> level & 1 else index[written]
            words.append(ram.read(Cat(*(index[bit] for bit in banking.address), frame), self.advance))

        switches = Module()
        words = self._switch(switches, words, beat)
        m.submodules.switches = EnableInserter(self.advance)(switches)
        groups = _lanes_by_word(banking, order, [read for _, read in banking.paired])
        lanes = split(self.o.data, self.width)
        m.d.comb += [Cat(lanes[lane] for lane in g).eq(word) for g, word in zip(groups, words, strict=True)]

    def _switch(self, m: Module, words: list[Value], beat: Value) -> list[Value]:
        """Drop the banks that a narrow beat does not need, then put the others' words in their lanes."""
        banking, time = self.banking, self.banking.read.time
        dropped = [bit for bit in reversed(banking.spare) if bit in time]
        controls = [*dropped, *(written for written, _ in banking.paired)]
        for level, bit in enumerate(controls):
            if level and level % SWITCHES_A_STAGE == 0:
                words = _registers(m, words, f"read_{level}")
            control = delay(m, beat[time.index(bit)], 1 + level // SWITCHES_A_STAGE, f"switch_{level}")
            if bit in dropped:
                half = len(words) // 2
                words = [
                    Mux(control, high, low) for low, high in zip(words[:half], words[half:], strict=True)
                ]
            else:
                words = _exchange(words, level - len(dropped), control)
        return _registers(m, words, "word")
