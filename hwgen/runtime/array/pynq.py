"""An array in a Kria's logic, through PYNQ."""

import importlib
import time
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import numpy as np

from hwgen.errors import HwgenError, Location, MissingToolError
from hwgen.runtime.array.card import PAUSE_SECONDS

# The array's name in the block design.
CELL = "hwgen"


class PynqBuffer:
    """The engines' ports bypass the processor's cache: writes are flushed, and reads invalidate first."""

    def __init__(self, pynq: ModuleType, length: int) -> None:
        try:
            self._array = pynq.allocate(shape=(length,), dtype=np.uint8)
        except (RuntimeError, OSError, MemoryError) as error:
            raise HwgenError(
                f"PYNQ cannot allocate {length / 1e6:.1f} MB of contiguous memory: {error}",
                hint="run fewer vectors at a time, or raise `cma=` on Linux's command line",
            ) from None
        self.address = int(self._array.device_address)
        # A dirty line, left from clearing the buffer, could later be evicted over what an engine wrote.
        self._array.flush()

    def write(self, offset: int, data: bytes) -> None:
        self._array[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
        self._array.flush()

    def read(self, offset: int, length: int) -> bytes:
        self._array.invalidate()
        return self._array[offset : offset + length].tobytes()

    def free(self) -> None:
        self._array.freebuffer()


class PynqCard:
    shared_keys = True

    def __init__(self, pynq: ModuleType, bitstream: Path) -> None:
        try:
            self._overlay = pynq.Overlay(str(bitstream))
        except (RuntimeError, OSError, ValueError) as error:
            hint = "PYNQ needs root, and hwgen.hwh beside the bitstream"
            raise HwgenError(f"PYNQ cannot load this: {error}", Location(str(bitstream)), hint) from None
        if (cell := self._overlay.ip_dict.get(CELL)) is None:
            raise HwgenError("this bitstream is not one that `hwgen synth` made", Location(str(bitstream)))
        self._pynq, self._registers = pynq, pynq.MMIO(cell["phys_addr"], cell["addr_range"])

    def read_register(self, offset: int) -> int:
        return int(self._registers.read(offset))

    def write_register(self, offset: int, value: int) -> None:
        self._registers.write(offset, int(value))

    def allocate(self, length: int, port: int | None) -> PynqBuffer:
        return PynqBuffer(self._pynq, length)

    def wait(self) -> None:
        time.sleep(PAUSE_SECONDS)


@contextmanager
def open_pynq(bitstream: str) -> Generator[PynqCard]:
    try:
        pynq = importlib.import_module("pynq")
    except ImportError as error:
        hint = "on the board, install hwgen[pynq]"
        raise MissingToolError(f"--link pynq: needs PYNQ: {error}", hint=hint) from None
    yield PynqCard(pynq, Path(bitstream).resolve(strict=True))
