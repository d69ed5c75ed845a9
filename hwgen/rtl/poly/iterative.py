"""The iterative kernel: one row of butterflies does every stage, in Pease's constant geometry."""

from amaranth import Cat, Module, Mux, Signal

from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.kernel import Kernel
from hwgen.rtl.poly.parts import counter, delay_flag, exchanged, rest
from hwgen.rtl.poly.stage import Stage
from hwgen.rtl.storage import Ram
from hwgen.rtl.values import pick, split


class IterativeKernel(Kernel):
    """Between stages a frame is 2T rows, each with a word for every butterfly.

    Beat t reads rows t and t + T, and its results, interleaved, are rows 2t and 2t + 1 of the next stage.
    They go where the two came from, so row r of stage s lies at r rotated right s times. A row's bank is
    its parity, which rotation keeps, and in which the two rows of a beat differ. The first stage reads the
    input buffer and the last writes the output buffer, so both are free for the ports in between.
    """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, source, sink = self.size, self.source, self.sink
        m.submodules.stage = stage = Stage(size, size.orders)

        go, first = Signal(), Signal(init=1)
        beat, last_beat = counter(m, size.stage_beats, go, "beat")
        number, final = counter(m, size.stages, go & last_beat, "number")
        rested = rest(m, size.pause, go & last_beat & ~final)
        m.d.comb += go.eq(rested & (source.filled | ~first) & (sink.room | ~final))
        m.d.comb += source.read.eq(delay_flag(m, go & first, size.twiddle_wait, "reading"))
        m.d.comb += sink.claim.eq(go & final & last_beat)
        job = Signal(len(self.job), reset_less=True)
        with m.If(go & last_beat):
            m.d.sync += first.eq(final)
        with m.If(first):
            m.d.sync += job.eq(self.job)

        # Cycles count from `go`. The input buffer's data and the banks' data meet at `fetched`.
        fetched = size.twiddle_wait + size.loading.read_latency
        done = fetched + 1 + stage.latency
        control = fetched + 1 - stage.lead
        m.d.comb += [
            stage.order.eq(delay(m, number, control, "number")),
            stage.beat.eq(delay(m, beat, control, "beat")),
            stage.job.eq(delay(m, job, control - 1, "job")),
            sink.write.eq(delay_flag(m, go & final, done, "finishing")),
            sink.data.eq(stage.o),
        ]

        parity = beat.xor()
        read_crossed = delay(m, parity, fetched, "read_crossed")
        write_crossed = delay(m, read_crossed, done - fetched, "write_crossed")
        storing = delay_flag(m, go & ~final, done, "storing")
        words = split(stage.o, size.width)
        results = Cat(Cat(words[lane], words[size.abreast + lane]) for lane in range(size.abreast))
        old_rows = []
        for bank, new_row in enumerate(split(exchanged(results, write_crossed), len(results) // 2)):
            ram = Ram(m, f"bank_{bank}", len(new_row), size.stage_beats, latency=1)
            row = Cat(beat, ~parity if bank else parity)
            place = pick(number, [row.rotate_right(turns)[1:] for turns in range(size.stages)])
            place = delay(m, place, fetched - 1, f"read_place_{bank}")
            old_rows.append(ram.read(place))
            ram.write(delay(m, place, done - fetched + 1, f"write_place_{bank}"), new_row, storing)
        operands = Mux(delay(m, first, fetched, "first"), source.data, exchanged(Cat(old_rows), read_crossed))
        m.d.comb += stage.i.eq(register(m, operands, "operands"))
        return m
