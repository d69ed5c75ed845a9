"""The checker's proof that each block's wires are the rungs of ladders, and of what values.

A rung is an input that the client encrypts, or one tap of a gate whose table holds a digit at several scales.
Such a gate's sum is whole slots, so its range and noise are proved with the ordinary gates'.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import MismatchError
from hwgen.ir.netlist import Netlist, Sums, spread
from hwgen.ir.netlist_eval import drivers
from hwgen.ir.wide import LONGEST_STEP, NO_SUM, TORUS, TORUS_BITS, Block, Wide
from hwgen.tfhe import Params, noise


class Values(NamedTuple):
    """A block's: each is from 0 to its `top`, and `covariance` is that of its rungs' noise."""

    step: int
    top: NDArray[np.int64]
    covariance: NDArray[np.float64]


def require(holds: object, fault: str) -> None:
    if not np.all(np.asarray(holds)):
        raise MismatchError(f"the gate netlist is malformed: {fault}")


def masks_of(sums: Sums, wires: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Each row's weighted sum of these words, which is equal for two rows only if their terms are."""
    running = np.cumsum(np.append(np.uint64(0), wires[sums.wire] * sums.weight.astype(np.uint64)))
    return np.diff(running[sums.start])


class Rungs:
    """`masks` has a random word for each wire, and `rotated` the masks of the gates that widen.

    Such a gate gives rungs if its sum is a multiple of its `stride`, and below its `span`.
    """

    def __init__(self, netlist: Netlist, wide: Wide, params: Params) -> None:
        self._netlist, self._params, self._driver = netlist, params, drivers(netlist)
        self.masks = np.random.default_rng(0).integers(0, 2**64, netlist.wires, np.uint64)
        self.rotated: list[NDArray[np.uint64]] = []
        self.stride, self.span = np.ones(netlist.rotations, np.int16), np.zeros(netlist.rotations, np.int8)
        # A wire that is a rung holds a value up to its top, over 2^scale. Rungs of one value have one name.
        self._scale, self._tap, self._top = np.zeros((3, netlist.wires), np.int32)
        self._name = np.zeros(netlist.wires, np.uint64)
        self._kinds: dict[tuple[int, int, bytes], Values] = {}
        self._read_inputs(wide)
        plain = wide.sum == NO_SUM
        require(wide.shift[plain] == 0, "a gate that reads no wide sum has a shift")
        for table in np.unique(wide.table[plain & (wide.table > 0)]):
            self._read_table(np.array(wide.tables[table]), np.flatnonzero(plain & (wide.table == table)))

    @property
    def finest(self) -> int:
        return int(self._scale.max(initial=0))

    def _read_inputs(self, wide: Wide) -> None:
        first = self._netlist.signature.input_bits
        for port in self._netlist.signature.inputs:
            if (ladder := wide.ladders.get(port.name)) is None:
                continue
            words, span = 1 << port.element.width, ladder.high - ladder.low
            low, high = port.bounds or (ladder.low, ladder.low + words - 1)
            covered = span == words - 1 or (low - ladder.low) % words + high - low <= span < words
            require(covered, f"the ladder of {port.name} does not cover its range")
            own = slice(first, first := first + ladder.wires(port))
            digits = port.size * len(ladder.tops)
            self._scale[own] = np.tile(ladder.step * np.arange(1, ladder.rungs + 1), digits)
            self._top[own] = np.tile(np.repeat(ladder.tops, ladder.rungs), port.size)
            self._name[own] = np.repeat(self.masks[own][:: ladder.rungs], ladder.rungs)

    def _read_table(self, cells: NDArray[np.int64], gates: NDArray[np.intp]) -> None:
        """Each run of cells has one digit, from 0 up to its top, at each of the table's scales."""
        netlist, fault = self._netlist, "a gate that reads no wide sum has a table that is no ladder"
        run = int(np.argmax(cells != 0))
        require(len(cells) == netlist.slots and run and netlist.slots % run == 0, fault)
        runs = cells.reshape(-1, run)
        words = runs[1][runs[1] != 0]
        scales, top = TORUS_BITS - np.log2(words).astype(np.int64), int(runs[-1, 0] // words[0])
        require(runs == np.minimum(np.arange(len(runs)), top)[:, None] * runs[1] % TORUS, fault)
        require((runs[1, : len(words)] == TORUS >> scales).all() and (np.diff(scales) > 0).all(), fault)

        sums = netlist.gates.select(gates)
        start, wires = spread(netlist.first_wire, gates)
        tap = np.arange(len(wires)) - np.repeat(start[:-1], np.diff(start))
        require(tap < len(words), fault)
        require(netlist.taps[wires - netlist.inputs] == np.eye(netlist.slots)[tap], "a rung is not one tap")
        self.stride[gates], self.span[gates] = run, top * run + 1
        masks = masks_of(sums, self.masks)
        self.rotated.append(masks[masks != 0] + np.uint64(hash(tuple(cells.tolist())) % 2**64))
        names = masks + (sums.offset.astype(np.int64) % (2 * netlist.slots) + (run << 8)).astype(np.uint64)
        self._name[wires] = np.repeat(names, np.diff(start))
        self._scale[wires], self._tap[wires], self._top[wires] = scales[tap], tap, top

    def values(self, block: Block) -> Values:
        """Blocks that are alike give the same object."""
        step, wires = block
        rungs, flat = wires.shape[1], np.sort(wires, axis=None)
        require(
            0 < step <= LONGEST_STEP and (flat[1:] != flat[:-1]).all(),
            "a block repeats a wire, or has no step",
        )
        top, name, driver = self._top[wires], self._name[wires], self._driver[wires]
        sound = (
            (self._scale[wires] == step * np.arange(1, rungs + 1))
            & (top == top[:, :1])
            & (name == name[:, :1])
        )
        require(sound, "a block's wires are not the rungs of one value each")
        together = (driver[:, :, None] == driver[:, None]) & (driver[:, None] >= 0)
        key = step, rungs, top[:, 0].tobytes() + self._tap[wires].tobytes() + together.tobytes()
        if key not in self._kinds:
            params, tap = self._params, self._tap[wires]
            rotated = noise.tap_covariance(params)[tap[:, :, None], tap[:, None]] * noise.rotation_variance(
                params
            )
            fresh = np.eye(rungs) * (4.0**params.fresh_log2_std + 1 / (12 * params.modulus**2))
            covariance = np.where(together, rotated, fresh * (driver[:, None] < 0))
            self._kinds[key] = Values(step, top[:, 0].astype(np.int64), covariance)
        return self._kinds[key]
