"""A polynomial program with its loops run: operations on rows of N residues, modulo q and x^N + 1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.errors import Location
from hwgen.ir.signature import Signature
from hwgen.ir.values import from_words, to_words


class PolyOp(Enum):
    """A row is a polynomial's coefficients, lowest degree first, or its values after `NTT`."""

    INPUT = auto()  # attr: which of the program's `inputs`
    CONST = auto()  # attr: N residues
    ADD = auto()
    SUB = auto()
    MUL = auto()  # the product in the ring
    POINTWISE = auto()
    SCALE = auto()  # as POINTWISE, but the second row is N copies of a number, so it commutes with NTT
    NTT = auto()  # element k is the value at root^(2k + 1)
    INTT = auto()
    REDUCE = auto()  # only among helper primes: to the integers nearest zero, modulo the program's q


class PolyNode(NamedTuple):
    op: PolyOp
    args: tuple[int, ...] = ()
    attr: int | tuple[int, ...] | None = None


class InputRow(NamedTuple):
    """How the host makes a row: lane j is element `elements[j]`, counted over all inputs, or 0 for -1.

    A `monomial` row is x to the power of its one element.
    """

    elements: tuple[int, ...]
    monomial: bool = False


@dataclass(frozen=True, eq=False)
class PolyProgram:
    """Nodes follow their operands, and each is needed. `root` is None where the program names none.

    Element e, counted over all results, is element `picks[e]` of the rows `outputs`, laid end to end.
    `location` is where the ring is first used.

    With `limbs`, which are coprime, `modulus` is their product. An element is then a residue for each, and
    the rows that are sent and received are all those of the first limb, then all those of the next.
    """

    signature: Signature
    degree: int
    modulus: int
    root: int | None
    location: Location
    inputs: tuple[InputRow, ...]
    nodes: tuple[PolyNode, ...]
    outputs: tuple[int, ...]
    picks: NDArray[np.int64]
    limbs: tuple[int, ...] = ()

    @property
    def moduli(self) -> tuple[int, ...]:
        return self.limbs or (self.modulus,)

    @property
    def rows_out(self) -> int:
        return len(self.outputs) * len(self.moduli)

    @property
    def has_transforms(self) -> bool:
        return any(node.op in (PolyOp.NTT, PolyOp.INTT) for node in self.nodes)

    def by_limb(self) -> list["PolyProgram"]:
        """The same nodes modulo each of `moduli`."""

        def modulo(q: int) -> PolyProgram:
            nodes = tuple(
                node._replace(attr=tuple(each % q for each in node.attr))
                if isinstance(node.attr, tuple)
                else node
                for node in self.nodes
            )
            return replace(self, modulus=q, root=self.root and self.root % q, nodes=nodes, limbs=())

        return list(map(modulo, self.limbs)) or [self]


def input_rows(program: PolyProgram, values: Sequence[ArrayLike]) -> NDArray[np.uint64]:
    """One vector's arguments, as users write them, as a row for each limb and each of `program.inputs`."""
    ports, degree = program.signature.inputs, program.degree
    arguments = [from_words(port, to_words(port, value)) for port, value in zip(ports, values, strict=True)]
    rows = np.zeros((len(program.moduli), len(program.inputs), degree), np.uint64)
    for limb, modulus in enumerate(program.moduli):
        numbers: list[int] = []
        for port, argument in zip(ports, arguments, strict=True):
            numbers += (argument[..., limb] if port.element.limbs else argument).ravel().tolist()
        residues = np.array([*(number % modulus for number in numbers), 0], np.uint64)
        for row, recipe in zip(rows[limb], program.inputs, strict=True):
            if recipe.monomial:
                row[:] = np.array(monomial(numbers[recipe.elements[0]], degree, modulus), np.uint64)
            else:
                row[:] = residues[list(recipe.elements)]
    return rows.reshape(-1, degree)


def output_values(program: PolyProgram, rows: NDArray[np.uint64]) -> list[NDArray[np.integer]]:
    """The results, from a row for each limb and each of `program.outputs`."""
    words = np.asarray(rows, np.uint64).reshape(len(program.moduli), -1)[:, program.picks].T.ravel()
    values = []
    for port in program.signature.outputs:
        values.append(from_words(port, words[: port.size]))
        words = words[port.size :]
    return values


def monomial(power: int, degree: int, modulus: int) -> tuple[int, ...]:
    """The coefficients of x^power, where x^degree is -1."""
    turns, place = divmod(power, degree)
    return (0,) * place + (modulus - 1 if turns % 2 else 1,) + (0,) * (degree - 1 - place)
