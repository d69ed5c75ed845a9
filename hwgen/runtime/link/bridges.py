"""The host's end of a board's links: LiteX's UART bridge, and Etherbone over UDP.

Both carry 32-bit words. Here they are little-endian bytes, as they lie in the board's memory. LiteX's own
clients do not serve: its `CommUART` waits for ever on a silent board and writes eight words a command, and
its `CommUDP` must own the board's port number on the host, and never sends a lost write again.
"""

import socket
import struct
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address
from typing import Any, Protocol

import numpy as np
import serial

from hwgen.errors import HwgenError, UsageError
from hwgen.runtime.link.addresses import BAUD, UDP_PORT, UDP_WORDS

SERIAL_TIMEOUT = 2.0
UDP_TIMEOUT = 0.1
# A PHY takes about three seconds to negotiate after the bitstream is loaded.
UDP_ATTEMPTS = 50


class LinkError(HwgenError):
    """The board does not answer, or answers wrongly."""


class Link(Protocol):
    def read(self, address: int, length: int) -> bytes: ...

    def write(self, address: int, data: bytes) -> None: ...


def _swapped(words: bytes) -> bytes:
    return np.frombuffer(words, "<u4").byteswap().tobytes()


def _pieces(length: int, words: int) -> Iterator[tuple[int, int]]:
    """The offset and the length of each piece, in bytes."""
    assert length % 4 == 0
    return ((offset, min(4 * words, length - offset)) for offset in range(0, length, 4 * words))


class SerialLink:
    """`port` is a pyserial port. With `fixed`, every word goes to or comes from the one address."""

    _COMMAND = struct.Struct(">BBI")
    _WRITE, _READ, _FIXED = 1, 2, 2
    _WORDS = 128
    # The bridge drops a command that is 100 ms old.
    _IDLE_SECONDS = 0.15

    def __init__(self, port: Any, name: str) -> None:
        self._port, self.name = port, name

    def _command(self, code: int, address: int, offset: int, length: int, fixed: bool) -> bytes:
        start = address if fixed else address + offset
        return self._COMMAND.pack(code + self._FIXED * fixed, length // 4, start // 4)

    @contextmanager
    def _connected(self) -> Generator[None]:
        try:
            yield
        except OSError as error:
            raise LinkError(f"the link to {self.name} broke: {error}", hint="check the cable") from None

    def write(self, address: int, data: bytes, fixed: bool = False) -> None:
        with self._connected():
            for offset, length in _pieces(len(data), self._WORDS):
                command = self._command(self._WRITE, address, offset, length, fixed)
                self._port.write(command + _swapped(data[offset : offset + length]))

    def read(self, address: int, length: int, fixed: bool = False) -> bytes:
        replies = []
        with self._connected():
            for offset, size in _pieces(length, self._WORDS):
                self._port.write(self._command(self._READ, address, offset, size, fixed))
                replies.append(self._port.read(size))
                if len(replies[-1]) < size:
                    raise LinkError(
                        f"the board on {self.name} does not answer",
                        hint="check that its bitstream is loaded, and that this is its UART and baud rate",
                    )
        return _swapped(b"".join(replies))

    def get(self, address: int) -> int:
        return int.from_bytes(self.read(address, 4), "little")

    def set(self, address: int, value: int) -> None:
        self.write(address, value.to_bytes(4, "little"))

    def resynchronise(self) -> None:
        """Forget a command that was cut short, at both ends."""
        time.sleep(self._IDLE_SECONDS)
        with self._connected():
            self._port.read(self._port.in_waiting)


class EthernetLink:
    """`channel` is a connected UDP socket with a timeout. Lost packets are sent again."""

    # Magic, version 1, and 32-bit addresses and data; then the record's flags and byte enables.
    _HEADER = bytes.fromhex("4e6f1044 00000000 000f")
    _RECORD = struct.Struct(">BBI")

    def __init__(self, channel: Any, address: IPv4Address) -> None:
        self._channel, self.address = channel, address
        self._tag = 0

    def _packet(self, writes: int, reads: int, base: int, words: bytes) -> bytes:
        return self._HEADER + self._RECORD.pack(writes, reads, base) + words

    def _exchange(self, before: list[bytes], address: int, length: int, expected: bytes | None) -> bytes:
        addresses = np.arange(address, address + length, 4, dtype=">u4").tobytes()
        for _ in range(UDP_ATTEMPTS):
            # A reply is a write to the address that the request names, which here numbers the request.
            self._tag = (self._tag + 4) % 2**32
            start = self._packet(length // 4, 0, self._tag, b"")
            try:
                for packet in [*before, self._packet(0, length // 4, self._tag, addresses)]:
                    self._channel.send(packet)
                for _ in range(UDP_ATTEMPTS):
                    reply = self._channel.recv(2048)
                    if reply.startswith(start) and len(reply) == len(start) + length:
                        if expected in (None, words := _swapped(reply[len(start) :])):
                            return words
                        break
            except TimeoutError:
                continue
            except OSError:
                time.sleep(UDP_TIMEOUT)
        raise LinkError(
            f"the board does not answer at {self.address}",
            hint="it needs a gigabit port, and a free address on one of this computer's own subnets",
        )

    def write(self, address: int, data: bytes) -> None:
        for offset, length in _pieces(len(data), UDP_WORDS):
            words = data[offset : offset + length]
            packet = self._packet(length // 4, 0, address + offset, _swapped(words))
            # Writes have no reply of their own. Reading the last word back paces them.
            self._exchange([packet], address + offset + length - 4, 4, words[-4:])

    def read(self, address: int, length: int) -> bytes:
        pieces = _pieces(length, UDP_WORDS)
        return b"".join(self._exchange([], address + offset, size, None) for offset, size in pieces)


@contextmanager
def open_serial(name: str) -> Generator[SerialLink]:
    """`name` is a port, with `@BAUD` after it if the board's rate is not the usual one."""
    device, _, rate = name.rpartition("@") if "@" in name else (name, "", str(BAUD))
    if not (rate.isdecimal() and 0 < int(rate) < 2**31):
        raise UsageError(f"{rate!r} is not a baud rate", hint="write the port as /dev/ttyUSB1@1000000")
    try:
        port = serial.Serial(
            device, int(rate), timeout=SERIAL_TIMEOUT, write_timeout=SERIAL_TIMEOUT, exclusive=True
        )
    except (OSError, ValueError) as error:
        raise LinkError(
            f"cannot open {device}: {error}",
            hint="`python -m serial.tools.list_ports` lists the ports; on Linux, join the dialout group",
        ) from None
    with port:
        # An FTDI chip otherwise holds every short reply for 16 ms. Other ports lack the setting.
        with suppress(AttributeError, NotImplementedError, ValueError):
            port.set_low_latency_mode(True)
        link = SerialLink(port, device)
        link.resynchronise()
        yield link


def parse_address(text: str) -> IPv4Address:
    try:
        address = IPv4Address(text)
    except ValueError:
        raise UsageError(f"{text!r} is not an IPv4 address", hint="give four numbers with dots") from None
    if address.is_unspecified or address.is_multicast or address.is_reserved:
        raise UsageError(f"{address} cannot be a board's address")
    return address


@contextmanager
def open_ethernet(address: IPv4Address, port: int = UDP_PORT) -> Generator[EthernetLink]:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as channel:
        channel.settimeout(UDP_TIMEOUT)
        try:
            channel.connect((str(address), port))
        except OSError as error:
            raise LinkError(f"cannot reach {address}: {error.strerror}") from None
        yield EthernetLink(channel, address)
