"""All of the engine that is reset between runs: the sequencer, its units and the bus master."""

import functools
import operator

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.instructions import Op
from hwgen.arch.layout import Layout
from hwgen.rtl.bus.axi import axi_signature
from hwgen.rtl.bus.bursts import Transfer
from hwgen.rtl.bus.reader import Reader
from hwgen.rtl.bus.unpack import Unpacker
from hwgen.rtl.bus.writer import Writer
from hwgen.rtl.engine.batch_summer import BatchSummer
from hwgen.rtl.engine.instruction import address_of, is_op
from hwgen.rtl.engine.key_switch import KeySwitch
from hwgen.rtl.engine.mask_source import MaskSource
from hwgen.rtl.engine.modulus_switch import ModulusSwitch
from hwgen.rtl.engine.resets import ResetChain
from hwgen.rtl.engine.rotator import Rotator
from hwgen.rtl.engine.sequencer import Sequencer
from hwgen.rtl.engine.summer import Summer
from hwgen.rtl.field import register

ACTIVITIES = ("busy", "key_wait", "turn_wait", "switching")
# The reset takes some cycles to reach every unit, and must last until it has.
RESET_CYCLES = 12


class Core(wiring.Component):
    """Runs `program` from reset. With `halt` set it starts no burst, and it may be reset once `quiet`."""

    axi: wiring.PureInterface
    program: Signal
    rotation_key: Signal
    switch_key: Signal
    instruction: Signal
    halt: Signal
    quiet: Signal
    halted: Signal
    bad: Signal
    read_error: Signal
    write_error: Signal
    batch_begins: Signal
    busy: Signal
    key_wait: Signal
    turn_wait: Signal
    switching: Signal
    meeting: Signal
    met: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(
            {
                "axi": Out(axi_signature(layout.size.bus_bits, layout.size.address_bits)),
                "halt": In(1),
                "instruction": Out(layout.size.address_bits),
            }
            | {name: In(layout.size.address_bits) for name in ("program", "rotation_key", "switch_key")}
            | {name: Out(1) for name in ("quiet", "halted", "bad", "read_error", "write_error")}
            | {name: Out(1) for name in ("batch_begins", *ACTIVITIES)}
            | ({"meeting": Out(1), "met": In(1)} if layout.size.engines else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        units = _Units(m, self.layout, self.meeting if self.layout.size.engines else None)
        reader, writer, sequencer, rotator = units.reader, units.writer, units.sequencer, units.rotator
        for half in (reader, writer):
            m.d.comb += half.halt.eq(self.halt)
            for name, member in half.axi.signature.members.items():
                inner, outer = getattr(half.axi, name), getattr(self.axi, name)
                m.d.comb += outer.eq(inner) if member.flow == Out else inner.eq(outer)

        in_burst = exact_log2(self.layout.size.burst_bytes)
        m.d.comb += [
            sequencer.program.eq(self.program),
            sequencer.switch_key.eq(self.switch_key >> in_burst << in_burst),
            sequencer.rotation_key.eq(self.rotation_key >> in_burst << in_burst),
            rotator.key_address.eq(sequencer.rotation_key),
            self.instruction.eq(sequencer.address),
            self.halted.eq(sequencer.halted),
            self.bad.eq(sequencer.bad),
            self.read_error.eq(reader.error),
            self.write_error.eq(writer.error),
            self.quiet.eq(reader.quiet & writer.quiet),
            self.busy.eq(rotator.busy),
            self.key_wait.eq(rotator.key_wait),
            self.turn_wait.eq(rotator.turn_wait),
            self.switching.eq(units.switch.busy),
        ]
        m.d.sync += self.batch_begins.eq(rotator.start)
        if self.layout.size.engines:
            meets = sequencer.issue & is_op(sequencer.instruction, Op.MEET)
            m.d.sync += self.meeting.eq(meets | self.meeting & ~self.met)
        return m


class _Units:
    """The sequencer's units, and the wires between them. One unit works at a time, beside the rotator."""

    def __init__(self, m: Module, layout: Layout, meeting: Signal | None) -> None:
        self.m, self.layout, size = m, layout, layout.size
        # What faces the bus is reset at once, as AXI demands.
        m.submodules.reader = self.reader = Reader(size, layout.key_turns)
        m.submodules.writer = self.writer = Writer(size, layout.params.word_bits)
        m.submodules.words = self.words = Unpacker(layout.words)
        m.submodules.sequencer = self.sequencer = Sequencer(layout)
        self.resets, self.now = ResetChain(m), self.sequencer.instruction
        self.summer, self.switch, self.rotator = Summer(layout), KeySwitch(layout), Rotator(layout)

        # What the units share: who is busy, who pushes words to the writer, and whose requests count.
        self.working: list[Value] = [~self.writer.idle, *([] if meeting is None else [meeting])]
        self.pushes: list[tuple[Value, Value]] = []
        self.reads: list[tuple[Value, Transfer]] = []
        self.writes: list[tuple[Value, Transfer]] = []
        self._add_summer()
        self._add_key_switch()
        self._add_rotator()
        if size.seeded:
            self._add_cipher()
        if size.sum_lanes:
            self._add_batch_summer()

        self._arrivals(self.sequencer.arrives, self.sequencer.word)
        self._share(self.reader.data_request, self.sequencer.read, self.reads)
        self._share(self.writer.request, self.sequencer.write, self.writes)
        # These cross the chip, so each has a cycle to itself.
        m.d.sync += self.sequencer.busy.eq(functools.reduce(operator.or_, self.working))
        m.d.sync += self.sequencer.rotator_idle.eq(self.rotator.idle)
        m.d.sync += self.writer.push.eq(functools.reduce(operator.or_, (push for push, _ in self.pushes)))
        word = functools.reduce(operator.or_, (Mux(push, word, 0) for push, word in self.pushes))
        m.d.comb += [self.writer.word.eq(register(m, word, "outgoing")), self.words.o.ready.eq(1)]

    def _add_summer(self) -> None:
        summer = self.summer
        self.resets.add("summer", summer, 1)
        self._start(summer.start, Op.CLEAR, Op.ADD, Op.TAP, Op.OFFSET, Op.STORE, Op.DIGITS, Op.POWERS)
        self._arrivals(summer.arrives, summer.word)
        self.m.d.comb += [summer.instruction.eq(self.now), summer.room.eq(self.writer.room)]
        self.working.append(summer.busy)
        self.pushes.append((summer.give & self._during(Op.STORE), summer.result))

    def _add_key_switch(self) -> None:
        m, switch, summer, data = self.m, self.switch, self.summer, self.reader.data
        self.resets.add("key_switch", switch, 2)
        self._start(switch.start, Op.SWITCH)
        switching = Signal()
        m.d.sync += switching.eq(switch.busy)
        m.d.comb += [
            switch.count.eq(self.now.count),
            switch.address.eq(address_of(self.now, self.layout.size)),
            switch.place.eq(self.now.index),
            switch.take.eq(summer.give & summer.inside & self._during(Op.DIGITS)),
            switch.body.eq(summer.body),
            switch.long_word.eq(summer.result),
            switch.room.eq(self.writer.room),
            switch.key.payload.eq(data.payload),
            switch.key.valid.eq(data.valid & switching),
            self.words.i.payload.eq(data.payload),
            self.words.i.valid.eq(data.valid & ~switching),
            data.ready.eq(Mux(switching, switch.key.ready, self.words.i.ready)),
        ]
        self.working.append(switch.busy)
        self.pushes.append((switch.push, switch.word))
        self.writes.append((switching, switch.request))

    def _add_rotator(self) -> None:
        m, rotator, summer, powers = self.m, self.rotator, self.summer, ModulusSwitch(self.layout.params)
        self.resets.add("modulus_switch", powers, 1)
        self.resets.add("rotator", rotator, 4)
        for port, op in ((rotator.start, Op.ROTATE), (rotator.dump, Op.DUMP), (rotator.table, Op.TABLE)):
            self._start(port, op)
        self._arrivals(rotator.arrives, rotator.table_word)
        wiring.connect(m, rotator.key_request, self.reader.key_request)
        wiring.connect(m, self.reader.key, rotator.key)
        m.d.comb += [
            powers.take.eq(summer.give & summer.inside & self._during(Op.POWERS)),
            powers.body.eq(summer.body),
            powers.word.eq(summer.result),
            rotator.load.eq(powers.give),
            rotator.last.eq(powers.last),
            rotator.power.eq(powers.power),
            rotator.count.eq(self.now.count),
            rotator.place.eq(self.now.index),
            rotator.room.eq(self.writer.room),
        ]
        self.working.append(rotator.loading)
        self.pushes.append((rotator.push, rotator.word))

    def _add_cipher(self) -> None:
        source = MaskSource(self.layout)
        self.resets.add("mask_source", source, 3)
        self._start(source.start, Op.SEED)
        self._arrivals(source.arrives, source.word)
        wiring.connect(self.m, self.rotator.draws, source.rotation)
        wiring.connect(self.m, self.switch.draws, source.switch)
        self.working.append(source.busy)

    def _add_batch_summer(self) -> None:
        sums = BatchSummer(self.layout)
        self.resets.add("batch_summer", sums, 3)
        self._start(sums.start, Op.SUMS)
        self._arrivals(sums.arrives, sums.word)
        self.m.d.comb += [
            sums.count.eq(self.now.count),
            sums.address.eq(address_of(self.now, self.layout.size)),
        ]
        self.m.d.comb += sums.room.eq(self.writer.room)
        active = Signal()
        self.m.d.sync += active.eq(sums.busy)
        self.working.append(sums.busy)
        self.pushes.append((sums.push, sums.result))
        self.reads.append((active, sums.read))
        self.writes.append((active, sums.write))

    def _during(self, *ops: Op) -> Value:
        flag = Signal(name=f"during_{ops[0].name.lower()}")
        self.m.d.sync += flag.eq(is_op(self.now, *ops))
        return flag

    def _start(self, port: Signal, *ops: Op) -> None:
        self.m.d.sync += port.eq(self.sequencer.issue & self._during(*ops))

    def _arrivals(self, arrives: Signal, word: Signal) -> None:
        self.m.d.comb += [arrives.eq(self.words.o.valid), word.eq(self.words.o.payload)]

    def _share(self, bus: Transfer, usual: Transfer, others: list[tuple[Value, Transfer]]) -> None:
        """The bus takes the `usual` client's requests, unless one of the others is at work."""
        for name in ("valid", "address", "more"):
            value = getattr(usual, name)
            for active, other in others:
                value = Mux(active, getattr(other, name), value)
            self.m.d.comb += getattr(bus, name).eq(value)
        self.m.d.comb += [client.ready.eq(bus.ready) for client in (usual, *(other for _, other in others))]
