"""Delay lines of any length: registers if they are short, and else a RAM."""

from amaranth import Module, Mux, Signal, Value

from hwgen.arch.blocks import MAX_LUT_RAM_DEPTH, delay_depth
from hwgen.rtl.field import delay
from hwgen.rtl.storage import DEEP_LATENCY, Ram

MAX_REGISTER_DELAY = 2
MAX_SHALLOW_DELAY = 2048


def delay_line(m: Module, value: Value, cycles: int, name: str) -> Value:
    if cycles <= MAX_REGISTER_DELAY:
        return delay(m, value, cycles, name)
    latency = ram_latency(cycles)
    depth = delay_depth(cycles - latency + 1)
    # The oldest word is read one cycle before it is written over.
    oldest = Signal(range(depth), name=f"{name}_oldest", init=1)
    newest = Signal(range(depth), name=f"{name}_newest")
    following = oldest + 1 if depth.bit_count() == 1 else Mux(oldest == depth - 1, 0, oldest + 1)
    m.d.sync += [oldest.eq(following), newest.eq(oldest)]
    ram = Ram(m, name, len(value), depth, cycles - depth + 1)
    ram.write(newest, value)
    return ram.read(oldest)


def ram_latency(cycles: int) -> int:
    """A register follows a block RAM, and any RAM that it halves."""
    if cycles > MAX_SHALLOW_DELAY + 1:
        return DEEP_LATENCY
    return 2 if cycles > MAX_LUT_RAM_DEPTH or (cycles - 1).bit_count() == 1 else 1
