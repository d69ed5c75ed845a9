"""The array's harness, and its memory as a card."""

from dataclasses import dataclass

import jinja2
from amaranth import Shape

from hwgen.arch import EngineSize
from hwgen.arch.array.registers import BUS_ADDRESS_BITS, PAGE_BYTES
from hwgen.arch.image import Image
from hwgen.arch.layout import round_up
from hwgen.errors import HwgenError
from hwgen.rtl.bus.axi import axi_signature
from hwgen.sim.engine.transport import HarnessTransport

# Where the simulated memory starts on the bus: past 4 GiB, as half of a Kria's does.
_WINDOW = 0x8_0000_0000


def verilog(size: EngineSize) -> str:
    members = axi_signature(size.bus_bits, BUS_ADDRESS_BITS).members
    templates = jinja2.Environment(loader=jinja2.PackageLoader("hwgen.sim.array"), trim_blocks=True)
    return templates.get_template("harness.v.jinja").render(
        window=_WINDOW,
        bits=size.bus_bits,
        ports=[f"m_axi_{at}" for at in range(size.engines)],
        widths={name: Shape.cast(member.shape).width for name, member in members.items()},
    )


def memory_bytes(image: Image, size: EngineSize) -> int:
    """An array's keys are padded to a page."""
    if not size.engines:
        return image.end
    if image.end + 2 * PAGE_BYTES > 2**32:
        raise HwgenError("the simulated memory holds 4 GiB", hint="run fewer vectors at a time")
    return image.end + PAGE_BYTES


@dataclass(frozen=True)
class _Span:
    transport: HarnessTransport
    start: int

    @property
    def address(self) -> int:
        return _WINDOW + self.start

    def write(self, offset: int, data: bytes) -> None:
        self.transport.write_memory(self.start + offset, data)

    def read(self, offset: int, length: int) -> bytes:
        return self.transport.read_memory(self.start + offset, length)

    def free(self) -> None:
        """The memory serves one run."""


class HarnessCard:
    shared_keys = True

    def __init__(self, transport: HarnessTransport) -> None:
        self._transport, self._taken = transport, 0

    def read_register(self, offset: int) -> int:
        return self._transport.read_register(offset)

    def write_register(self, offset: int, value: int) -> None:
        self._transport.write_register(offset, value)

    def allocate(self, length: int, port: int | None) -> _Span:
        start, self._taken = self._taken, round_up(self._taken + length, PAGE_BYTES)
        return _Span(self._transport, start)

    def wait(self) -> None:
        self._transport.wait()
