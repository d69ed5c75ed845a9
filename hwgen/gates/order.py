"""The order in which nodes become gates, which decides how many ciphertexts are alive at once.

A sum is added up only when its bits are read, but it makes its shared operands at once. In the graph's own
order, a layer would make the products of all its sums before it added any. So arithmetic waits to be read.
"""

from collections.abc import Iterator, Sequence

from hwgen.ir.words import Op, WordGraph

_WAITING = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DOT, Op.SHL, Op.ZEXT, Op.SEXT, Op.TRUNC})


def lowering_order(graph: WordGraph, uses: Sequence[int]) -> Iterator[int]:
    """Each node that has a use, after its operands."""
    nodes, outputs = graph.nodes, set(graph.outputs)
    seen = [not count for count in uses]
    for reader, node in enumerate(nodes):
        if node.op in _WAITING and reader not in outputs:
            continue
        # A negative entry is a node whose operands are done.
        stack = [reader]
        while stack:
            index = stack.pop()
            if index < 0:
                yield ~index
            elif not seen[index]:
                seen[index] = True
                stack += (~index, *reversed(nodes[index].args))
