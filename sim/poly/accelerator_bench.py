"""The cocotb host of a polynomial accelerator."""

import json
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import with_timeout

from hwgen.arch.poly.core import Framing
from hwgen.sim.poly.core_bench import receive_frames
from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import PERIOD_NS, send, start, stream


@cocotb.test()
async def run_vectors(dut: Any) -> None:
    """One after another, with no reset in between."""
    job = bench_settings()
    framing, stall = Framing(**job["framing"]), job["stall"]
    program, rows = stream(dut, "s_axis_program"), stream(dut, "s_axis")
    await start(dut, idle=[program.valid, rows.valid, dut.m_axis_tready])
    results = []
    for sent in job["vectors"]:
        issuing = cocotb.start_soon(send(dut.clk, program, job["instructions"], stall))
        cocotb.start_soon(send(dut.clk, rows, sent, stall))
        receiving = receive_frames(dut, framing, job["outputs"], stall)
        beats = await with_timeout(receiving, job["patience"] * PERIOD_NS, "ns")
        cycles = beats[-1].cycle - (await issuing)[0] if beats else 0
        results.append({"beats": [beat.value for beat in beats], "cycles": cycles})
    Path(job["results"]).write_text(json.dumps(results), encoding="utf-8")
