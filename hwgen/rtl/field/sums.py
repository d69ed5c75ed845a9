"""Pipelined sums of shifted terms, and the wide products that are made of them."""

from dataclasses import dataclass, replace

from amaranth import Cat, Const, Module, Value

from hwgen.arch.field_tiles import TERMS_A_STAGE, Scaling, Tile, sum_latency
from hwgen.rtl.field.pipeline import delay, register
from hwgen.rtl.values import resized


@dataclass(frozen=True)
class Term:
    """±value 2^shift."""

    value: Value
    shift: int = 0
    negative: bool = False


def _add(low: Term, high: Term, width: int) -> Term:
    """The adder spans only the bits that need it."""
    if low.shift > high.shift:
        low, high = high, low
    gap = high.shift - low.shift
    if low.negative and not high.negative:
        total = high.value.shift_left(gap) - low.value
    else:
        above = low.value.shift_right(gap)
        above = above + high.value if low.negative == high.negative else above - high.value
        total = Cat(resized(low.value, gap), above)
        total = total.as_signed() if above.shape().signed else total
    kept = total if low.shift + len(total) <= width else total[: width - low.shift]
    return Term(kept, low.shift, low.negative and high.negative)


def _tree(terms: list[Term], width: int) -> Term:
    half = len(terms) // 2
    return _add(_tree(terms[:half], width), _tree(terms[half:], width), width) if half else terms[0]


def add_terms(m: Module, terms: list[Term], width: int, name: str) -> Value:
    """The sum modulo 2^width, `sum_latency(len(terms))` cycles later. One term must be positive."""
    for stage in range(sum_latency(len(terms))):
        sums = [_tree(terms[i : i + TERMS_A_STAGE], width) for i in range(0, len(terms), TERMS_A_STAGE)]
        terms = [replace(t, value=register(m, t.value, f"{name}_{stage}_{i}")) for i, t in enumerate(sums)]
    (total,) = terms
    assert not total.negative
    return resized(total.value.shift_left(total.shift), width)


def multiply_tiles(m: Module, a: Value, b: Value, rows: list[list[Tile]], name: str) -> list[Term]:
    """A term for each row, one cycle later."""
    terms = []
    for row in rows:
        parts: list[Value] = []
        end = row[0].shift
        for tile in row:
            product = a[tile.a.start : tile.a.stop] * b[tile.b.start : tile.b.stop]
            parts += [
                Const(0, tile.shift - end),
                register(m, product, f"{name}_{tile.a.start}_{tile.b.start}"),
            ]
            end = tile.end
        terms.append(Term(Cat(parts), row[0].shift))
    return terms


def scale(m: Module, scaling: Scaling, x: Value, offset: Value, name: str, *, subtract: bool) -> Value:
    """`offset ± x * constant`, `scaling.latency` cycles later."""
    if scaling.rows:
        terms = multiply_tiles(m, x, Const(scaling.constant), scaling.rows, f"{name}_tile")
        offset = offset if isinstance(offset, Const) else delay(m, offset, 1, f"{name}_offset")
    else:
        terms = [Term(x, shift, negative) for shift, negative in scaling.digits]
    terms = [replace(term, negative=term.negative != subtract) for term in terms]
    return add_terms(m, [Term(offset), *terms], scaling.width, name)
