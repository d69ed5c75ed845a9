"""A queue of frames, which are written in one order and read in another."""

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.order import SWITCHES_A_STAGE, Banking, Order, spread
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.parts import counter, delay_flag, ram, split, tally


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
    """A frame may be written while there is `room`, and read while it is `filled`.

    `claim` takes the room with the frame's last beat, or earlier if that is still in a pipeline.
    A beat is in `o_data` `banking.read_latency` cycles after `read`, counting only those with `advance`.
    """

    room: Signal
    claim: Signal
    write: Signal
    write_last: Signal
    i_data: Signal
    filled: Signal
    read: Signal
    read_last: Signal
    advance: Signal
    o_data: Signal

    def __init__(self, banking: Banking, width: int, frames: int) -> None:
        self.banking, self.width, self.frames = banking, width, frames
        writing = {"room": Out(1), "claim": In(1), "write": In(1), "write_last": Out(1)}
        reading = {"filled": Out(1), "read": In(1), "read_last": Out(1), "advance": In(1)}
        i_bits, o_bits = width << len(banking.write.lanes), width << len(banking.read.lanes)
        super().__init__({**writing, "i_data": In(i_bits), **reading, "o_data": Out(o_bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        banking = self.banking
        banks = [
            ram(m, self.width << len(banking.word), self.frames << len(banking.address), f"bank_{bank}")
            for bank in range(1 << len(banking.paired) + len(banking.spare))
        ]
        self._write(m, [write for write, _ in banks])
        self._read(m, [read for _, read in banks])

        stored = delay_flag(m, self.write & self.write_last, banking.write_latency, "stored")
        freed = self.read & self.advance & self.read_last
        m.d.comb += self.room.eq(tally(m, self.frames, self.claim, freed, "claimed") != self.frames)
        m.d.comb += self.filled.eq(tally(m, self.frames, stored, freed, "complete") != 0)
        return m

    def _write(self, m: Module, ports: list) -> None:
        banking, order = self.banking, self.banking.write
        beat, last = counter(m, 1 << len(order.time), self.write, "write_beat")
        frame, _ = counter(m, self.frames, self.write & last, "write_frame")
        m.d.comb += self.write_last.eq(last)

        lanes = split(self.i_data, self.width)
        groups = _lanes_by_word(banking, order, [written for written, _ in banking.paired])
        words: list[Value] = [Cat(lanes[lane] for lane in group) for group in groups]
        for level, (_, bit) in enumerate(banking.paired, 1):
            words = _exchange(words, level - 1, beat[order.time.index(bit)])
            if level % SWITCHES_A_STAGE == 0:
                words = _registers(m, words, f"written_{level}")
                beat = register(m, beat, f"write_beat_{level}")

        frame = delay(m, frame, banking.write_latency, "write_frame") if len(frame) else frame
        write = delay_flag(m, self.write, banking.write_latency, "writing")
        index = dict(zip(order.time, beat, strict=True))
        spare = Cat(index[bit] for bit in banking.spare if bit in index)
        for bank, port in enumerate(ports):
            m.d.comb += [
                port.addr.eq(Cat(*(index[bit] for bit in banking.address), frame)),
                port.data.eq(words[bank % len(words)]),
                port.en.eq(write & (spare == bank // len(words)) if len(spare) else write),
            ]

    def _read(self, m: Module, ports: list) -> None:
        banking, order = self.banking, self.banking.read
        step = self.read & self.advance
        beat, last = counter(m, 1 << len(order.time), step, "read_beat")
        frame, _ = counter(m, self.frames, step & last, "read_frame")
        m.d.comb += self.read_last.eq(last)

        for bank, port in enumerate(ports):
            index = dict(zip(order.time, beat, strict=True))
            for level, (written, read) in enumerate(banking.paired):
                index[read] = ~index[written] if bank >> level & 1 else index[written]
            m.d.comb += port.addr.eq(Cat(*(index[bit] for bit in banking.address), frame))
            m.d.comb += port.en.eq(self.advance)

        switches = Module()
        words = self._switch(switches, [port.data for port in ports], beat)
        m.submodules.switches = EnableInserter(self.advance)(switches)
        groups = _lanes_by_word(banking, order, [read for _, read in banking.paired])
        lanes = split(self.o_data, self.width)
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
