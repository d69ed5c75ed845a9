from amaranth import Module
from amaranth.lib import wiring

from hwgen.arch.field import Field
from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.rtl.field import Butterfly, MulMod
from hwgen.sim.runner import simulate

ECP5, XILINX, ICE40 = (DSP_SHAPES[family] for family in ("ecp5", "xilinx", "ice40"))
ENGINE_NARROW, ENGINE_WIDE = 2**36 - 2**20 + 1, 2**50 - 2**14 + 1


class Rack(wiring.Component):
    """Many units in one simulation, which costs less than one for each."""

    def __init__(self, units):
        self.units = {f"unit{number}": unit for number, unit in enumerate(units)}
        super().__init__({name: wiring.Out(unit.signature) for name, unit in self.units.items()})

    def elaborate(self, platform):
        m = Module()
        for name, unit in self.units.items():
            m.submodules[name] = unit
            wiring.connect(m, wiring.flipped(getattr(self, name)), unit)
        return m


def check(specs):
    units = [
        Butterfly(Field(*field), inverse=way == "inverse") if way else MulMod(Field(*field))
        for *field, way in specs
    ]
    assert simulate(Rack(units), "tests.rtl.field.bench_units", settings=specs) == 1


def test_multipliers_of_every_form():
    fields = [
        (3329, ICE40, None),
        (12289, ECP5, None),
        (65537, ICE40, None),
        (8380417, XILINX, None),
        (33538049, ECP5, None),
        (1833 * 2**20 + 1, ECP5, None),
        (0x7FE01001, ECP5, None),
        (0x7FE01001, ECP5, "general"),
        (0xB5C48001, XILINX, "general"),
        (ENGINE_NARROW, ECP5, None),
        (ENGINE_NARROW, ECP5, "solinas"),
        (ENGINE_WIDE, ECP5, None),
        (2**64 - 2**32 + 1, XILINX, None),
        (2**64 - 59, ECP5, None),
        (2**63 + 29, ICE40, "general"),
    ]
    check([(*field, None) for field in fields])


def test_butterflies_in_each_direction():
    directions = ("forward", "inverse")
    check(
        [(q, ECP5, None, direction) for q in (65537, ENGINE_NARROW, ENGINE_WIDE) for direction in directions]
    )
