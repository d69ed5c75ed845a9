"""The accelerator's pointwise unit."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.accelerator import AcceleratorSize, Alu
from hwgen.rtl.field import add_mod, register, sub_mod
from hwgen.rtl.poly.arithmetic import modular
from hwgen.rtl.poly.parts import delay_flag
from hwgen.rtl.poly.products import Products
from hwgen.rtl.values import split


class Pointwise(wiring.Component):
    """Multiplies, then adds. The lanes that are `wrapped` take the scalar's negative.

    `alu`, `limb` and `scalar` stand from a cycle before the first `valid` until the last `done`.
    """

    alu: Signal
    limb: Signal
    scalar: Signal
    valid: Signal
    a: Signal
    wrapped: Signal
    b: Signal
    done: Signal
    y: Signal

    def __init__(self, size: AcceleratorSize) -> None:
        self.core = core = size.core
        bits = core.lanes * core.width
        standing = {"alu": In(size.fields["alu"]), "limb": In(range(core.limbs)), "scalar": In(core.width)}
        operands = {"valid": In(1), "a": In(bits), "wrapped": In(core.lanes), "b": In(bits)}
        super().__init__({**standing, **operands, "done": Out(1), "y": Out(bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core, arithmetic = self.core, self.core.arithmetic
        m.submodules.products = products = Products(core, len(self.b))
        limb, subtract = register(m, self.limb, "limb_in_hand"), register(m, self.alu == Alu.SUB, "subtract")
        negated = register(
            m, modular(sub_mod, arithmetic, self.limb, Const(0, core.width), self.scalar), "negated"
        )
        scalars = Cat(Mux(wrapped, negated, self.scalar) for wrapped in self.wrapped)
        m.d.comb += [
            products.valid.eq(self.valid),
            products.limb.eq(limb),
            products.by_blocks.eq(self.alu == Alu.BLOCKS),
            products.a.eq(self.a),
            products.b.eq(Mux(self.alu >= Alu.MUL, self.b, scalars)),
            products.tag.eq(Mux(subtract | (self.alu == Alu.ADD), self.b, 0)),
        ]
        pairs = zip(split(products.y, core.width), split(products.done_tag, core.width), strict=True)
        results = [
            Mux(subtract, *(modular(each, arithmetic, limb, *pair) for each in (sub_mod, add_mod)))
            for pair in pairs
        ]
        m.d.comb += [
            self.done.eq(delay_flag(m, products.done, 1, "added")),
            self.y.eq(register(m, Cat(results), "result")),
        ]
        return m
