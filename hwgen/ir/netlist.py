"""The gate netlist: weighted sums, each rotated once, and the wires read from each rotation.

With p slots, a wire holds an integer modulo 2p, encrypted as that many 1/(2p); most hold a bit. A gate
rotates by s, a weighted sum of wires. Its tap j, for 0 <= j < p, is 1 if (s + j) mod 2p < p, else 0.
Each wire that it drives is a signed sum of its taps, plus a constant.

That is a special case. With wide sums (see `wide`), a wire holds any fraction of the modulus, and a gate has
a *table* of C torus words, which cuts its test polynomial into C equal cells:

    phase    = the gate's row of `gates`, with its offset in units of 1/(2p), + its shift + its block's part
    u        = (phase + 1/(4p) + j/(2p)) mod 1, for tap j; the modulus switch adds the 1/(4p)
    sample j = table[floor(2 C u)] if u < 1/2, else -table[floor(2 C u) - C]
    wire     = sum of taps[j] sample j, + (sum of taps[j] + 2 tap_offset) h

A table of one cell is *flat*, and h is that cell, so its taps count 0 or 2h. For any other table h is 0.
Table 0 is flat with h = 1/(4p), which gives the gate above.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.ir.signature import Signature
from hwgen.ir.wide import TORUS, Ladders, Wide, residues
from hwgen.ir.words import Source

# Bytes, unless the netlist has wide sums.
Weights = NDArray[np.int8 | np.int16]


@dataclass(frozen=True, eq=False)
class Sums:
    """Row r is `offset[r]` plus `weight[i]` times wire `wire[i]`, for i in `start[r]:start[r + 1]`."""

    start: NDArray[np.int64]
    wire: NDArray[np.int32]
    weight: Weights
    offset: NDArray[np.int8]

    @classmethod
    def copies(cls, wires: NDArray[np.integer]) -> "Sums":
        """Row r is just `wires[r]`."""
        rows = len(wires)
        return cls(
            np.arange(rows + 1), wires.astype(np.int32), np.ones(rows, np.int8), np.zeros(rows, np.int8)
        )

    def __len__(self) -> int:
        return len(self.offset)

    def row(self, index: int) -> tuple[NDArray[np.int32], Weights, int]:
        terms = slice(self.start[index], self.start[index + 1])
        return self.wire[terms], self.weight[terms], int(self.offset[index])

    def select(self, rows: NDArray[np.integer]) -> "Sums":
        start, terms = spread(self.start, rows)
        return Sums(start, self.wire[terms], self.weight[terms], self.offset[rows])


def spread(
    start: NDArray[np.integer], rows: NDArray[np.integer]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each of `rows` starts once they lie end to end, and `start[r]:start[r + 1]` for each in turn."""
    counts = start[rows + 1] - start[rows]
    packed = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    return packed, np.repeat(start[rows] - packed[:-1], counts) + np.arange(packed[-1])


class Constants(NamedTuple):
    """A netlist's plain parts as residues. `gates` and `wires` add to the bodies of sums and driven wires."""

    gates: NDArray[np.int64]
    wires: NDArray[np.int64]
    tables: tuple[NDArray[np.int64], ...]

    def test_polynomial(self, table: int, degree: int) -> NDArray[np.int64]:
        """Each coefficient takes the cell that its middle lies in."""
        cells = self.tables[table]
        return cells[(2 * np.arange(degree) + 1) * len(cells) // (2 * degree)]


def plain_table(slots: int) -> tuple[int]:
    """Table 0."""
    return (TORUS // (4 * slots),)


@dataclass(frozen=True, eq=False)
class Netlist:
    """Wires below `inputs` are the input bits, then their ladders' rungs. Gates follow the wires they read.

    Gate g drives wires `first_wire[g]:first_wire[g + 1]`. Wire `inputs + i` is `taps[i]` dotted with
    its gate's taps, plus `tap_offset[i]`. `outputs` has a row for each output bit, which is 0 or 1/(2p).
    """

    signature: Signature
    slots: int
    gates: Sums
    first_wire: NDArray[np.int32]
    taps: NDArray[np.int8]
    tap_offset: NDArray[np.int8]
    outputs: Sums
    gate_source: NDArray[np.int32]
    sources: tuple[Source, ...]
    # Inputs and outputs are under the short key, as tfhe-rs's are: a gate that reads an input reads
    # only inputs and skips its key switch, and each output's sum is key-switched. Never with wide sums.
    short_key_ports: bool = False
    # For the checker to prove: gate g's sum, modulo 2p, is below `spans[g]`. 0 claims nothing.
    spans: NDArray[np.int8] | None = None
    wide: Wide | None = None

    @property
    def rotations(self) -> int:
        return len(self.gates)

    @property
    def ladders(self) -> Ladders:
        return self.wide.ladders if self.wide else {}

    @property
    def inputs(self) -> int:
        ladders, ports = self.ladders, self.signature.inputs
        return self.signature.input_bits + sum(ladders[p.name].wires(p) for p in ports if p.name in ladders)

    @property
    def wires(self) -> int:
        return self.inputs + len(self.tap_offset)

    @property
    def tables(self) -> tuple[tuple[int, ...], ...]:
        return self.wide.tables if self.wide else (plain_table(self.slots),)

    @property
    def table(self) -> NDArray[np.uint8]:
        """Each gate's."""
        return self.wide.table if self.wide else np.zeros(self.rotations, np.uint8)

    def constants(self, modulus: int) -> Constants:
        """Every torus word is rounded once, to the nearest residue. The rest is exact."""
        tables = tuple(residues(table, modulus) for table in self.tables)
        gates = self.gates.offset.astype(np.int64) * (2 * tables[0][0])
        if self.wide:
            gates += residues(self.wide.shift, modulus)
        halves = np.array([table[0] * (len(table) == 1) for table in tables])
        counts = self.taps.reshape(-1, self.slots).sum(axis=1, dtype=np.int64)
        counts += 2 * self.tap_offset.astype(np.int64)
        wires = counts * np.repeat(halves[self.table], np.diff(self.first_wire))
        return Constants(gates % modulus, wires % modulus, tables)

    def terms(self, gates: NDArray[np.integer]) -> Sums:
        """These gates' sums written out, blocks included. A wire may come twice in a row."""
        own = self.gates.select(gates)
        if not self.wide:
            return own
        parts = [(np.repeat(np.arange(len(gates)), np.diff(own.start)), own.wire, own.weight)]
        blocks = self.wide.blocks_of(gates)
        for block in np.unique(blocks[blocks >= 0]):
            members = np.flatnonzero(blocks == block)
            matrix = self.wide.matrix(gates[members])
            row, column = np.nonzero(matrix)
            parts.append((members[row], self.wide.blocks[block].wires.ravel()[column], matrix[row, column]))
        row, wire, weight = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(row, kind="stable")
        start = np.searchsorted(row[order], np.arange(len(gates) + 1))
        return Sums(start, wire[order], weight[order].astype(np.int16), own.offset)
