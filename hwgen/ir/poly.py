"""A polynomial program with its loops run: operations on rows of N residues, modulo q and x^N + 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def input_rows(program: PolyProgram, values: Sequence[Any]) -> NDArray[np.uint64]:
    """One vector's arguments, as users write them, as a row for each of `program.inputs`."""
    numbers: list[int] = []
    for port, value in zip(program.signature.inputs, values, strict=True):
        numbers += from_words(port, to_words(port, value)).ravel().tolist()
    degree, modulus = program.degree, program.modulus
    residues = np.array([*(number % modulus for number in numbers), 0], np.uint64)
    rows = np.zeros((len(program.inputs), degree), np.uint64)
    for row, recipe in zip(rows, program.inputs, strict=True):
        if recipe.monomial:
            row[:] = monomial(numbers[recipe.elements[0]], degree, modulus)
        else:
            row[:] = residues[list(recipe.elements)]
    return rows


def output_values(program: PolyProgram, rows: NDArray[np.uint64]) -> list[NDArray[Any]]:
    """The results, from a row for each of `program.outputs`."""
    words, values = np.asarray(rows, np.uint64).ravel()[program.picks], []
    for port in program.signature.outputs:
        values.append(from_words(port, words[: port.size]))
        words = words[port.size :]
    return values


def monomial(power: int, degree: int, modulus: int) -> tuple[int, ...]:
    """The coefficients of x^power, where x^degree is -1."""
    turns, place = divmod(power, degree)
    return (0,) * place + (modulus - 1 if turns % 2 else 1,) + (0,) * (degree - 1 - place)
