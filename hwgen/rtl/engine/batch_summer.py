"""Wide sums: several weighted sums of the same ciphertexts, which are read once for all of them."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from hwgen.arch.layout import CHUNK_TERMS, Layout
from hwgen.arch.size import MAX_BATCH, WORD_BITS
from hwgen.rtl.bus.bursts import Request, Transfer
from hwgen.rtl.engine.sum_lanes import SumLanes
from hwgen.rtl.field import register
from hwgen.rtl.storage import Fifo


class BatchSummer(wiring.Component):
    """After `start`, makes `count` sums of the list of terms at `address`, a burst of every sum at a time.

    For each burst it reads the list, a chunk at a time, and that burst of each term. An address with bit 0
    set ends the list, and is where the first sum goes. The memory answers in order, so the words that
    arrive are told apart by counting them.
    """

    start: Signal
    count: Signal
    address: Signal
    read: Transfer
    arrives: Signal
    word: Signal
    write: Transfer
    room: Signal
    push: Signal
    result: Signal
    busy: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._in_burst = exact_log2(layout.size.burst_bytes)
        super().__init__(
            {"start": In(1), "count": In(range(MAX_BATCH + 1)), "address": In(layout.size.address_bits)}
            | {
                "read": Out(Request(layout.size)),
                "arrives": In(1),
                "word": In(WORD_BITS),
                "write": Out(Request(layout.size)),
            }
            | {"room": In(1), "push": Out(1), "result": Out(layout.params.word_bits), "busy": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, size = self.layout, self.layout.size
        m.submodules.lanes = lanes = SumLanes(layout)
        # Addresses are counted in bursts.
        m.submodules.terms = terms = Fifo(self.layout.size.address_bits - self._in_burst, CHUNK_TERMS)
        block, opening = Signal(range(layout.sum_blocks)), Signal()
        target = Signal.like(terms.word, reset_less=True)
        self._ask(m, opening, block, terms.o)
        gathered = self._receive(m, opening, terms, lanes.step, target)

        place = Signal(len(lanes.step.lane) + len(lanes.step.group))
        column, last_place = Signal.like(lanes.step.column), register(m, self.count - 1, "last_place")
        emit = Signal()
        room = self._queue(m, emit, lanes)
        offset = Signal(range((size.sum_lanes + 1) * layout.sum_blocks), reset_less=True)
        address = register(m, (target + offset)[: len(target)], "result_address")
        m.d.comb += [self.write.address.eq(self._bytes(address)), self.write.more.eq(size.burst_beats - 1)]
        with m.FSM() as fsm:
            with m.State("idle"), m.If(self.start):
                m.d.sync += block.eq(0)
                m.next = "open"
            with m.State("open"):
                m.d.sync += offset.eq(block)
                m.next = "gather"
            with m.State("gather"), m.If(gathered & ~opening):
                m.next = "request"
            with m.State("request"):
                m.d.comb += self.write.valid.eq(1)
                with m.If(self.write.ready):
                    m.d.sync += offset.eq(offset + layout.sum_blocks)
                    m.next = "emit"
            with m.State("emit"):
                m.d.comb += [emit.eq(room), lanes.step.column.eq(column), lanes.step.first.eq(0)]
                m.d.comb += Cat(lanes.step.lane, lanes.step.group).eq(place)
                m.d.sync += column.eq(column + room)
                with m.If(room & column.all()):
                    m.next = "advance"
            with m.State("advance"):
                m.d.sync += place.eq(place + 1)
                m.next = "request"
                with m.If(place == last_place):
                    m.d.sync += [place.eq(0), block.eq(block + 1)]
                    m.next = "open"
                    with m.If(block == layout.sum_blocks - 1):
                        m.next = "idle"
        m.d.sync += [opening.eq(fsm.ongoing("open")), self.busy.eq(self.start | ~fsm.ongoing("idle"))]
        return m

    def _ask(self, m: Module, opening: Value, block: Value, terms: stream.Interface) -> None:
        """A chunk, then its terms, and the next chunk only if none of them was the end."""
        layout, read = self.layout, self.read
        chunk = Signal(self.layout.size.address_bits - self._in_burst, reset_less=True)
        wanted = Signal.like(chunk, reset_less=True)
        chunk_due, for_chunk, asked = Signal(), Signal(), Signal(range(CHUNK_TERMS))
        chunk_beats = layout.chunk_words // layout.size.beat_words
        m.d.comb += [read.address.eq(self._bytes(wanted)), terms.ready.eq(~read.valid & ~chunk_due)]
        m.d.comb += read.more.eq(Mux(for_chunk, chunk_beats - 1, layout.size.burst_beats - 1))
        with m.If(read.valid):
            m.d.sync += read.valid.eq(~read.ready)
        with m.Elif(chunk_due):
            m.d.sync += [read.valid.eq(1), for_chunk.eq(1), wanted.eq(chunk), chunk_due.eq(0)]
            m.d.sync += chunk.eq(chunk + (layout.chunk_bytes >> self._in_burst))
        with m.Elif(terms.valid):
            m.d.sync += [read.valid.eq(1), for_chunk.eq(0), wanted.eq(terms.payload + block)]
            m.d.sync += [asked.eq(asked + 1), chunk_due.eq(asked.all())]
        with m.If(opening):
            m.d.sync += [chunk.eq(self.address[self._in_burst :]), chunk_due.eq(1), asked.eq(0)]

    def _receive(self, m: Module, opening: Value, terms: Fifo, step: data.View, target: Signal) -> Value:
        """Steers the words that arrive, and says when the last term's have."""
        word, arrived = register(m, self.word, "word"), Signal()
        listing, addressing, ended, first = Signal(), Signal(), Signal(), Signal()
        term, end = Signal.like(step.term), Signal.like(step.term)
        group, column = Signal.like(step.group), Signal.like(step.column)
        address = word[self._in_burst : self.layout.size.address_bits]
        m.d.sync += arrived.eq(self.arrives & self.busy)
        m.d.comb += [
            terms.word.eq(address),
            terms.push.eq(arrived & addressing & ~ended & ~word[0]),
            step.weigh.eq(arrived & listing & ~addressing),
            step.add.eq(arrived & ~listing),
            step.first.eq(first),
            step.term.eq(term),
            step.word.eq(word),
            step.column.eq(column),
            step.group.eq(group),
        ]
        with m.If(arrived & listing):
            m.d.sync += term.eq(term + 1)
            with m.If(addressing & ~ended & word[0]):
                m.d.sync += [ended.eq(1), end.eq(term), target.eq(address)]
            with m.If(term.all()):
                m.d.sync += [addressing.eq(0), group.eq(Mux(addressing, 0, group + 1))]
                m.d.sync += listing.eq(addressing | (group != self.layout.weight_words - 1))
        with m.Elif(arrived):
            m.d.sync += column.eq(column + 1)
            with m.If(column.all()):
                m.d.sync += [
                    term.eq(term + 1),
                    first.eq(0),
                    listing.eq(term.all()),
                    addressing.eq(term.all()),
                ]
        with m.If(opening):
            m.d.sync += [listing.eq(1), addressing.eq(1), ended.eq(0), first.eq(1), term.eq(0)]
        return register(m, ended & ~listing & (term == end) & ~opening, "gathered")

    def _queue(self, m: Module, emit: Value, lanes: SumLanes) -> Value:
        """The lanes' pipeline is longer than the writer allows for. Gives whether a result may enter it."""
        emitted = Signal(lanes.latency)
        m.submodules.results = results = Fifo(
            len(lanes.o), 2 << ceil_log2(lanes.latency + 2), lanes.latency + 1
        )
        m.d.sync += emitted.eq(Cat(emit, emitted))
        m.d.comb += [results.push.eq(emitted[-1]), results.word.eq(lanes.o), results.o.ready.eq(self.room)]
        m.d.sync += self.push.eq(results.o.valid & self.room)
        m.d.comb += self.result.eq(register(m, results.o.payload, "outgoing"))
        return results.room

    def _bytes(self, bursts: Value) -> Value:
        return Cat(Const(0, self._in_burst), bursts)
