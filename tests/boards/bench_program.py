"""A real engine in its board top, under the host code that a real board gets."""

import cocotb
import numpy as np
import pytest
from cocotb.task import bridge

from hwgen import tfhe
from hwgen.errors import HwgenError
from hwgen.flow.board import engine_driver
from hwgen.flow.verbs.selftest import check_board
from hwgen.runtime.link.bridges import EthernetLink
from hwgen.runtime.link.engine import BoardTransport
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble
from hwgen.sim.board.pins import BOARD_ADDRESS, RgmiiSocket, power_up
from tests.netlists import adder_chain
from tests.sim.engine_oracle import expected_outputs

PARAMS = tfhe.named("toy-2p", 4)


def add(link, ethernet):
    (secret, key), netlist = tfhe.keygen(PARAMS), adder_chain(2)
    transport = BoardTransport(link)
    with pytest.raises(HwgenError, match=r"takes keys of version 2 .* those of toy are of version 1"):
        engine_driver(transport, tfhe.named("toy", 4))
    driver = engine_driver(transport, PARAMS)
    transport.use_ethernet(ethernet)
    driver.load_keys(key)

    # A second connection finds the DRAM up and the keys there. It has only the UART.
    transport = BoardTransport(link)
    driver = engine_driver(transport, PARAMS)
    driver.load_keys(key)
    assert transport.bytes_sent == 0

    inputs = tfhe.encrypt(secret, np.array([1, 0, 1, 0])).expand()[None]
    image = assemble(netlist, plan(netlist, 1, driver.size.batch), PARAMS, driver.size)
    outputs = driver.run(image, inputs).outputs
    assert (outputs == expected_outputs(netlist, key, inputs)).all()
    assert tfhe.decrypt(secret, outputs).tolist() == [[0, 1]]


@cocotb.test(timeout_time=200, timeout_unit="ms")
async def selftest_then_one_plus_one(dut):
    link = await power_up(dut)
    ethernet = EthernetLink(RgmiiSocket(dut), BOARD_ADDRESS)
    await bridge(check_board)(link, ethernet)
    await bridge(add)(link, ethernet)
