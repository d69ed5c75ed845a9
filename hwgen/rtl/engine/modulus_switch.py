"""From a short ciphertext to powers of X."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.rtl.field import register
from hwgen.tfhe.params import Params


class ModulusSwitch(wiring.Component):
    """Hardware twin of `tfhe.reference.modulus_switch`: a power for each word, `LATENCY` cycles later."""

    LATENCY = 2

    take: Signal
    body: Signal
    word: Signal
    give: Signal
    last: Signal
    power: Signal

    def __init__(self, params: Params) -> None:
        self.params = params
        super().__init__(
            {"take": In(1), "body": In(1), "word": In(params.ks_bits)}
            | {"give": Out(1), "last": Out(1), "power": Out(range(2 * params.degree))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params = self.params
        shift = params.ks_bits - len(self.power)
        # What rounding takes from a mask is its low bits, read as a signed number.
        error = Signal(params.ks_bits + 1)
        with m.If(self.take):
            m.d.sync += error.eq(Mux(self.body, 0, error + self.word[:shift].as_signed()))
        moved = register(m, (self.word - Mux(self.body, error[1:], 0))[shift - 1 : params.ks_bits], "moved")

        taken, body = Signal(), Signal()
        half_slot = params.degree // (2 * params.slots)
        m.d.sync += [taken.eq(self.take), body.eq(self.take & self.body)]
        m.d.sync += [self.give.eq(taken), self.last.eq(body)]
        m.d.comb += self.power.eq(register(m, moved[1:] + Mux(body, half_slot, moved[0]), "rounded"))
        return m
