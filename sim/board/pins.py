"""The far ends of a simulated board's cables, shaped like a serial port and a UDP socket.

Their blocking methods are for host code that runs under `cocotb.task.bridge`. Timeouts are in simulated time.
"""

import struct
import zlib
from collections import deque
from ipaddress import IPv4Address
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.task import resume
from cocotb.triggers import Event, FallingEdge, First, Lock, RisingEdge, Timer

from hwgen.runtime.link.addresses import UDP_PORT
from hwgen.runtime.link.bridges import SerialLink
from hwgen.sim.runner import bench_settings

# From the range kept for documentation. They exist only on the simulated wire.
BOARD_ADDRESS, _HOST_ADDRESS = IPv4Address("192.0.2.7"), IPv4Address("192.0.2.1")

_POWER_UP_US = 60
_TIMEOUT_US = 300
# No real host has exactly the board's baud rate.
_HOST_SPEED = 1.01
_PREAMBLE = bytes([0x55] * 7 + [0xD5])
_IP, _ARP = 0x0800, 0x0806
_ARP_PACKET = struct.Struct(">6sH6s4s6s4s")
_ARP_KINDS = bytes.fromhex("000108000604")
_IP_HEADER = struct.Struct(">BBHIBBH4s4s")
_UDP_HEADER = struct.Struct(">HHHH")


async def power_up(dut: Any) -> SerialLink:
    """Start the oscillator of a board from `hwgen.sim.board.top.simulate_board`, and wait out its reset."""
    board = bench_settings()["board"]
    port = UartPort(dut.uart_0__rx__io, dut.uart_0__tx__io, board["baud"])
    half_period = round(0.5e12 / board["oscillator_hz"])
    Clock(getattr(dut, board["oscillator"]), 2 * half_period, "ps", impl="gpi").start()
    await Timer(_POWER_UP_US, "us")
    port.listen()
    return SerialLink(port, "the simulated UART")


async def _arrival(event: Event) -> bool:
    event.clear()
    await First(event.wait(), Timer(_TIMEOUT_US, "us"))
    return event.is_set()


