"""The driver's transport inside cocotb. The driver blocks, so it runs under `cocotb.task.bridge`."""

from pathlib import Path
from typing import Any

import numpy as np
from cocotb.task import resume
from cocotb.triggers import ClockCycles, FallingEdge, Timer

from hwgen.errors import HwgenError

# How `run_engine` and its bench talk: two files, and lines that start with this mark.
GIVEN, RESULT, PROGRESS_MARK = "given.npz", "result.npz", "progress:"
CLOCK_NS = 10
ANSWER_CYCLES = 16
MIN_PAUSE_CYCLES, MAX_PAUSE_CYCLES = 500, 100_000


class RegisterPort:
    """The half of a transport that speaks AXI4-Lite. Pauses grow, so that a long run is polled seldom.

    It works on falling edges: where Verilog makes the clock, Python sees a rising one only after its effects.
    """

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self._pause = MIN_PAUSE_CYCLES
        dut.s_axi_arvalid.value = dut.s_axi_awvalid.value = dut.s_axi_wvalid.value = 0
        dut.s_axi_rready.value = dut.s_axi_bready.value = 1
        dut.s_axi_wstrb.value = 0b1111

    async def reset(self) -> None:
        self.dut.rst.value = 1
        await ClockCycles(self.dut.clk, 3, FallingEdge)
        self.dut.rst.value = 0

    def read_register(self, offset: int) -> int:
        return resume(self._read)(offset)

    def write_register(self, offset: int, value: int) -> None:
        self._pause = MIN_PAUSE_CYCLES
        resume(self._write)(offset, value)

    def wait(self) -> None:
        resume(self._sleep)(self._pause)
        self._pause = min(MAX_PAUSE_CYCLES, self._pause * 5 // 4)

    async def _read(self, offset: int) -> int:
        await self._offer(self.dut.s_axi_arready, araddr=offset, arvalid=1)
        await self._until(self.dut.s_axi_rvalid)
        return int(self.dut.s_axi_rdata.value)

    async def _write(self, offset: int, value: int) -> None:
        await self._offer(self.dut.s_axi_awready, awaddr=offset, wdata=value, awvalid=1, wvalid=1)
        await self._until(self.dut.s_axi_bvalid)

    async def _offer(self, ready: Any, **values: int) -> None:
        await FallingEdge(self.dut.clk)
        for name, value in values.items():
            self.dut[f"s_axi_{name}"].value = value
        await self._until(ready)
        await FallingEdge(self.dut.clk)
        for name in values:
            self.dut[f"s_axi_{name}"].value = 0

    async def _until(self, signal: Any) -> None:
        for _ in range(ANSWER_CYCLES):
            if signal.value:
                return
            await FallingEdge(self.dut.clk)
        raise HwgenError("the engine's registers do not answer")

    async def _sleep(self, cycles: int) -> None:
        await Timer(cycles * CLOCK_NS, "ns")


class HarnessTransport(RegisterPort):
    """For harness.v, whose memory is reached through files."""

    def __init__(self, dut: Any, beat_bytes: int, memory_bytes: int) -> None:
        super().__init__(dut)
        self.beat_bytes, self.memory_bytes = beat_bytes, memory_bytes
        dut.load.value = dut.save.value = 0

    def read_memory(self, address: int, length: int) -> bytes:
        resume(self._transfer)(self.dut.save, address, length)
        return self._reversed(bytes.fromhex(Path("transfer.hex").read_text(encoding="ascii")))

    def write_memory(self, address: int, data: bytes) -> None:
        file = Path("transfer.bin")
        file.write_bytes(self._reversed(data))
        resume(self._transfer)(self.dut.load, address, len(data))
        file.unlink()

    def _reversed(self, data: bytes) -> bytes:
        return np.frombuffer(data, np.uint8).reshape(-1, self.beat_bytes)[:, ::-1].tobytes()

    async def _transfer(self, strobe: Any, address: int, length: int) -> None:
        self.dut.first.value, self.dut.beats.value = address // self.beat_bytes, length // self.beat_bytes
        for level in (0, 1, 0):
            strobe.value = level
            await self._sleep(1)
