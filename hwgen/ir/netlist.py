"""The gate netlist: weighted sums, each rotated once, and the wires read from each rotation.

With p slots, a wire holds an integer modulo 2p, encrypted as that many 1/(2p); most hold a bit. A gate
rotates by s, a weighted sum of wires. Its tap j, for 0 <= j < p, is 1 if (s + j) mod 2p < p, else 0.
Each wire that it drives is a signed sum of its taps, plus a constant.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.ir.signature import Signature
from hwgen.ir.words import Source


@dataclass(frozen=True, eq=False)
class Sums:
    """Row r is `offset[r]` plus `weight[i]` times wire `wire[i]`, for i in `start[r]:start[r + 1]`."""

    start: NDArray[np.int64]
    wire: NDArray[np.int32]
    weight: NDArray[np.int8]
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

    def row(self, index: int) -> tuple[NDArray[np.int32], NDArray[np.int8], int]:
        terms = slice(self.start[index], self.start[index + 1])
        return self.wire[terms], self.weight[terms], int(self.offset[index])


@dataclass(frozen=True, eq=False)
class Netlist:
    """Wires below `signature.input_bits` are the input bits, and gates follow the wires that they read.

    Gate g drives wires `first_wire[g]:first_wire[g + 1]`. Wire `input_bits + i` is `taps[i]` dotted with
    its gate's taps, plus `tap_offset[i]`. `outputs` has a row for each output bit.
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
    # only inputs and skips its key switch, and each output's sum is key-switched.
    short_key_ports: bool = False
    # For the checker to prove: gate g's sum, modulo 2p, is below `spans[g]`. 0 claims nothing.
    spans: NDArray[np.int8] | None = None

    @property
    def rotations(self) -> int:
        return len(self.gates)

    @property
    def wires(self) -> int:
        return self.signature.input_bits + len(self.tap_offset)
