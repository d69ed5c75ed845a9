"""Which sums go to the batch summer, and the lists of terms that it reads.

A list serves up to `sum_lanes` sums. It has each wire that any of them reads, with a weight for each sum.
"""

from dataclasses import dataclass

import numpy as np

from hwgen.arch import Layout
from hwgen.arch.layout import CHUNK_TERMS, WEIGHT_BITS, WEIGHTS_A_WORD, WORD_BYTES
from hwgen.compiled import Array
from hwgen.errors import HwgenError
from hwgen.ir.netlist import Netlist, Sums
from hwgen.schedule.placement import Placement
from hwgen.schedule.segments import runs, segment_sums

# `ADD` reads a term again for each unit of its weight. A list costs about this many reads besides its terms.
LIST_READS = 3
END_MARK = 1


@dataclass(frozen=True, eq=False)
class Rows:
    """Sums to make: row `row[i]` of `sums`, for `vector[i]`, with the wide sums' block `block[i]` or -1.

    Those of one `group`, which does not decrease, can be made at the same time.
    """

    sums: Sums
    vector: Array
    row: Array
    block: Array
    group: Array

    @classmethod
    def of_gates(cls, netlist: Netlist, vector: Array, gate: Array, batch: Array) -> "Rows":
        block = netlist.wide.blocks_of(gate) if netlist.wide else np.full(len(gate), -1)
        return cls(netlist.gates, vector, gate, block, batch)

    @classmethod
    def of_outputs(cls, netlist: Netlist, index: Array) -> "Rows":
        """`index` counts through each vector's outputs in turn."""
        vector, row = np.divmod(index, max(1, len(netlist.outputs)))
        return cls(netlist.outputs, vector, row, np.full(len(index), -1), np.zeros(len(index), np.int64))


class TermLists:
    """`listed` are the rows that go to the summer, each to a `lane` of the list `list_of`.

    List j has `count[j]` sums and `terms[j]` terms: first its sums' own wires, then the blocks that they
    read. Only a netlist with wide sums has any.
    """

    def __init__(self, netlist: Netlist, rows: Rows, layout: Layout) -> None:
        self.netlist, self.rows, self.layout = netlist, rows, layout
        self.listed, lanes = self._worthwhile(), max(1, layout.size.sum_lanes)
        self.lane = runs(np.unique(rows.group[self.listed], return_counts=True)[1])[1] % lanes
        self.list_of = np.cumsum(self.lane == 0) - 1
        self.count = np.bincount(self.list_of)

        self._own = rows.sums.select(rows.row[self.listed])
        self._reader = runs(np.diff(self._own.start))[0]
        self._wires, self._wire_of_term = self._distinct(self._reader, self._own.wire)
        self._wide = np.flatnonzero(rows.block[self.listed] >= 0)
        self._blocks, self._block_of_row = self._distinct(self._wide, rows.block[self.listed[self._wide]])
        sizes = np.array(
            [block.wires.size for block in netlist.wide.blocks] if netlist.wide else [], np.int64
        )
        self._own_terms = np.bincount(self._wires[0], minlength=len(self.count))
        in_blocks = np.bincount(self._blocks[0], sizes[self._blocks[2]], len(self.count))
        self.terms = self._own_terms + in_blocks.astype(np.int64)
        # The end's mark takes a term's place.
        self.first_chunk = np.concatenate([[0], np.cumsum(self.terms // CHUNK_TERMS + 1)])

    @property
    def bytes(self) -> int:
        return int(self.first_chunk[-1]) * self.layout.chunk_bytes

    def encode(self, placement: Placement) -> Array:
        """All the lists, end to end, as words."""
        layout, wide = self.layout, self.netlist.wide
        if self.terms.max(initial=0) >> layout.log2_most_terms:
            most = 2**layout.log2_most_terms - 1
            raise HwgenError(
                f"the engine sums at most {most:,} ciphertexts at once", hint="run it on the CPU"
            )
        words = np.zeros((self.first_chunk[-1], layout.chunk_bytes // WORD_BYTES), "<u8")
        weights = words.view("<i2").reshape(
            len(words), words.shape[1] // CHUNK_TERMS, CHUNK_TERMS, WEIGHTS_A_WORD
        )

        def address(lists: Array | int, terms: Array) -> tuple[Array, Array]:
            return self.first_chunk[lists] + terms // CHUNK_TERMS, terms % CHUNK_TERMS

        def weight(lists: Array | int, terms: Array, lanes: Array) -> tuple[Array, ...]:
            chunk, term = address(lists, terms)
            return chunk, 1 + lanes // WEIGHTS_A_WORD, term, lanes % WEIGHTS_A_WORD

        words[address(np.arange(len(self.count)), self.terms)] = placement.summed | END_MARK
        (lists, vectors, wires), position = self._wires, runs(self._own_terms)[1]
        words[address(lists, position)] = placement.address(vectors, wires)
        where = weight(self.list_of[self._reader], position[self._wire_of_term], self.lane[self._reader])
        np.add.at(weights, where, self._own.weight)
        # A sum may name a wire twice, and the two weights' total may not fit.
        cells, which = np.unique(np.ravel_multi_index(where, weights.shape), return_inverse=True)
        if (np.bincount(which, self._own.weight) != weights.flat[cells]).any():
            raise HwgenError(
                f"a wire's weight passes the engine's {WEIGHT_BITS} bits", hint="run it on the CPU"
            )

        filled, order = self._own_terms.copy(), np.argsort(self._block_of_row, kind="stable")
        readers = np.split(self._wide[order], np.cumsum(np.bincount(self._block_of_row)))
        for (which, vector, block), members in zip(self._blocks.T, readers, strict=False):
            assert wide
            wires = wide.blocks[block].wires.ravel()
            terms = filled[which] + np.arange(len(wires))
            words[address(which, terms)] = placement.address(vector, wires)
            matrix = wide.matrix(self.rows.row[self.listed[members]])
            weights[weight(which, terms, self.lane[members, None])] = matrix
            filled[which] += len(wires)
        return words.ravel()

    def _worthwhile(self) -> Array:
        rows = self.rows
        if not self.netlist.wide:
            return np.zeros(0, np.int64)
        if not self.layout.size.sum_lanes:
            hint = "make the engine again with `hwgen synth`"
            raise HwgenError("the program has wide sums, and this engine has no batch summer", hint=hint)
        own = rows.sums.select(rows.row)
        repeats = segment_sums(np.abs(own.weight), own.start) - np.diff(own.start)
        return np.flatnonzero((rows.block >= 0) | (repeats > LIST_READS))

    def _distinct(self, readers: Array, things: Array) -> tuple[Array, Array]:
        """The distinct (list, vector, thing) as three rows, in order, and which of them each reader has."""
        keys = self.list_of[readers], self.rows.vector[self.listed[readers]], things
        shape = tuple(int(key.max(initial=0)) + 1 for key in keys)
        distinct, which = np.unique(np.ravel_multi_index(keys, shape), return_inverse=True)
        return np.array(np.unravel_index(distinct, shape)), which
