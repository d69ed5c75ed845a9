"""The engine's board top with a bench in the engine's place: links, DRAM set-up and both AXI bridges."""

import itertools
import random
import zlib

import cocotb
from cocotb.task import bridge
from cocotbext.axi import AxiLiteBus, AxiLiteRam, AxiResp

from hwgen.runtime.link.addresses import Control, Region
from hwgen.runtime.link.bridges import EthernetLink
from hwgen.runtime.link.dram import DramSetup
from hwgen.runtime.link.engine import BoardTransport
from hwgen.sim.board.pins import BOARD_ADDRESS, RgmiiSocket, power_up
from hwgen.sim.board.probe import memory_master


def stalls():
    return (random.random() < 0.3 for _ in itertools.count())


def bring_up(transport):
    link = transport.link
    link.write(Region.MEMORY, b"word")
    assert link.read(Region.MEMORY, 4) != b"word", "the model works without being initialised"
    setup = DramSetup(link, transport.description["dram"])
    setup.initialise()
    # The middles of the widest windows of the model that have a strobe burst.
    assert [(lane.bitslip, lane.delay) for lane in setup.level()] == [(1, 4), (2, 5)]
    link.set(Control.DRAM_READY, 1)


def over_uart(transport):
    data = random.randbytes(600)
    transport.write_memory(2044, data)
    assert transport.read_memory(2044, 600) == data
    assert transport._checksum(2048, 20) == zlib.crc32(data[4:24])
    transport.write_memory(2044, data)
    assert transport.bytes_sent == 600
    assert transport.link.get(0x0123_0000) == 0


def over_ethernet(transport, ethernet):
    transport.use_ethernet(ethernet)
    data = random.randbytes(2000)
    transport.write_memory(0x3F_0000, data)
    assert transport.read_memory(0x3F_0000, len(data)) == data
    assert transport.link.read(Region.MEMORY + 0x3F_0000 + 950 // 4 * 4, 32) == data[948:980]
    # Outside its window, and between transfers, Ethernet reads zeros.
    with transport._bulk(0x3F_0000, 8):
        assert ethernet.read(0, 12) == data[:8] + bytes(4)
        assert ethernet.read(Region.MEMORY, 4) == bytes(4)
    assert ethernet.read(0, 4) == bytes(4)
    transport.reset_ethernet()
    with transport._bulk(0x3F_0000, 8):
        assert ethernet.read(0, 8) == data[:8]


async def engine_memory(dut, transport):
    master, beat = memory_master(dut, 32), len(dut.m_axi_wstrb)
    for channel in (master.write_if.w_channel, master.write_if.b_channel, master.read_if.r_channel):
        channel.set_pause_generator(stalls())
    base, mirror = 0x1_3C00, bytearray(random.randbytes(2048))
    await master.write(base, bytes(mirror))
    for _ in range(12):
        start = beat * random.randrange(len(mirror) // beat - 40)
        data = random.randbytes(random.choice([1, beat, beat + 3, 17 * beat, 39 * beat]))
        mirror[start : start + len(data)] = data
        await master.write(base + start, data)
        spans = [(beat * random.randrange(80), beat * random.choice([1, 2, 3, 40])) for _ in range(4)]
        reads = [cocotb.start_soon(master.read(base + at, length)) for at, length in spans]
        for (at, length), read in zip(spans, reads, strict=True):
            assert (await read).data == mirror[at : at + length]

    outside = base + transport.memory_bytes
    assert (await master.write(outside, bytes(64))).resp == AxiResp.DECERR
    assert (await master.read(outside, 64)).resp == AxiResp.DECERR
    assert await bridge(transport._holds)(base, bytes(mirror))

    # A reset with reads in flight leaves no stale beat behind.
    master.init_read(0, 65536)
    await bridge(transport.start)()
    await bridge(transport.link.get)(Control.CORE_RESET)
    assert (await master.read(base, len(mirror))).data == mirror


async def engine_registers(dut, transport):
    registers = AxiLiteRam(AxiLiteBus.from_prefix(dut, "s_axi"), dut.clk, dut.rst, size=256)
    registers.write_if.w_channel.set_pause_generator(itertools.chain([True] * 700, [False]))
    registers.write_dword(0x44, 0xCAFE_F00D)
    assert dut.rst.value == 0
    await bridge(transport.write_register)(0x18, 0x1234_5678)
    assert await bridge(transport.read_register)(0x44) == 0xCAFE_F00D
    assert registers.read_dword(0x18) == 0x1234_5678


@cocotb.test(timeout_time=50, timeout_unit="ms")
async def whole_top(dut):
    for name in ("m_axi_awvalid", "m_axi_wvalid", "m_axi_arvalid", "s_axi_bvalid", "s_axi_rvalid"):
        getattr(dut, name).value = 0
    transport = await bridge(BoardTransport)(await power_up(dut))
    await bridge(bring_up)(transport)
    await bridge(over_uart)(transport)
    if transport.description["ethernet"]:
        await bridge(over_ethernet)(transport, EthernetLink(RgmiiSocket(dut), BOARD_ADDRESS))
    # The bus models come last, because from then on Python runs in every cycle.
    await engine_registers(dut, transport)
    await engine_memory(dut, transport)
