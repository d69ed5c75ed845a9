"""A board's links in software, on a pty and a loopback socket of the test's own."""

import os
import select
import socket
import struct
import threading
import tty
import zlib
from collections import defaultdict
from ipaddress import IPv4Address

from litex.tools.remote.etherbone import EtherbonePacket, EtherboneRecord, EtherboneWrites

from hwgen.runtime.link.addresses import Checksum, Control, Region, rom_image

LOOPBACK = IPv4Address("127.0.0.1")
MEMORY_BYTES = 1 << 20
DESCRIPTION = {"kind": "engine", "board": "mock", "ethernet": True, "dram": {"bytes": MEMORY_BYTES}}


class MockBoard:
    """`spoil` sees each word on its way into memory, `lose` each datagram, and `noise` the serial bytes."""

    def __init__(self, description=DESCRIPTION):
        self.rom = rom_image(description)
        self.memory = bytearray(MEMORY_BYTES)
        self.registers = defaultdict(int, {Control.DRAM_READY: 1})
        self.silent, self.writes = False, 0
        self.spoil, self.lose, self.noise = (lambda word: word), (lambda: False), (lambda data: data)
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self._udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._udp.bind((str(LOOPBACK), 0))
        self.udp_port = self._udp.getsockname()[1]
        self._running = True
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.unplug()
        os.close(self._slave)
        self._udp.close()

    def unplug(self):
        if self._running:
            self._running = False
            self._thread.join()
            os.close(self._master)

    def _serve(self):
        pending = b""
        while self._running:
            ready, _, _ = select.select([self._master, self._udp], [], [], 0.1)
            # As on the board, a command that stops half way is forgotten.
            pending = pending if ready else b""
            if self._master in ready:
                pending = self._commands(pending + self.noise(os.read(self._master, 1 << 16)))
            elif ready:
                self._datagram(*self._udp.recvfrom(2048))

    def _commands(self, pending):
        while len(pending) >= 6 and not self.silent:
            code, count, start = struct.unpack_from(">BBI", pending)
            addresses = [4 * (start + index * (code < 3)) for index in range(count)]
            length = 6 + 4 * count * (code in (1, 3))
            if len(pending) < length:
                break
            if code in (1, 3):
                for address, word in zip(
                    addresses, struct.unpack_from(f">{count}I", pending, 6), strict=True
                ):
                    self._write(address, word)
            elif code in (2, 4):
                os.write(self._master, struct.pack(f">{count}I", *map(self._read, addresses)))
            pending = pending[length:]
        return pending

    def _datagram(self, data, sender):
        if self.lose():
            return
        packet = EtherbonePacket(32, data)
        packet.decode()
        (record,) = packet.records
        if record.wcount:
            for index, word in enumerate(record.writes.get_datas()):
                self._write(self._windowed(record.writes.base_addr + 4 * index), word)
        if record.rcount and not self.lose():
            words = [self._read(self._windowed(address)) for address in record.reads.get_addrs()]
            answer, reply = EtherboneRecord(4), EtherbonePacket(32)
            # LiteX's decoder drops the return address, which follows the two headers.
            answer.writes = EtherboneWrites(4, base_addr=int.from_bytes(data[12:16], "big"), datas=words)
            answer.wcount, reply.records = len(words), [answer]
            reply.encode()
            self._udp.sendto(reply.bytes, sender)

    def _windowed(self, address):
        inside = address < self.registers[Control.WINDOW_BYTES]
        return Region.MEMORY + self.registers[Control.WINDOW_START] + address if inside else Region.NOTHING

    def _read(self, address):
        if address < Region.CONTROL:
            return int.from_bytes(self.rom[address : address + 4], "little")
        if address >= Region.MEMORY:
            return int.from_bytes(
                self.memory[address - Region.MEMORY : address - Region.MEMORY + 4], "little"
            )
        return self.registers[address]

    def _write(self, address, word):
        self.writes += 1
        if 0 <= address - Region.MEMORY < MEMORY_BYTES:
            struct.pack_into("<I", self.memory, address - Region.MEMORY, self.spoil(word))
        elif address == Checksum.BYTES:
            start = self.registers[Checksum.START]
            self.registers[Checksum.RESULT] = zlib.crc32(self.memory[start : start + word])
        elif address != Region.NOTHING:
            self.registers[address] = word
