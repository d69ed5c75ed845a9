"""An engine on a board, as a transport for the driver."""

import struct
import time
import zlib
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import TypeVar

from hwgen.errors import HwgenError
from hwgen.progress import SILENT, Progress
from hwgen.runtime.link.addresses import MAX_WINDOW_BYTES, Checksum, Control, Region
from hwgen.runtime.link.bridges import EthernetLink, Link, LinkError, SerialLink
from hwgen.runtime.link.dram import DramSetup, Lane
from hwgen.runtime.link.identity import identify

CHUNK_BYTES = MAX_WINDOW_BYTES
_ATTEMPTS = 3
# A chunk takes the board about 10 ms.
_CHECKSUM_POLLS = 2000
_POLL_SECONDS = 0.002
_T = TypeVar("_T")


class BoardTransport:
    """Registers go over the UART, and memory over Ethernet once `use_ethernet` has been called.

    The board checksums every transfer. A chunk that its DRAM already holds is not sent, so the keys are
    uploaded once for each loading of the bitstream, and an interrupted upload resumes.
    """

    def __init__(self, link: SerialLink, progress: Progress = SILENT) -> None:
        self.link, self._progress = link, progress
        self._ethernet: EthernetLink | None = None
        self.description = identify(link, "engine")
        self.memory_bytes: int = self.description["dram"]["bytes"]
        self.bytes_sent = 0

    def start(self) -> None:
        """Stop whatever the engine was left doing, and bring the DRAM up unless it is up."""
        self.link.set(Control.CORE_RESET, 1)
        if not self.link.get(Control.DRAM_READY):
            self.start_dram()
        self.link.set(Control.CORE_RESET, 0)

    def start_dram(self) -> list[Lane]:
        self.link.set(Control.DRAM_READY, 0)
        setup = DramSetup(self.link, self.description["dram"])
        setup.initialise()
        lanes = setup.level()
        self.link.set(Control.DRAM_READY, 1)
        return lanes

    def use_ethernet(self, ethernet: EthernetLink) -> None:
        """Give the board the link's address, and check that it answers there."""
        if not self.description["ethernet"]:
            raise HwgenError(f"{self.description['board']} has no Ethernet", hint="leave the address out")
        self.link.set(Control.IP_ADDRESS, int(ethernet.address))
        self._ethernet = ethernet
        if self._move(0, 16, lambda bulk, start: bulk.read(start, 16)) != self.link.read(Region.MEMORY, 16):
            raise LinkError(f"what answers at {ethernet.address} is not the board on {self.link.name}")

    def _move(self, address: int, length: int, transfer: Callable[[Link, int], _T]) -> _T:
        """An Ethernet stack that has gone silent is reset over the UART, and tried once more."""
        with self._bulk(address, length) as (bulk, start):
            try:
                return transfer(bulk, start)
            except LinkError:
                if bulk is self.link:
                    raise
            self.reset_ethernet()
            return transfer(bulk, start)

    def reset_ethernet(self) -> None:
        for held in (1, 0):
            self.link.set(Control.ETHERNET_RESET, held)
            self.link.get(Control.ETHERNET_RESET)

    @contextmanager
    def _bulk(self, address: int, length: int) -> Generator[tuple[Link, int]]:
        """The faster link, and the range's address on it."""
        if self._ethernet is None:
            yield self.link, Region.MEMORY + address
            return
        self.link.write(Control.WINDOW_START, struct.pack("<II", address, length))
        # Only a reply shows that the window is open.
        self.link.get(Control.WINDOW_BYTES)
        try:
            yield self._ethernet, 0
        finally:
            self.link.set(Control.WINDOW_BYTES, 0)

    def read_register(self, offset: int) -> int:
        return self.link.get(Region.CORE + offset)

    def write_register(self, offset: int, value: int) -> None:
        self.link.set(Region.CORE + offset, value)

    def wait(self) -> None:
        time.sleep(_POLL_SECONDS)

    def write_memory(self, address: int, data: bytes) -> None:
        self._require_within(address, len(data))
        for offset in range(0, len(data), CHUNK_BYTES):
            self._write_chunk(address + offset, data[offset : offset + CHUNK_BYTES])
            self._report(offset, len(data))

    def read_memory(self, address: int, length: int) -> bytes:
        self._require_within(address, length)
        chunks = []
        for offset in range(0, length, CHUNK_BYTES):
            chunks.append(self._read_chunk(address + offset, min(CHUNK_BYTES, length - offset)))
            self._report(offset, length)
        return b"".join(chunks)

    def _report(self, offset: int, length: int) -> None:
        if length > CHUNK_BYTES:
            self._progress.advance(min(offset + CHUNK_BYTES, length) // 1000, length // 1000, "kB")

    def _require_within(self, address: int, length: int) -> None:
        if address + length > self.memory_bytes:
            raise HwgenError(
                f"the run needs {address + length:,} bytes of memory; the board has {self.memory_bytes:,}",
                hint="evaluate fewer vectors at a time",
            )

    def _write_chunk(self, address: int, chunk: bytes) -> None:
        for attempt in range(_ATTEMPTS + 1):
            if self._holds(address, chunk):
                return
            if attempt < _ATTEMPTS:
                self._move(address, len(chunk), lambda bulk, start: bulk.write(start, chunk))
                self.bytes_sent += len(chunk)
        raise _damaged("written to", address)

    def _read_chunk(self, address: int, length: int) -> bytes:
        for _ in range(_ATTEMPTS):
            chunk = self._move(address, length, lambda bulk, start: bulk.read(start, length))
            if self._holds(address, chunk):
                return chunk
        raise _damaged("read from", address)

    def _holds(self, address: int, chunk: bytes) -> bool:
        try:
            found = self._checksum(address, len(chunk))
        except LinkError:
            # A byte lost from the data leaves the bridge out of step, and it swallows the next command.
            self.link.resynchronise()
            found = self._checksum(address, len(chunk))
        return found == zlib.crc32(chunk)

    def _checksum(self, address: int, length: int) -> int:
        self.link.write(Checksum.START, struct.pack("<II", address, length))
        for _ in range(_CHECKSUM_POLLS):
            busy, result = struct.unpack("<II", self.link.read(Checksum.BYTES, 8))
            if not busy:
                return result
            self.wait()
        raise HwgenError("the board's DRAM controller has stopped", hint="load the bitstream again")


def _damaged(verb: str, address: int) -> LinkError:
    return LinkError(
        f"data {verb} the board at {address:#x} failed its checksum {_ATTEMPTS} times",
        hint="`hwgen selftest` tells a bad link from a bad DRAM",
    )
