"""The host's driver for an array: the lone engine's, behind a transport that places its memory."""

import json
from collections.abc import Generator
from contextlib import contextmanager

from hwgen.arch import EngineSize, Layout
from hwgen.arch.array.registers import DESCRIPTION_BYTES, DESCRIPTION_PAGE, ENGINE_PAGE, PAGE_BYTES, placement
from hwgen.arch.image import Image
from hwgen.arch.layout import WORD_BYTES
from hwgen.arch.registers import MAGIC, REGISTERS
from hwgen.errors import HwgenError
from hwgen.records import Json
from hwgen.runtime.array.card import Buffer, Card
from hwgen.runtime.driver import Driver, require_version
from hwgen.tfhe import Params
from hwgen.tfhe.ntt import Words

_WORD_MASK = 2**32 - 1


class _Buffers:
    """A `Transport` with an engine's own addresses: first the keys, then the buffer of `work`."""

    def __init__(self, card: Card, layout: Layout) -> None:
        self.card, self.keys_bytes, self.memory_bytes = card, layout.keys_bytes, 1 << layout.size.address_bits
        self.engines, self.registers = layout.size.engines, placement(layout.size.engines)
        self.keys: list[Buffer] = []
        self.work: Buffer | None = None
        self._work_bytes = 0

    def read_register(self, offset: int) -> int:
        return self.card.read_register(ENGINE_PAGE + offset)

    def write_register(self, offset: int, value: int) -> None:
        self.card.write_register(ENGINE_PAGE + offset, value & _WORD_MASK)

    def read_memory(self, address: int, length: int) -> bytes:
        assert self.work
        return self.work.read(address - self.keys_bytes, length) if length else b""

    def write_memory(self, address: int, data: bytes) -> None:
        if address < self.keys_bytes:
            while len(self.keys) < (1 if self.card.shared_keys else self.engines):
                self.keys.append(self.card.allocate(self.keys_bytes, len(self.keys)))
            for copy in self.keys:
                copy.write(address, data)
        elif data:
            assert self.work
            self.work.write(address - self.keys_bytes, data)

    def wait(self) -> None:
        self.card.wait()

    def set(self, name: str, value: int) -> None:
        for index, offset in enumerate(self.registers[name].offsets):
            self.card.write_register(offset, value >> 32 * index & _WORD_MASK)

    def reserve(self, end: int) -> None:
        """Makes room up to the address `end`, and tells the engines where everything is."""
        if end - self.keys_bytes > self._work_bytes:
            self._free_work()
            self.work = self.card.allocate(end - self.keys_bytes, None)
            self._work_bytes = end - self.keys_bytes
        assert self.work
        places = {f"keys_{at}": self.keys[at % len(self.keys)] for at in range(self.engines)}
        for name, buffer in (places | {"work": self.work}).items():
            if buffer.address % PAGE_BYTES:
                raise HwgenError(f"a buffer at {buffer.address:#x} is not aligned to {PAGE_BYTES} bytes")
            self.set(name, buffer.address)

    def free(self) -> None:
        self._free_work()
        while self.keys:
            self.keys.pop().free()

    def _free_work(self) -> None:
        work, self.work, self._work_bytes = self.work, None, 0
        if work:
            work.free()


def describe(card: Card) -> Json:
    """The name of the array's parameters, its slots and its size."""
    if card.read_register(ENGINE_PAGE + REGISTERS["magic"].offset) != MAGIC:
        raise HwgenError("no hwgen array answers", hint="load what `hwgen synth` made")
    words = (card.read_register(DESCRIPTION_PAGE + at) for at in range(0, DESCRIPTION_BYTES, 4))
    return json.loads(b"".join(word.to_bytes(4, "little") for word in words))


class ArrayDriver(Driver):
    """Takes the array's size from the array itself. A run's counters are the first engine's."""

    def __init__(self, card: Card, params: Params) -> None:
        description = describe(card)
        require_version(card.read_register(ENGINE_PAGE + REGISTERS["version"].offset), params)
        size = EngineSize.from_json(description["size"])
        if card.read_register(ENGINE_PAGE + REGISTERS["fingerprint"].offset) != size.fingerprint(params):
            raise HwgenError(
                f"the engines were made for the parameters {description['params']}, not {params.name}",
                hint="run `hwgen synth` on this build folder",
            )
        self.buffers = _Buffers(card, Layout(params, size))
        super().__init__(self.buffers, params, size)

    def start(self, image: Image, inputs: Words) -> None:
        if (stride := len(image.program) // self.size.engines) > _WORD_MASK:
            raise HwgenError("an engine's program is over 4 GiB", hint="run fewer vectors at a time")
        if self.buffers.keys:
            self.stop()
            self.buffers.reserve(image.end)
        for name, value in {
            "program_high": image.address >> 32,
            "program_stride": stride,
            "select": 0,
        }.items():
            self.buffers.set(name, value)
        super().start(image, inputs)

    def _event(self, image: Image, verb: str) -> str:
        if not (failed := self.buffers.card.read_register(self.buffers.registers["failed"].offset)):
            return f"the array {verb}, with engine 0 at instruction {self._instruction(image, 0)}"
        events = (
            f"engine {at}, on the port m_axi_{at}, {verb} at instruction {self._instruction(image, at)}"
            for at in range(self.size.engines)
            if failed >> at & 1
        )
        return "; ".join(events)

    def _instruction(self, image: Image, engine: int) -> int:
        self.buffers.set("select", engine)
        first = image.address + engine * len(image.program) // self.size.engines
        return (self.read("instruction") - first & _WORD_MASK) // WORD_BYTES


@contextmanager
def driving(card: Card, params: Params) -> Generator[ArrayDriver]:
    """However the block ends, the engines are stopped before their memory goes back to the system."""
    driver = ArrayDriver(card, params)
    try:
        yield driver
    finally:
        driver.stop()
        driver.buffers.free()
