"""Wide sums: sums of any length with constant weights, read one digit a rotation.

Let T = c + sum of W_i x_i, over small whole values x_i. Once its digits d_j at the places P_j < P are known,
its digit of radix R at place P follows from a phase that is linear in ciphertexts. With M = P R,

    c/M + sum of frac(W_i/M) x_i - sum of (P_j/M) d_j  =  digit/R   (mod 1).

Each x_i is encrypted on a *ladder*: rung r, from 0, is a wire that holds x_i / 2^(step (r + 1)). The factor
frac(W_i/M) is written in balanced digits of `step` bits, one for each rung, so weights on ciphertexts stay
small. What the last rung rounds away is the gate's *bias*, which the checker bounds.

A *torus word* is a fraction of the modulus, in units of 2^-32.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.ir.signature import Port, Signature
from hwgen.records import Json, Record

TORUS_BITS = 32
TORUS = 1 << TORUS_BITS
# So that a rung's weight, at most 2^(step - 1) in size, fits a byte.
LONGEST_STEP = 7
# So that a remainder, shifted by a step and doubled, fits 64 bits.
LARGEST_MODULUS = 1 << 54
NO_SUM = -1

_LADDER = Record("a ladder", {"low": int, "high": int, "digit_bits": int, "step": int, "rungs": int})


def residues(words: ArrayLike, modulus: int) -> NDArray[np.int64]:
    """Torus words as the nearest residues, ties up. The modulus has at most 50 bits."""
    fractions = np.asarray(words, np.int64) % TORUS
    low = fractions * (modulus & 0xFFFFFF) + TORUS // 2
    return (fractions * (modulus >> 24) + (low >> 24) >> TORUS_BITS - 24) % modulus


def rung_weights(
    weights: NDArray[np.int64], moduli: NDArray[np.int64], step: int, rungs: int
) -> tuple[NDArray[np.int8], NDArray[np.int64]]:
    """frac(weights / moduli) in balanced digits, along a new last axis; and the remainders.

    Modulo 1, weights / moduli is the digits' value plus remainders / (moduli 2^(step rungs)).
    """
    rest = (weights + moduli // 2) % moduli - moduli // 2
    digits = np.empty((*rest.shape, rungs), np.int8)
    for rung in range(rungs):
        rest <<= step
        digits[..., rung] = digit = (rest + moduli // 2) // moduli
        rest -= digit * moduli
    return digits, rest


@dataclass(frozen=True)
class Ladder:
    """The rungs that a client encrypts for an argument, besides its bits.

    An element is a number from `low` to `high`, modulo 2^width. Its excess over `low` is cut into digits of
    `digit_bits`, and each digit has `rungs` rungs. They lie element by element, lowest digit first, and
    within a digit coarsest rung first.
    """

    low: int
    high: int
    digit_bits: int
    step: int
    rungs: int

    @property
    def tops(self) -> list[int]:
        """The largest value of each digit of an element."""
        span = self.high - self.low
        places = range(0, span.bit_length(), self.digit_bits)
        return [min(span >> place, (1 << self.digit_bits) - 1) for place in places]

    def wires(self, port: Port) -> int:
        return port.size * len(self.tops) * self.rungs

    def messages(self, port: Port, bits: NDArray[np.uint8]) -> NDArray[np.int64]:
        """From the port's bits, along the last axis, to its rungs' torus words."""
        width, lead = port.element.width, bits.shape[:-1]
        words = bits.reshape(*lead, port.size, width).astype(np.uint64) << np.arange(width, dtype=np.uint64)
        excess = words.sum(axis=-1) - np.uint64(self.low % (1 << width)) & np.uint64((1 << width) - 1)
        places = np.arange(len(self.tops), dtype=np.uint64) * np.uint64(self.digit_bits)
        digits = (excess[..., None] >> places & np.uint64((1 << self.digit_bits) - 1)).astype(np.int64)
        scales = TORUS >> self.step * np.arange(1, self.rungs + 1)
        return (digits[..., None] * scales % TORUS).reshape(*lead, self.wires(port))

    def to_json(self) -> Json:
        return _LADDER.write(self)

    @classmethod
    def from_json(cls, fields: object) -> "Ladder":
        return _LADDER.read(cls, fields)


# By the argument's name.
Ladders = dict[str, Ladder]


def input_messages(
    signature: Signature, ladders: Ladders, slots: int, bits: NDArray[np.uint8]
) -> NDArray[np.int64]:
    """From input bits, along the last axis, to every input wire's torus word: the bits, then the rungs."""
    parts, first = [bits.astype(np.int64) * (TORUS // (2 * slots))], 0
    for port in signature.inputs:
        if port.name in ladders:
            parts.append(ladders[port.name].messages(port, bits[..., first : first + port.bits]))
        first += port.bits
    return np.concatenate(parts, axis=-1)


class Block(NamedTuple):
    """The values that a layer's sums share: `wires[i, r]` is rung r of value i. No wire is there twice."""

    step: int
    wires: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Wide:
    """What a netlist with wide sums has besides.

    Gate g rotates the test polynomial `tables[table[g]]`, and adds the torus word `shift[g]` to its sum.
    Unless `sum[g]` is NO_SUM, it also reads a digit of that wide sum, s: it adds the wires of
    `blocks[block[s]]`, weighted by the `rung_weights` of `rows[row[s]]` over `modulus[g]`. Sums share blocks
    and rows, so a layer's weights are here once, even a convolution's.

    Each gate of a sum after its first reads a wire of the one before, so only the first need wait for the
    block. `constant[s]` is c. It is the checker's alone, since `shift` holds its effect.
    """

    ladders: Ladders
    tables: tuple[tuple[int, ...], ...]
    table: NDArray[np.uint8]
    shift: NDArray[np.uint32]
    sum: NDArray[np.int32]
    modulus: NDArray[np.int64]
    block: NDArray[np.int32]
    row: NDArray[np.int32]
    constant: NDArray[np.int64]
    blocks: tuple[Block, ...]
    rows: tuple[NDArray[np.int64], ...]

    def blocks_of(self, gates: NDArray[np.integer] | slice = np.s_[:]) -> NDArray[np.int32]:
        """The block that each gate reads, or -1."""
        sums = self.sum[gates]
        found = np.full(len(sums), -1, np.int32)
        found[sums != NO_SUM] = self.block[sums[sums != NO_SUM]]
        return found

    def matrix(self, gates: NDArray[np.integer]) -> NDArray[np.int8]:
        """For gates of one block, a row each: their weights on `block.wires.ravel()`."""
        sums = self.sum[gates]
        step, wires = self.blocks[self.block[sums[0]]]
        weights = np.array([self.rows[row] for row in self.row[sums]])
        digits, _ = rung_weights(weights, self.modulus[gates, None], step, wires.shape[1])
        return digits.reshape(len(gates), wires.size)

    def first_gates(self) -> NDArray[np.intp]:
        """Of each sum."""
        sums, first = np.unique(self.sum, return_index=True)
        return first[sums != NO_SUM]
