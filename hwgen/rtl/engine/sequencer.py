"""Fetches, checks and issues instructions, one at a time."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.instructions import Op
from hwgen.arch.layout import WORD_BYTES, Layout
from hwgen.arch.size import WORD_BITS
from hwgen.rtl.bus.bursts import Request, Transfer
from hwgen.rtl.engine.instruction import INSTRUCTION, address_of, is_op
from hwgen.rtl.engine.mask_source import SEED_WORDS
from hwgen.rtl.field import register

# Cycles for the units to show that they are busy, and for the last words of a pass to land.
SETTLE_CYCLES = 4


class Sequencer(wiring.Component):
    """Pulses `issue` for each pass of `instruction`, with the transfer that it needs, and waits out `busy`.

    It ends with `halted`, or with `bad` for an instruction that it refuses.
    """

    program: Signal
    rotation_key: Signal
    switch_key: Signal
    read: Transfer
    write: Transfer
    arrives: Signal
    word: Signal
    instruction: data.View
    address: Signal
    issue: Signal
    busy: Signal
    rotator_idle: Signal
    halted: Signal
    bad: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(
            {name: In(layout.size.address_bits) for name in ("program", "rotation_key", "switch_key")}
            | {
                "read": Out(Request(layout.size)),
                "write": Out(Request(layout.size)),
                "arrives": In(1),
                "word": In(WORD_BITS),
            }
            | {"instruction": Out(INSTRUCTION), "address": Out(layout.size.address_bits), "issue": Out(1)}
            | {"busy": In(1), "rotator_idle": In(1), "halted": Out(1), "bad": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        now, size = self.instruction, self.layout.size
        in_word = exact_log2(WORD_BYTES)
        word = Signal(range(size.beat_words))
        passes = Signal.like(now.count, reset_less=True)
        settled = Signal(SETTLE_CYCLES)
        allowed = register(m, self._allowed(m), "allowed")
        waits = register(m, is_op(now, Op.HALT, Op.POWERS, Op.ROTATE, Op.DUMP, Op.TABLE), "waits")
        m.d.sync += settled.eq(Mux(self.issue | self.busy, 0, settled << 1 | 1))

        again, beginning, stepping = register(m, passes != 0, "again"), Signal(init=1), Signal()
        m.d.sync += [beginning.eq(0), stepping.eq(0)]
        with m.If(beginning):
            m.d.sync += self.address[in_word:].eq(self.program[in_word:])
        with m.Elif(stepping):
            m.d.sync += self.address[in_word:].eq(self.address[in_word:] + 1)

        # Nothing else of the sequencer's is in flight when it asks, so the bus is always ready.
        with m.FSM() as fsm:
            with m.State("fetch"):
                m.next = "receive"
            with m.State("receive"), m.If(self.arrives):
                m.d.sync += word.eq(word + 1)
                with m.If(word == self.address[in_word:][: len(word)]):
                    m.d.sync += now.eq(self.word)
                with m.If(word == size.beat_words - 1):
                    m.next = "decode"
            with m.State("decode"):
                m.d.sync += passes.eq(Mux(is_op(now, Op.ADD, Op.TAP), now.count, 1))
                m.next = "judge"
            with m.State("judge"):
                m.next = "check"
            with m.State("check"):
                with m.If(~allowed):
                    m.next = "bad"
                with m.Elif(self.rotator_idle | ~waits):
                    with m.If(is_op(now, Op.HALT)):
                        m.next = "halted"
                    with m.Else():
                        m.next = "issue"
            with m.State("issue"):
                m.d.sync += passes.eq(passes - 1)
                m.next = "wait"
            with m.State("wait"), m.If(settled[-1]):
                with m.If(again):
                    m.next = "issue"
                with m.Else():
                    m.d.sync += stepping.eq(1)
                    m.next = "fetch"
            with m.State("halted"):
                m.d.sync += self.halted.eq(1)
            with m.State("bad"):
                m.d.sync += self.bad.eq(1)
        m.d.comb += self.issue.eq(fsm.ongoing("issue"))
        self._request(m, fsm.ongoing("fetch"))
        return m

    def _request(self, m: Module, fetch: Value) -> None:
        layout, now, read, write = self.layout, self.instruction, self.read, self.write
        per_beat = layout.size.beat_words
        ciphertext = Mux(now.short, layout.short_words // per_beat - 1, layout.long_words // per_beat - 1)
        beats = {
            (Op.TAP, Op.DUMP): layout.accumulator_words // per_beat,
            (Op.SWITCH,): layout.switch_key.beats,
            (Op.TABLE,): layout.params.degree // per_beat,
            (Op.SEED,): -(-SEED_WORDS // per_beat),
        }
        more = ciphertext
        for ops, count in beats.items():
            more = Mux(is_op(now, *ops), count - 1, more)
        more = register(m, more, "more")
        source = Mux(is_op(now, Op.SEED), self.rotation_key, address_of(now, layout.size))
        source = register(m, Mux(is_op(now, Op.SWITCH), self.switch_key, source), "source")
        fetching = register(m, fetch, "fetching")
        m.d.sync += read.valid.eq(
            fetch | self.issue & is_op(now, Op.ADD, Op.TAP, Op.SWITCH, Op.TABLE, Op.SEED)
        )
        m.d.sync += write.valid.eq(self.issue & is_op(now, Op.STORE, Op.DUMP))
        m.d.comb += [
            read.address.eq(Mux(fetching, self.address, source)),
            read.more.eq(Mux(fetching, 0, more)),
            write.address.eq(address_of(now, layout.size)),
            write.more.eq(more),
        ]

    def _allowed(self, m: Module) -> Value:
        """A cycle after the instruction."""
        now, params, size = self.instruction, self.layout.params, self.layout.size
        aligned = register(m, address_of(now, size)[: exact_log2(size.burst_bytes)] == 0, "aligned")
        repeated, placed = (
            register(m, now.count != 0, "repeated"),
            register(m, now.index < size.batch, "placed"),
        )
        batched = repeated & register(m, now.count <= size.batch, "batched")
        rules = {
            Op.HALT: 1,
            Op.CLEAR: 1,
            Op.ADD: aligned & repeated,
            Op.TAP: aligned & repeated & register(m, now.index < params.slots, "tapped"),
            Op.OFFSET: 1,
            Op.STORE: aligned,
            Op.DIGITS: placed,
            Op.SWITCH: aligned & batched,
            Op.POWERS: placed,
            Op.ROTATE: batched,
            Op.DUMP: aligned & placed,
            Op.SEED: size.seeded,
            Op.MEET: size.engines > 0,
            Op.TABLE: aligned & placed & (size.sum_lanes > 0),
            Op.SUMS: aligned & repeated & register(m, now.count <= size.sum_lanes, "summed"),
        }
        allowed: Value = Const(0)
        for op, rule in rules.items():
            allowed |= is_op(now, op) & rule
        return allowed
