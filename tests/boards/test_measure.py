import pytest
from amaranth import Module, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from hwgen import boards


class StoredProducts(wiring.Component):
    """One multiplier, and 256 x 16 bits of RAM: one block of either kind in every family."""

    a: In(8)
    b: In(8)
    o: Out(16)

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = memory.Memory(shape=16, depth=256, init=[], attrs={"ram_style": "block"})
        write, read, product = ram.write_port(), ram.read_port(), Signal(16)
        total = Signal(16)
        m.d.comb += total.eq(read.data + product)
        m.d.sync += [product.eq(self.a * self.b), self.o.eq(total)]
        m.d.comb += [write.addr.eq(self.a), write.data.eq(product), write.en.eq(1), read.addr.eq(self.b)]
        return m


@pytest.mark.parametrize("family", ["ecp5", "ice40", "xilinx"])
def test_area_counts_the_hard_blocks(family):
    area = boards.area(StoredProducts(), family)
    assert (area.dsps, area.brams) == (1, 1) and area.flip_flops >= 16


def test_route_keeps_the_logic_and_names_its_path():
    routed = boards.route(StoredProducts(), boards.find("icebreaker"), clock_mhz=20)
    assert (routed.dsps, routed.brams) == (1, 1)
    assert 20 < routed.fmax_mhz < 300 and "core." in routed.critical_path
    assert "$" not in routed.critical_path
