"""All of the engine that is reset between runs: the sequencer, its units and the bus master."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.instructions import Op
from hwgen.arch.layout import ADDRESS_BITS, Layout
from hwgen.rtl.bus.axi import axi_signature
from hwgen.rtl.bus.reader import Reader
from hwgen.rtl.bus.unpack import Unpacker
from hwgen.rtl.bus.writer import Writer
from hwgen.rtl.engine.instruction import is_op
from hwgen.rtl.engine.key_switch import KeySwitch
from hwgen.rtl.engine.modulus_switch import ModulusSwitch
from hwgen.rtl.engine.rotator import Rotator
from hwgen.rtl.engine.sequencer import Sequencer
from hwgen.rtl.engine.summer import Summer
from hwgen.rtl.field import register

ACTIVITIES = ("busy", "key_wait", "turn_wait", "switching")


class Core(wiring.Component):
    """Runs `program` from reset. With `halt` set it starts no burst, and it may be reset once `quiet`."""

    axi: Any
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

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(
            {"axi": Out(axi_signature(layout.size.bus_bits)), "halt": In(1), "instruction": Out(ADDRESS_BITS)}
            | {name: In(ADDRESS_BITS) for name in ("program", "rotation_key", "switch_key")}
            | {name: Out(1) for name in ("quiet", "halted", "bad", "read_error", "write_error")}
            | {name: Out(1) for name in ("batch_begins", *ACTIVITIES)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, params, size = self.layout, self.layout.params, self.layout.size
        m.submodules.reader = reader = Reader(size, layout.key_turns)
        m.submodules.writer = writer = Writer(size, params.word_bits)
        m.submodules.words = words = Unpacker(layout.words)
        m.submodules.sequencer = sequencer = Sequencer(layout)
        m.submodules.summer = summer = Summer(layout)
        m.submodules.key_switch = switch = KeySwitch(layout)
        m.submodules.modulus_switch = powers = ModulusSwitch(params)
        m.submodules.rotator = rotator = Rotator(layout)
        self._join_bus(m, reader, writer)
        now = sequencer.instruction

        def during(*ops: Op) -> Value:
            flag = Signal(name=f"during_{ops[0].name.lower()}")
            m.d.sync += flag.eq(is_op(now, *ops))
            return flag

        def aligned(address: Signal) -> Value:
            return address >> exact_log2(size.burst_bytes) << exact_log2(size.burst_bytes)

        sums = during(Op.CLEAR, Op.ADD, Op.TAP, Op.OFFSET, Op.STORE, Op.DIGITS, Op.POWERS)
        given = summer.give & summer.inside
        m.d.comb += [
            sequencer.program.eq(self.program),
            sequencer.switch_key.eq(aligned(self.switch_key)),
            Cat(sequencer.arrives, sequencer.word).eq(Cat(words.o.valid, words.o.payload)),
            summer.instruction.eq(now),
            Cat(summer.arrives, summer.word).eq(Cat(words.o.valid, words.o.payload)),
            Cat(switch.count, switch.address, switch.place).eq(Cat(now.count, now.address, now.index)),
            Cat(switch.body, switch.long_word).eq(Cat(summer.body, summer.result)),
            switch.take.eq(given & during(Op.DIGITS)),
            Cat(powers.body, powers.word).eq(Cat(summer.body, summer.result)),
            powers.take.eq(given & during(Op.POWERS)),
            Cat(rotator.load, rotator.last, rotator.power).eq(Cat(powers.give, powers.last, powers.power)),
            Cat(rotator.count, rotator.place).eq(Cat(now.count, now.index)),
            rotator.key_address.eq(aligned(self.rotation_key)),
            Cat(summer.room, switch.room, rotator.room).eq(writer.room.replicate(3)),
            Cat(self.instruction, self.halted, self.bad).eq(
                Cat(sequencer.address, sequencer.halted, sequencer.bad)
            ),
            Cat(self.busy, self.key_wait, self.turn_wait).eq(
                Cat(rotator.busy, rotator.key_wait, rotator.turn_wait)
            ),
            self.switching.eq(switch.busy),
        ]

        # These cross the chip, so each has a cycle to itself.
        m.d.sync += [
            sequencer.busy.eq(summer.busy | switch.busy | ~writer.idle),
            sequencer.rotator_idle.eq(rotator.idle),
            summer.start.eq(sequencer.issue & sums),
            switch.start.eq(sequencer.issue & during(Op.SWITCH)),
            rotator.start.eq(sequencer.issue & during(Op.ROTATE)),
            rotator.dump.eq(sequencer.issue & during(Op.DUMP)),
            self.batch_begins.eq(rotator.start),
        ]

        wiring.connect(m, rotator.key_request, reader.key_request)
        wiring.connect(m, reader.key, rotator.key)
        wiring.connect(m, sequencer.read, reader.data_request)
        switching = Signal()
        m.d.sync += switching.eq(switch.busy)
        m.d.comb += [words.i.payload.eq(reader.data.payload), switch.key.payload.eq(reader.data.payload)]
        m.d.comb += [
            words.i.valid.eq(reader.data.valid & ~switching),
            switch.key.valid.eq(reader.data.valid & switching),
            reader.data.ready.eq(Mux(switching, switch.key.ready, words.i.ready)),
            words.o.ready.eq(1),
        ]

        for name in ("valid", "address", "more"):
            choices = getattr(switch.request, name), getattr(sequencer.write, name)
            m.d.comb += getattr(writer.request, name).eq(Mux(switching, *choices))
        m.d.comb += switch.request.ready.eq(writer.request.ready)
        m.d.sync += writer.push.eq(summer.give & during(Op.STORE) | switch.push | rotator.push)
        word = Mux(switch.push, switch.word, Mux(rotator.push, rotator.word, summer.result))
        m.d.comb += writer.word.eq(register(m, word, "outgoing"))
        return m

    def _join_bus(self, m: Module, reader: Reader, writer: Writer) -> None:
        for half in (reader, writer):
            m.d.comb += half.halt.eq(self.halt)
            for name, member in half.axi.signature.members.items():
                inner, outer = getattr(half.axi, name), getattr(self.axi, name)
                m.d.comb += outer.eq(inner) if member.flow == Out else inner.eq(outer)
        m.d.comb += [self.read_error.eq(reader.error), self.write_error.eq(writer.error)]
        m.d.comb += self.quiet.eq(reader.quiet & writer.quiet)
