"""Every way to compute each node: as taps of a gate on one of the cuts, plus a linear part.

The work goes by cut, not by node. Each function of a cut proposes weights, and each proposal is tried on
all functions of the cut. That is how an adder is found in flat logic: its carry's sum also gives its sum.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit, typed, types
from numpy.typing import NDArray

from hwgen.gates.logic.cuts import enumerate_cuts, inside_xors
from hwgen.gates.logic.weights import LEAVES, Ints, find_weights, fit, linear_parts
from hwgen.gates.logic.windows import CONE, Network, decided, possible_values

# Cuts kept for each node, by size. Few wide cuts fit few slots.
_QUOTA = {
    2: (0, 0, 3, 8, 4, 0, 0),
    4: (0, 0, 3, 10, 12, 4, 0),
    8: (0, 0, 3, 8, 12, 12, 6),
    16: (0, 0, 3, 8, 12, 12, 10),
}
_PROPOSALS = 4
_LINEAR_LEAVES = 4
_PARTS = linear_parts()
_KEY = types.UniTuple(types.int64, 3)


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


def find_matches(net: Network, covariance: NDArray[np.float64], budget: float) -> Matches:
    slots = len(covariance)
    hidden = inside_xors(net.fanins, net.fanouts)
    cuts = enumerate_cuts(net.fanins, net.inputs, net.fanouts, hidden, np.array(_QUOTA[slots]))
    cuts[hidden, 2:] = 0
    cuts = cuts[:, 1:, :LEAVES].reshape(-1, LEAVES)
    cuts = unique_rows(cuts[cuts[:, 0] > 0])[0]
    found, fits, norms = _match_cuts(net, cuts, _PARTS, covariance, int(min(budget, 8 * slots)))
    node, cut, chosen, foreign = found.reshape(-1, 4).T
    fits = fits.reshape(-1, 2 * LEAVES + slots + 1).astype(np.int8)[chosen]
    weights, linear, taps = np.split(fits, [LEAVES, 2 * LEAVES], axis=1)
    return Matches(node, cuts[cut], weights, linear, taps, norms[chosen], foreign)


def unique_rows(rows: NDArray[Any]) -> tuple[NDArray[Any], Ints, Ints]:
    """The distinct rows, where each first stands, and which of them each row is."""
    rows = np.ascontiguousarray(rows)
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], first, inverse


@njit(cache=True, nogil=True)
def _code(weights: Ints) -> int:
    code = 0
    for i in range(LEAVES):
        code |= (weights[i] & 63) << 6 * i
    return code


@njit(cache=True, nogil=True)
def _propose(table: int, care: int, size: int, parts: Ints, slots: int, bound: int, codes: list[int]) -> None:
    """Append the weights that suit a function, and then -1."""
    found = np.zeros((_PROPOSALS, LEAVES), np.int64)
    start = len(codes)
    for linear in parts:
        terms = linear[LEAVES]
        if terms and (size > _LINEAR_LEAVES or terms > 2 or (size == _LINEAR_LEAVES and len(codes) > start)):
            break
        if linear[LEAVES + 1] <= size:
            wanted = found[: 1 if terms else _PROPOSALS]
            for i in range(find_weights(table, care, size, linear, slots, bound, wanted)):
                codes.append(_code(found[i]))
                if terms:
                    bound = min(bound, (found[i] * found[i]).sum())
    codes.append(-1)


@njit(cache=True, nogil=True)
def _is_outdone(merits: Ints, proposal: int) -> bool:
    """Whether other weights, no longer, give the same nodes as directly. Ties go to the first."""
    gives, directly, length = merits[proposal, 0], merits[proposal, 1], merits[proposal, 2]
    for other in range(len(merits)):
        if gives & ~merits[other, 0] or directly & ~merits[other, 1] or not 0 < merits[other, 2] <= length:
            continue
        if (
            other < proposal
            or merits[other, 0] != gives
            or merits[other, 1] != directly
            or merits[other, 2] < length
        ):
            return True
    return False


@njit(cache=True, nogil=True)
def _match_cuts(
    net: Network, cuts: NDArray[np.int32], parts: Ints, covariance: NDArray[np.float64], bound: int
) -> tuple[Ints, Ints, NDArray[np.float64]]:
    """Flat tables: matches as (node, cut, fit, foreign), fits as (w, r, taps), and the fits' norms."""
    slots = len(covariance)
    # Few functions recur many times. Keys are a table, its care set, and its size alone or with weights.
    known = typed.Dict.empty(_KEY, types.int64)
    codes, matches, fits, norms = [0][:0], [0][:0], [0][:0], [0.0][:0]
    direct, stride = [0][:0], 2 * LEAVES + slots + 1
    cone = np.zeros((CONE, 4), np.int64)
    leaves, weights = np.zeros(LEAVES, np.int64), np.zeros(LEAVES, np.int64)
    taps = np.zeros(slots + 1, np.int64)
    short_parts = parts[: np.searchsorted(parts[:, LEAVES], 3)]
    for cut in range(len(cuts)):
        size = 0
        for i in range(LEAVES):
            leaves[i] = cuts[cut, i]
            size += leaves[i] > 0
        care = possible_values(net, leaves, size)
        # A node that is used only inside the cone is left to smaller cuts.
        rows = [row for row in range(size, decided(net, leaves, size, cone)) if cone[row, 3] or size <= 2]
        proposals = [0] if size <= _LINEAR_LEAVES else [0][:0]
        if len(rows) > 1 and 1 << size <= slots and 4**size // 3 <= bound:
            weights[:] = 0
            for i in range(size):
                weights[i] = 1 << i
            proposals.append(_code(weights))
        for row in rows:
            if cone[row, 2] == (1 << size) - 1:
                key = (cone[row, 1] & care, care, -size)
                if key not in known:
                    known[key] = len(codes)
                    _propose(key[0], care, size, parts, slots, bound, codes)
                at = known[key]
                while codes[at] >= 0:
                    if codes[at] not in proposals:
                        proposals.append(codes[at])
                    at += 1

        # For each proposal: the rows that it gives, those that need no linear part, and its length.
        count = len(proposals)
        chosen = np.full((count, len(rows)), -1)
        merits = np.zeros((count, 3), np.int64)
        for proposal, code in enumerate(proposals):
            for i in range(LEAVES):
                weights[i] = ((code >> 6 * i & 63) ^ 32) - 32
                merits[proposal, 2] += weights[i] * weights[i]
            for column, row in enumerate(rows):
                key = (cone[row, 1] & care, care, code << 3 | size)
                if key not in known:
                    part, norm = fit(
                        key[0], care, size, weights, short_parts if code else parts, covariance, taps
                    )
                    known[key] = len(norms) if part >= 0 and (norm or not code) else -1
                    if known[key] >= 0:
                        norms.append(norm)
                        for i in range(stride):
                            fits.append(
                                weights[i]
                                if i < LEAVES
                                else parts[part, i - LEAVES]
                                if i < 2 * LEAVES
                                else taps[i - 2 * LEAVES]
                            )
                        direct.append(int(part == 0))
                chosen[proposal, column] = found = known[key]
                if found >= 0:
                    merits[proposal, 0] |= 1 << column
                    merits[proposal, 1] |= direct[found] << column

        for proposal in range(count):
            if _is_outdone(merits, proposal):
                continue
            for column, row in enumerate(rows):
                at, foreign = chosen[proposal, column] * stride, 0
                if at >= 0:
                    for i in range(size):
                        if fits[at + i] or fits[at + LEAVES + i]:
                            foreign |= 1 << i & ~cone[row, 2]
                    for value in (cone[row, 0], cut, chosen[proposal, column], foreign):
                        matches.append(value)
    return np.array(matches), np.array(fits), np.array(norms)
