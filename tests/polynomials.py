"""Polynomial programs made without MLIR, and ring arithmetic straight from the definitions."""

import math

import numpy as np

from hwgen.errors import Location
from hwgen.ir.poly import InputRow, PolyNode, PolyOp, PolyProgram, monomial
from hwgen.ir.signature import Element, Port, Signature


def schoolbook(a, b, q):
    n, product = len(a), [0] * len(a)
    for i, x in enumerate(a):
        for j, y in enumerate(b):
            product[(i + j) % n] += int(x) * int(y) * (-1 if i + j >= n else 1)
    return [coefficient % q for coefficient in product]


def horner(coefficients, point, q):
    value = 0
    for coefficient in reversed(coefficients):
        value = (value * point + int(coefficient)) % q
    return value


def values_at_roots(coefficients, root, q):
    return [horner(coefficients, pow(root, 2 * k + 1, q), q) for k in range(len(coefficients))]


class Builder:
    def __init__(self, degree, modulus):
        self.limbs = modulus if isinstance(modulus, tuple) else ()
        self.degree, self.modulus = degree, math.prod(self.limbs or [modulus])
        self.nodes, self.ports, self.rows = [], [], []

    def add(self, op, *args, attr=None):
        self.nodes.append(PolyNode(op, args, attr))
        return len(self.nodes) - 1

    def shape(self, *axes):
        return (*axes, len(self.limbs)) if self.limbs else axes

    def argument(self, *, scalar=False):
        first = sum(port.size for port in self.ports) // (len(self.limbs) or 1)
        largest = max(self.limbs, default=self.modulus)
        element = Element("residue", (largest - 1).bit_length(), modulus=largest, limbs=self.limbs)
        self.ports.append(
            Port(f"a{len(self.ports)}", element, self.shape() if scalar else self.shape(self.degree))
        )
        self.rows.append(InputRow(tuple(first + (0 if scalar else k) for k in range(self.degree))))
        return self.add(PolyOp.INPUT, attr=len(self.rows) - 1)

    def constant(self, coefficients):
        return self.add(PolyOp.CONST, attr=tuple(coefficients))

    def monomial(self, power):
        return self.constant(monomial(power, self.degree, self.modulus))

    def finish(self, *outputs, root=None):
        results = (Port("result", self.ports[0].element, self.shape(len(outputs), self.degree)),)
        signature = Signature("main", tuple(self.ports), results)
        ring = self.degree, self.modulus, root, Location("ring.mlir", 1, 9)
        picks = np.arange(len(outputs) * self.degree)
        return PolyProgram(signature, *ring, tuple(self.rows), tuple(self.nodes), outputs, picks, self.limbs)


def random_program(chance, degree, modulus, operations, *, transforms=True):
    """Every kind of node, with shared operands, and outputs that repeat or are inputs or constants."""
    builder = Builder(degree, modulus)
    q = builder.modulus
    rows = [builder.argument() for _ in range(3)]
    scalar = builder.argument(scalar=True)

    def row():
        if chance.random() < 0.1:
            return builder.constant(chance.randrange(q) for _ in range(degree))
        return chance.choice(rows[-chance.choice([2, 5, 50]) :])

    def number():
        return builder.constant([chance.choice([0, 1, q - 1, q // 2, chance.randrange(q)])] * degree)

    makers = [
        *(lambda op=op: (op, row(), row()) for op in (PolyOp.ADD, PolyOp.SUB, PolyOp.MUL, PolyOp.POINTWISE)),
        *(lambda op=op: (op, row()) for op in (PolyOp.NTT, PolyOp.INTT) if transforms),
        lambda: (PolyOp.SCALE, row(), chance.choice([number, number, lambda: scalar])()),
        lambda: (PolyOp.MUL, row(), builder.monomial(chance.randrange(2 * degree))),
        lambda: (PolyOp.MUL, builder.monomial(chance.choice([0, 1, degree - 1, degree])), row()),
    ]
    for _ in range(operations):
        rows.append(builder.add(*chance.choice(makers)()))
    used = {arg for node in builder.nodes for arg in node.args}
    return builder.finish(row(), *(each for each in rows if each not in used), row())


def random_arguments(chance, program):
    def residue(q):
        return chance.choice([0, q - 1, q // 2, *(chance.randrange(q) for _ in range(5))])

    moduli = program.moduli
    return [
        np.array([residue(moduli[index % len(moduli)]) for index in range(port.size)], object).reshape(
            port.shape
        )
        for port in program.signature.inputs
    ]
