"""Small parts that the NTT cores and the polynomial accelerator are made of."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, ShapeLike, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import NO_COLLISIONS

LONGEST_SHIFT_REGISTER = 4


def beat_layout(size: NttSize, **sideband: ShapeLike) -> data.StructLayout:
    """Lane 0 is in the lowest bits of `data`."""
    return data.StructLayout({"data": size.lanes * size.field.width, **sideband})


def split(value: Value, width: int) -> list[Value]:
    return [value[low : low + width] for low in range(0, len(value), width)]


def ram(m: Module, width: int, depth: int, name: str) -> tuple[Any, Any]:
    """The write and the read port of a RAM. Nothing may use a word that is read while it is written."""
    m.submodules[name] = memory = Memory(shape=width, depth=depth, init=[], attrs=NO_COLLISIONS)
    return memory.write_port(), memory.read_port()


def delay_flag(m: Module, flag: Value, cycles: int, name: str) -> Value:
    """As `delay`, for a control bit, which reset must clear."""
    if not cycles:
        return flag
    line = Signal(cycles, name=name)
    m.d.sync += line.eq(Cat(flag, line[:-1]))
    return line[-1]


def delay_line(m: Module, value: Value, cycles: int, name: str) -> Value:
    """As `delay`, for a power of two of cycles: a long one is a RAM."""
    if cycles <= LONGEST_SHIFT_REGISTER:
        return delay(m, value, cycles, name)
    write, read = ram(m, len(value), cycles, name)
    head = Signal(range(cycles), name=f"{name}_head")
    # Reading takes a cycle, and so does the register after it.
    tail = Signal(range(cycles), name=f"{name}_tail", init=2)
    m.d.sync += [head.eq(head + 1), tail.eq(tail + 1)]
    m.d.comb += [write.addr.eq(head), write.data.eq(value), write.en.eq(1), read.addr.eq(tail)]
    return register(m, read.data, f"{name}_out")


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


def select(choice: Value, options: Sequence[Value]) -> Value:
    """A tree of multiplexers, through which the options not chosen cannot leak an unknown value."""
    for bit in range(len(choice)):
        pairs = [options[i : i + 2] for i in range(0, len(options), 2)]
        options = [Mux(choice[bit], pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return options[0]


class Skid(wiring.Component):
    """Passes a stream at full rate, a cycle later, with `i.ready` and all of `o` coming from registers."""

    i: Any
    o: Any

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
