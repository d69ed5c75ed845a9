"""How a wide product is cut into DSP tiles or shifts, and how long their sum takes."""

from dataclasses import dataclass

Dsp = tuple[int, int]
"""The widest unsigned operands of one hard multiplier."""

DSP_SHAPES: dict[str, Dsp] = {"ecp5": (18, 18), "xilinx": (24, 17), "ice40": (16, 16)}

TERMS_A_STAGE = 4
"""Two adders in a row fit a cycle, since the second carry chain runs just behind the first."""

MAX_SHIFTS = 4
"""A constant with more signed digits than this is worth DSPs."""


@dataclass(frozen=True)
class Tile:
    """The product of bits `a` of one operand and bits `b` of the other."""

    a: range
    b: range

    @property
    def shift(self) -> int:
        return self.a.start + self.b.start

    @property
    def end(self) -> int:
        return self.a.stop + self.b.stop


def tile_rows(a_bits: int, b_bits: int, dsp: Dsp, width: int | None = None) -> list[list[Tile]]:
    """The tiles that reach a product's low `width` bits. Those of a row do not overlap, so need no adder."""

    def cut(bits: int, step: int) -> list[range]:
        return [range(low, min(low + step, bits)) for low in range(0, bits, step)]

    def grid(a_step: int, b_step: int) -> list[Tile]:
        tiles = [Tile(a, b) for a in cut(a_bits, a_step) for b in cut(b_bits, b_step)]
        return [tile for tile in tiles if width is None or tile.shift < width]

    rows: list[list[Tile]] = []
    for tile in sorted(min(grid(*dsp), grid(*dsp[::-1]), key=len), key=lambda tile: tile.shift):
        if row := next((row for row in rows if row[-1].end <= tile.shift), None):
            row.append(tile)
        else:
            rows.append([tile])
    return rows


def signed_digits(constant: int) -> list[tuple[int, bool]]:
    """The fewest (shift, negative) such that the constant is the sum of their ±2^shift."""
    digits = []
    for shift in range(constant.bit_length() + 1):
        if constant & 1:
            negative = constant & 3 == 3
            digits.append((shift, negative))
            constant += 1 if negative else -1
        constant >>= 1
    return digits


def sum_latency(terms: int) -> int:
    return 1 if terms <= TERMS_A_STAGE else 1 + sum_latency(-(-terms // TERMS_A_STAGE))


@dataclass(frozen=True)
class Scaling:
    """`offset ± x * constant` modulo 2^width, for an x of `bits` bits."""

    bits: int
    constant: int
    width: int
    dsp: Dsp

    @property
    def digits(self) -> list[tuple[int, bool]]:
        return [digit for digit in signed_digits(self.constant) if digit[0] < self.width]

    @property
    def rows(self) -> list[list[Tile]]:
        """Empty where shifts do the work."""
        if len(self.digits) <= MAX_SHIFTS:
            return []
        return tile_rows(self.bits, self.constant.bit_length(), self.dsp, self.width)

    @property
    def dsps(self) -> int:
        return sum(map(len, self.rows))

    @property
    def latency(self) -> int:
        return 1 + sum_latency(len(self.rows) + 1) if self.rows else sum_latency(len(self.digits) + 1)
