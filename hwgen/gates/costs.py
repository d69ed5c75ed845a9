"""A model of the mapper: the work in each node, and the rotations that each kind of work takes."""

import functools
import math
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from hwgen.gates.demand import Facts
from hwgen.gates.recode import digits
from hwgen.ir.ranges import EXTREMES, constant
from hwgen.ir.words import Node, Op, WordGraph
from hwgen.ir.words_eval import signed
from hwgen.tfhe import Params

_SUMS = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DOT, Op.POPCOUNT})
_WIRING = frozenset({Op.INPUT, Op.ZEXT, Op.SEXT, Op.TRUNC})


class Work(NamedTuple):
    """Amounts of each kind of work, or the price of one of each."""

    removed: float = 0  # bits that a heap loses
    columns: float = 0  # columns that a carry ripples through, beyond that
    pairs: float = 0  # functions of two bits
    products: float = 0  # partial products
    selects: float = 0  # bits chosen from two
    compared: float = 0  # bits of a comparison
    entries: float = 0  # entries of a table
    entry_bits: float = 0  # and their bits


def prices(params: Params) -> Work:
    p, digit = params.slots, params.slots.bit_length() - 1
    # A bit in a heap has a norm of about p/2, so a peel adds p^2 and half as much again.
    peels = max(p == 2, min(params.max_norm / (1.5 * p * p) - 0.5, 96 / p))
    removed = (peels + 1) / (peels * (p - 1) + p - 1 - digit)
    # Whether a sum can span 2p values with no refresh, and a selector can have the weight p.
    wide = params.max_norm >= params.port_norm * 4**digit * 4 / 3
    negating = params.max_norm >= 3 * p * p
    pairs = 1 / max(1, min(digit - 1, 3 if wide else 2))
    return Work(
        removed=removed,
        columns={2: 0, 4: 1 - removed}.get(p, 0.5 - removed),
        pairs=pairs,
        products=1.15 / digit if wide and p > 2 else pairs,
        selects={2: 2.5, 4: 1.3}.get(p, 1.0),
        compared=1 / (digit if wide else min(digit, 2)),
        entries=(1 + 1 / max(1, p / 2 - 1)) / (p if negating else p / 2) if p > 2 else 0.4,
        entry_bits=0.5 / params.max_norm + 0.003 if p > 2 else 0.12,
    )


def table_work(index_bits: int, result_bits: int) -> Work:
    return Work(entries=2**index_bits, entry_bits=result_bits * 2**index_bits)


def node_work(graph: WordGraph, facts: Facts) -> NDArray[np.float32]:
    """A row of `Work` for each node. A sum's is charged where it ends."""
    nodes = graph.nodes
    work = np.zeros((len(nodes), len(Work._fields)), np.float32)
    added = {arg for node in nodes if node.op in (Op.ADD, Op.SUB, Op.DOT) for arg in node.args}
    ordered = set()
    # The bits that each node puts in its reader's heap.
    heap = [0] * len(nodes)
    for index, node in enumerate(nodes):
        low, high = facts.ranges[index]
        if not facts.wanted[index] or low == high:
            continue
        size = heap[index] = min(facts.shapes[index][0], facts.wanted[index].bit_length())
        if node.op in _SUMS:
            bits, products = _heap_bits(node, size, heap, facts)
            waits = facts.uses[index] == 1 and index in added
            if waits or bits <= size:
                heap[index] = bits
                if products:
                    work[index] = Work(products=products)
            else:
                work[index] = Work(bits - size, min(size, 2 * (bits - size)), products=products)
        elif node.op not in _WIRING and not (node.op in EXTREMES and node.args in ordered):
            work[index] = _logic_work(node, size, facts)
            if node.op in EXTREMES:
                ordered.add(node.args)
    return work


@functools.lru_cache(maxsize=1 << 16)
def copies(factor: int, bits: int, size: int) -> int:
    """The bits that a number of so many, times a constant, puts in a heap of `size` columns."""
    return sum(max(0, min(bits, size - shift)) for _, shift in digits(factor))


def _heap_bits(node: Node, size: int, heap: list[int], facts: Facts) -> tuple[int, int]:
    """The bits that a node adds up, and how many of them are partial products."""
    if node.op == Op.DOT:
        terms = zip(node.args, cast(tuple[int, ...], node.attr)[1:], strict=True)
        # An operand that waits brings its own heap along.
        return sum(copies(w, facts.shapes[x][0], size) + max(0, heap[x] - size) for x, w in terms), 0
    if node.op != Op.MUL:
        return sum(heap[arg] for arg in node.args), 0
    a, b = node.args if heap[node.args[0]] else node.args[::-1]
    first = min(size, facts.shapes[a][0])
    if (factor := constant(facts.ranges[b], node.width)) is not None:
        return copies(signed(factor, node.width), first, size), 0
    products = sum(min(first, size - row) for row in range(min(size, facts.shapes[b][0])))
    return products, products


def _logic_work(node: Node, size: int, facts: Facts) -> Work:
    op, width, args, attr = node
    known = [facts.ranges[arg].low == facts.ranges[arg].high for arg in args]
    widest, last = max(facts.shapes[arg][0] for arg in args), facts.shapes[args[-1]][0]
    compared = widest / 3 if any(known) else widest
    if op in (Op.AND, Op.OR, Op.XOR):
        return Work(pairs=0 if any(known) else size)
    if op in (Op.EQ, Op.LTU, Op.LTS, Op.FEQ, Op.FLT, Op.FUNORDERED):
        return Work(compared=compared)
    if op == Op.SELECT or op in EXTREMES:
        variable = known[-2:].count(False)
        return Work(
            pairs=size * (variable == 1), selects=size * (variable == 2), compared=compared * (op in EXTREMES)
        )
    if op in (Op.SHL, Op.SHRU, Op.SHRS):
        return Work(selects=0 if known[1] else size * min(last, width.bit_length()))
    if op == Op.TABLE:
        return table_work(widest, size)
    if op in (Op.DIVU, Op.DIVS, Op.REMU, Op.REMS):
        steps = size * last / (2 if any(known) else 1)
        return Work(steps, steps, selects=0 if known[1] else steps)
    if op in (Op.CLZ, Op.CTZ):
        return Work(selects=widest)
    # Floats spend most on the shifts that align and normalise.
    square = (width - attr) ** 2 if isinstance(attr, int) else 0
    shift = width * math.log2(width + 1)
    if op == Op.FMUL:
        products = 0 if any(known) else square
        return Work(products or square / 3, width, products=products, selects=1.4 * shift)
    if op == Op.FDIV:
        return Work(square, square, selects=square + 2.5 * shift)
    return Work(width, width, selects=shift * (1.75 if op == Op.FADD else 1.2))
