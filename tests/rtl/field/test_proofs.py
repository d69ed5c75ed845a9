"""Yosys proves the exported Verilog of each kind of reduction, for every operand, at a small width."""

import pytest
from amaranth import Module
from amaranth.lib import wiring

from hwgen import tools
from hwgen.arch import field_tiles
from hwgen.arch.field import Field
from hwgen.export.verilog import to_verilog
from hwgen.rtl.field import MulMod, delay, reduce


class Claim(wiring.Component):
    def __init__(self, field):
        self.field = field
        super().__init__({"a": wiring.In(field.width), "b": wiring.In(field.width), "holds": wiring.Out(1)})

    def elaborate(self, platform):
        m = Module()
        q = self.field.modulus
        m.submodules.unit = unit = MulMod(self.field)
        m.d.comb += [unit.a.eq(self.a), unit.b.eq(self.b)]
        a, b = delay(m, self.a, unit.latency, "a"), delay(m, self.b, unit.latency, "b")
        m.d.comb += self.holds.eq((b >= q) | (unit.y < q) & (unit.y * self.field.radix % q == a * b % q))
        return m


def prove(field, folder):
    """From any state and with any other inputs around them, a word and a residue give their product."""
    (folder / "claim.v").write_text(to_verilog(Claim(field), "claim"))
    cycles = field.multiply_latency
    proof = f"sat -seq {cycles + 1} -prove-skip {cycles} -prove holds 1 -verify"
    return tools.yosys(["read_verilog claim.v", "prep -flatten -top claim", proof], folder)


@pytest.mark.parametrize(
    ("field", "reduction", "trinomial"),
    [
        (Field(113, (4, 4)), "proth", True),
        (Field(41, (4, 3)), "proth", False),
        (Field(61, (4, 4)), "solinas", True),
        (Field(37, (6, 6)), "solinas", False),
        (Field(43, (4, 3), "general"), "general", False),
        (Field(37, (4, 4), "general"), "general", False),
    ],
)
def test_each_reduction_is_proved(field, reduction, trinomial, tmp_path):
    assert (field.reduction, field.is_trinomial) == (reduction, trinomial)
    assert "no model found: SUCCESS" in prove(field, tmp_path)


@pytest.mark.parametrize(("modulus", "forced"), [(41, None), (43, "general")])
def test_constants_on_dsps_are_proved(modulus, forced, tmp_path, monkeypatch):
    # No constant of so few bits has enough digits to be given DSPs.
    monkeypatch.setattr(field_tiles, "MAX_SHIFTS", 1)
    field = Field(modulus, (4, 3), forced)
    assert all(scaling.dsps for scaling in field.scalings)
    assert "no model found: SUCCESS" in prove(field, tmp_path)


def test_a_missing_correction_fails_the_proof(tmp_path, monkeypatch):
    monkeypatch.setattr(reduce, "lift", lambda value, modulus: value[: modulus.bit_length()])
    with pytest.raises(tools.ToolError, match="proof did fail"):
        prove(Field(43, (4, 3), "general"), tmp_path)
