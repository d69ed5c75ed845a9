"""The NTT core: products with a held frame, then kernels that take frames in turn."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize, Op
from hwgen.arch.poly.helpers import Conversion
from hwgen.rtl.poly.buffered import BufferedKernel
from hwgen.rtl.poly.conversion import Converting, Lift, Recombine
from hwgen.rtl.poly.held import HeldProduct
from hwgen.rtl.poly.in_place import InPlaceKernel
from hwgen.rtl.poly.parts import Skid, counter, tally
from hwgen.rtl.poly.ports import beats, commanded_beats
from hwgen.rtl.values import pick


class Kernels(wiring.Component):
    """Transforms frames, in their order."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self, size: NttSize) -> None:
        self.size = size
        super().__init__({"i": In(commanded_beats(size)), "o": Out(beats(size.framing, last=1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, i, o = self.size, self.i, self.o
        kernels = [(InPlaceKernel if size.in_place else BufferedKernel)(size) for _ in range(size.kernels)]
        loading, _ = counter(m, len(kernels), i.valid & i.ready & i.p.last, "loading")
        unloading, _ = counter(m, len(kernels), o.valid & o.ready & o.p.last, "unloading")
        for number, kernel in enumerate(kernels):
            m.submodules[f"kernel_{number}"] = kernel
            m.d.comb += [
                kernel.i.valid.eq(i.valid & (loading == number)),
                kernel.i.payload.eq(i.payload),
                kernel.o.ready.eq(o.ready & (unloading == number)),
            ]
        m.d.comb += [
            i.ready.eq(pick(loading, [kernel.i.ready for kernel in kernels])),
            o.valid.eq(pick(unloading, [kernel.o.valid for kernel in kernels])),
            o.payload.eq(pick(unloading, [Cat(kernel.o.payload) for kernel in kernels])),
        ]
        return m


class NttCore(wiring.Component):
    """Does to each frame what `user` says with its first beat: an `Op`, and above it the limb.

    Frames keep their order. Without `size.products`, the `Op` is one bit, and elements must be residues.
    With helper primes, `Op.FORWARD` lifts its frame, and the inverse transforms recombine theirs.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, size: NttSize) -> None:
        self.size, self.framing = size, size.framing
        user = size.op_bits + (size.limbs - 1).bit_length()
        super().__init__({"i": In(beats(size.framing, user=user)), "o": Out(beats(size.framing, last=1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, taken = self.size, self.i.valid & self.i.ready
        _, last = counter(m, size.beats, taken, "beat")
        first, latched = Signal(init=1), Signal.like(self.i.p.user, name="latched", reset_less=True)
        user = Mux(first, self.i.p.user, latched)
        with m.If(taken):
            m.d.sync += [first.eq(last), latched.eq(user)]

        entry, admitted = commanded_beats(size).create(path=("entry",)), Signal(init=1)
        m.d.comb += [
            entry.valid.eq(self.i.valid & admitted),
            self.i.ready.eq(entry.ready & admitted),
            entry.p.data.eq(self.i.p.data),
            entry.p.op.eq(user[: size.op_bits]),
            entry.p.limb.eq(user[size.op_bits :]),
            entry.p.last.eq(last),
        ]
        if size.conversion:
            results = self._converted(m, size.conversion, entry, first, admitted)
        else:
            results = self._compute(m, entry)
        wiring.connect(m, results, wiring.flipped(self.o))
        return m

    def _converted(
        self, m: Module, conversion: Conversion, entry: stream.Interface, first: Value, admitted: Value
    ) -> stream.Interface:
        size, op = self.size, Value.cast(entry.p.op)
        m.submodules.lifting = lifting = Converting(commanded_beats(size), Lift, conversion)
        m.submodules.recombining = recombining = Converting(
            beats(size.framing, last=1), Recombine, conversion
        )
        # For each frame that is to come out, whether it is then coefficients.
        frames = size.most_inside + (size.latency - size.kernel_period) // size.beats
        m.submodules.inverses = inverses = SyncFIFO(width=1, depth=frames)
        results = self._compute(m, lifting.o)
        wiring.connect(m, entry, lifting.i)
        wiring.connect(m, results, recombining.i)
        m.d.comb += [
            admitted.eq(inverses.w_rdy | ~first),
            lifting.chosen.eq(op == Op.FORWARD),
            inverses.w_en.eq(entry.valid & entry.ready & first & (~entry.p.op.skip | entry.p.op.multiply)),
            inverses.w_data.eq(entry.p.op.inverse & ~entry.p.op.skip),
            inverses.r_en.eq(results.valid & results.ready & results.p.last),
            recombining.chosen.eq(inverses.r_data),
        ]
        return recombining.o

    def _compute(self, m: Module, entry: stream.Interface) -> stream.Interface:
        size = self.size
        m.submodules.kernels = kernels = Kernels(size)
        m.submodules.skid = skid = Skid(self.o.payload.shape())
        wiring.connect(m, kernels.o, skid.i)
        if not size.products:
            wiring.connect(m, entry, kernels.i)
            return skid.o

        m.submodules.product = product = HeldProduct(size)
        wiring.connect(m, entry, product.i)
        beat = product.o.p
        m.d.comb += [kernels.i.valid.eq(product.o.valid & ~beat.op.skip), kernels.i.payload.eq(beat)]

        # A product that skips the kernels waits until they are empty.
        entering = kernels.i.valid & kernels.i.ready & beat.last
        leaving = kernels.o.valid & kernels.o.ready & kernels.o.p.last
        busy = tally(m, size.most_inside, entering, leaving, "inside") != 0
        m.d.comb += product.o.ready.eq(Mux(beat.op.skip, skid.i.ready & ~busy, kernels.i.ready))
        with m.If(~busy):
            m.d.comb += skid.i.valid.eq(product.o.valid & beat.op.skip)
            m.d.comb += [skid.i.p.data.eq(beat.data), skid.i.p.last.eq(beat.last)]
        return skid.o
