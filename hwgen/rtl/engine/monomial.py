"""The first step of an iteration: from a polynomial x to the digits of (X^power - 1) x."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hwgen.arch.fields import Fields
from hwgen.rtl.delays import delay_line
from hwgen.rtl.engine import words as modular
from hwgen.rtl.engine.digits import digit_fields, digit_residues, rescaled
from hwgen.rtl.engine.timing import counter
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import Ram
from hwgen.rtl.values import split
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

    def __init__(self, params: Params, fields: Fields, lanes: int, start: int) -> None:
        self.params, self.fields, self.lanes, self.start = params, fields, lanes, start
        self.interval = params.degree // lanes
        self.power_time = start + self.interval - 1
        self.plain_time = self.power_time + 4 + -(-exact_log2(lanes) // SHIFTS_A_CYCLE)
        self.end = self.plain_time + 2 + fields.digit_latency(params.base_log)
        word = params.word_bits
        super().__init__(
            {"i": In(word).array(lanes), "power": In(range(2 * params.degree))}
            | {"o": Out(fields.width).array(params.levels, lanes), "plain": Out(word).array(lanes)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params = self.params
        plain = split(delay_line(m, Cat(self.i), self.plain_time - self.start, "plain"), params.word_bits)
        for lane, turned in enumerate(self._turn(m)):
            m.d.comb += self.plain[lane].eq(plain[lane])
            change = register(m, modular.subtract(params, turned, plain[lane]), f"change_{lane}")
            digits = digit_fields(params, rescaled(params, change), params.levels, params.base_log)
            digits = split(register(m, digits, f"fields_{lane}"), params.base_log)
            for level, digit in enumerate(reversed(digits)):
                m.d.comb += self.o[level][lane].eq(
                    digit_residues(m, self.fields, digit, f"digit_{level}_{lane}")
                )
        return m

    def _turn(self, m: Module) -> list[Value]:
        """X^power x. All lanes read one row of the frame before, and then change places."""
        bits, lanes = exact_log2(self.interval), self.lanes
        # The top bit of each counter picks one of two frames.
        arriving = counter(m, bits + 1, [(self.start, 0)], "arriving")
        leaving = counter(m, bits + 1, [(self.power_time, 0)], "leaving")
        source = (first_coefficient(leaving[:bits], lanes) - self.power)[: len(self.power)]
        address = register(m, Cat(source[:bits], leaving[bits]), "address")
        shift = delay(m, source[bits:], 3, "shift")

        words = []
        for lane, word in enumerate(self.i):
            ram = Ram(m, f"frames_{lane}", len(word), 2 * self.interval)
            ram.write(Cat(first_coefficient(arriving[:bits], lanes), arriving[bits]), word)
            words.append(ram.read(address))
        stages = exact_log2(lanes)
        for first in range(0, stages, SHIFTS_A_CYCLE):
            for bit in range(first, min(stages, first + SHIFTS_A_CYCLE)):
                words = [Mux(shift[bit], words[(j + (1 << bit)) % lanes], words[j]) for j in range(lanes)]
            words = [register(m, word, f"shifted_{first}_{lane}") for lane, word in enumerate(words)]
            shift = register(m, shift, f"shift_after_{first}")

        signed = (modular.negate_if(self.params, (shift + j)[stages], word) for j, word in enumerate(words))
        return [register(m, word, f"turned_{lane}") for lane, word in enumerate(signed)]
