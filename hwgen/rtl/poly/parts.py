"""Small parts that the NTT cores and the polynomial accelerator are made of."""

from amaranth import Cat, Module, Mux, ShapeLike, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.order import spread
from hwgen.rtl.values import split


def rewire(beat: Value, before: tuple[int, ...], after: tuple[int, ...]) -> Value:
    """The same elements, in lanes that are numbered by other bits of the index: see `Order.lanes`."""
    lanes, places = split(beat, len(beat) >> len(before)), tuple(map(before.index, after))
    return Cat(lanes[spread(lane, places)] for lane in range(len(lanes)))


def exchanged(pair: Value, crossed: Value) -> Value:
    return Mux(crossed, pair.rotate_left(len(pair) // 2), pair)


def delay_flag(m: Module, flag: Value, cycles: int, name: str) -> Value:
    """As `delay`, for a control bit, which reset must clear."""
    if not cycles:
        return flag
    line = Signal(cycles, name=name)
    m.d.sync += line.eq(Cat(flag, line[:-1]))
    return line[-1]


def counter(m: Module, modulus: int, step: Value, name: str) -> tuple[Value, Value]:
    """A count of steps, and whether it is at its last value. That is a register, to keep paths short."""
    if modulus == 1:
        return Cat(), Value.cast(1)
    count, last = Signal(range(modulus), name=name), Signal(name=f"{name}_last")
    with m.If(step):
        following = count + 1 if modulus.bit_count() == 1 else Mux(last, 0, count + 1)
        m.d.sync += [count.eq(following), last.eq(count == modulus - 2)]
    return count, last


def tally(m: Module, most: int, up: Value, down: Value, name: str) -> Signal:
    count = Signal(range(most + 1), name=name)
    with m.If(up != down):
        m.d.sync += count.eq(Mux(up, count + 1, count - 1))
    return count


def rest(m: Module, cycles: int, start: Value) -> Value:
    """Low for so many cycles after `start`."""
    if not cycles:
        return Value.cast(1)
    waiting = Signal(range(cycles + 1))
    with m.If(start):
        m.d.sync += waiting.eq(cycles)
    with m.Elif(waiting.any()):
        m.d.sync += waiting.eq(waiting - 1)
    return waiting == 0


class Skid(wiring.Component):
    """Passes a stream at full rate, a cycle later, with `i.ready` and all of `o` coming from registers."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offered = Value.cast(self.i.payload)
        front, spare = (Signal(len(offered), name=name, reset_less=True) for name in ("front", "spare"))
        roomy, advance = Signal(init=1), self.o.ready | ~self.o.valid
        m.d.comb += [self.i.ready.eq(roomy), self.o.payload.eq(front)]
        with m.If(roomy):
            m.d.sync += spare.eq(offered)
        with m.If(advance):
            m.d.sync += [front.eq(Mux(roomy, offered, spare)), self.o.valid.eq(self.i.valid | ~roomy)]
        m.d.sync += roomy.eq(advance | roomy & ~self.i.valid)
        return m
