"""The ChaCha20 block function of RFC 8439, with all of its 20 rounds."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from hwgen.arch import cipher
from hwgen.rtl.field import register
from hwgen.rtl.storage import Ram
from hwgen.rtl.values import split
from hwgen.tfhe.masks import BLOCK_BITS

KEY_BITS, WORD_BITS, ROW_BITS = 256, 32, 128
CONSTANT = int.from_bytes(b"expand 32-byte k", "little")
# A quarter round, as layers: the row that takes a sum, the row added to it, the row that the sum is then
# mixed into, and how far that one rotates.
_LAYERS = ((0, 1, 3, 16), (2, 3, 1, 12), (0, 1, 3, 8), (2, 3, 1, 7))


class ChaCha(wiring.Component):
    """A ring of `units` double rounds, which each block goes round until it has had ten. It never stalls.

    Bit j of `phase` is set j cycles after a *tick*. At each tick it takes `position`, which is the counter
    and then the nonce, and a `note`. `cipher.stages` ticks later the note is `echo`, and in the cycle after
    that the result is `block`. `key` must stay the same meanwhile.
    """

    key: Signal
    position: Signal
    note: Signal
    phase: Signal
    echo: Signal
    block: Signal

    def __init__(self, units: int, note_bits: int) -> None:
        self.units = units
        super().__init__(
            {"key": In(KEY_BITS), "position": In(ROW_BITS), "note": In(note_bits)}
            | {"phase": Out(cipher.period(units), init=1), "echo": Out(note_bits), "block": Out(BLOCK_BITS)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += self.phase.eq(self.phase.rotate_left(1))
        entry = Signal(BLOCK_BITS, reset_less=True)
        state = split(entry, WORD_BITS)
        for number in range(2 * self.units):
            state = _round(m, state, diagonal=number % 2, name=f"round_{number}")

        # The ring's length and the period are coprime, so a block is back at a tick only once it is done.
        fresh = split(Cat(Const(CONSTANT, ROW_BITS), self.key, self.position), ROW_BITS)
        for row, again in enumerate(split(Cat(state), ROW_BITS)):
            # Each row keeps time for itself, so that no one signal steers all 512 multiplexers.
            phase = Signal(len(self.phase), init=1, name=f"phase_{row}")
            m.d.sync += phase.eq(phase.rotate_left(1))
            m.d.sync += entry.word_select(row, ROW_BITS).eq(Mux(phase[0], fresh[row], again))

        remembered = self._remember(m, Cat(self.position, self.note))
        first = split(Cat(*fresh[:-1], remembered[:ROW_BITS]), WORD_BITS)
        sums = Cat((a + b)[:WORD_BITS] for a, b in zip(state, first, strict=True))
        m.d.comb += [self.echo.eq(remembered[ROW_BITS:]), self.block.eq(register(m, sums, "result"))]
        return m

    def _remember(self, m: Module, value: Value) -> Value:
        """At each tick, what it was at the tick when the block that is now done began."""
        stages, tick = cipher.stages(self.units), self.phase[0]
        bits = ceil_log2(stages)
        newest, oldest = Signal(bits, init=stages - 1), Signal(bits)
        with m.If(tick):
            m.d.sync += [newest.eq(newest + 1), oldest.eq(oldest + 1)]
        ram = Ram(m, "begun", len(value), 1 << bits, latency=1)
        ram.write(newest, value, tick)
        return register(m, ram.read(oldest, tick), "remembered")


def _round(m: Module, state: list[Value], diagonal: int, name: str) -> list[Value]:
    """Four quarter rounds side by side, on the columns or on the diagonals of the 4 by 4 state."""
    for layer, (*rows, turn) in enumerate(_LAYERS):
        state = list(state)
        for column in range(4):
            total, term, mixed = (4 * row + (column + row * diagonal) % 4 for row in rows)
            state[total] = (state[total] + state[term])[:WORD_BITS]
            state[mixed] = (state[mixed] ^ state[total]).rotate_left(turn)
        state = [register(m, word, f"{name}_{layer}_{index}") for index, word in enumerate(state)]
    return state
