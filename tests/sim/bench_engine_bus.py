"""The engine and its driver on cocotbext-axi's memory, which stalls, fails and checks the protocol."""

import dataclasses
import itertools
import logging
import random

import cocotb
import numpy as np
import pytest
from cocotb.task import bridge, resume
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiBus, AxiSlave

from hwgen.arch.instructions import Op, encode
from hwgen.arch.registers import Control, Status
from hwgen.errors import HwgenError
from hwgen.runtime.driver import Driver
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble
from hwgen.sim.engine.transport import RegisterPort
from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import start
from tests.sim.engine_oracle import (
    BUS_ENGINES,
    expected_outputs,
    random_inputs,
    random_key,
    random_netlist,
    with_large_weights,
)

PARAMS, SIZE = BUS_ENGINES[bench_settings()]
NETLIST = random_netlist(PARAMS, gates=1, outputs=0)
if SIZE.sum_lanes:
    NETLIST = with_large_weights(NETLIST)
INPUTS = random_inputs(PARAMS, NETLIST, 2)
IMAGE = assemble(NETLIST, plan(NETLIST, 2, SIZE.batch), PARAMS, SIZE)
EXPECTED = expected_outputs(NETLIST, random_key(PARAMS), INPUTS)
# From the answer to a register write until the interrupt follows it.
IRQ_CYCLES = 4


class Board(RegisterPort):
    """A transport, and the memory behind it. Addresses in `unreadable` and `unwritable` give errors."""

    memory_bytes = 1 << 16

    def __init__(self, dut):
        super().__init__(dut)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.memory = bytearray(random.randbytes(self.memory_bytes))
        self.unreadable = self.unwritable = range(0)
        slave = AxiSlave(AxiBus.from_prefix(dut, "m_axi"), dut.clk, dut.rst, target=self)
        writing, reading = slave.write_if, slave.read_if
        self.channels = (
            writing.aw_channel,
            writing.w_channel,
            writing.b_channel,
            reading.ar_channel,
            reading.r_channel,
        )

    def read_memory(self, address, length):
        return bytes(self.memory[address : address + length])

    def write_memory(self, address, data):
        self.memory[address : address + len(data)] = data

    async def read(self, address, length):
        if address in self.unreadable:
            raise OSError
        return self.read_memory(address, length)

    async def write(self, address, data):
        if address in self.unwritable:
            raise OSError
        self.write_memory(address, data)


def on_the_host(scenario):
    """Runs `scenario(board, driver)` with the keys loaded."""

    async def test(dut):
        await start(dut, idle=[dut.s_axi_arvalid, dut.s_axi_awvalid, dut.m_axi_rvalid, dut.m_axi_bvalid])
        board = Board(dut)

        def host():
            driver = Driver(board, PARAMS, SIZE)
            driver.load_keys(random_key(PARAMS))
            scenario(board, driver)

        await bridge(host)()

    test.__name__ = test.__qualname__ = scenario.__name__
    return cocotb.test(timeout_time=2, timeout_unit="ms")(test)


def runs_well(driver):
    assert np.array_equal(driver.run(IMAGE, INPUTS).outputs, EXPECTED)


async def offers_stand(dut, channel, *fields):
    valid, ready = dut[f"m_axi_{channel}valid"], dut[f"m_axi_{channel}ready"]
    refused = None
    while True:
        await RisingEdge(dut.clk)
        offer = [dut[f"m_axi_{channel}{field}"].value for field in fields] if valid.value else None
        assert refused is None or offer == refused, f"an offer on {channel} changed before it was taken"
        refused = None if ready.value else offer


async def stall(board):
    for channel in board.channels:
        pauses = ([random.random() < 0.4] * random.choice([1, 1, 1, 2, 30]) for _ in itertools.count())
        channel.set_pause_generator(itertools.chain.from_iterable(pauses))
    for channel in (("ar", "addr", "len"), ("aw", "addr", "len"), ("w", "data", "last")):
        cocotb.start_soon(offers_stand(board.dut, *channel))


