"""The bus's blocks under idling and back-pressure."""

import itertools
import random

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

from hwgen.arch.registers import REGISTERS
from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import exchange, receive, start, stream


@cocotb.test(timeout_time=1, timeout_unit="ms")
@cocotb.parametrize(stall=[0.0, 0.5])
async def unpacks(dut, stall):
    settings = bench_settings()
    rows = await exchange(dut, settings["beats"], stall=stall, count=len(settings["rows"]))
    assert [row.value for row in rows] == settings["rows"]
    if not stall:
        assert rows[-1].cycle - rows[0].cycle < settings["cycles"]


@cocotb.test(timeout_time=1, timeout_unit="ms")
@cocotb.parametrize(stall=[0.0, 0.9])
async def queue_takes_what_was_on_its_way(dut, stall):
    await start(dut, idle=[dut.push, dut.o_ready])
    receiving = cocotb.start_soon(receive(dut.clk, stream(dut, "o"), 200, stall))
    on_the_way, words = [0] * (bench_settings() - 1), itertools.count()
    while not receiving.done():
        await RisingEdge(dut.clk)
        on_the_way.append(int(dut.room.value))
        dut.push.value = push = on_the_way.pop(0)
        dut.word.value = next(words) if push else 0
    assert [beat.value for beat in receiving.result()] == list(range(200))


def port(dut, register):
    """`program` is a word of SystemVerilog's."""
    return dut["program_" if register.name == "program" else register.name]


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def registers_follow_their_table(dut):
    await start(dut, idle=[dut.axi_arvalid, dut.axi_awvalid, dut.axi_wvalid])
    master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "axi"), dut.clk)
    writing, reading = master.write_if, master.read_if
    for channel in (
        writing.aw_channel,
        writing.w_channel,
        writing.b_channel,
        reading.ar_channel,
        reading.r_channel,
    ):
        channel.set_pause_generator(random.random() < 0.5 for _ in itertools.count())

    held = {}
    for register in REGISTERS.values():
        value, length = random.getrandbits(register.bits) | 1, 4 * len(register.offsets)
        if register.access == "read":
            port(dut, register).value = value
        await master.write(
            register.offset, (value if register.access != "read" else 0).to_bytes(length, "little")
        )
        held[register] = 0 if register.access == "pulse" else value
    await master.write(REGISTERS["program"].offset + 1, b"\xab")
    held[REGISTERS["program"]] = held[REGISTERS["program"]] & ~0xFF00 | 0xAB00
    await master.write_dword(0xFC, 0xFFFFFFFF)

    await ClockCycles(dut.clk, 2)
    for register, value in held.items():
        answer = await master.read(register.offset, 4 * len(register.offsets))
        assert int.from_bytes(answer.data, "little") == int(port(dut, register).value) == value, register.name
    assert await master.read_dword(0xFC) == 0
