"""Choosing, for each operation of a polynomial program, whether it works on coefficients or on values."""

from enum import IntEnum

from hwgen.ir.poly import PolyNode, PolyOp, PolyProgram


class Domain(IntEnum):
    PLAIN = 0  # the row that the program means
    TRANSFORMED = 1  # its forward transform


def single_term(node: PolyNode) -> tuple[int, int] | None:
    """(c, k) if the node is the constant c x^k."""
    if not isinstance(node.attr, tuple):
        return None
    terms = [(coefficient, power) for power, coefficient in enumerate(node.attr) if coefficient] or [(0, 0)]
    return terms[0] if len(terms) == 1 else None


def _required(program: PolyProgram, node: PolyNode) -> tuple[Domain, Domain] | None:
    """Where a node needs its operands and gives its result; None if it is linear, and works in either.

    A transform in the program is only a change of view: the plain form of ntt(p) is the transformed p.
    """
    match node.op:
        case PolyOp.INPUT | PolyOp.POINTWISE | PolyOp.REDUCE:
            return Domain.PLAIN, Domain.PLAIN
        case PolyOp.NTT:
            return Domain.TRANSFORMED, Domain.PLAIN
        case PolyOp.INTT:
            return Domain.PLAIN, Domain.TRANSFORMED
        case PolyOp.MUL if not any(single_term(program.nodes[arg]) for arg in node.args):
            return Domain.TRANSFORMED, Domain.TRANSFORMED
        case _:
            return None


def choose_domains(program: PolyProgram) -> list[tuple[Domain, Domain]]:
    """For each node, the domains of its operands and of its result, with the fewest transforms in all.

    A row costs one transform if its maker and its users are not all in one domain; constants cost none.
    That is a minimum cut, with an edge for each row through which all its ends reach each other.
    """
    import networkx  # slow to import, and only polynomial programs need it

    required = [_required(program, node) for node in program.nodes]

    def vertex(number: int, side: int) -> int | str:
        return domains[side].name if (domains := required[number]) else number

    ends = [{vertex(number, 1)} for number in range(len(required))]
    for number, node in enumerate(program.nodes):
        for place, arg in enumerate(node.args):
            is_scalar = node.op == PolyOp.SCALE and place == 1
            ends[arg].add(Domain.PLAIN.name if is_scalar else vertex(number, 0))
    for output in program.outputs:
        ends[output].add(Domain.PLAIN.name)

    graph = networkx.DiGraph()
    graph.add_nodes_from(domain.name for domain in Domain)
    for number, node in enumerate(program.nodes):
        if node.op != PolyOp.CONST and len(ends[number]) > 1:
            graph.add_edge((number, "in"), (number, "out"), capacity=1)
            for end in ends[number]:
                graph.add_edges_from([(end, (number, "in")), ((number, "out"), end)])
    # The second side is the smallest possible, so what gains nothing stays plain.
    _, (_, transformed) = networkx.minimum_cut(graph, Domain.PLAIN.name, Domain.TRANSFORMED.name)
    free = [Domain(number in transformed) for number in range(len(required))]
    return [domains or (domain, domain) for domains, domain in zip(required, free, strict=True)]
