"""The switching key's rows, drawn on the chip as `tfhe.masks.switch_masks` draws them."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.layout import Layout
from hwgen.arch.size import MAX_BATCH
from hwgen.rtl.engine.mask_source import Draws, draws, rested
from hwgen.rtl.field import register
from hwgen.rtl.values import split
from hwgen.tfhe.masks import SWITCH_GROUP, SWITCH_PITCH


class SwitchRows(wiring.Component):
    """After `start`, gives the rows of one `block` of columns. In the last block, each takes one of `bodies`.

    The cipher cannot wait, so a row must be `used` within `count` cycles of becoming `valid`, and rows are
    asked for no faster than that. `row` lags `valid` by a cycle.
    """

    start: Signal
    block: Signal
    count: Signal
    draws: Draws
    bodies: stream.Interface
    valid: Signal
    used: Signal
    row: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout, bits = layout, layout.params.ks_bits
        super().__init__(
            {"start": In(1), "block": In(range(layout.switch_blocks)), "count": In(range(MAX_BATCH + 1))}
            | {"draws": Out(draws(bits)), "bodies": In(stream.Signature(bits))}
            | {"valid": Out(1), "used": In(1), "row": Out(layout.size.switch_lanes * bits)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        last_block = register(m, self.block == self.layout.switch_blocks - 1, "last_block")
        self._ask(m, last_block)
        self._gather(m, last_block)
        return m

    def _ask(self, m: Module, last_block: Value) -> None:
        """A row takes a block from each of a power of two of streams. Its body is the last one's note."""
        draws, running, has_body = self.draws, Signal(), Signal()
        part = Signal(range(self.layout.size.switch_lanes // SWITCH_GROUP))
        last_row = register(m, draws.counter == self.layout.block_rows - 1, "last_row")
        closes = draws.ready & part.all()
        may_close = rested(m, closes, register(m, self.count, "gap")) & (~last_block | has_body)
        m.d.comb += [
            draws.valid.eq(running & (~part.all() | may_close)),
            draws.index.eq(Cat(part, self.block)),
            self.bodies.ready.eq(~has_body),
        ]
        # The body waits in a register, so that the cipher's answer does not travel on to the bus.
        with m.If(~has_body):
            m.d.sync += [has_body.eq(self.bodies.valid), draws.note.eq(self.bodies.payload)]
        with m.Elif(closes & last_block):
            m.d.sync += has_body.eq(0)
        m.d.sync += part.eq(part + draws.ready)
        with m.If(self.start):
            m.d.sync += [running.eq(1), draws.counter.eq(0)]
        with m.Elif(closes):
            m.d.sync += [running.eq(~last_row), draws.counter.eq(draws.counter + 1)]

    def _gather(self, m: Module, last_block: Value) -> None:
        params, lanes, draws = self.layout.params, self.layout.size.switch_lanes, self.draws
        part, arrived, complete = Signal(range(lanes // SWITCH_GROUP)), Signal(), Signal()
        closes = draws.arrives & part.all()
        m.d.sync += [part.eq(part + draws.arrives), arrived.eq(draws.arrives), complete.eq(closes)]
        m.d.sync += self.valid.eq(closes | self.valid & ~self.used)

        drawn = Cat(word[: params.ks_bits] for word in split(draws.block, SWITCH_PITCH)[:SWITCH_GROUP])
        earlier = Signal(len(self.row) - len(drawn), reset_less=True)
        row = Signal.like(self.row, reset_less=True)
        words = split(Cat(earlier, drawn), params.ks_bits)
        words[params.n % lanes] = Mux(last_block, register(m, draws.echo, "body"), words[params.n % lanes])
        with m.If(arrived):
            m.d.sync += earlier.eq(Cat(earlier, drawn)[len(drawn) :])
        with m.If(complete):
            m.d.sync += row.eq(Cat(words))
        m.d.comb += self.row.eq(row)
