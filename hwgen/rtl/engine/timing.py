"""Counters, tables and delay lines for a pipeline whose timing is fixed when it is built.

Cycle 0 is the first after reset. A stream may carry two *ways*, on alternate cycles. A *time* is a cycle
at which a way's frames begin, modulo their period.
"""

from collections.abc import Sequence

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib.memory import Memory
from amaranth.utils import ceil_log2, exact_log2
from numpy.typing import NDArray

from hwgen.arch.blocks import MAX_LUT_RAM_DEPTH
from hwgen.rtl.delays import delay_line, ram_latency
from hwgen.rtl.field import delay
from hwgen.rtl.storage import Ram

Times = tuple[int, ...]

MIN_RAM_DELAY = 3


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


def delay_ways(m: Module, value: Value, times: Times, cycles: Times, name: str) -> Value:
    """Each way by its own number of cycles. If they differ, all are odd or all even, and none too short."""
    if len(set(cycles)) == 1:
        return delay_line(m, value, cycles[0], name)
    assert min(cycles) >= MIN_RAM_DELAY
    latency = ram_latency(max(cycles))
    bits = ceil_log2(max(cycles) - latency + 1)
    marks = [(time + wait - latency, time) for time, wait in zip(times, cycles, strict=True)]
    ram = Ram(m, name, len(value), 1 << bits, latency)
    ram.write(counter(m, bits, [(0, 0)], f"{name}_newest"), value)
    return ram.read(counter(m, bits, marks, f"{name}_due"))
