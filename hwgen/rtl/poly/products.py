"""The product of two streams: element by element, or block by block for an incomplete transform.

Modulo x^d - z, coefficient k of a b is the sum over j of b[j] A[k - j], where A[i] is a[i], and z a[d + i]
for a negative i. So a lane has d multipliers, and one more for z a (FIPS 203's BaseCaseMultiply, for d = 2).
"""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.field import add_mod, delay, register
from hwgen.rtl.poly.arithmetic import modular, multiply
from hwgen.rtl.poly.parts import counter, delay_flag
from hwgen.rtl.poly.twiddles import TwiddleSource
from hwgen.rtl.values import split


class Products(wiring.Component):
    """Takes whole frames, on the cycles with `valid`, and gives `y` on those with `done`. It never stalls.

    `a` may be unreduced. A beat's `tag` comes out with it, as `done_tag`.
    """

    valid: Signal
    limb: Signal
    by_blocks: Signal
    a: Signal
    b: Signal
    tag: Signal
    done: Signal
    y: Signal
    done_tag: Signal

    def __init__(self, size: NttSize, tag_bits: int) -> None:
        self.size = size
        bits = size.lanes * size.width
        control = {"valid": In(1), "limb": In(range(size.limbs)), "by_blocks": In(1), "tag": In(tag_bits)}
        results = {"done": Out(1), "y": Out(bits), "done_tag": Out(tag_bits)}
        super().__init__({**control, "a": In(bits), "b": In(bits), **results})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, arithmetic = self.size, self.size.arithmetic
        if size.block > 1:
            valid, limb, tag, lanes = self._block_terms(m)
        else:
            valid, limb, tag = self.valid, self.limb, self.tag
            lanes = [
                [pair] for pair in zip(split(self.a, size.width), split(self.b, size.width), strict=True)
            ]

        limb, sums = register(m, limb, "limb_taken"), []
        for lane, pairs in enumerate(lanes):
            operands = [(register(m, a, f"a_{lane}"), register(m, b, f"b_{lane}")) for a, b in pairs]
            sums.append(
                [
                    multiply(m, arithmetic, limb, *pair, f"multiplier_{lane}_{j}")
                    for j, pair in enumerate(operands)
                ]
            )
        latency = 1 + arithmetic.multiply_latency
        limb = delay(m, limb, latency - 1, "limb")
        while len(sums[0]) > 1:
            for terms in sums:
                pairs = zip(terms[::2], terms[1::2], strict=True)
                terms[:] = [register(m, modular(add_mod, arithmetic, limb, *pair), "sum") for pair in pairs]
            limb, latency = register(m, limb, "limb_summed"), latency + 1
        m.d.comb += [
            self.done.eq(delay_flag(m, valid, latency, "valid")),
            self.y.eq(Cat(terms[0] for terms in sums)),
            self.done_tag.eq(delay(m, tag, latency, "tag")),
        ]
        return m

    def _twisted(self, m: Module) -> Value:
        """z a, for the z of each lane's block."""
        size = self.size
        m.submodules.twiddles = twiddles = TwiddleSource(size, [size.block_table], size.beats)
        m.d.comb += [
            twiddles.limb.eq(self.limb),
            twiddles.beat.eq(counter(m, size.beats, self.valid, "beat")[0]),
        ]
        limb, a = (delay(m, each, size.twiddle_latency, "twisting") for each in (self.limb, self.a))
        factors = split(twiddles.w, size.width)
        return Cat(
            multiply(m, size.arithmetic, limb, element, factors[lane // size.block], f"twister_{lane}")
            for lane, element in enumerate(split(a, size.width))
        )

    def _block_terms(self, m: Module) -> tuple[Value, Value, Value, list[list[tuple[Value, Value]]]]:
        """A beat's valid, limb and tag, and for each lane the d pairs whose products make its coefficient.

        The beats of a block are gathered, with any gaps, and then shifted out while the next is gathered.
        """
        size, d, width = self.size, self.size.block, self.size.width
        wait = size.twiddle_latency + size.arithmetic.multiply_latency
        arriving = delay_flag(m, self.valid, wait, "arriving")
        _, last = counter(m, size.block_beats, arriving, "gathered")

        def gathered(beat: Value, name: str) -> Value:
            earlier = Signal(len(beat) * (size.block_beats - 1), name=f"{name}_earlier", reset_less=True)
            with m.If(arriving):
                m.d.sync += earlier.eq(Cat(earlier, beat)[len(beat) :])
            return Cat(earlier, beat)

        def loaded(block: Value, shift: int, name: str) -> Signal:
            held = Signal(len(block), name=name, reset_less=True)
            m.d.sync += held.eq(Mux(arriving & last, block, held[shift:]) if size.block_beats > 1 else block)
            return held

        extras = {"b": self.b, "limb": self.limb, "by_blocks": self.by_blocks, "tag": self.tag}
        layout = data.StructLayout({name: len(signal) for name, signal in extras.items()})
        passing = gathered(delay(m, Cat(extras.values()), wait, "passing"), "passing")
        now = layout(loaded(passing, layout.size, "beats")[: layout.size])
        b = split(loaded(Cat(layout(beat).b for beat in split(passing, layout.size)), 0, "block"), width)
        plain, twisted = (
            gathered(delay(m, self.a, wait, "plain"), "plain"),
            gathered(self._twisted(m), "twisted"),
        )
        blocks = zip(split(twisted, d * width), split(plain, d * width), strict=True)
        windows = [split(loaded(Cat(pair), len(self.a), "window"), width) for pair in blocks]

        pending = Signal(size.block_beats)
        m.d.sync += pending.eq(Mux(arriving & last, -1, pending[1:]))
        lanes = []
        for lane, own in enumerate(split(now.b, width)):
            block, k = divmod(lane, d)
            factors = [Mux(now.by_blocks, b[block * d + j], 0 if j else own) for j in range(d)]
            lanes.append([(windows[block][d + k - j], factor) for j, factor in enumerate(factors)])
        return pending[0], now.limb, now.tag, lanes
