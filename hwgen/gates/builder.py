"""The store, as Python sees it: gates on lists of literals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwgen.compiled import Array, entry
from hwgen.gates import store
from hwgen.gates.compact import compact, sums_of
from hwgen.gates.store import START, Store, load_within, read, rotate, step
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Signature
from hwgen.ir.words import Source
from hwgen.tfhe import Params, noise

FALSE, TRUE = 0, 1


def input_literals(first: int, count: int) -> list[int]:
    """For so many of the program's input bits, from bit `first`."""
    return list(range(2 * first + 2, 2 * (first + count) + 2, 2))


def binary(bits: int) -> list[int]:
    """The weights of a number's bits."""
    return [1 << i for i in range(bits)]


class Function(NamedTuple):
    """Bit i of `truth` is its value when the sum is `first + i`, for i from 0 to p."""

    first: int
    truth: int

    @classmethod
    def of(cls, values: Sequence[int]) -> "Function":
        """From its values at 0, 1, 2 and so on. The last one goes on, as a change costs a tap."""
        truth = sum(value << i for i, value in enumerate(values))
        return cls(0, truth | -values[-1] << len(values))

    @classmethod
    def at_least(cls, threshold: int) -> "Function":
        """Right for p values on either side of the threshold."""
        return cls(threshold - 1, -2)


class Builder:
    """With a `stride`, sums are shallow: a carry ripples through no more rotations than that."""

    def __init__(self, params: Params, inputs: int, stride: int = 0) -> None:
        self.params, self.stride = params, stride
        self.slots = params.slots
        self.digit_bits = params.slots.bit_length() - 1
        covariance = noise.tap_covariance(params)
        self.store = store.create(inputs, params.slots, params.max_norm, params.port_norm, covariance)

    def start(self, source: int) -> tuple[int, int]:
        """Charges the gates that follow to this source. Gives the rotations and the terms so far."""
        return _start(self.store, source)

    def gate(
        self, literals: Sequence[int], weights: Sequence[int], span: int, functions: Sequence[Function]
    ) -> list[int]:
        """Functions of a sum in [0, span). Noisy terms are refreshed if the budget demands it."""
        return self._gate(literals, weights, span, functions, True)

    def try_gate(
        self, literals: Sequence[int], weights: Sequence[int], span: int, functions: Sequence[Function]
    ) -> list[int]:
        """As `gate`, but gives nothing where that would refresh."""
        return self._gate(literals, weights, span, functions, False)

    def _gate(
        self,
        literals: Sequence[int],
        weights: Sequence[int],
        span: int,
        reads: Sequence[Function],
        mend: bool,
    ) -> list[int]:
        words = [*literals, *weights]
        for function in reads:
            words += function
        return _gate(self.store, np.array(words, np.int64), len(literals), span, mend).tolist()

    def step(self, literals: Sequence[int], weights: Sequence[int]) -> int:
        """A sum that is known to be 0 or 1, as a literal. It costs noise, and seldom a rotation."""
        return _step(self.store, np.array(literals, np.int64), np.array(weights, np.int64))

    def norm(self, literal: int) -> float:
        return _norm(self.store, literal)

    def refresh(self, literal: int) -> int:
        return store.refresh(self.store, literal)

    def within(self, literal: int, norm: float) -> int:
        """The same bit, refreshed if it is noisier than this."""
        return self.refresh(literal) if self.norm(literal) > norm + 1e-9 else literal

    def set_norms(self, first: int, norms: Sequence[float]) -> None:
        """Of the inputs from `first` on, before any gate reads them."""
        _norms(self.store)[first + 1 : first + 1 + len(norms)] = norms

    def all_within(self, literals: Sequence[int], norms: float | Array) -> list[int]:
        """As `within`, for many."""
        bits = list(literals)
        for i in np.flatnonzero(_norms(self.store)[np.array(bits, np.int64) >> 1] > norms + 1e-9):
            bits[i] = self.refresh(bits[i])
        return bits

    def rows(self, literals: Sequence[int]) -> Sums:
        return sums_of(self.store, literals)

    def finish(
        self,
        signature: Signature,
        outputs: Sequence[int],
        sources: Sequence[Source],
        norm: float | None = None,
    ) -> Netlist:
        """The outputs have at most this norm, by default a port's."""
        return compact(
            self.store, signature, self.all_within(outputs, norm or self.params.port_norm), sources
        )

    def fits(self, weights: Sequence[int]) -> bool:
        """Whether a sum with these weights is within the budget once its terms are refreshed."""
        return sum(weight * weight for weight in weights) <= self.params.max_norm


@entry
def _start(s: Store, source: int) -> tuple[int, int]:
    s.source = source
    return s.rotations, s.gates[s.rows, START]


@entry
def _norm(s: Store, literal: int) -> float:
    return s.norm[literal >> 1]


@entry
def _norms(s: Store) -> Array:
    return s.norm


@entry
def _gate(s: Store, words: Array, size: int, span: int, mend: bool) -> Array:
    if load_within(s, words, words[size:], size, s.budget if mend else np.inf) > s.budget:
        return words[:0]
    rotate(s, span)
    functions = len(words) // 2 - size
    for i in range(functions):
        words[i] = read(s, words[2 * (size + i)], words[2 * (size + i) + 1])
    return words[:functions]


@entry
def _step(s: Store, literals: Array, weights: Array) -> int:
    return step(s, load_within(s, literals, weights, len(literals), s.budget))
