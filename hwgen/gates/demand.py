"""Which bits of each node anything reads. The mapper may leave the others wrong."""

from dataclasses import dataclass

from hwgen.ir.ranges import Range, analyse, constant
from hwgen.ir.words import Node, Op, WordGraph

_CARRYING = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DOT})


@dataclass(frozen=True)
class Facts:
    """For each node: its range, its `Range.shape`, a mask of the bits wanted, and how often it is read."""

    ranges: list[Range]
    shapes: list[tuple[int, bool]]
    wanted: list[int]
    uses: list[int]


def gather(graph: WordGraph) -> Facts:
    nodes, ranges = graph.nodes, analyse(graph)
    facts = Facts(ranges, [(0, False)] * len(nodes), [0] * len(nodes), [0] * len(nodes))
    wanted, uses = facts.wanted, facts.uses
    for output in graph.outputs:
        wanted[output] = (1 << nodes[output].width) - 1
        uses[output] += 1
    for index in reversed(range(len(nodes))):
        node, mask = nodes[index], wanted[index]
        if not uses[index]:
            continue
        bits, signed = facts.shapes[index] = ranges[index].shape(node.width)
        if signed and mask >> bits:
            mask = wanted[index] = mask | 1 << (bits - 1)
        if not node.args or not mask or ranges[index].low == ranges[index].high:
            continue
        for operand, needed in zip(node.args, _needs(node, mask, nodes, ranges), strict=True):
            wanted[operand] |= needed & ((1 << nodes[operand].width) - 1)
            uses[operand] += 1
    return facts


def _needs(node: Node, mask: int, nodes: list[Node], ranges: list[Range]) -> tuple[int, ...]:
    """The bits of each operand that the masked bits of the result depend on."""
    op, width, args, _ = node
    below = (1 << mask.bit_length()) - 1
    if op in _CARRYING:
        return (below,) * len(args)
    if op in (Op.ZEXT, Op.TRUNC):
        return (mask,)
    if op == Op.SEXT:
        sign = nodes[args[0]].width - 1
        return (mask | bool(mask >> sign) << sign,)
    if op == Op.SELECT:
        return 1, mask, mask
    if op == Op.XOR:
        return mask, mask
    if op in (Op.AND, Op.OR):
        others = (constant(ranges[other], width) for other in reversed(args))
        return tuple(mask if c is None else mask & (c if op == Op.AND else ~c) for c in others)
    if op in (Op.SHL, Op.SHRU, Op.SHRS) and (amount := constant(ranges[args[1]], width)) is not None:
        amount = min(amount, width)
        if op == Op.SHL:
            return mask >> amount, -1
        return mask << amount | (op == Op.SHRS and mask << amount >> width > 0) << (width - 1), -1
    return (-1,) * len(args)
