"""From the builder's nodes to the word graph: only what the results need, with whole dot products."""

from collections.abc import Sequence
from typing import cast

from hwgen.ir.words import Attr, Node, Op, WordGraph
from hwgen.ir.words_eval import signed

Key = tuple[Op, int, tuple[int, ...], Attr]

# In a sum, the constant is the weight of this operand.
_ONE = -1
_FACTORS = {Op.ADD: (0, 1, 1), Op.SUB: (0, 1, -1)}


def prune(graph: WordGraph, nodes: list[Key], sources: list[int], roots: Sequence[int]) -> WordGraph:
    """Fills the empty graph with the inputs and with what the roots depend on."""
    uses = _count_uses(nodes, roots)
    if _join_dots(nodes, sources, uses):
        uses = _count_uses(nodes, roots)
    renumbered = [0] * len(nodes)
    shared: dict[tuple[int, ...], tuple[int, ...]] = {}
    for node, (op, width, args, attr) in enumerate(nodes):
        if uses[node] or op is Op.INPUT:
            renumbered[node] = len(graph.nodes)
            moved = shared.get(args) or tuple([renumbered[operand] for operand in args])
            if op is Op.DOT:
                shared[args] = moved
            graph.nodes.append(Node(op, width, moved, attr))
            graph.node_source.append(sources[node])
    graph.outputs = [renumbered[node] for node in roots]
    return graph


def _count_uses(nodes: list[Key], roots: Sequence[int]) -> list[int]:
    uses = [0] * len(nodes)
    for node in roots:
        uses[node] += 1
    for node in reversed(range(len(nodes))):
        if uses[node]:
            for operand in nodes[node][2]:
                uses[operand] += 1
    return uses


def _join_dots(nodes: list[Key], sources: list[int], uses: list[int]) -> bool:
    """A sum takes in each dot product that only it reads, as a bias does or the next round of an outer loop.

    The result is billed as the longest part was. Says whether anything changed.
    """
    joinable = {node for node, key in enumerate(nodes) if key[0] is Op.DOT and uses[node] == 1}
    joined: dict[int, dict[int, int]] = {}

    def terms(node: int) -> dict[int, int]:
        op, _, args, attr = nodes[node]
        constant, *weights = _FACTORS.get(op) or cast(tuple[int, ...], attr)
        found = {_ONE: constant}
        for operand, weight in zip(args, weights, strict=True):
            if nodes[operand][0] is Op.CONST:
                operand, weight = _ONE, weight * cast(int, nodes[operand][3])
            found[operand] = found.get(operand, 0) + weight
        return found

    for node, (op, _, args, _) in enumerate(nodes if joinable else ()):
        if not uses[node] or (op not in _FACTORS and op is not Op.DOT) or joinable.isdisjoint(args):
            continue
        own = terms(node)
        taken = [operand for operand in args if operand in joinable and abs(own[operand]) == 1]
        parts = [(own.pop(part), joined.pop(part, None) or terms(part), part) for part in taken]
        if not parts:
            continue
        # Adding to the longest part, in place, keeps a long chain of sums linear.
        parts.sort(key=lambda part: len(part[1]))
        sources[node] = sources[parts[-1][2]]
        total = joined[node] = parts.pop()[1] if parts[-1][0] == 1 else {}
        for sign, part, _ in [*parts, (1, own, node)]:
            for operand, weight in part.items():
                total[operand] = total.get(operand, 0) + sign * weight
        if uses[node] == 1:
            joinable.add(node)

    for node, total in joined.items():
        width = nodes[node][1]
        weights = {operand: signed(weight % (1 << width), width) for operand, weight in total.items()}
        constant = weights.pop(_ONE)
        args = tuple(operand for operand, weight in weights.items() if weight)
        dot = Op.DOT, width, args, (constant, *filter(None, weights.values()))
        nodes[node] = dot if args else (Op.CONST, width, (), constant % (1 << width))
    return bool(joined)
