"""Every way to compute each node: as taps of a gate on one of the cuts, plus a linear part.

The work goes by cut, not by node. Each function of a cut proposes weights, and each proposal is tried on
all functions of the cut. That is how an adder is found in flat logic: its carry's sum also gives its sum.
Few functions recur many times, so each search is made once for each distinct function.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import Array
from hwgen.gates.logic.cuts import find_cuts
from hwgen.gates.logic.weights import LEAVES, LINEAR_LEAVES, PARTS, PROPOSALS, Ints, fit_all, propose_all
from hwgen.gates.logic.windows import Network, survey

# Cuts kept for each node, by size. Few wide cuts fit few slots.
_QUOTA = {2: (3, 8, 4), 4: (3, 10, 12, 4), 8: (3, 8, 12, 12, 6), 16: (3, 8, 12, 12, 10)}


@dataclass(frozen=True, eq=False)
class Matches:
    """Match m gives `node[m]` as `linear[m]` dotted with `leaves[m]`, plus the taps of the sum `weights[m]`.

    `taps[m]` ends in a constant. Leaves are sorted downwards, and unused ones are 0.
    """

    node: Ints
    leaves: NDArray[np.int32]
    weights: NDArray[np.int8]
    linear: NDArray[np.int8]
    taps: NDArray[np.int8]
    norm: NDArray[np.float64]
    # The leaves that the match reads although the node does not depend on them, as a mask.
    foreign: Ints


def unique_rows(rows: Array) -> tuple[Array, Ints, Ints]:
    """The distinct rows, where each first stands, and which of them each row is."""
    rows = np.ascontiguousarray(rows)
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], first, inverse


def find_matches(net: Network, covariance: NDArray[np.float64], budget: float) -> Matches:
    slots = len(covariance)
    cuts = unique_rows(find_cuts(net, _QUOTA[slots]))[0]
    sizes = np.count_nonzero(cuts, axis=1)
    # An entry is a node as a function of a cut.
    entry_cut, node, table, care, support = survey(net, cuts, sizes)
    functions, _, function = unique_rows(np.column_stack([table, care, sizes[entry_cut]]))
    entries = np.bincount(entry_cut, minlength=len(cuts))

    proposing = support == (1 << sizes[entry_cut]) - 1
    bound = int(min(budget, 8 * slots))
    vectors, cut, vector = _proposals(functions, function[proposing], entry_cut[proposing], slots, bound)

    # A trial is an entry with one of its cut's proposals.
    starts = entries[cut].cumsum() - entries[cut]
    proposal = np.repeat(np.arange(len(cut)), entries[cut])
    column = np.arange(len(proposal)) - starts[proposal]
    entry = (entries.cumsum() - entries)[cut[proposal]] + column
    pairs, pair = np.unique(function[entry] * len(vectors) + vector[proposal], return_inverse=True)
    weights = vectors[pairs % len(vectors)]
    part, norm, taps = (
        np.zeros(len(pairs), np.int64),
        np.zeros(len(pairs)),
        np.zeros((len(pairs), slots + 1), np.int64),
    )
    fit_all(functions[pairs // len(vectors)], weights, PARTS, covariance, part, norm, taps)

    fits = part[pair] >= 0
    gives, directly = (
        np.add.reduceat(which.astype(np.int64) << column, starts) for which in (fits, part[pair] == 0)
    )
    kept = fits & ~_outdone(cut, gives, directly, (vectors**2).sum(axis=1)[vector])[proposal]
    entry, pair = entry[kept], pair[kept]
    linear = PARTS[part, :LEAVES]
    reads = (weights | linear != 0) @ (1 << np.arange(LEAVES))
    weights, linear, taps = (values.astype(np.int8)[pair] for values in (weights, linear, taps))
    return Matches(
        node[entry], cuts[entry_cut[entry]], weights, linear, taps, norm[pair], reads[pair] & ~support[entry]
    )


def _proposals(functions: Ints, function: Ints, cut: Ints, slots: int, bound: int) -> tuple[Ints, Ints, Ints]:
    """Distinct weight vectors, and pairs of a cut and a vector to try on it, sorted by cut."""
    asked, which = np.unique(function, return_inverse=True)
    found = np.zeros((len(asked), PROPOSALS + 2, LEAVES), np.int64)
    propose_all(functions[asked], PARTS, slots, bound, found)
    sizes = functions[asked, 2]
    valid = np.count_nonzero(found, axis=2) > 0
    # All zeros stands for no rotation. Binary weights give any functions of few enough leaves.
    valid[:, -1] = sizes <= LINEAR_LEAVES
    valid[:, -2] = (1 << sizes <= slots) & (4**sizes // 3 <= bound)
    found[:, -2] = (np.arange(LEAVES) < sizes[:, None]) << np.arange(LEAVES)
    vectors, _, vector = unique_rows(found.reshape(-1, LEAVES).astype(np.int8))
    row, place = np.nonzero(valid[which])
    count = max(len(vectors), 1)
    pairs = np.unique(cut[row] * count + vector.reshape(valid.shape)[which[row], place])
    return vectors.astype(np.int64), pairs // count, pairs % count


def _outdone(cut: Ints, gives: Ints, directly: Ints, length: Ints) -> NDArray[np.bool_]:
    """The proposals for which another, no longer, gives the same nodes as directly. Of equals, one stays."""
    outdone = np.zeros(len(cut), np.bool_)

    def covers(a: Ints, b: Ints) -> NDArray[np.bool_]:
        missing = (gives[b] & ~gives[a]) | (directly[b] & ~directly[a])
        return (missing == 0) & (length[a] > 0) & (length[a] <= length[b])

    earlier = np.arange(len(cut))
    for distance in range(1, np.bincount(cut).max(initial=0)):
        earlier = earlier[earlier + distance < len(cut)]
        earlier = earlier[cut[earlier] == cut[earlier + distance]]
        forwards = covers(earlier, earlier + distance)
        outdone[earlier + distance] |= forwards
        outdone[earlier] |= covers(earlier + distance, earlier) & ~forwards
    return outdone
