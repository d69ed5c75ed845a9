"""Constant tables, as a decoder and cells.

The index's high bits are decoded to one selector for each cell, and a cell is one rotation of the low bits
and its selector, which serves every bit of the result. Where the noise allows, the selector has the weight
p, which negates any function g of log2 p low bits: then 2 (selector & g) = selector + g - (selector ^ g),
and one more rotation halves the sum over the cells. Otherwise a cell has one bit fewer and gives the AND.
"""

from collections.abc import Sequence

from hwgen.gates.builder import FALSE, TRUE, Builder, Function, binary

_MOST_CELLS = 32
Terms = list[tuple[int, int]]


def look_up(builder: Builder, index: Sequence[int], entries: Sequence[int | None], width: int) -> list[int]:
    """`entries` has None where the index cannot be. Needs four slots or more."""
    variables = list(dict.fromkeys(bit & ~1 for bit in index if bit > TRUE))
    addresses = [sum((bit & 1) << i for i, bit in enumerate(index))]
    for variable in variables:
        flips = sum(1 << i for i, bit in enumerate(index) if bit & ~1 == variable)
        addresses += [address ^ flips for address in addresses]
    rows = [entries[address] for address in addresses]
    size = builder.digit_bits
    if len(variables) <= size and builder.fits(binary(len(variables))):
        functions = [Function.of(column) for column in _columns(rows, width)]
        return builder.gate(variables, binary(len(variables)), len(rows), functions)

    # A selector has two taps, whose covariance can add a half.
    negating = 2.5 * 4**size + 4**size // 3 <= builder.params.max_norm
    size -= not negating
    low = variables[:size]
    if sum(builder.norm(bit) * 4**i for i, bit in enumerate(low)) > builder.params.max_norm - 2.5 * 4**size:
        low = [builder.within(bit, 1) for bit in low]
    cells: list[list[Terms]] = [[] for _ in range(width)]
    for cell, selector in enumerate(_decode(builder, variables[size:])):
        part = rows[cell << size : (cell + 1) << size]
        if any(part):
            for terms, found in zip(cells, _cell(builder, low, selector, part, width, negating), strict=True):
                if found:
                    terms.append(found)
    return [_total(builder, terms) for terms in cells]


def _columns(rows: Sequence[int | None], width: int) -> list[list[int]]:
    """An entry that cannot be read repeats its neighbour, which costs no tap."""
    filled, last = [], next((row for row in rows if row is not None), 0)
    for row in rows:
        last = last if row is None else row
        filled.append(last)
    return [[row >> bit & 1 for row in filled] for bit in range(width)]


def _decode(builder: Builder, bits: Sequence[int]) -> list[int]:
    """One literal for each value of the number, which is set when it has that value."""
    if len(bits) <= 1:
        return [bits[0] ^ 1, bits[0]] if bits else [TRUE]
    # The last stage has the most gates, so it takes as many bits as it can.
    size = len(bits) if len(bits) <= builder.digit_bits else builder.digit_bits - 1
    span = 1 << min(size + 1, len(bits))
    functions = [
        Function.of([int(total == one) for total in range(span)]) for one in range(span)[-1 << size :]
    ]
    selectors = []
    for above in _decode(builder, bits[size:]):
        literals = [*bits[:size], above][: len(bits)]
        selectors += builder.gate(literals, binary(len(literals)), span, functions)
    return selectors


def _cell(
    builder: Builder, low: list[int], selector: int, rows: Sequence[int | None], width: int, negating: bool
) -> list[Terms]:
    """For each bit of the result, terms that add up to twice the AND of that bit and the selector."""
    columns = _columns(rows, width)
    varying = [column for column in columns if len(set(column)) > 1]
    literals, weights, span = [*low, selector], binary(len(low) + 1), 2 * len(rows)
    if negating:
        plain = builder.gate(low, weights[:-1], len(rows), [Function.of(column) for column in varying])
        flipped = builder.gate(literals, weights, span, [Function.of([*c, 1 - c[0]]) for c in varying])
        products = ([(selector, 1), (g, 1), (x, -1)] for g, x in zip(plain, flipped, strict=True))
    else:
        functions = [Function.of([0] * len(rows) + column) for column in varying]
        products = ([(literal, 2)] for literal in builder.gate(literals, weights, span, functions))
    return [next(products) if len(set(c)) > 1 else [(selector, 2)] if c[0] else [] for c in columns]


def _total(builder: Builder, cells: list[Terms]) -> int:
    """The OR of cells, of which at most one is set."""
    if not cells:
        return FALSE
    literals, weights = zip(*(term for cell in cells for term in cell), strict=True)
    if len(cells) <= _MOST_CELLS:
        if set(weights) == {2} and sum(map(builder.norm, literals)) <= builder.params.max_norm:
            return builder.step(literals, [1] * len(literals))
        attempt = builder.try_gate if len(cells) > 1 else builder.gate
        if found := attempt(literals, weights, 0, [Function.at_least(1)]):
            return found[0]
    halves = cells[: len(cells) // 2], cells[len(cells) // 2 :]
    return builder.step([_total(builder, half) for half in halves], [1, 1])
