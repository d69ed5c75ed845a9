"""A transfer over an Ethernet that carries other people's frames, back to back, before it and all through."""

import random

import cocotb
from cocotb.task import bridge

from hwgen.runtime.link.bridges import EthernetLink
from hwgen.runtime.link.engine import BoardTransport
from hwgen.sim.board.pins import BOARD_ADDRESS, RgmiiSocket, power_up
from tests.boards.bench_top import bring_up
from tests.boards.frames import foreign


@cocotb.test(timeout_time=50, timeout_unit="ms")
async def busy_wire(dut):
    for name in ("m_axi_awvalid", "m_axi_wvalid", "m_axi_arvalid", "s_axi_bvalid", "s_axi_rvalid"):
        getattr(dut, name).value = 0
    transport = await bridge(BoardTransport)(await power_up(dut))
    await bridge(bring_up)(transport)
    wire, data = RgmiiSocket(dut), random.randbytes(3000)
    await bridge(transport.use_ethernet)(EthernetLink(wire, BOARD_ADDRESS))
    transport.reset_ethernet = None  # the stack must cope by itself

    def transfer():
        transport.write_memory(4096, data)
        return transport.read_memory(4096, len(data))

    noise = foreign(random, 1000)
    for frame in noise[:500]:
        await wire.put(frame)
    task, sent = cocotb.start_soon(bridge(transfer)()), 500
    while sent < len(noise) or not task.done():
        await wire.put(noise[sent % len(noise)])
        sent += 1
    # Each byte went once: no foreign frame wrote to the open window, and none of the host's was lost.
    assert task.result() == data and transport.bytes_sent == len(data)
