"""A value in every round of a loop nest at once, with each distinct word kept, and computed, only once.

A convolution's input takes a few thousand words over millions of rounds, and its weights at most 256.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.dataflow import access
from hwgen.dataflow.builder import Word
from hwgen.dataflow.memory import Memref, View, use
from hwgen.dataflow.state import State

Codes = NDArray[np.intp]

# The most rounds that one array may tell apart, which bounds the memory that a nest takes.
MOST_LANES = 1 << 22


class IrregularError(Exception):
    """The nest must be run a round at a time."""


class Lanes(NamedTuple):
    """The value is `words[codes[i, j...]]`. An axis has length 1 if its loop makes no difference."""

    words: list[Word]
    codes: Codes

    @classmethod
    def of(cls, words: Iterable[Word], codes: Codes) -> "Lanes":
        """Merges the words that are equal."""
        ranks: dict[Word, int] = {}
        merged = [ranks.setdefault(word, len(ranks)) for word in words]
        return cls(list(ranks), np.array(merged)[codes]) if len(ranks) > 1 else uniform(*ranks)

    @property
    def known(self) -> bool:
        return min(self.words) >= 0


_SAME = np.zeros((), np.intp)


def uniform(word: Word) -> Lanes:
    return Lanes([word], _SAME)


def _distinct(codes: Codes) -> tuple[Codes, Codes]:
    """The values that occur, in order, and each lane's rank among them."""
    found, ranks = np.unique(codes, return_inverse=True)
    return found, ranks.reshape(codes.shape)


def _check_size(operands: Sequence[Lanes]) -> None:
    if math.prod(np.broadcast_shapes(*(operand.codes.shape for operand in operands))) > MOST_LANES:
        raise IrregularError


def spread(state: State, action: Callable[..., Word], operands: Sequence[Lanes]) -> Lanes:
    """Calls the action once for each combination of operands that some round has."""
    _check_size(operands)
    codes, columns = _SAME, []
    for operand in operands:
        count = len(operand.words)
        if count == 1:
            columns.append(np.zeros(len(columns[0]) if columns else 1, np.intp))
            continue
        if codes is _SAME:
            pairs, codes = np.arange(count), operand.codes
        else:
            pairs, codes = _distinct(codes * count + operand.codes)
        columns = [*(column[pairs // count] for column in columns), pairs % count]
    words = [map(o.words.__getitem__, column.tolist()) for o, column in zip(operands, columns, strict=True)]
    rows = zip(state.budget.watched(len(columns[0])), zip(*words, strict=True), strict=True)
    return Lanes.of((action(*row) for _, row in rows), codes)


def addresses(view: View, indices: Sequence[Lanes]) -> Codes | None:
    """Where the indices point, if all are constants and in bounds."""
    _check_size(indices)
    found = _SAME + view.offset
    for index, size, stride in zip(indices, view.shape, view.strides, strict=True):
        if not index.known or max(index.words) >= size:
            return None
        found = found + np.array(index.words)[index.codes] * stride
    return np.asarray(found)


def load(state: State, memref: Memref, indices: Sequence[Lanes]) -> Lanes:
    if isinstance(memref, View) and (found := addresses(memref, indices)) is not None:
        use(state, memref.buffer, 1)
        places, codes = _distinct(found)
        return Lanes.of(map(memref.buffer.cells.__getitem__, places.tolist()), codes)
    return spread(state, lambda _, *place: access.load(state, memref, *place), [uniform(0), *indices])