def until_rotating(board, driver):
    driver.start(IMAGE, INPUTS)
    while not driver.read("busy"):
        resume(board._sleep)(50)
    assert driver.read("status") == Status.RUNNING


@on_the_host
def survives_stalls_on_every_channel(board, driver):
    resume(stall)(board)
    runs_well(driver)


@on_the_host
def survives_a_reset_in_mid_run(board, driver):
    until_rotating(board, driver)
    resume(board.reset)()
    with pytest.raises(HwgenError, match="was reset"):
        driver.finish(IMAGE)
    runs_well(driver)


@on_the_host
def aborts_at_any_moment_and_leaves_the_bus_clean(board, driver):
    driver.write("interrupt_enable", 1)
    for cycles in (1, 120, 333, 700, 1100, 1600):
        driver.start(IMAGE, INPUTS)
        resume(board._sleep)(IRQ_CYCLES)
        assert not board.dut.irq.value
        resume(board._sleep)(cycles)
        driver.write("control", Control.ABORT)
        with pytest.raises(HwgenError, match="the host stopped"):
            driver.finish(IMAGE)
        assert board.dut.irq.value
    until_rotating(board, driver)
    runs_well(driver)
    resume(board._sleep)(IRQ_CYCLES)
    assert not board.dut.irq.value


@on_the_host
def reports_error_responses(board, driver):
    switch_key = driver.layout.rotation_key_bytes
    operand = IMAGE.inputs.address + int(NETLIST.gates.wire[0]) * IMAGE.inputs.stride
    for address in (IMAGE.address, operand, switch_key + 256, 512):
        board.unreadable = range(address, address + 16)
        with pytest.raises(HwgenError, match=r": the memory answered a read with an error$"):
            driver.run(IMAGE, INPUTS)
        assert driver.read("status") == Status.STOPPED | Status.READ_ERROR
    board.unreadable, board.unwritable = range(0), range(driver.layout.keys_bytes, IMAGE.address)
    with pytest.raises(HwgenError, match="a write with an error"):
        driver.run(IMAGE, INPUTS)
    assert driver.read("status") == Status.STOPPED | Status.WRITE_ERROR
    board.unwritable = range(0)
    runs_well(driver)


@on_the_host
def reports_bad_instructions(board, driver):
    here = IMAGE.inputs.address
    bad = [
        *([word] for word in (0, 15, *([] if SIZE.seeded else [Op.SEED]))),
        *(encode(op, count=1, address=here + 128) for op in (Op.ADD, Op.TAP, Op.STORE, Op.SWITCH, Op.DUMP)),
        *(encode(op, count=0, address=here) for op in (Op.ADD, Op.TAP, Op.SWITCH, Op.ROTATE)),
        *(encode(op, count=SIZE.batch + 1, address=here) for op in (Op.SWITCH, Op.ROTATE)),
        *(encode(op, index=SIZE.batch, address=here) for op in (Op.DIGITS, Op.POWERS, Op.DUMP)),
        encode(Op.TAP, count=1, index=PARAMS.slots, address=here),
        encode(Op.TABLE, index=SIZE.batch if SIZE.sum_lanes else 0, address=here),
        *(encode(Op.SUMS, count=count, address=here) for count in (0, SIZE.sum_lanes + 1)),
    ]
    for instruction in bad:
        # With a rotation under way, there are reads to wait out.
        words = np.array([*encode(Op.ROTATE, count=1), *instruction, *encode(Op.HALT)], "<u8")
        with pytest.raises(HwgenError, match="instruction 1: an instruction is unknown"):
            driver.run(dataclasses.replace(IMAGE, program=words.tobytes()), INPUTS)
        assert driver.read("status") == Status.STOPPED | Status.BAD_INSTRUCTION
    runs_well(driver)
