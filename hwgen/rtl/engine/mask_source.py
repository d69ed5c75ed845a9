"""The seed, and the cipher that both keys draw their masks from."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch import cipher
from hwgen.arch.layout import Layout
from hwgen.arch.size import MAX_BATCH, WORD_BITS
from hwgen.rtl.engine.chacha import KEY_BITS, ChaCha
from hwgen.rtl.values import resized
from hwgen.tfhe.masks import BLOCK_BITS, ROTATION_DOMAIN, SWITCH_DOMAIN

INDEX_BITS, COUNTER_BITS = 12, 22
SEED_WORDS = KEY_BITS // WORD_BITS


class Draws(wiring.PureInterface):
    """A client's side of the cipher. It asks for block `counter` of the stream `index`, with a `note`.

    `ready` comes a cycle after `valid` was seen, and takes the request. A fixed time later the block
    `arrives`, with the note as `echo`, and in the next cycle it is `block`.
    """

    valid: Signal
    ready: Signal
    index: Signal
    counter: Signal
    note: Signal
    arrives: Signal
    echo: Signal
    block: Signal


def draws(note_bits: int) -> wiring.Signature:
    """The signature of `Draws`."""
    return wiring.Signature(
        {"valid": Out(1), "ready": In(1), "index": Out(INDEX_BITS), "counter": Out(COUNTER_BITS)}
        | {"note": Out(note_bits), "arrives": In(1), "echo": In(note_bits), "block": In(BLOCK_BITS)}
    )


def rested(m: Module, taken: Value, gap: Value) -> Value:
    """Whether to ask now, so that the next request is taken no less than `gap` cycles after the last."""
    left, rested = Signal(range(MAX_BATCH + 1)), Signal(init=1)
    with m.If(taken):
        m.d.sync += [left.eq(gap), rested.eq(gap <= 2)]
    with m.Elif(~rested):
        m.d.sync += [left.eq(left - 1), rested.eq(left <= 3)]
    return rested


class MaskSource(wiring.Component):
    """After `start`, takes the seed from the first words that arrive. The two clients then take turns."""

    start: Signal
    arrives: Signal
    word: Signal
    busy: Signal
    rotation: Draws
    switch: Draws

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(
            {"start": In(1), "arrives": In(1), "word": In(WORD_BITS), "busy": Out(1)}
            | {"rotation": In(draws(1)), "switch": In(draws(layout.params.ks_bits))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        units, rotation, switch = self.layout.size.cipher_units, self.rotation, self.switch
        m.submodules.cipher = chacha = ChaCha(units, len(switch.note))
        m.d.comb += chacha.key.eq(self._seed(m))

        # A request is chosen two cycles before a tick, and taken in the next.
        choosing, taking, switch_first = chacha.phase[-2], chacha.phase[-1], Signal()
        switch_wins = switch.valid & (switch_first | ~rotation.valid)
        m.d.sync += switch.ready.eq(choosing & switch_wins)
        m.d.sync += rotation.ready.eq(choosing & rotation.valid & ~switch_wins)
        with m.If(rotation.ready | switch.ready):
            m.d.sync += switch_first.eq(rotation.ready)

        def position(client: Draws, domain: int) -> Value:
            return Cat(resized(client.counter, 32), Const(domain, 32), client.index)

        asked = Signal(len(position(switch, 0)), reset_less=True)
        note = Signal.like(switch.note, reset_less=True)
        choices = position(switch, SWITCH_DOMAIN), position(rotation, ROTATION_DOMAIN)
        m.d.sync += [
            asked.eq(Mux(switch.ready, *choices)),
            note.eq(Mux(switch.ready, switch.note, rotation.note)),
        ]
        m.d.comb += [chacha.position.eq(asked), chacha.note.eq(note)]

        for name, client in (("rotation", rotation), ("switch", switch)):
            in_flight = Signal(cipher.stages(units), name=f"{name}_in_flight")
            with m.If(taking):
                m.d.sync += in_flight.eq(Cat(client.ready, in_flight))
            m.d.sync += client.arrives.eq(taking & in_flight[-1])
            m.d.comb += [client.echo.eq(chacha.echo), client.block.eq(chacha.block)]
        return m

    def _seed(self, m: Module) -> Value:
        """A wide bus brings more words than the seed has."""
        words = max(SEED_WORDS, self.layout.size.beat_words)
        seed, word = Signal(KEY_BITS, reset_less=True), Signal(WORD_BITS, reset_less=True)
        count, shift = Signal(range(words)), Signal()
        m.d.sync += [word.eq(self.word), shift.eq(self.busy & self.arrives & (count < SEED_WORDS))]
        with m.If(shift):
            m.d.sync += seed.eq(Cat(seed[WORD_BITS:], word))
        with m.If(self.start):
            m.d.sync += self.busy.eq(1)
        with m.Elif(self.busy & self.arrives):
            m.d.sync += [count.eq(count + 1), self.busy.eq(count != words - 1)]
        return seed
