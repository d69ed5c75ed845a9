"""An NTT core or a polynomial accelerator behind its UART."""

from contextlib import nullcontext
from unittest import mock

import cocotb
import pytest
from cocotb.task import bridge

from hwgen.cli.main import parser
from hwgen.flow.verbs.selftest import check_board
from hwgen.runtime.link.bridges import LinkError
from hwgen.sim.board.pins import power_up
from hwgen.sim.runner import bench_settings


@cocotb.test(timeout_time=200, timeout_unit="ms")
async def selftest(dut):
    await bridge(check_board)(await power_up(dut), None)


class NoisyLink:
    """Each attempt, which begins with a reset, has its fault: a bit flipped "to" or "from" the board."""

    def __init__(self, link, faults):
        self.link, self.faults, self.fault = link, faults, None

    def __getattr__(self, name):
        return getattr(self.link, name)

    def set(self, address, value):
        self.link.set(address, value)
        if value:
            self.fault = self.faults.pop(0)

    def spoilt(self, way, data):
        if self.fault != way:
            return data
        self.fault = None
        return bytes([data[0] ^ 1]) + data[1:]

    def write(self, address, data, fixed):
        self.link.write(address, self.spoilt("to", data), fixed)

    def read(self, address, length, fixed=False):
        data = self.link.read(address, length, fixed)
        return self.spoilt("from", data) if fixed else data


@cocotb.test(timeout_time=200, timeout_unit="ms")
async def command_over_a_noisy_link(dut):
    """The command checks the outputs that its inputs list."""
    link, given = await power_up(dut), parser().parse_args(bench_settings()["command"])

    def run(*faults):
        noisy = NoisyLink(link, list(faults))
        with mock.patch("hwgen.flow.poly.board.open_serial", lambda port: nullcontext(noisy)):
            given.handler(given)
        assert not noisy.faults

    await bridge(run)("to", "from", None)
    with pytest.raises(LinkError, match=r"checksum.*3 attempts"):
        await bridge(run)("from", "from", "from")
