"""Driving valid/ready streams from a cocotb bench, under stalls and back-pressure."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb.utils import get_sim_time

PERIOD_NS = 10


class Stream(NamedTuple):
    """A stream's signals. `ready` is None where the receiver is always ready."""

    payload: Any
    valid: Any
    ready: Any


class Beat(NamedTuple):
    """A value received at `cycle`, `latency` cycles after the value of the same rank was taken."""

    value: int
    cycle: int
    latency: int = 0


def stream(dut: Any, name: str) -> Stream:
    """The Amaranth stream (`NAME_payload`) or AXI4-Stream (`NAME_tdata`) called `name`."""
    axi = hasattr(dut, f"{name}_tdata")
    payload, valid, ready = ("tdata", "tvalid", "tready") if axi else Stream._fields
    return Stream(dut[f"{name}_{payload}"], dut[f"{name}_{valid}"], getattr(dut, f"{name}_{ready}", None))


def cycle() -> int:
    return int(get_sim_time("ns")) // PERIOD_NS


async def start(dut: Any, idle: Sequence[Any] = ()) -> None:
    """Start `clk`, hold the signals `idle` low, and reset. Inputs that nothing drives hold random values."""
    for signal in idle:
        signal.value = 0
    dut.rst.value = 1
    Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0


async def send(clock: Any, port: Stream, values: Sequence[int], stall: float = 0.0) -> list[int]:
    """Offer each value, idling with probability `stall` a cycle. Gives the cycle at which each was taken."""
    edge, taken = RisingEdge(clock), []
    for value in values:
        while random.random() < stall:
            port.valid.value = 0
            port.payload.value = random.getrandbits(len(port.payload))
            await edge
        port.valid.value = 1
        port.payload.value = value
        await edge
        while port.ready is not None and not port.ready.value:
            # Python need not wake for each cycle of a long wait.
            await RisingEdge(port.ready)
            await edge
        taken.append(cycle())
    port.valid.value = 0
    return taken


async def receive(clock: Any, port: Stream, count: int, stall: float = 0.0) -> list[Beat]:
    """Take `count` values, refusing with probability `stall` a cycle. A refused offer must stand."""
    edge, beats, refused = RisingEdge(clock), [], None
    while len(beats) < count:
        ready = port.ready is None or random.random() >= stall
        if port.ready is not None:
            port.ready.value = int(ready)
        await edge
        offer = int(port.payload.value) if port.valid.value else None
        assert refused is None or offer == refused, "an offer changed before it was taken"
        refused = None if ready else offer
        if ready and offer is not None:
            beats.append(Beat(offer, cycle()))
    if port.ready is not None:
        port.ready.value = 0
    return beats


async def exchange(
    dut: Any,
    values: Sequence[int],
    *,
    stall: float = 0.0,
    count: int | None = None,
    i: str = "i",
    o: str = "o",
) -> list[Beat]:
    """Reset `dut`, send `values` into stream `i`, and take `count` (by default as many) from stream `o`."""
    source, sink = stream(dut, i), stream(dut, o)
    await start(dut, idle=[source.valid])
    sending = cocotb.start_soon(send(dut.clk, source, values, stall))
    beats = await receive(dut.clk, sink, len(values) if count is None else count, stall)
    taken = await sending
    return [
        beat._replace(latency=beat.cycle - taken[min(rank, len(taken) - 1)])
        for rank, beat in enumerate(beats)
    ]
