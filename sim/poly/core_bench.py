"""The cocotb bench of an NTT core, at its AXI4-Stream ports."""

import itertools
import json
import random
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge, with_timeout

from hwgen.arch.poly.core import Framing, NttSize
from hwgen.runtime.poly.frames import Frame, check_rows, pack_rows, unpack_rows
from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import PERIOD_NS, Beat, Stream, receive, send, start, stream

TIMING = "timing.json"
SHORT_FRAME = 256


class Sideband:
    """Two signals as one payload, with `extra` in the high bits."""

    def __init__(self, data: Any, extra: Any) -> None:
        self.data, self.extra, self.bits = data, extra, len(data)

    def __len__(self) -> int:
        return self.bits + len(self.extra)

    @property
    def value(self) -> int:
        return int(self.data.value) | int(self.extra.value) << self.bits

    @value.setter
    def value(self, value: int) -> None:
        self.extra.value, self.data.value = divmod(value, 1 << self.bits)


async def receive_frames(dut: Any, framing: Framing, frames: int, stall: float) -> list[Beat]:
    """Take whole frames from `m_axis`, and check that `tlast` ends each."""
    payload = Sideband(dut.m_axis_tdata, dut.m_axis_tlast)
    port = Stream(payload, dut.m_axis_tvalid, dut.m_axis_tready)
    beats: list[Beat] = []
    for _ in range(frames):
        await asleep_until(dut, port.valid)
        beats += await receive(dut.clk, port, framing.beats, stall)
    ends = [beat.value >> payload.bits for beat in beats]
    assert ends == ([0] * (framing.beats - 1) + [1]) * frames, "tlast is not on each frame's last beat alone"
    return [beat._replace(value=beat.value % (1 << payload.bits)) for beat in beats]


async def asleep_until(dut: Any, flag: Any) -> None:
    """Most cycles of an iterative core move nothing, and Python need not wake for those."""
    if not flag.value:
        await RisingEdge(flag)


async def exchange_frames(
    dut: Any, size: NttSize, sent: list[Frame], stalls: tuple[float, float]
) -> tuple[list[int], list[Beat]]:
    """Checks what the frames give. Returns the cycles at which beats went in, and the beats that came out."""
    payload = Sideband(dut.s_axis_tdata, dut.s_axis_tuser)
    # Only a frame's first beat says what to do with it.
    values = [
        beat | (random.getrandbits(len(payload.extra)) if number else frame.user) << payload.bits
        for frame in sent
        for number, beat in enumerate(pack_rows(size.framing, [frame.sent]))
    ]
    sending = cocotb.start_soon(
        send(dut.clk, stream(dut, "s_axis")._replace(payload=payload), values, stalls[0])
    )
    expected = [frame.expected for frame in sent if frame.expected]
    patience = 20 * len(sent) * size.latency * PERIOD_NS
    beats = await with_timeout(receive_frames(dut, size.framing, len(expected), stalls[1]), patience, "ns")
    rows = unpack_rows(size.framing, [beat.value for beat in beats])
    for number, (row, wanted) in enumerate(zip(rows, expected, strict=True)):
        for index, (got, value) in enumerate(zip(row, wanted, strict=True)):
            assert got == value, f"element {index} of frame {number} is {got}, not {value}"
    return await sending, beats


@cocotb.test()
async def every_operation_under_stalls(dut: Any) -> None:
    """Every stall is a cycle of Python, and long frames meet enough of them at a low rate."""
    size = NttSize.from_json(bench_settings())
    await start(dut, idle=[dut.s_axis_tvalid, dut.m_axis_tready])
    for stalls in [(0.5, 0.5), (0.0, 0.8)] if size.beats <= SHORT_FRAME else [(0.1, 0.2)]:
        await exchange_frames(dut, size, [*itertools.chain(*check_rows(size))], stalls)


@cocotb.test()
async def transforms_back_to_back(dut: Any) -> None:
    """Time whole rounds of the kernels, after enough frames to fill every buffer."""
    size = NttSize.from_json(bench_settings())
    filling = size.kernels * (2 if size.in_place else max(size.buffer_frames))
    timed = max(2, filling)
    frames = random.choices(check_rows(size)[0], k=filling + 1 + timed)
    await start(dut, idle=[dut.s_axis_tvalid, dut.m_axis_tready])
    taken, beats = await exchange_frames(dut, size, frames, (0, 0))
    period = (beats[-1].cycle - beats[-1 - timed * size.beats].cycle) / timed
    timing = {"cycles_per_transform": period, "latency": beats[0].cycle - taken[0]}
    Path(TIMING).write_text(json.dumps(timing), encoding="utf-8")
