"""The iterative kernel: one row of butterflies does every stage, in constant geometry and in place."""

from amaranth import Cat, Module, Mux, Signal, Value

from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.kernel import Kernel
from hwgen.rtl.poly.parts import counter, delay_flag, ram, select, split
from hwgen.rtl.poly.stage import Stage


class IterativeKernel(Kernel):
    """Between stages a frame is 2T rows, each with a word for every butterfly.

    Beat t reads rows t and t + T, and its results, interleaved, are rows 2t and 2t + 1 of the next stage.
    They go where the two came from, so row r of stage s lies at r rotated right s times. A row's bank is
    its parity, which rotation keeps, and in which the two rows of a beat differ. The first stage reads the
    input buffer and the last writes the output buffer, so both are free for the ports in between.
    """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = self.size
        m.submodules.stage = stage = Stage(size, size.orders)

        go, first = Signal(), Signal(init=1)
        beat, last_beat = counter(m, size.stage_beats, go, "beat")
        number, final = counter(m, size.stages, go & last_beat, "number")
        rested = self._rest(m, go & last_beat & ~final)
        m.d.comb += go.eq(rested & (self.filled | ~first) & (self.room | ~final))
        m.d.comb += [self.read.eq(go & first), self.claim.eq(go & final & last_beat)]
        inverse = Signal(reset_less=True)
        with m.If(go & last_beat):
            m.d.sync += first.eq(final)
        with m.If(first):
            m.d.sync += inverse.eq(self.inverse)

        # Cycles count from `go`. The input buffer's data and the banks' data meet at `fetched`.
        fetched = size.loading.read_latency
        done = fetched + 1 + stage.latency
        control = fetched + 1 - stage.lead
        m.d.comb += [
            stage.order.eq(delay(m, number, control, "number")),
            stage.beat.eq(delay(m, beat, control, "beat")),
            stage.inverse.eq(delay(m, inverse, control - 1, "inverse")),
            self.write.eq(delay_flag(m, go & final, done, "finishing")),
            self.o_data.eq(stage.o),
        ]

        parity = beat.xor()
        read_crossed = delay(m, parity, fetched, "read_crossed")
        write_crossed = delay(m, read_crossed, done - fetched, "write_crossed")
        storing = delay_flag(m, go & ~final, done, "storing")
        words = split(stage.o, size.field.width)
        results = Cat(Cat(words[lane], words[size.abreast + lane]) for lane in range(size.abreast))
        row_bits = len(results) // 2
        new_rows, old_rows = split(results, row_bits), []
        for bank in range(2):
            write, read = ram(m, row_bits, size.stage_beats, f"bank_{bank}")
            row = Cat(beat, ~parity if bank else parity)
            place = select(number, [row.rotate_right(turns)[1:] for turns in range(size.stages)])
            place = delay(m, place, fetched - 1, f"read_place_{bank}")
            m.d.comb += [
                read.addr.eq(place),
                write.addr.eq(delay(m, place, done - fetched + 1, f"write_place_{bank}")),
                write.data.eq(Mux(write_crossed, new_rows[1 - bank], new_rows[bank])),
                write.en.eq(storing),
            ]
            old_rows.append(read.data)
        stored = Mux(read_crossed, Cat(old_rows[::-1]), Cat(old_rows))
        operands = Mux(delay(m, first, fetched, "first"), self.i_data, stored)
        m.d.comb += stage.i.eq(register(m, operands, "operands"))
        return m

    def _rest(self, m: Module, between_stages: Value) -> Value:
        """Low for `size.pause` cycles after a stage."""
        if not self.size.pause:
            return Value.cast(1)
        waiting = Signal(range(self.size.pause + 1))
        with m.If(between_stages):
            m.d.sync += waiting.eq(self.size.pause)
        with m.Elif(waiting.any()):
            m.d.sync += waiting.eq(waiting - 1)
        return waiting == 0
