"""The engine's AXI4 master, on its own clock, joined to a port of the DRAM controller."""

from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal
from amaranth.lib import data, fifo

from hwgen.boards.dram import WORD_BITS

_DECODE_ERROR = 0b11
_BURSTS = 16
# Reads stop being issued at half of this, which leaves room for the pipeline.
_READ_BEATS = 256
# Turning the DRAM's bus round is slow, so written beats are gathered and sent together.
_WRITE_GROUP = 16
# A queue of so many on each data channel keeps `ready` from crossing the chip through logic.
_SLACK_BEATS = 2


class AxiMemory(Elaboratable):
    """Takes INCR bursts of whole beats, 64 or 128 bits wide, and answers in order.

    A burst that starts past `memory_bytes`, a power of two, gets DECERR and writes nothing. The AXI side
    is in `sync`, and `dram` (a `NATIVE` port) is in `dram_domain`. The two must be reset together.
    """

    def __init__(self, axi: Any, dram: Any, dram_domain: str, memory_bytes: int) -> None:
        assert len(axi.rdata) in (WORD_BITS // 2, WORD_BITS)
        self._axi, self._dram, self._domain = axi, dram, dram_domain
        self._lanes = WORD_BITS // len(axi.rdata)
        self._beat_shift = (len(axi.wstrb) - 1).bit_length()
        self._lane_bits = self._lanes - 1
        self._address_bits = (memory_bytes - 1).bit_length()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        dram = self._dram
        m.submodules.commands = commands = fifo.AsyncFIFO(
            width=1 + len(dram.address), depth=8, w_domain="sync", r_domain=self._domain
        )
        m.d.comb += [Cat(dram.write, dram.address).eq(commands.r_data), dram.valid.eq(commands.r_rdy)]
        m.d.comb += commands.r_en.eq(dram.ready)

        writing, write_word = self._writes(m, commands.w_rdy)
        reading, read_word = self._reads(m, commands.w_rdy & ~writing)
        m.d.comb += commands.w_en.eq(writing | reading)
        m.d.comb += commands.w_data.eq(Cat(writing, Mux(writing, write_word, read_word)))
        return m

    def _beat(self, address: Any) -> Any:
        return address[self._beat_shift : self._address_bits]

    def _reads(self, m: Module, granted: Any) -> tuple[Any, Any]:
        axi, lane_bits = self._axi, self._lane_bits
        layout = data.StructLayout({"id": len(axi.arid), "length": 8, "lane": lane_bits, "outside": 1})
        m.submodules.bursts = bursts = fifo.SyncFIFOBuffered(width=layout.size, depth=_BURSTS)
        active = Signal(name="read_active")
        word = Signal(self._address_bits - self._beat_shift - lane_bits, reset_less=True, name="read_word")
        further = Signal(9, reset_less=True, name="read_further")
        owed = Signal(range(_READ_BEATS), name="read_owed")

        burst = Signal(layout)
        m.d.comb += [burst.id.eq(axi.arid), burst.length.eq(axi.arlen)]
        m.d.comb += burst.lane.eq(self._beat(axi.araddr))
        m.d.comb += burst.outside.eq(axi.araddr[self._address_bits :].any())
        m.d.comb += [axi.arready.eq(~active & bursts.w_rdy), bursts.w_data.eq(burst)]
        m.d.comb += bursts.w_en.eq(axi.arvalid & ~active)
        wanted = active & ~owed[-1]
        with m.If(~active):
            m.d.sync += active.eq(axi.arvalid & axi.arready)
            m.d.sync += word.eq(self._beat(axi.araddr)[lane_bits:])
            m.d.sync += further.eq((axi.arlen + burst.lane) >> lane_bits)
        with m.Elif(wanted & granted):
            m.d.sync += [active.eq(further != 0), word.eq(word + 1), further.eq(further - 1)]

        issued, taken = Signal(name="read_issued"), Signal(name="read_taken")
        m.d.sync += [issued.eq(wanted & granted), taken.eq(self._replies(m, bursts, layout))]
        m.d.sync += owed.eq(owed + (issued << lane_bits) - taken)
        return wanted, word

    def _replies(self, m: Module, bursts: Any, layout: data.StructLayout) -> Any:
        """Gives whether a beat leaves the buffer, for the engine or because no burst asked for it."""
        axi, dram, width = self._axi, self._dram, len(self._axi.rdata)
        m.submodules.beats = beats = fifo.AsyncFIFO(
            width=width, depth=_READ_BEATS, w_domain=self._domain, r_domain="sync"
        )
        # A DRAM word takes two cycles on the pins, which leaves a cycle for each half.
        halves = Signal(WORD_BITS, reset_less=True)
        filled = Signal(self._lanes)
        m.d[self._domain] += halves.eq(Mux(dram.read_valid, dram.read_data, halves >> width))
        m.d[self._domain] += filled.eq(dram.read_valid.replicate(self._lanes) | filled >> 1)
        m.d.comb += [beats.w_data.eq(halves), beats.w_en.eq(filled[0])]

        burst = Signal(layout, reset_less=True, name="reply")
        open_, last = Signal(name="reply_open"), Signal(reset_less=True, name="reply_last")
        lane = Signal(self._lane_bits, name="reply_lane")
        reply = Cat(axi.rdata, axi.rlast, axi.rresp, axi.rid)
        m.submodules.replies = replies = fifo.SyncFIFO(width=len(reply), depth=_SLACK_BEATS)
        m.d.comb += [reply.eq(replies.r_data), axi.rvalid.eq(replies.r_rdy), replies.r_en.eq(axi.rready)]
        advance = ~replies.w_en | replies.w_rdy
        offered = open_ & beats.r_rdy & (lane == burst.lane)
        # Each burst owns whole DRAM words: the half before its first beat, or after its last, is dropped.
        m.d.comb += beats.r_en.eq(advance & (open_ | (lane != 0)))
        with m.If(beats.r_en & beats.r_rdy):
            m.d.sync += lane.eq(lane + 1)
        with m.If(advance):
            response = Mux(burst.outside, _DECODE_ERROR, 0)
            m.d.sync += [
                replies.w_en.eq(offered),
                replies.w_data.eq(Cat(beats.r_data, last, response, burst.id)),
            ]
        with m.If(~open_):
            m.d.comb += bursts.r_en.eq(lane == 0)
            m.d.sync += [open_.eq(bursts.r_rdy & bursts.r_en), burst.eq(bursts.r_data)]
            m.d.sync += last.eq(layout(bursts.r_data).length == 0)
        with m.Elif(advance & offered):
            m.d.sync += [open_.eq(~last), last.eq(burst.length == 1)]
            m.d.sync += [burst.length.eq(burst.length - 1), burst.lane.eq(burst.lane + 1)]
        return beats.r_en & beats.r_rdy

    def _writes(self, m: Module, granted: Any) -> tuple[Any, Any]:
        """Each beat is a command of its own, with the other half of the DRAM's word masked."""
        axi, dram, lane_bits = self._axi, self._dram, self._lane_bits
        layout = data.StructLayout({"data": len(axi.wdata), "strobes": len(axi.wstrb), "lane": lane_bits})
        m.submodules.written = written = fifo.AsyncFIFO(
            width=layout.size, depth=_WRITE_GROUP, w_domain="sync", r_domain=self._domain
        )
        head = layout(written.r_data)
        m.d.comb += [written.r_en.eq(dram.write_taken), dram.write_data.eq(head.data.replicate(self._lanes))]
        strobes = dram.write_strobes.word_select(head.lane, len(axi.wstrb))
        m.d.comb += strobes.eq(Mux(written.r_rdy, head.strobes, 0))

        position = Signal(self._address_bits - self._beat_shift, reset_less=True, name="write_position")
        gathered = Signal(range(_WRITE_GROUP + 1), name="write_gathered")
        lane = Signal(lane_bits, reset_less=True, name="write_lane")
        outside, ended = Signal(name="write_outside"), Signal(name="write_ended")
        beat, strobed, last = Signal(layout), Signal.like(axi.wstrb), Signal(name="write_last")
        given = Cat(axi.wdata, axi.wstrb, axi.wlast)
        m.submodules.offers = offers = fifo.SyncFIFO(width=len(given), depth=_SLACK_BEATS)
        m.d.comb += [offers.w_data.eq(given), offers.w_en.eq(axi.wvalid), axi.wready.eq(offers.w_rdy)]
        m.d.comb += Cat(beat.data, strobed, last).eq(offers.r_data)
        m.d.comb += [beat.strobes.eq(Mux(outside, 0, strobed)), beat.lane.eq(lane)]
        m.d.comb += [written.w_data.eq(beat), axi.bresp.eq(Mux(outside, _DECODE_ERROR, 0))]
        with m.FSM(name="write") as fsm:
            with m.State("address"):
                m.d.comb += axi.awready.eq(1)
                m.d.sync += [position.eq(self._beat(axi.awaddr)), lane.eq(self._beat(axi.awaddr))]
                m.d.sync += [outside.eq(axi.awaddr[self._address_bits :].any()), axi.bid.eq(axi.awid)]
                with m.If(axi.awvalid):
                    m.next = "gather"
            with m.State("gather"):
                m.d.comb += [offers.r_en.eq(written.w_rdy), written.w_en.eq(offers.r_rdy)]
                with m.If(offers.r_rdy & offers.r_en):
                    m.d.sync += [gathered.eq(gathered + 1), lane.eq(lane + 1), ended.eq(last)]
                    with m.If(last | (gathered == _WRITE_GROUP - 1)):
                        m.next = "issue"
            with m.State("issue"):
                with m.If(granted):
                    m.d.sync += [gathered.eq(gathered - 1), position.eq(position + 1)]
                    with m.If((gathered == 1) & ended):
                        m.next = "respond"
                    with m.Elif(gathered == 1):
                        m.next = "gather"
            with m.State("respond"):
                # Later reads queue behind these commands, so they see what was written.
                m.d.comb += axi.bvalid.eq(1)
                with m.If(axi.bready):
                    m.next = "address"
        return fsm.ongoing("issue"), position[lane_bits:]
