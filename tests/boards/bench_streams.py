"""An NTT core or a polynomial accelerator behind its UART."""

import cocotb
from cocotb.task import bridge

from hwgen.flow.verbs.selftest import check_board
from hwgen.sim.board.pins import power_up


@cocotb.test(timeout_time=200, timeout_unit="ms")
async def selftest(dut):
    await bridge(check_board)(await power_up(dut), None)
