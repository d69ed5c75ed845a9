"""The block parts of a layer's wide sums, all at once, as one exact matrix product.

Each distinct part, of one sum at one modulus, becomes a wire of its own after the netlist's last. Its gates
then read it as an ordinary term, so a task never carries a block, and a block's wires are freed early.
"""

import numpy as np
from numpy.typing import NDArray

from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.wide import NO_SUM
from hwgen.tfhe import ntt
from hwgen.tfhe.ntt import Words

_EXACT_BITS = 53
# Wires that are turned into floats together.
_WIRES_AT_ONCE = 1024


class Parts:
    """`gates` is the netlist's sums with a term for each part, and `wires` counts the parts too."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist, self.gates, self.wires = netlist, netlist.gates, netlist.wires
        self.inputs, self._block = netlist.inputs, np.zeros(0, np.int32)
        if not (wide := netlist.wide):
            return
        reading = np.flatnonzero(wide.sum != NO_SUM)
        keys = np.column_stack([wide.blocks_of(reading), wide.sum[reading], wide.modulus[reading]])
        distinct, first, part = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        self._block, self._gate = distinct[:, 0], reading[first]
        own, ends = netlist.gates, netlist.gates.start[reading + 1]
        self.gates = Sums(
            own.start + np.searchsorted(reading, np.arange(len(own.start))),
            np.insert(own.wire, ends, netlist.wires + part.ravel()),
            np.insert(own.weight, ends, 1),
            own.offset,
        )
        self.wires += len(distinct)

    def readers(self) -> NDArray[np.int64]:
        """How many terms and blocks read each wire. An output's term never gives its wire back."""
        blocks = map(self.operands, np.unique(self._block).tolist())
        terms = np.concatenate([self.gates.wire, self._netlist.outputs.wire, *blocks])
        return np.bincount(terms, minlength=self.wires)

    def block_of(self, wire: int) -> int | None:
        """None unless the wire is a part."""
        part = wire - self._netlist.wires
        return int(self._block[part]) if part >= 0 else None

    def operands(self, block: int) -> NDArray[np.int32]:
        assert self._netlist.wide
        return self._netlist.wide.blocks[block].wires.ravel()

    def compute(self, block: int, operands: list[Words], modulus: int) -> tuple[NDArray[np.int64], Words]:
        """The wires of the block's parts, and their ciphertexts."""
        assert self._netlist.wide
        parts = np.arange(*np.searchsorted(self._block, [block, block + 1]))
        weights = self._netlist.wide.matrix(self._gate[parts])
        return self._netlist.wires + parts, matrix_product(weights, operands, modulus)


def matrix_product(weights: NDArray[np.int8], rows: list[Words], modulus: int) -> Words:
    """`weights @ rows` modulo `modulus`, by BLAS.

    Words are cut into limbs so short that every partial sum is a whole number below 2^53. Floats then give
    the same result in any order.
    """
    heaviest = int(np.abs(weights, dtype=np.int16).sum(axis=1).max())
    limb_bits = _EXACT_BITS - heaviest.bit_length()
    places = range(0, (modulus - 1).bit_length(), limb_bits)
    totals = np.zeros((len(places), len(weights), len(rows[0])))
    for first in range(0, len(rows), _WIRES_AT_ONCE):
        some = slice(first, first + _WIRES_AT_ONCE)
        factors, words = weights[:, some].astype(np.float64), np.array(rows[some])
        for total, place in zip(totals, places, strict=True):
            total += factors @ (words >> place & (1 << limb_bits) - 1).astype(np.float64)
    result = totals[0].astype(np.int64)
    for total, place in zip(totals[1:], places[1:], strict=True):
        result += ntt.mul_mod(total.astype(np.int64) % modulus, 1 << place, modulus)
    return result % modulus
