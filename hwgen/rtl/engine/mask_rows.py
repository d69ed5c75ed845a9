"""The rotation key's masks, drawn on the chip as `tfhe.masks.rotation_masks` draws them."""

import functools
import operator

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch import cipher
from hwgen.arch.size import EngineSize
from hwgen.rtl.engine.mask_source import Draws, draws, rested
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import DEEP_LATENCY, Ram
from hwgen.rtl.values import split
from hwgen.tfhe.params import Params

# Cycles, besides those of dealing a block, until its last word has passed the rows and they are empty again.
DRAIN_CYCLES = 6


class MaskRow(wiring.Component):
    """Two iterations of one row of the key, which is what one level of one polynomial multiplies.

    It keeps each residue of `word` that is `fit`, in the half `filling`, until it is `full` or not `open`.
    From `LATENCY` cycles after `rewind`, `o` gives the k masks of the half `oldest`, and then the `body`,
    which is due two cycles earlier.
    """

    LATENCY = 4

    open: Signal
    filling: Signal
    word: Signal
    fit: Signal
    full: Signal
    rewind: Signal
    oldest: Signal
    body: Signal
    o: Signal

    def __init__(self, params: Params, size: EngineSize) -> None:
        self.params, self.size = params, size
        beat = size.lanes * params.key_bits
        super().__init__(
            {"open": In(1), "filling": In(1), "word": In(params.key_bits), "fit": In(len(params.primes))}
            | {"full": Out(1), "rewind": In(1), "oldest": In(1), "body": In(beat), "o": Out(beat)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, bits = self.params, exact_log2(self.size.interval(self.params))
        # Each row counts for itself, which keeps its wires short.
        reading = Signal(range(self.size.turn_cycles(params)), reset_less=True)
        half = Signal(reset_less=True)
        m.d.sync += [
            reading.eq(Mux(self.rewind, 0, reading + 1)),
            half.eq(Mux(self.rewind, self.oldest, half)),
        ]
        address, is_mask = Cat(reading[:bits], half, reading[bits:]), reading[bits:] < params.k

        residues, fulls = [], []
        for prime, place in enumerate(self.size.fields(params).places):
            rams, full = self._keep(m, self.word[place], self.fit[prime], f"masks_{prime}")
            residues.append(
                split(Cat(ram.read_or_zero(address, is_mask) for ram in rams), len(self.word[place]))
            )
            fulls.append(full)
        masks = Cat(Cat(lane) for lane in zip(*residues, strict=True))
        body = register(m, Mux(register(m, is_mask, "was_mask"), 0, self.body), "body")
        m.d.comb += self.o.eq(register(m, masks | body, "factors"))
        m.d.sync += self.full.eq(functools.reduce(operator.and_, fulls))
        return m

    def _keep(self, m: Module, residue: Value, fit: Value, name: str) -> tuple[list[Ram], Value]:
        """Neighbouring values of a transform lie on a pair of lanes, so they are written together."""
        params, lanes = self.params, self.size.lanes
        interval, paired = self.size.interval(params), int(lanes > 1)
        count = Signal(range(params.long_dimension + 1), name=f"{name}_count", reset_less=True)
        before = Signal(len(residue) * paired, name=f"{name}_before", reset_less=True)
        polynomial = count[exact_log2(params.degree) :]
        cycle, pair = (
            count[paired:][: exact_log2(interval)],
            count[paired + exact_log2(interval) : -len(polynomial)],
        )
        full = polynomial == params.k
        keep = fit & ~full
        with m.If(~self.open):
            m.d.sync += count.eq(0)
        with m.Elif(keep):
            m.d.sync += count.eq(count + 1)
        with m.If(fit):
            m.d.sync += before.eq(residue)

        rams = []
        for index in range(max(1, lanes // 2)):
            ram = Ram(m, f"{name}_{index}", len(before) + len(residue), 2 * params.k * interval, DEEP_LATENCY)
            ready = keep & count[:paired].all() & (pair == index)
            ram.write(Cat(cycle, self.filling, polynomial), Cat(before, residue), ready)
            rams.append(ram)
        return rams, full


class MaskDealer(wiring.Component):
    """After `start`, deals each iteration's stream to the rows until all are `full`, and pulses `loaded`.

    It fills the two halves in turn, and `release` says that the older may be written over.
    """

    start: Signal
    release: Signal
    loaded: Signal
    draws: Draws
    open: Signal
    filling: Signal
    words: list[Signal]
    fit: list[Signal]
    full: Signal

    def __init__(self, params: Params, size: EngineSize, buffers: int) -> None:
        self.params, self.size, self.buffers = params, size, buffers
        rows = cipher.key_rows(params)
        super().__init__(
            {"start": In(1), "release": In(1), "loaded": Out(1), "draws": Out(draws(1))}
            | {"open": Out(1), "filling": Out(1), "words": Out(params.key_bits).array(rows)}
            | {"fit": Out(len(params.primes)).array(rows), "full": In(rows)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        draws, dealing = self.draws, cipher.dealing_cycles(self.params)
        pending, free = Signal(), Signal(range(self.buffers + 1), init=self.buffers)
        drained = Signal(range(dealing + DRAIN_CYCLES + 1))
        last, full = (
            register(m, draws.index == self.params.n - 1, "last"),
            register(m, self.full.all(), "all_full"),
        )
        m.d.sync += [free.eq(free + self.release - self.loaded), self.loaded.eq(0)]
        with m.If(self.start):
            m.d.sync += pending.eq(1)
        with m.If(draws.ready):
            m.d.sync += draws.counter.eq(draws.counter + 1)

        with m.FSM():
            with m.State("wait"), m.If(pending & (free != 0)):
                m.d.sync += [self.open.eq(1), draws.counter.eq(0)]
                m.next = "draw"
            with m.State("draw"), m.If(full):
                m.d.sync += [self.open.eq(0), self.loaded.eq(1), drained.eq(0)]
                m.next = "drain"
            with m.State("drain"):
                m.d.sync += drained.eq(drained + 1)
                with m.If(drained == dealing + DRAIN_CYCLES):
                    m.d.sync += [self.filling.eq(~self.filling), pending.eq(~last)]
                    m.d.sync += draws.index.eq(Mux(last, 0, draws.index + 1))
                    m.next = "wait"

        # More blocks are asked for than the rows turn out to need. Their notes tell them from the next's.
        m.d.comb += draws.valid.eq(self.open & rested(m, draws.ready, Const(dealing)))
        m.d.comb += draws.note.eq(self.filling)
        self._deal(m, draws.arrives & self.open & (draws.echo == self.filling))
        return m

    def _deal(self, m: Module, arrives: Value) -> None:
        params, fields = self.params, self.size.fields(self.params)
        dealing, at_once = cipher.dealing_cycles(params), cipher.dealt_at_once(params)
        beat = at_once * params.key_bits
        block, steps = Signal(dealing * beat, reset_less=True), Signal(1 + dealing)
        m.d.sync += [steps.eq(Cat(arrives, steps)), block.eq(Mux(steps[0], self.draws.block, block >> beat))]

        # `turn` has a bit for each group of `at_once` rows.
        dealt, turn = Signal(), Signal(len(self.words) // at_once, init=1)
        m.d.sync += dealt.eq(steps[1:].any())
        with m.If(~self.open):
            m.d.sync += turn.eq(1)
        with m.Elif(dealt):
            m.d.sync += turn.eq(turn.rotate_left(1))
        for place, word in enumerate(split(block[:beat], params.key_bits)):
            below = Cat(
                word[bits] < field.modulus for field, bits in zip(fields.each, fields.places, strict=True)
            )
            below, late = register(m, below, f"below_{place}"), delay(m, word, 2, f"word_{place}")
            for group, row in enumerate(range(place, len(self.words), at_once)):
                m.d.sync += self.fit[row].eq(Mux(self.open & dealt & turn[group], below, 0))
                m.d.comb += self.words[row].eq(late)