class UartPort:
    def __init__(self, board_rx: Any, board_tx: Any, baud: int) -> None:
        self._out, self._in = board_rx, board_tx
        self._bit_ps = round(1e12 / baud / _HOST_SPEED)
        self._received, self._arrived = bytearray(), Event()
        board_rx.value = 1

    def listen(self) -> None:
        cocotb.start_soon(self._receive())

    async def _receive(self) -> None:
        to_first_bit, bit = Timer(self._bit_ps * 3 // 2, "ps"), Timer(self._bit_ps, "ps")
        while True:
            await FallingEdge(self._in)
            await to_first_bit
            byte = 0
            for position in range(8):
                byte |= int(self._in.value) << position
                await bit
            assert self._in.value == 1, "the board sent no stop bit"
            self._received.append(byte)
            self._arrived.set()

    @property
    def in_waiting(self) -> int:
        return len(self._received)

    @resume
    async def write(self, data: bytes) -> None:
        bit = Timer(self._bit_ps, "ps")
        for byte in data:
            for position in range(10):
                self._out.value = (0x200 | byte << 1) >> position & 1
                await bit

    @resume
    async def read(self, length: int) -> bytes:
        while len(self._received) < length and await _arrival(self._arrived):
            pass
        data = bytes(self._received[:length])
        del self._received[:length]
        return data


def _ones_complement_sum(header: bytes) -> int:
    return int.from_bytes(header, "big") % 0xFFFF


class RgmiiSocket:
    """A computer on the far side of the ECPIX-5's PHY, with a UDP socket connected to `BOARD_ADDRESS`."""

    _MAC, _PORT = bytes.fromhex("020000000001"), 50_000

    def __init__(self, dut: Any) -> None:
        self._pins = {
            name: getattr(dut, f"eth_rgmii_0__{name}__io")
            for name in ("rx_clk", "rx_ctrl", "rx_data", "tx_clk", "tx_ctrl", "tx_data")
        }
        self._host, self._board = _HOST_ADDRESS.packed, BOARD_ADDRESS.packed
        self._board_mac: bytes | None = None
        self._received: deque[bytes] = deque()
        self._arrived, self._wire = Event(), Lock()
        self._pins["rx_ctrl"].value = 0
        Clock(self._pins["rx_clk"], 8, "ns", impl="gpi").start()
        cocotb.start_soon(self._receive())

    @resume
    async def send(self, payload: bytes) -> None:
        if self._board_mac is None:
            await self._send_arp(1, b"\xff" * 6)
            await _arrival(self._arrived)
        if self._board_mac is None:
            raise TimeoutError
        datagram = _UDP_HEADER.pack(self._PORT, UDP_PORT, _UDP_HEADER.size + len(payload), 0) + payload
        fields = [0x45, 0, _IP_HEADER.size + len(datagram), 0, 64, 17, 0, self._host, self._board]
        fields[6] = 0xFFFF - _ones_complement_sum(_IP_HEADER.pack(*fields))
        await self._send_frame(self._board_mac, _IP, _IP_HEADER.pack(*fields) + datagram)

    @resume
    async def recv(self, limit: int) -> bytes:
        while not self._received:
            if not await _arrival(self._arrived):
                raise TimeoutError
        return self._received.popleft()[:limit]

    async def _send_arp(self, operation: int, target: bytes) -> None:
        packet = _ARP_PACKET.pack(_ARP_KINDS, operation, self._MAC, self._host, target, self._board)
        await self._send_frame(target, _ARP, packet)

    async def _send_frame(self, target: bytes, kind: int, payload: bytes) -> None:
        frame = (target + self._MAC + kind.to_bytes(2, "big") + payload).ljust(60, b"\0")
        await self.put(frame + zlib.crc32(frame).to_bytes(4, "little"))

    async def put(self, frame: bytes) -> None:
        """Any bytes, after a preamble and before the shortest gap."""
        clock, control, data = (self._pins[f"rx_{name}"] for name in ("clk", "ctrl", "data"))
        async with self._wire:
            for byte in _PREAMBLE + frame:
                await FallingEdge(clock)
                control.value, data.value = 1, byte & 0xF
                await RisingEdge(clock)
                data.value = byte >> 4
            await FallingEdge(clock)
            control.value = 0
            await Timer(12 * 8, "ns")

    async def _receive(self) -> None:
        clock, control, data = (self._pins[f"tx_{name}"] for name in ("clk", "ctrl", "data"))
        while True:
            await RisingEdge(control)
            wire = bytearray()
            await RisingEdge(clock)
            while control.value:
                low = int(data.value)
                await FallingEdge(clock)
                wire.append(low | int(data.value) << 4)
                await RisingEdge(clock)
            if wire:
                frame = bytes(wire[len(_PREAMBLE) : -4])
                assert wire == _PREAMBLE + frame + zlib.crc32(frame).to_bytes(4, "little"), wire.hex()
                self._accept(frame)

    def _accept(self, frame: bytes) -> None:
        payload = frame[14:]
        if int.from_bytes(frame[12:14], "big") == _ARP:
            _, operation, self._board_mac, sender, _, target = _ARP_PACKET.unpack_from(payload)
            assert (sender, target) == (self._board, self._host)
            if operation == 1:
                cocotb.start_soon(self._send_arp(2, frame[6:12]))
        else:
            assert frame[:6] == self._MAC and _ones_complement_sum(payload[: _IP_HEADER.size]) == 0
            assert _IP_HEADER.unpack_from(payload)[-2:] == (self._board, self._host)
            source, target, length, _ = _UDP_HEADER.unpack_from(payload, _IP_HEADER.size)
            assert (source, target) == (UDP_PORT, self._PORT)
            self._received.append(payload[_IP_HEADER.size :][_UDP_HEADER.size : length])
        self._arrived.set()
