"""And-inverter graphs, as Yosys and ABC exchange them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Aig:
    """Node 0 is false, nodes 1 to `inputs` are the inputs, and the rest are ANDs of earlier nodes.

    A literal is twice a node, plus one if negated. `fanins` has two for every node: zeros, but for ANDs.
    """

    inputs: int
    fanins: NDArray[np.int64]
    outputs: NDArray[np.int64]

    @property
    def ands(self) -> int:
        return len(self.fanins) - 1 - self.inputs


def read_aiger(path: Path) -> Aig:
    """A combinational circuit in binary AIGER."""
    with path.open("rb") as file:
        _, inputs, _, output_count, ands = map(int, file.readline().split()[1:6])
        outputs = np.array([int(file.readline()) for _ in range(output_count)], np.int64)
        body = np.frombuffer(file.read(), np.uint8)
    fanins = np.zeros((1 + inputs + ands, 2), np.int64)
    if ands:
        # Each AND is two differences, seven bits to a byte; a clear top bit ends a number.
        ends = np.flatnonzero(body < 128)[: 2 * ands] + 1
        starts = np.concatenate([[0], ends[:-1]])
        places = np.arange(ends[-1]) - np.repeat(starts, ends - starts)
        deltas = np.add.reduceat((body[: ends[-1]] & 127).astype(np.int64) << 7 * places, starts)
        own = 2 * np.arange(1 + inputs, len(fanins))
        fanins[1 + inputs :] = own[:, None] - deltas.reshape(-1, 2).cumsum(axis=1)
    return Aig(inputs, fanins, outputs)


def write_aiger(path: Path, aig: Aig, latches: int = 0) -> None:
    """The last so many inputs are latches that start at 0, and the last so many outputs feed them."""
    outputs = len(aig.outputs) - latches
    counts = (len(aig.fanins) - 1, aig.inputs - latches, latches, outputs, aig.ands)
    head = ["aig " + " ".join(map(str, counts)), *map(str, np.roll(aig.outputs, latches).tolist()), ""]
    low, high = np.sort(aig.fanins[1 + aig.inputs :]).T
    deltas = np.column_stack([2 * np.arange(1 + aig.inputs, len(aig.fanins)) - high, high - low])
    rests = deltas.reshape(-1, 1) >> 7 * np.arange(5)
    octets = rests & 127 | (rests > 127) << 7
    body = octets[(rests > 0) | (np.arange(5) == 0)].astype(np.uint8)
    path.write_bytes("\n".join(head).encode() + body.tobytes())
