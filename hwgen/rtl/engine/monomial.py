"""The first step of an iteration: from a polynomial x to the digits of (X^power - 1) x."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.rtl.engine.digits import digit_fields, rescaled, signed_digit
from hwgen.rtl.engine.timing import counter, delay_line
from hwgen.rtl.field import delay, register, sub_mod
from hwgen.rtl.storage import Ram
from hwgen.tfhe.params import Params

SHIFTS_A_CYCLE = 2


def first_coefficient(cycle: Value, lanes: int) -> Value:
    """The coefficient on lane 0 in this cycle of a frame. Lane j has the one j N / lanes further on."""
    return cycle if lanes > 1 else cycle.rotate_right(1)


class Monomial(wiring.Component):
    """Frames come at the time `start`, and their digits leave as residues at `end`, `o[level][lane]`.

    A frame's `power` is due for a frame's length from `power_time`. `plain` is `i` again, at `plain_time`.
    """

    i: list[Signal]
    power: Signal
    o: list[list[Signal]]
    plain: list[Signal]

    def __init__(self, params: Params, lanes: int, start: int) -> None:
        self.params, self.lanes, self.start = params, lanes, start
        self.slot = params.degree // lanes
        self.power_time = start + self.slot - 1
        self.plain_time = self.power_time + 4 + -(-exact_log2(lanes) // SHIFTS_A_CYCLE)
        self.end = self.plain_time + 3
        word = params.word_bits
        super().__init__(
            {"i": In(word).array(lanes), "power": In(range(2 * params.degree))}
            | {"o": Out(word).array(params.levels, lanes), "plain": Out(word).array(lanes)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, q = self.params, self.params.modulus
        plain = delay_line(m, self.i, self.plain_time - self.start, "plain")
        for lane, turned in enumerate(self._turn(m)):
            m.d.comb += self.plain[lane].eq(plain[lane])
            change = register(m, sub_mod(turned, plain[lane], q), f"change_{lane}")
            fields = digit_fields(params, rescaled(params, change), params.levels, params.base_log)
            fields = register(m, fields, f"fields_{lane}")
            for level in range(params.levels):
                digit = signed_digit(fields.word_select(params.levels - 1 - level, params.base_log))
                m.d.comb += self.o[level][lane].eq(register(m, _residue(digit, q), f"digit_{level}_{lane}"))
        return m

    def _turn(self, m: Module) -> list[Value]:
        """X^power x. All lanes read one row of the frame before, and then change places."""
        bits, lanes, q = exact_log2(self.slot), self.lanes, self.params.modulus
        # The top bit of each counter picks one of two frames.
        arriving = counter(m, bits + 1, [(self.start, 0)], "arriving")
        leaving = counter(m, bits + 1, [(self.power_time, 0)], "leaving")
        source = (first_coefficient(leaving[:bits], lanes) - self.power)[: len(self.power)]
        address = register(m, Cat(source[:bits], leaving[bits]), "address")
        shift = delay(m, source[bits:], 3, "shift")

        words = []
        for lane, word in enumerate(self.i):
            ram = Ram(m, f"frames_{lane}", len(word), 2 * self.slot)
            ram.write(Cat(first_coefficient(arriving[:bits], lanes), arriving[bits]), word)
            words.append(ram.read(address))
        stages = exact_log2(lanes)
        for first in range(0, stages, SHIFTS_A_CYCLE):
            for bit in range(first, min(stages, first + SHIFTS_A_CYCLE)):
                words = [Mux(shift[bit], words[(j + (1 << bit)) % lanes], words[j]) for j in range(lanes)]
            words = [register(m, word, f"shifted_{first}_{lane}") for lane, word in enumerate(words)]
            shift = register(m, shift, f"shift_after_{first}")

        signed = (Mux((shift + j)[stages] & word.any(), q - word, word) for j, word in enumerate(words))
        return [register(m, word[: q.bit_length()], f"turned_{lane}") for lane, word in enumerate(signed)]


def _residue(digit: Value, modulus: int) -> Value:
    """Only the low bits need an adder: above them, a negative digit's residue is one of two constants."""
    bits, high = len(digit), modulus >> len(digit)
    low = digit.as_unsigned() + modulus % (1 << bits)
    return Mux(digit[-1], Cat(low[:bits], Mux(low[bits], high, high - 1)), digit.as_unsigned())
