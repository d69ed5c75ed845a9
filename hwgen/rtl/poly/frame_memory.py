"""Half of a frame's memory, for a kernel that works in place."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.rtl.storage import Ram
from hwgen.rtl.values import pick, split


class Access(wiring.PureInterface):
    """`read_data` comes a cycle after `read`, and stands until the memory's next read."""

    read: Signal
    read_address: Signal
    read_data: Signal
    write: Signal
    write_address: Signal
    write_data: Signal


def _access(bits: int, depth: int) -> wiring.Signature:
    reading = {"read": Out(1), "read_address": Out(range(depth)), "read_data": In(bits)}
    return wiring.Signature(
        {**reading, "write": Out(1), "write_address": Out(range(depth)), "write_data": Out(bits)}
    )


class HalfFrame(wiring.Component):
    """So many `bits`, which `kernel` and `port` each see as words of its own width. They take turns."""

    kernel: Access
    port: Access

    def __init__(self, bits: int, kernel_bits: int, port_bits: int) -> None:
        self.bank_bits, widest = sorted((kernel_bits, port_bits))
        self.banks, self.depth = widest // self.bank_bits, bits // widest
        widths = {"kernel": kernel_bits, "port": port_bits}
        super().__init__({name: In(_access(width, bits // width)) for name, width in widths.items()})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        kernel, port = self.kernel, self.port
        kernel_reads, port_reads = (self._place(side, side.read_address) for side in (kernel, port))
        kernel_writes, port_writes = (self._place(side, side.write_address) for side in (kernel, port))
        read_place, write_place = (
            Mux(kernel.read, kernel_reads[1], port_reads[1]),
            Mux(kernel.write, kernel_writes[1], port_writes[1]),
        )
        words = []
        for bank in range(self.banks):
            offers = []
            for side, (group, _) in ((kernel, kernel_writes), (port, port_writes)):
                parts = split(side.write_data, self.bank_bits)
                offers.append(Cat(parts[bank % len(parts)], side.write & (group == bank // len(parts))))
            offer, ram = (
                Mux(kernel.write, *offers),
                Ram(m, f"bank_{bank}", self.bank_bits, self.depth, latency=1),
            )
            ram.write(write_place, offer[:-1], offer[-1])
            words.append(ram.read(read_place, kernel.read | port.read))
        for name, side, (group, _) in (("kernel", kernel, kernel_reads), ("port", port, port_reads)):
            chosen = Signal(len(group), name=f"{name}_group", reset_less=True)
            with m.If(side.read):
                m.d.sync += chosen.eq(group)
            m.d.comb += side.read_data.eq(pick(chosen, split(Cat(words), len(side.read_data))))
        return m

    def _place(self, side: Access, address: Value) -> tuple[Value, Value]:
        """Which group of the banks holds a word, and where in them."""
        group_bits = (self.banks * self.bank_bits // len(side.read_data)).bit_length() - 1
        return address[:group_bits], address[group_bits:]
