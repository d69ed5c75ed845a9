"""Each memory as a module of its own, which a foundry's macro can replace."""

# Amaranth's type stubs leave out its netlist.
# pyright: reportAttributeAccessIssue=false

from collections.abc import Callable
from dataclasses import dataclass

from amaranth import Const, Value
from amaranth.hdl._mem import MemoryInstance

from hwgen.export.module import Pin, attribute_text
from hwgen.export.render import render

# What a RAM is to be made of, from its width and depth.
RamStyle = Callable[[int, int], str]


@dataclass(frozen=True)
class ReadPort:
    """A registered port gives the old word when its address is being written, unless `sees` that writer."""

    clock: str | None
    sees: tuple[int, ...]


@dataclass(frozen=True)
class WritePort:
    clock: str
    enables: int


@dataclass(frozen=True)
class Memory:
    """A RAM, or without write ports a ROM. With `any_collision`, a word being written reads as unknown."""

    depth: int
    width: int
    writes: tuple[WritePort, ...]
    reads: tuple[ReadPort, ...]
    any_collision: bool

    @property
    def name(self) -> str:
        if self.writes:
            return f"ram_{self.depth}x{self.width}_{len(self.writes)}w{len(self.reads)}r"
        return f"rom_{self.depth}x{self.width}"


def wrap(
    instance: MemoryInstance, initial_values: bool, ram_style: RamStyle | None = None
) -> tuple[Memory, str, dict[Pin, Value]]:
    """The memory, the text that follows `module NAME`, and what each of that module's pins connects to."""
    data = instance._data
    width = len(Value.cast(data[0]))
    links: dict[Pin, Value] = {}

    def link(name: str, value: Value, is_input: bool = True) -> str:
        value = value if len(value) else Const(0, 1)
        links[Pin(name, is_input, len(value))] = value
        return name

    def clock(domain: str) -> str:
        signal = instance.domains[domain].clk
        return link(signal.name, signal)

    writes = tuple(WritePort(clock(port._domain), len(port._en)) for port in instance._write_ports)
    reads = tuple(
        ReadPort(None if port._domain == "comb" else clock(port._domain), tuple(port._transparent_for))
        for port in instance._read_ports
    )
    for index, port in enumerate(instance._write_ports):
        link(f"w{index}_en", port._en)
        link(f"w{index}_addr", port._addr)
        link(f"w{index}_data", port._data)
    for index, port in enumerate(instance._read_ports):
        if reads[index].clock:
            link(f"r{index}_en", port._en)
        link(f"r{index}_addr", port._addr)
        link(f"r{index}_data", port._data, is_input=False)

    memory = Memory(data.depth, width, writes, reads, "no_rw_check" in instance._attrs)
    words = [word % 2**width for word in data._init._raw]
    if writes and any(words) and not initial_values:
        raise ValueError(f"{data.name} is a RAM with initial contents, which only an FPGA has")
    style = {"ram_style": ram_style(width, data.depth)} if ram_style and writes else {}
    text = render(
        "memory.v",
        memory=memory,
        pins=list(links),
        address_width=max((data.depth - 1).bit_length(), 1),
        attributes=attribute_text(instance._attrs | style),
        words=words if any(words) or not writes else [],
        as_table=not writes and not initial_values,
    )
    return memory, text, links
