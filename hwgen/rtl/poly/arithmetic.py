"""Sums and products of a core's words, whichever `Arithmetic` they are in. `limb` picks the modulus."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.arithmetic import Arithmetic, InTurn, SideBySide
from hwgen.rtl.field import MulMod, delay, register
from hwgen.rtl.field.add import lift
from hwgen.rtl.field.sums import Term, add_terms, multiply_tiles
from hwgen.rtl.values import pick


def constant_for(limb: Value, constants: Sequence[int], width: int) -> Value:
    return pick(limb, [Const(constant, width) for constant in constants])


def residues(arithmetic: SideBySide, word: Value) -> list[Value]:
    edges = accumulate((field.width for field in arithmetic.fields), initial=0)
    return [word[low:high] for low, high in pairwise(edges)]


def modular(operation: Callable[..., Value], arithmetic: Arithmetic, limb: Value, *words: Value) -> Value:
    """`add_mod`, `sub_mod` or `halve_mod`, on whole words."""
    if isinstance(arithmetic, InTurn):
        return operation(*words, constant_for(limb, arithmetic.moduli, arithmetic.width))
    columns = zip(*(residues(arithmetic, word) for word in words), arithmetic.primes, strict=True)
    return Cat(operation(*column) for column in columns)


def multiply(m: Module, arithmetic: Arithmetic, limb: Value, a: Value, b: Value, name: str) -> Value:
    """`a * b / radix`, `multiply_latency` cycles later. Both should be registers; one may be unreduced."""
    if isinstance(arithmetic, InTurn):
        m.submodules[name] = shared = SharedMultiplier(arithmetic)
        m.d.comb += [shared.limb.eq(limb), shared.a.eq(a), shared.b.eq(b)]
        return shared.y
    products = []
    columns = zip(arithmetic.fields, residues(arithmetic, a), residues(arithmetic, b), strict=True)
    for number, (field, left, right) in enumerate(columns):
        m.submodules[f"{name}_{number}"] = multiplier = MulMod(field)
        m.d.comb += [multiplier.a.eq(left), multiplier.b.eq(right)]
        wait = arithmetic.multiply_latency - multiplier.latency
        products.append(delay(m, multiplier.y, wait, f"{name}_{number}"))
    return Cat(products)


class SharedMultiplier(wiring.Component):
    """Takes a pair every cycle, each with a `limb` of its own. `InTurn` has the method and its bound."""

    limb: Signal
    a: Signal
    b: Signal
    y: Signal

    def __init__(self, arithmetic: InTurn) -> None:
        self.arithmetic = arithmetic
        word = arithmetic.width
        super().__init__(
            {"limb": In(range(len(arithmetic.moduli))), "a": In(word), "b": In(word), "y": Out(word)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        arithmetic, width, zeros = self.arithmetic, self.arithmetic.width, self.arithmetic.zeros
        x = add_terms(
            m, multiply_tiles(m, self.a, self.b, arithmetic.product_rows, "tile"), 2 * width, "product"
        )
        # The limb runs a cycle ahead of x, so that its constants come from registers.
        limb = delay(m, self.limb, arithmetic.product_latency - 1, "limb")
        highs = [prime >> zeros for prime in arithmetic.moduli]
        for number, step in enumerate(arithmetic.steps):
            k = register(m, constant_for(limb, highs, width - zeros), f"k_{number}")
            tiles = multiply_tiles(m, x[: step.bits], k, step.rows, f"tile_{number}")
            terms = [replace(tile, shift=tile.shift + zeros - step.bits, negative=True) for tile in tiles]
            kept = register(m, x[step.bits :], f"kept_{number}")
            x = add_terms(m, [Term(kept), *terms], step.width, f"step_{number}")
            limb = delay(m, limb, step.latency, f"limb_{number}")
        modulus = register(m, constant_for(limb, arithmetic.moduli, width), "modulus")
        m.d.comb += self.y.eq(register(m, lift(x, modulus), "residue"))
        return m
