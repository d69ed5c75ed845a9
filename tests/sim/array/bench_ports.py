"""Three engines on cocotbext-axi's memories, behind stand-ins for PYNQ and XRT."""

import ctypes
import itertools
import json
import logging
import random
import sys
from pathlib import Path
from unittest import mock

import cocotb
import pytest
from cocotb.task import bridge, resume
from cocotbext.axi import AxiBus, AxiSlave

from hwgen import api
from hwgen.runtime.array import pynq, xrt
from hwgen.sim.engine.transport import RegisterPort
from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import start
from tests.sim.array.stand_ins import Xrt, pynq_for

GIVEN = Path(bench_settings())
PORTS = [f"m_axi_{at}" for at in range(3)]


class Port:
    def __init__(self, chip, name):
        self.chip, self.fails, self.banks = chip, None, set()
        slave = AxiSlave(AxiBus.from_prefix(chip.dut, name), chip.dut.clk, chip.dut.rst, target=self)
        for channel in (slave.write_if.aw_channel, slave.write_if.w_channel, slave.read_if.r_channel):
            channel.set_pause_generator(random.random() < 0.2 for _ in itertools.count())

    async def read(self, address, length):
        self.banks.add(address // Xrt.BANK_BYTES)
        if self.fails == "read":
            raise OSError
        return self.chip.load(address, length)

    async def write(self, address, data):
        if self.fails == "write":
            raise OSError
        self.chip.store(address, data)


class Chip(RegisterPort):
    """Only what is mapped answers, and it starts as noise."""

    def __init__(self, dut):
        super().__init__(dut)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.spans, self.ports = {}, [Port(self, name) for name in PORTS]

    def map(self, address, length):
        self.spans[address] = bytearray(random.randbytes(length))

    def unmap(self, address):
        del self.spans[address]

    def _find(self, address, length):
        for first, span in self.spans.items():
            if first <= address and address + length <= first + len(span):
                return span, slice(address - first, address - first + length)
        raise OSError

    def load(self, address, length):
        span, part = self._find(address, length)
        return bytes(span[part])

    def store(self, address, data):
        span, part = self._find(address, len(data))
        span[part] = data


def on_the_host(scenario):
    async def test(dut):
        idle = [dut[f"{port}_{channel}valid"] for port in PORTS for channel in "rb"]
        await start(dut, idle=[dut.s_axi_arvalid, dut.s_axi_awvalid, *idle])
        chip = Chip(dut)

        def pause(_card):
            resume(chip._sleep)(300)

        with mock.patch.object(pynq.PynqCard, "wait", pause), mock.patch.object(xrt.XrtCard, "wait", pause):
            await bridge(scenario)(chip)

    test.__name__ = test.__qualname__ = scenario.__name__
    return cocotb.test(timeout_time=2, timeout_unit="ms")(test)


def evaluate(link, folder="build"):
    Path("out").unlink(missing_ok=True)
    api.evaluate(GIVEN / folder, GIVEN / "keys/eval.key", GIVEN / "in", "out", backend="board", link=link)
    assert Path("out").read_bytes() == (GIVEN / "on the cpu").read_bytes()


@on_the_host
def runs_through_pynq_and_names_a_port_that_fails(chip):
    sys.modules["pynq"] = library = pynq_for(chip)
    link = f"pynq:{GIVEN / 'hwgen.bit'}"
    for at, access in ((2, "read"), (1, "write")):
        chip.ports[at].fails = access
        named = (
            rf"^engine {at}, on the port m_axi_{at}, stopped at instruction \d+: .* {access} with an error$"
        )
        with pytest.raises(api.HwgenError, match=named):
            evaluate(link)
        chip.ports[at].fails = None
    evaluate(link)
    assert not library.live

    sys.modules["pynq"] = library = pynq_for(chip, contiguous_bytes=8192)
    with pytest.raises(api.HwgenError, match="cannot allocate"):
        evaluate(link)
    assert not library.live


@on_the_host
def runs_through_xrt_with_each_engines_keys_in_its_own_bank(chip):
    library, real = Xrt(chip, json.loads((GIVEN / "project.json").read_text())), ctypes.CDLL
    with mock.patch("ctypes.CDLL", lambda name, **k: library if name == xrt.LIBRARY else real(name, **k)):
        evaluate(f"xrt:{GIVEN / 'hwgen.xclbin'}")
        with pytest.raises(api.HwgenError, match="xrtDeviceOpen failed"):
            evaluate(f"xrt:{GIVEN / 'hwgen.xclbin'}@1")
    assert not library.broken and not library.live
    assert [port.banks - {Xrt.BANKS - 1} for port in chip.ports] == [{0}, {2}, {4}]
