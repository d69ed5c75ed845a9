"""Plays a table of inputs into a block, a row a cycle from reset on, and records every output asked for."""

import json
from pathlib import Path

import cocotb
from cocotb.triggers import RisingEdge

from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import start


@cocotb.test()
async def plays(dut):
    settings = bench_settings()
    inputs = [(dut[name], values) for name, values in settings["inputs"].items()]
    seen = {name: [] for name in settings["outputs"]}
    await start(dut, idle=[port for port, _ in inputs])
    for cycle in range(settings["cycles"]):
        for port, values in inputs:
            if cycle < len(values):
                port.value = values[cycle]
        await RisingEdge(dut.clk)
        for name, values in seen.items():
            values.append(int(dut[name].value))
    Path("seen.json").write_text(json.dumps(seen))
