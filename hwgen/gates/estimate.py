"""How many rotations a word graph will take, without mapping it, and which parameters then run it soonest."""

import math
from collections.abc import Callable, Iterator, Sequence

from hwgen.errors import HwgenError
from hwgen.gates.demand import Facts, gather
from hwgen.gates.ranges import EXTREMES, constant
from hwgen.gates.recode import digits
from hwgen.ir.words import Node, Op, WordGraph
from hwgen.ir.words_eval import signed
from hwgen.tfhe import SECURE, Params, named

_SHIFTS = (Op.SHL, Op.SHRU, Op.SHRS)
_DIVISIONS = (Op.DIVU, Op.DIVS, Op.REMU, Op.REMS)
_SUMS = (Op.ADD, Op.SUB, Op.MUL, Op.POPCOUNT)


class _Prices:
    """Rotations for one of each thing."""

    def __init__(self, params: Params) -> None:
        p = params.slots
        self.digit = p.bit_length() - 1
        # A bit in a heap has a norm of about p/2, so a peel adds p^2 and half as much again.
        peels = max(p == 2, min(params.max_norm / (1.5 * p * p) - 0.5, 96 / p), 0)
        self.removal = (peels + 1) / (peels * (p - 1) + p - 1 - self.digit)
        self.column = {2: 2.0, 4: 1.0, 8: 0.5, 16: 0.4}[p]
        self.pair = 1 / max(1, self.digit - 1)
        self.select = {2: 2.5, 4: 1.3}.get(p, 1.0)
        self.comparison = 1 / min(self.digit, 3)


def node_costs(graph: WordGraph, facts: Facts, params: Params) -> Iterator[float]:
    prices = _Prices(params)
    nodes = graph.nodes
    absorbed = {arg for node in nodes if node.op in (Op.ADD, Op.SUB) for arg in node.args}
    # The bits that each node puts in a heap. A sum pays for them when it ends.
    heap = [0.0] * len(nodes)
    for index, node in enumerate(nodes):
        found = facts.ranges[index]
        if not facts.wanted[index] or found.low == found.high:
            yield 0.0
            continue
        size = heap[index] = min(facts.shapes[index][0], facts.wanted[index].bit_length())
        if node.op not in _SUMS:
            yield _logic_cost(node, size, facts, prices)
            continue
        bits, products = _heap_bits(node, size, heap, facts)
        if (facts.uses[index] == 1 and index in absorbed) or (node.op != Op.MUL and bits < size + 1):
            heap[index] = bits
            yield products * prices.pair
        else:
            ripple = min(size, max(bits - size, 0) * 2) * max(prices.column - prices.removal, 0)
            yield products * prices.pair + max(bits - size, 0) * prices.removal + ripple


def _heap_bits(node: Node, size: int, heap: list[float], facts: Facts) -> tuple[float, int]:
    """The bits that a node adds up, and how many of them are partial products."""
    if node.op != Op.MUL:
        return sum(heap[arg] for arg in node.args), 0
    a, b = sorted(node.args, key=lambda arg: heap[arg])
    first, second = min(size, facts.shapes[a][0]), min(size, facts.shapes[b][0])
    if (factor := constant(facts.ranges[a], node.width)) is not None:
        return sum(max(0, min(second, size - shift)) for _, shift in digits(signed(factor, node.width))), 0
    products = sum(min(second, size - row) for row in range(first))
    return products, products


def _logic_cost(node: Node, size: int, facts: Facts, prices: _Prices) -> float:
    op, width, args, attr = node
    if op in (Op.INPUT, Op.ZEXT, Op.SEXT, Op.TRUNC):
        return 0
    known = [facts.ranges[arg].low == facts.ranges[arg].high for arg in args]
    widest = max(facts.shapes[arg][0] for arg in args)
    comparison = widest * prices.comparison / (1 + 2 * any(known))
    if op in (Op.AND, Op.OR, Op.XOR):
        return 0 if any(known) else size * max(prices.pair, 0.5)
    if op in (Op.EQ, Op.LTU, Op.LTS):
        return comparison
    if op == Op.SELECT or op in EXTREMES:
        return size * (prices.select, prices.pair, 0)[sum(known[-2:])] + (comparison if op in EXTREMES else 0)
    if op in _SHIFTS:
        return 0 if known[1] else size * min(facts.shapes[args[1]][0], width.bit_length()) * prices.select
    if op == Op.TABLE:
        cells = 2**widest / 2**prices.digit
        return cells * (1 + prices.pair / 2) + size if prices.digit > 1 else cells * size
    if op in _DIVISIONS:
        return size * facts.shapes[args[1]][0] * (prices.column + prices.select) / (1 + any(known))
    fraction = width - attr if isinstance(attr, int) else width
    rounding = width * math.log2(width + 1) * prices.select
    if op == Op.FMUL:
        return fraction**2 * (prices.pair + prices.removal) + 2.5 * rounding
    if op == Op.FDIV:
        return fraction**2 * (prices.column + prices.select) + 3.5 * rounding
    if op in (Op.FEQ, Op.FLT, Op.FUNORDERED, Op.CLZ, Op.CTZ):
        return widest * prices.column
    return rounding * (2.5 if op == Op.FADD else 1.5)


def estimate_rotations(graph: WordGraph, slots: int) -> int:
    """For the default parameters with these slots."""
    return round(sum(node_costs(graph, gather(graph), named(slots=slots))))


def choose_params(
    graph: WordGraph, cost: Callable[[Params], float], candidates: Sequence[Params] = SECURE
) -> Params:
    """The set with the least modelled time. `cost` is the time of one rotation, or inf if it cannot run."""
    facts = gather(graph)
    costs = {params: time for params in candidates if math.isfinite(time := cost(params))}
    if not costs:
        raise HwgenError("no parameter set fits this target", hint="choose a larger board")
    return min(costs, key=lambda params: costs[params] * max(1, sum(node_costs(graph, facts, params))))
