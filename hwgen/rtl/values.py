"""Cutting, resizing and choosing values, within one cycle."""

from collections.abc import Sequence

from amaranth import Cat, Const, Mux, Value


def resized(value: Value, width: int) -> Value:
    """The low `width` bits of `value`, extended by its sign if it has one."""
    fill = value[-1] if value.shape().signed else Const(0, 1)
    return Cat(value, fill.replicate(max(0, width - len(value))))[:width]


def split(value: Value, width: int) -> list[Value]:
    """Words of this width, the lowest first."""
    return [value[low : low + width] for low in range(0, len(value), width)]


def pick(choice: Value, options: Sequence[Value]) -> Value:
    """A tree of multiplexers, through which the options not chosen cannot leak an unknown value."""
    for bit in range(len(choice)):
        pairs = [options[i : i + 2] for i in range(0, len(options), 2)]
        options = [Mux(choice[bit], pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return options[0]
