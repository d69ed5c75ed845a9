"""From the residues of a product back to a word of the accumulator."""

from amaranth import Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.fields import Fields
from hwgen.rtl.field.sums import Term, add_terms, multiply_tiles
from hwgen.tfhe.params import Params
from hwgen.tfhe.reference import TORUS_FRACTION, torus_constants


class ToTorus(wiring.Component):
    """Hardware twin of `tfhe.reference.to_torus`, `fields.torus_latency` cycles later.

    With one wide prime, the residue is the word.
    """

    i: Signal
    o: Signal

    def __init__(self, params: Params, fields: Fields) -> None:
        self.params, self.fields = params, fields
        super().__init__({"i": In(fields.width), "o": Out(params.word_bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, fields = self.params, self.fields
        if not params.torus:
            m.d.comb += self.o.eq(self.i)
            return m
        constants, bias = torus_constants(params)
        parts = zip(fields.places, constants, fields.torus_rows(params), strict=True)
        terms = [
            term
            for prime, (bits, constant, rows) in enumerate(parts)
            for term in multiply_tiles(m, self.i[bits], Const(constant), rows, f"tile_{prime}")
        ]
        # Like rows side by side keep the adders short.
        terms = [Term(Const(bias)), *sorted(terms, key=lambda term: term.shift)]
        m.d.comb += self.o.eq(
            add_terms(m, terms, params.word_bits + TORUS_FRACTION, "total")[TORUS_FRACTION:]
        )
        return m
