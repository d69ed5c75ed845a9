"""RAMs and queues that map to block RAM, or to LUTs when they are shallow."""

from amaranth import Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.rtl.field import delay


class Ram:
    """One write port, and one read port that never reads a word in the cycle that writes it."""

    def __init__(self, m: Module, name: str, width: int, depth: int) -> None:
        self._m, self._name = m, name
        memory = Memory(shape=width, depth=max(2, depth), init=[], attrs={"no_rw_check": 1})
        m.submodules[name] = memory
        self._writer, self._reader = memory.write_port(), memory.read_port()

    def write(self, address: Value, data: Value, enable: Value | int = 1) -> None:
        port = self._writer
        self._m.d.comb += [port.addr.eq(address), port.data.eq(data), port.en.eq(enable)]

    def read(self, address: Value, latency: int = 2, enable: Value | int = 1) -> Value:
        """A block RAM is slow to answer, so by default a register follows it."""
        self._m.d.comb += [self._reader.addr.eq(address), self._reader.en.eq(enable)]
        return delay(self._m, Value.cast(self._reader.data), latency - 1, self._name)


class Fifo(wiring.Component):
    """A queue fed by a pipeline that cannot stall. While `room` is set, `slack` more pushes are safe."""

    push: Signal
    word: Signal
    room: Signal
    o: stream.Interface

    def __init__(self, width: int, depth: int, slack: int = 0) -> None:
        assert depth.bit_count() == 1
        self.depth, self.slack = depth, slack
        super().__init__(
            {"push": In(1), "word": In(width), "room": Out(1), "o": Out(stream.Signature(width))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ram = Ram(m, "words", len(self.word), self.depth)
        head, tail = Signal(range(self.depth)), Signal(range(self.depth))
        stored, filled = Signal(range(self.depth + 1)), Signal()
        advance = ~self.o.valid | self.o.ready
        pop = filled & advance

        ram.write(tail, self.word, self.push)
        m.d.comb += self.o.payload.eq(ram.read(head, latency=1, enable=pop))
        with m.If(self.push):
            m.d.sync += tail.eq(tail + 1)
        with m.If(pop):
            m.d.sync += head.eq(head + 1)
        with m.If(self.push & ~pop):
            m.d.sync += [stored.eq(stored + 1), filled.eq(1)]
        with m.Elif(pop & ~self.push):
            m.d.sync += [stored.eq(stored - 1), filled.eq(stored != 1)]
        with m.If(advance):
            m.d.sync += self.o.valid.eq(filled)
        m.d.sync += self.room.eq(stored < self.depth - self.slack - 1)
        return m
