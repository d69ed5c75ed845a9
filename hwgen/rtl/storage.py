"""RAMs and queues that map to block RAM, or to LUTs when they are shallow."""

import functools
import operator
from typing import cast

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.blocks import bank_depth
from hwgen.rtl.field import delay, register

# With this many cycles to read in, a RAM of any depth keeps up with the clock.
DEEP_LATENCY = 3
# Marks a memory that is never read where it is being written, so that it needs no bypass.
NO_COLLISIONS = cast(dict[str, str], {"no_rw_check": 1})


class Ram:
    """One write port, and one read port that never reads a word in the cycle that writes it.

    A block RAM is slow to answer, so by default a register follows it. Where `latency` allows, a deep RAM
    is cut into banks that each have their own, ahead of the choice between them. With `ultra`, the
    chip has UltraRAMs for them.
    """

    def __init__(
        self, m: Module, name: str, width: int, depth: int, latency: int = 2, ultra: bool = False
    ) -> None:
        self._m, self._name, self._latency = m, name, latency
        bank = bank_depth(width, depth, ultra)
        banked = latency >= DEEP_LATENCY and depth > 2 * bank
        self._bank_bits = exact_log2(bank) if banked else None
        self._ports = []
        for index, first in enumerate(range(0, depth, bank) if banked else [0]):
            words = min(bank, depth - first) if banked else depth
            memory = Memory(shape=width, depth=max(2, words), init=[], attrs=NO_COLLISIONS)
            m.submodules[f"{name}_bank_{index}" if banked else name] = memory
            self._ports.append((memory.write_port(), memory.read_port()))

    def write(self, address: Value, data: Value, enable: Value | int = 1) -> None:
        for index, (port, _) in enumerate(self._ports):
            chosen = 1 if self._bank_bits is None else address[self._bank_bits :] == index
            self._m.d.comb += [port.addr.eq(address), port.data.eq(data), port.en.eq(chosen & enable)]

    def read(self, address: Value, enable: Value | int = 1) -> Value:
        if self._bank_bits is None:
            return delay(self._m, self._answers(address, enable)[0], self._latency - 1, self._name)
        return delay(self._m, self.read_or_zero(address, Const(1), enable), self._latency - 2, self._name)

    def read_or_zero(self, address: Value, wanted: Value, enable: Value | int = 1) -> Value:
        """The word if it is `wanted`, two cycles later.

        Registers that are not wanted are cleared, which costs no logic, so the choice of a bank is an OR.
        """
        m, name, kept = self._m, self._name, []
        for index, answer in enumerate(self._answers(address, enable)):
            chosen = wanted if self._bank_bits is None else wanted & (address[self._bank_bits :] == index)
            unwanted = register(m, ~chosen, f"{name}_unwanted_{index}")
            kept.append(register(m, Mux(unwanted, 0, answer), f"{name}_answer_{index}"))
        return functools.reduce(operator.or_, kept)

    def _answers(self, address: Value, enable: Value | int) -> list[Value]:
        for _, port in self._ports:
            self._m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
        return [Value.cast(port.data) for _, port in self._ports]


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
        ram = Ram(m, "words", len(self.word), self.depth, latency=1)
        head, tail = Signal(range(self.depth)), Signal(range(self.depth))
        stored, filled = Signal(range(self.depth + 1)), Signal()
        advance = ~self.o.valid | self.o.ready
        pop = filled & advance

        ram.write(tail, self.word, self.push)
        m.d.comb += self.o.payload.eq(ram.read(head, pop))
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
