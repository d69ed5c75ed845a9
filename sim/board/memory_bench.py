"""Times reads through a probed board top's bridge and DRAM controller. The data is not looked at."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge

from hwgen.sim.board.pins import power_up
from hwgen.sim.runner import bench_settings

_BURSTS = 64


async def _cycles(dut: Any, addresses: Sequence[int], beats: int, in_flight: int) -> int:
    """From the first address to the last beat."""
    edge = RisingEdge(dut.clk)
    sent = ended = cycles = 0
    dut.m_axi_arlen.value = beats - 1
    while ended < len(addresses):
        offered = sent < min(len(addresses), ended + in_flight)
        dut.m_axi_arvalid.value = offered
        dut.m_axi_araddr.value = addresses[sent] if offered else 0
        await edge
        cycles += 1
        sent += offered and bool(dut.m_axi_arready.value)
        ended += bool(dut.m_axi_rvalid.value) and bool(dut.m_axi_rlast.value)
    return cycles


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def reads(dut: Any) -> None:
    settings = bench_settings()
    for name in ("m_axi_awvalid", "m_axi_wvalid", "m_axi_arvalid", "s_axi_bvalid", "s_axi_rvalid"):
        getattr(dut, name).value = 0
    dut.m_axi_rready.value = 1
    await power_up(dut)
    await RisingEdge(dut.clk)

    beats, in_flight = settings["burst_beats"], settings["reads"]
    size = beats * len(dut.m_axi_wstrb)
    scattered = [size * random.randrange(settings["bytes"] // size) for _ in range(_BURSTS)]
    ordered = [size * index for index in range(_BURSTS)]
    # Every fourth burst comes from a second key.
    mixed = [*ordered[: 3 * _BURSTS // 4]]
    for index in range(_BURSTS // 4):
        mixed.insert(4 * index + 3, scattered[0] // 2 // size * size + size * index)
    patterns = {"one stream": ordered, "two streams": mixed, "scattered": scattered}
    figures = {
        "latency": await _cycles(dut, scattered, 1, 1) / _BURSTS,
        "bytes_per_cycle": {
            name: size * _BURSTS / await _cycles(dut, addresses, beats, in_flight)
            for name, addresses in patterns.items()
        },
    }
    Path(settings["results"]).write_text(json.dumps(figures), encoding="utf-8")
