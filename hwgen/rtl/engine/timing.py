"""Counters, tables and delay lines for a pipeline whose timing is fixed when it is built.

Cycle 0 is the first after reset. A stream may carry two *ways*, on alternate cycles. A *time* is a cycle
at which a way's frames begin, modulo their period.
"""

from collections.abc import Sequence

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory
from amaranth.utils import ceil_log2, exact_log2
from numpy.typing import NDArray

from hwgen.arch.area import MAX_LUT_RAM_DEPTH
from hwgen.rtl.field import delay
from hwgen.rtl.storage import DEEP_LATENCY, Ram

Times = tuple[int, ...]

MAX_REGISTER_DELAY = 2
MIN_RAM_DELAY = 3
MAX_SHALLOW_DELAY = 2048


def counter(m: Module, bits: int, marks: Sequence[tuple[int, int]], name: str) -> Signal:
    """Counts cycles modulo 2^bits. Each way has a mark: one of its cycles, and the count in that cycle."""
    ways = len(marks)
    starts = {cycle % ways: value + cycle % ways - cycle for cycle, value in marks}
    ring = [Signal(bits, name=f"{name}_{way}", init=starts[way] % (1 << bits)) for way in range(ways)]
    m.d.sync += Cat(ring).eq(Cat(*ring[1:], (ring[0] + ways)[:bits]))
    return ring[0]


def position(m: Module, period: int, times: Times, name: str) -> Signal:
    """Where the stream is in its frame: the beat, with the way below it."""
    return counter(m, exact_log2(period), [(time, way) for way, time in enumerate(times)], name)


def lookup(m: Module, tables: NDArray[np.int64], width: int, times: Times, name: str) -> list[Value]:
    """`tables[i, position]` for each i, from ROMs that leave out the address bits that do not matter."""
    places = np.arange(tables.shape[1])
    bits = [bit for bit in range(exact_log2(len(places))) if (tables != tables[:, places ^ 1 << bit]).any()]
    rows = tables[:, places & ~sum(1 << bit for bit in bits) == 0].tolist()
    if not bits:
        return [Const(row[0], width) for row in rows]
    latency = 1 if len(rows[0]) <= MAX_LUT_RAM_DEPTH else 2
    ahead = position(m, len(places), tuple(time - latency for time in times), f"{name}_place")
    values = []
    for index, row in enumerate(rows):
        m.submodules[f"{name}_{index}"] = rom = Memory(shape=width, depth=len(row), init=row)
        port = rom.read_port()
        m.d.comb += port.addr.eq(Cat(ahead[bit] for bit in bits))
        values.append(delay(m, Value.cast(port.data), latency - 1, f"{name}_{index}"))
    return values


def delay_line(m: Module, values: Sequence[Value], cycles: int, name: str) -> list[Value]:
    if cycles <= MAX_REGISTER_DELAY:
        return [delay(m, value, cycles, f"{name}_{index}") for index, value in enumerate(values)]
    latency = _ram_latency(cycles)
    depth = cycles - latency + 1
    # The oldest word is read one cycle before it is written over.
    oldest, newest = (
        Signal(range(depth), name=f"{name}_oldest", init=1),
        Signal(range(depth), name=f"{name}_newest"),
    )
    following = oldest + 1 if depth.bit_count() == 1 else Mux(oldest == depth - 1, 0, oldest + 1)
    m.d.sync += [oldest.eq(following), newest.eq(oldest)]
    return _through_rams(m, values, depth, newest, oldest, latency, name)


def delay_ways(m: Module, values: Sequence[Value], times: Times, cycles: Times, name: str) -> list[Value]:
    """Each way by its own number of cycles. If they differ, all are odd or all even, and none too short."""
    if len(set(cycles)) == 1:
        return delay_line(m, values, cycles[0], name)
    assert min(cycles) >= MIN_RAM_DELAY
    latency = _ram_latency(max(cycles))
    bits = ceil_log2(max(cycles) - latency + 1)
    newest = counter(m, bits, [(0, 0)], f"{name}_newest")
    marks = [(time + wait - latency, time) for time, wait in zip(times, cycles, strict=True)]
    return _through_rams(m, values, 1 << bits, newest, counter(m, bits, marks, f"{name}_due"), latency, name)


def _ram_latency(cycles: int) -> int:
    """A register follows a block RAM, and any RAM that it halves."""
    if cycles > MAX_SHALLOW_DELAY + 1:
        return DEEP_LATENCY
    return 2 if cycles > MAX_LUT_RAM_DEPTH or (cycles - 1).bit_count() == 1 else 1


def _through_rams(
    m: Module, values: Sequence[Value], depth: int, write: Value, read: Value, latency: int, name: str
) -> list[Value]:
    delayed = []
    for index, value in enumerate(values):
        ram = Ram(m, f"{name}_{index}", len(value), depth, latency)
        ram.write(write, value)
        delayed.append(ram.read(read))
    return delayed
