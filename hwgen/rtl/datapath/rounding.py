"""IEEE 754 formats, and the steps from an exact significand to the nearest float."""

from dataclasses import dataclass
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Value

from hwgen.rtl.datapath.bits import leading_zeros, named, padded
from hwgen.rtl.values import resized

LOW = Const(0, 1)


@dataclass(frozen=True)
class Format:
    width: int
    exponent: int

    @property
    def fraction(self) -> int:
        return self.width - 1 - self.exponent

    @property
    def precision(self) -> int:
        return self.fraction + 1

    @property
    def bias(self) -> int:
        return (1 << self.exponent - 1) - 1


class Float:
    """The fields and the class of a float. `exponent` is biased, and is 1 for a subnormal."""

    def __init__(self, m: Module, form: Format, bits: Value) -> None:
        self.sign = bits[-1]
        self.magnitude = bits[:-1]
        self.fraction = bits[: form.fraction]
        self.field = bits[form.fraction : -1]
        normal = named(m, "normal", self.field.any())
        has_fraction = named(m, "has_fraction", self.fraction.any())
        self.special = named(m, "special", self.field.all())
        self.nan = self.special & has_fraction
        self.zero = ~normal & ~has_fraction
        self.significand = Cat(self.fraction, normal)
        self.exponent = Cat(self.field[0] | ~normal, self.field[1:])


class Sticky(NamedTuple):
    """The top bits of a number, and whether any bit below them is set."""

    bits: Value
    inexact: Value = LOW

    def top(self, keep: int) -> "Sticky":
        bits = padded(self.bits, keep)
        return Sticky(bits[-keep:], self.inexact | bits[:-keep].any())

    def left(self, distance: int) -> "Sticky":
        return Sticky(Cat(Const(0, distance), self.bits)[: len(self.bits)], self.inexact)

    def right(self, distance: int) -> "Sticky":
        return Sticky(Cat(self.bits, Const(0, distance)), self.inexact)


class Unrounded(NamedTuple):
    """`exponent` is that of the top bit, biased. If that bit is clear, the number is subnormal."""

    significand: Sticky
    exponent: Value


def _either(m: Module, shift: Value, moved: Sticky, unmoved: Sticky, keep: int) -> Sticky:
    """One stage of a shifter. Bits that no later stage can bring into the result only count as inexact."""
    keep = min(keep, max(len(moved.bits), len(unmoved.bits)))
    moved, unmoved = moved.top(keep), unmoved.top(keep)
    return Sticky(
        named(m, "shifted", Mux(shift, moved.bits, unmoved.bits)),
        named(m, "inexact", Mux(shift, moved.inexact, unmoved.inexact)),
    )


def align(m: Module, value: Value, distance: Value, keep: int) -> Sticky:
    """The top `keep` bits of `value` shifted right."""
    stages = min(keep.bit_length(), len(distance))
    far = named(m, "far", distance[stages:].any())
    number = Sticky(value)
    for stage in range(stages):
        number = _either(m, distance[stage] | far, number.right(1 << stage), number, keep)
    return number.top(keep)


def normalise(m: Module, value: Value, keep: int, room: Value | None = None) -> tuple[Sticky, Value]:
    """Shift out leading zeros, `room` at most. Gives the top `keep` bits and the distance."""
    stages = (len(value) - 1).bit_length()
    # While `tight`, the distance so far equals the top bits of `room`.
    limit = ~Const(0, stages) if room is None else resized(room, max(stages, len(room)))
    tight = ~limit[stages:].any()
    number = Sticky(value)
    distance = []
    for stage in reversed(range(stages)):
        step = 1 << stage
        shift = named(m, "shift", ~number.bits[-step:].any() & (limit[stage] | ~tight))
        tight = named(m, "tight", tight & (shift | ~limit[stage]))
        number = _either(m, shift, number.left(step), number, keep + step - 1)
        distance.append(shift)
    return number.top(keep), Cat(*reversed(distance))


def place(m: Module, form: Format, number: Sticky, exponent: Value, zeros: int) -> Unrounded:
    """Normalise a number of any exponent, or shift it right if it is subnormal, in one shifter.

    Unless it is 0 or underflows, the number has at most `zeros` leading zeros.
    """
    keep = form.precision + 1
    stages = max(keep, zeros + 1).bit_length()
    leading = named(m, "leading", leading_zeros(m, number.bits[-zeros:]) if zeros else LOW)
    room = named(m, "room", exponent - 1)
    normal = named(m, "normal_exponent", exponent - leading)
    vanishes = named(m, "vanishes", room < -(1 << stages))
    distance = named(m, "distance", Mux(normal > 0, leading, Mux(vanishes, 0, resized(room, stages))))
    # A negative distance is a long step to the right, and then part of the way back.
    number = _either(m, room < 0, number.right(1 << stages), number, keep + (1 << stages) - 1)
    for stage in reversed(range(stages)):
        step = 1 << stage
        number = _either(m, distance[stage], number.left(step), number, keep + step - 1)
    return Unrounded(number, normal)


def pack(m: Module, form: Format, sign: Value, number: Unrounded, infinite: Value, nan: Value) -> Value:
    """Round to nearest even. A carry out of the fraction runs on into the exponent, up to infinity."""
    bits, inexact = number.significand.top(form.precision + 1)
    half, fraction, normal = bits[0], bits[1:-1], bits[-1]
    exponent = named(m, "exponent", number.exponent)
    overflows = normal & (exponent >= (1 << form.exponent) - 1)
    field = Mux(normal, resized(exponent, form.exponent), 0)
    rounded = (Cat(fraction, field) + (half & (inexact | fraction[0])))[: form.width - 1]
    return with_specials(m, form, sign, rounded, infinite | overflows, nan)


def with_specials(
    m: Module, form: Format, sign: Value, magnitude: Value, infinite: Value, nan: Value
) -> Value:
    """`nan` overrules `infinite`, which overrules the magnitude."""
    nan = named(m, "nan", nan)
    special = Cat(Const(0, form.fraction - 1), nan, Const(-1, form.exponent))
    return Cat(Mux(infinite | nan, special, magnitude), sign & ~nan)
