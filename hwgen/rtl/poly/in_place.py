"""The kernel for bit-reversed order, which leaves every element at its own index and so needs no third frame.

Of its two buffers, one is transformed while the other is emptied, and filled again close behind. A buffer is
rows of a word for each butterfly, and a row's half is the parity of its number. The two rows of a beat
differ in one bit, so they lie in different halves (Cohen, 1976).
"""

from collections.abc import Sequence

from amaranth import Array, Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.field import delay, register
from hwgen.rtl.poly.arithmetic import constant_for
from hwgen.rtl.poly.frame_memory import HalfFrame
from hwgen.rtl.poly.parts import counter, delay_flag, exchanged, rest, rewire, tally
from hwgen.rtl.poly.ports import beats, commanded_beats, job_bits, job_parts
from hwgen.rtl.poly.stage import Stage
from hwgen.rtl.values import pick, split

_Buffers = list[list[HalfFrame]]


class InPlaceKernel(wiring.Component):
    """Transforms frames at any pace. Coefficients are in natural order, and blocks in bit-reversed order."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self, size: NttSize) -> None:
        self.size = size
        self.row_bits = size.abreast * size.width
        # Otherwise a beat at the ports is a row or a part of one.
        self.spans_rows = size.lanes > size.abreast
        super().__init__({"i": In(commanded_beats(size)), "o": Out(beats(size.framing, last=1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = self.size
        widths = size.degree // 2 * size.width, self.row_bits, size.lanes * size.width >> self.spans_rows
        buffers = [[HalfFrame(*widths) for _ in range(2)] for _ in range(2)]
        for number, buffer in enumerate(buffers):
            m.submodules[f"buffer_{number}_even"], m.submodules[f"buffer_{number}_odd"] = buffer

        taken, freed, started, finished = self.i.valid & self.i.ready, Signal(), Signal(), Signal()
        m.d.comb += self.i.ready.eq(tally(m, 2 * size.beats, taken, freed, "occupied") != 2 * size.beats)
        jobs = self._load(m, buffers, taken)
        loaded = tally(m, 2, taken & self.i.p.last, started, "loaded")
        all_started, all_written = self._transform(m, buffers, loaded != 0, jobs)
        m.d.comb += [started.eq(all_started), finished.eq(all_written)]
        m.d.comb += freed.eq(self._unload(m, buffers, finished))
        return m

    def _port_place(self, beat: Value) -> tuple[Value, Value]:
        """The parity of a beat's first row, and the beat's address in a half."""
        if self.spans_rows:
            return beat.xor(), beat
        columns = (self.size.abreast // self.size.lanes).bit_length() - 1
        return beat[columns:].xor(), Cat(beat[:columns], beat[columns + 1 :])

    def _by_parity(self, rows: Value, parity: Value) -> list[Value]:
        """Each pair of neighbours with the row of the even half first; or back again."""
        pairs = enumerate(split(rows, 2 * self.row_bits))
        crossed = Cat(
            exchanged(pair, ~parity if number.bit_count() % 2 else parity) for number, pair in pairs
        )
        return split(crossed, self.row_bits)

    def _load(self, m: Module, buffers: _Buffers, taken: Value) -> list[Signal]:
        """Gives each buffer's job."""
        count, _ = counter(m, 2 * self.size.beats, taken, "load")
        (parity, address), filling = self._port_place(count[:-1]), count[-1]
        rows = self._by_parity(self.i.p.data, parity) if self.spans_rows else [self.i.p.data] * 2
        jobs = [Signal(job_bits(self.size), name=f"job_{number}", reset_less=True) for number in range(2)]
        with m.If(taken):
            m.d.sync += Array(jobs)[filling].eq(Cat(self.i.p.op.inverse, self.i.p.limb))
        for number, buffer in enumerate(buffers):
            for side, half in enumerate(buffer):
                m.d.comb += [
                    half.port.write.eq(taken & (filling == number) & (self.spans_rows | (parity == side))),
                    half.port.write_address.eq(address),
                    half.port.write_data.eq(Cat(rows[side::2])),
                ]
        return jobs

    def _unload(self, m: Module, buffers: _Buffers, finished: Value) -> Value:
        """Gives when a place is free: once its beat has left the RAM's register, which the kernel shares."""
        pipeline, advance, read = Module(), Signal(), Signal()
        m.submodules.unloading = EnableInserter(advance)(pipeline)
        beat, last = counter(m, self.size.beats, read, "unload_beat")
        emptying, _ = counter(m, 2, read & last, "emptying")
        waiting = tally(m, 2, finished, read & last, "finished")
        m.d.comb += [advance.eq(self.o.ready | ~self.o.valid), read.eq(advance & (waiting != 0))]
        parity, address = self._port_place(beat)
        for number, buffer in enumerate(buffers):
            for half in buffer:
                m.d.comb += [
                    half.port.read.eq(read & (emptying == number)),
                    half.port.read_address.eq(address),
                ]

        emptying, parity = register(pipeline, emptying, "emptied"), register(pipeline, parity, "parity")
        halves = [pick(emptying, [buffer[side].port.read_data for buffer in buffers]) for side in range(2)]
        if self.spans_rows:
            pairs = zip(*(split(half, self.row_bits) for half in halves), strict=True)
            elements = Cat(self._by_parity(Cat(Cat(pair) for pair in pairs), parity))
        else:
            elements = pick(parity, halves)
        fetched = delay_flag(pipeline, read, 1, "fetched")
        m.d.comb += [
            self.o.valid.eq(delay_flag(pipeline, fetched, 1, "valid")),
            self.o.p.last.eq(delay_flag(pipeline, last, 2, "last")),
            self.o.p.data.eq(register(pipeline, elements, "elements")),
        ]
        return fetched & advance

    def _transform(
        self, m: Module, buffers: _Buffers, loaded: Value, jobs: Sequence[Value]
    ) -> tuple[Value, Value]:
        """Gives when a frame's last beat is started, and when it is written."""
        size = self.size
        m.submodules.stage = stage = Stage(size, size.orders)
        go = Signal()
        beat, last_beat = counter(m, size.stage_beats, go, "beat")
        step, final = counter(m, size.stages, go & last_beat, "step")
        ending = go & last_beat & final
        working, _ = counter(m, 2, ending, "working")
        m.d.comb += go.eq(loaded & rest(m, size.pause, go & last_beat & ~final))

        # From here on, cycles count from `go`.
        job = pick(working, jobs)
        backwards = constant_for(step, range(size.stages)[::-1], len(step))
        number = register(m, Mux(job_parts(job)[0], backwards, step), "number")
        beat, job = register(m, beat, "beat_started"), register(m, job, "job")
        addressed, written = 2 + size.twiddle_wait, size.write_back
        control = addressed + 3 - stage.lead
        m.d.comb += [
            stage.order.eq(delay(m, number, control - 1, "order")),
            stage.beat.eq(delay(m, beat, control - 1, "stage_beat")),
            stage.job.eq(delay(m, job, control - 1, "stage_job")),
        ]

        parity, inverse = beat.xor(), job_parts(job)[0]
        rows = []
        for side, halves in enumerate(zip(*buffers, strict=True)):
            place = delay(m, self._row(number, beat, parity ^ side)[1:], addressed - 1, f"read_place_{side}")
            write_place = delay(m, place, written - addressed, f"write_place_{side}")
            for half in halves:
                m.d.comb += [half.kernel.read_address.eq(place), half.kernel.write_address.eq(write_place)]
            chosen = delay(m, working, addressed + 1, f"chosen_{side}")
            rows.append(register(m, pick(chosen, [half.kernel.read_data for half in halves]), f"row_{side}"))

        crossed = delay(m, parity, addressed + 1, "read_crossed")
        operands = self._shuffle(m, exchanged(Cat(rows), crossed), number, inverse, addressed + 1, back=True)
        m.d.comb += stage.i.eq(register(m, operands, "operands"))
        results = self._shuffle(m, stage.o, number, ~inverse, written - 2, back=False)
        crossed = delay(m, crossed, written - addressed - 3, "write_crossed")
        results = register(m, exchanged(results, crossed), "results")

        for index, buffer in enumerate(buffers):
            reading = delay_flag(m, go & (working == index), addressed, f"reading_{index}")
            writing = delay_flag(m, reading, written - addressed, f"writing_{index}")
            for half, row in zip(buffer, split(results, self.row_bits), strict=True):
                m.d.comb += [
                    half.kernel.read.eq(reading),
                    half.kernel.write.eq(writing),
                    half.kernel.write_data.eq(row),
                ]
        return ending, delay_flag(m, ending, written, "ending")

    def _row(self, number: Value, beat: Value, upper: Value) -> Value:
        """The lower or the upper row of a beat of stage `number`."""
        lowest = len(self.size.orders[0].lanes) - 1
        places = [max(0, order.lanes[-1] - lowest) for order in self.size.orders]
        return pick(number, [Cat(beat[:place], upper, beat[place:]) for place in places])

    def _shuffle(
        self, m: Module, rows: Value, number: Value, wanted: Value, wait: int, *, back: bool
    ) -> Value:
        """A stage within neighbouring rows leaves them as the next wants them, and the last in natural order.

        The inverse undoes that before its stage. `number` and `wanted` come `wait` cycles before the rows.
        """
        orders = self.size.orders
        natural = tuple(range(len(orders[0].lanes)))
        moves = [
            tuple(map(order.lanes.index, after)) if order.lanes[-1] in natural else natural
            for order, after in zip(orders, [*(order.lanes for order in orders[1:]), natural], strict=True)
        ]
        distinct = list(dict.fromkeys([natural, *moves]))
        choice = constant_for(number, list(map(distinct.index, moves)), (len(distinct) - 1).bit_length())
        choice = delay(m, choice & wanted.replicate(len(choice)), wait, "unshuffle" if back else "shuffle")
        return pick(
            choice,
            [rewire(rows, move, natural) if back else rewire(rows, natural, move) for move in distinct],
        )
