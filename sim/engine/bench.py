"""The cocotb side of `run_engine`: one run of the host's driver."""

import dataclasses
from typing import Any

import cocotb
import numpy as np
from cocotb.task import bridge

from hwgen.arch import EngineSize
from hwgen.arch.image import Image, Region
from hwgen.progress import Progress
from hwgen.runtime.array.driver import ArrayDriver
from hwgen.runtime.driver import Driver
from hwgen.sim.array.harness import HarnessCard, memory_bytes
from hwgen.sim.engine.transport import GIVEN, PROGRESS_MARK, RESULT, HarnessTransport
from hwgen.sim.runner import bench_settings
from hwgen.tfhe import Params


class _Relay(Progress):
    def advance(self, done: int, total: int, unit: str) -> None:
        print(PROGRESS_MARK, done, total, unit, flush=True)


@cocotb.test()
async def runs_the_program(dut: Any) -> None:
    settings = bench_settings()
    params, size = Params.from_json(settings["params"]), EngineSize.from_json(settings["size"])
    with np.load(GIVEN) as file:
        given = dict(file)
    regions = {name: Region(**settings["image"][name]) for name in ("inputs", "outputs")}
    image = Image(**settings["image"] | regions | {"program": given["program"].tobytes()})
    transport = HarnessTransport(dut, size.beat_bytes, memory_bytes(image, size))
    await transport.reset()

    def drive() -> None:
        driver = (
            ArrayDriver(HarnessCard(transport), params) if size.engines else Driver(transport, params, size)
        )
        driver.load_packed_keys(given["keys"].tobytes())
        run = driver.run(image, given["inputs"], _Relay())
        np.savez(RESULT, outputs=run.outputs, counters=dataclasses.astuple(run.counters))

    await bridge(drive)()
