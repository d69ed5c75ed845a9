"""The checker's proof for wide sums: every gate sees its digit, whatever the inputs, within its margin.

Write the sum T in the mixed radix that its gates' moduli give. By induction, each earlier gate's wires are
known functions of one digit of T. So a gate's phase is its own digit over its radix, plus for each lower
digit an error that can be listed for all its values, plus the rounding of the block's weights, which is
linear in values of known range. The total's worst case is the *bias*. The margin runs from the middle of
that interval to the nearest edge of the test polynomial, at any tap that the gate reads.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import MismatchError
from hwgen.gates.ladder_proofs import Rungs, Values, masks_of, require
from hwgen.ir.netlist import Netlist, spread
from hwgen.ir.wide import LARGEST_MODULUS, NO_SUM, TORUS, Wide, rung_weights
from hwgen.tfhe import Params, noise
from hwgen.tfhe.search import LOG2_FAILURE

Ints, Floats = NDArray[np.int64], NDArray[np.float64]


class Digits(NamedTuple):
    """For each gate of a sum: its bias and margin, and the variance of its phase before the switches.

    For each wire, the torus word that it holds for 1 if it is a bit, and else 0.
    """

    gates: NDArray[np.intp]
    bias: Floats
    margin: Floats
    variance: Floats
    log2_failure: Floats
    bit: Ints


class _Sum(NamedTuple):
    """Rows of `gates` are (modulus, table, constant word, terms, wires), and of `terms` (wire, weight).

    A term's wire counts the sum's own from 0, and its block's from -1 down. `wires` are taps and tap offsets.
    """

    values: Values
    row: Ints
    constant: int
    gates: NDArray[np.integer]
    terms: NDArray[np.integer]
    wires: NDArray[np.int8]


class _Proved(NamedTuple):
    """`bounds` has a row (bias, margin, variance, failure) for each gate."""

    bounds: Floats
    bit: Ints
    first_weights: NDArray[np.int8]


def prove(netlist: Netlist, wide: Wide, params: Params, rungs: Rungs) -> Digits:
    """Sums that are alike, as a convolution's are, are proved once."""
    gates = np.flatnonzero(wide.sum != NO_SUM)
    gates = gates[np.argsort(wide.sum[gates], kind="stable")]
    owner, sums = wide.sum[gates], netlist.gates.select(gates)
    first = np.searchsorted(owner, np.arange(len(wide.block) + 1))
    wire_start, wires = spread(netlist.first_wire, gates)
    wire_owner, local = np.full((2, netlist.wires), NO_SUM, np.int32)
    wire_owner[wires] = np.repeat(owner, np.diff(wire_start))
    local[wires] = np.arange(len(wires)) - wire_start[first[wire_owner[wires]]]
    reader = np.repeat(owner, np.diff(sums.start))
    terms = np.column_stack([local[sums.wire], sums.weight])
    for term in np.flatnonzero(wire_owner[sums.wire] != reader):
        places = np.flatnonzero(wide.blocks[wide.block[reader[term]]].wires == sums.wire[term])
        require(len(places), "a wide sum's gate reads a wire that is neither its sum's nor its block's")
        terms[term, 0] = ~places[0]
    words = wide.shift[gates] + sums.offset.astype(np.int64) * (TORUS // (2 * netlist.slots))
    fields = np.column_stack(
        [wide.modulus[gates], wide.table[gates], words, np.diff(sums.start), np.diff(wire_start)]
    )
    taps = np.column_stack([netlist.taps, netlist.tap_offset])[wires - netlist.inputs]
    require(
        np.abs(taps.astype(np.int16)).sum(axis=1) <= 2 * netlist.slots, "a wide sum's wire has too many taps"
    )

    prover, values = _Prover(wide, params, rungs), [rungs.values(block) for block in wide.blocks]
    proved: dict[tuple[int, int, int, bytes, bytes, bytes], _Proved] = {}
    bounds, bit = np.empty((len(gates), 4)), np.zeros(netlist.wires, np.int64)
    masks = masks_of(sums, rungs.masks)[first[:-1]]
    for index, (block, row, constant) in enumerate(
        zip(wide.block.tolist(), wide.row.tolist(), wide.constant.tolist(), strict=True)
    ):
        own, driven = (
            slice(first[index], first[index + 1]),
            slice(wire_start[first[index]], wire_start[first[index + 1]]),
        )
        arrays = fields[own], terms[sums.start[own.start] : sums.start[own.stop]], taps[driven]
        key = id(values[block]), row, constant, arrays[0].tobytes(), arrays[1].tobytes(), arrays[2].tobytes()
        if key not in proved:
            proved[key] = prover.prove(
                _Sum(values[block], wide.rows[row], constant, *arrays), netlist, gates[own]
            )
        bounds[own], bit[wires[driven]], weights = proved[key]
        masks[index : index + 1] += weights.astype(np.uint64) @ rungs.masks[wide.blocks[block].wires.ravel()]
    rotated = np.concatenate([masks[masks != 0], *rungs.rotated])
    require(
        len(np.unique(rotated)) == len(rotated),
        "two wide gates rotate the same ciphertext, and share their noise",
    )
    bias, margin, variance, failure = bounds.T
    return Digits(gates, bias, margin, variance, failure, bit)


class _Prover:
    def __init__(self, wide: Wide, params: Params, rungs: Rungs) -> None:
        self._params, self._tables = params, [np.array(table) for table in wide.tables]
        self._covariance, self._tap = noise.tap_covariance(params), noise.rotation_variance(params)
        self._switches = noise.key_switch_variance(params) + noise.modulus_switch_variance(params)
        # Only an insecure set's ordinary gates fail more often than the target.
        self._limit = max(LOG2_FAILURE, noise.log2_failure(params, params.max_norm))
        words = np.concatenate([[TORUS >> rungs.finest], *self._tables])
        exact = params.torus and not (words % max(1, TORUS // params.modulus)).any()
        # Rounding the words to residues moves a wire by half a residue for each word in it.
        self._slip = 0.0 if exact else 2 * params.slots / params.modulus

    def _block(self, each: _Sum, reader: Ints) -> tuple[Floats, Floats, Floats, NDArray[np.int8]]:
        """For each gate: the least and the most that the block's rounding adds, and the block's variance."""
        step, top, covariance = each.values
        rungs = covariance.shape[1]
        moduli, which = np.unique(each.gates[:, :1], return_inverse=True)
        digits, rests = rung_weights(each.row, moduli[:, None].astype(np.int64), step, rungs)
        weights = digits[which.ravel()].astype(np.float64)
        errors = (-rests / moduli[:, None])[which.ravel()] / 2.0 ** (step * rungs)
        for gate, (wire, weight) in zip(
            reader[each.terms[:, 0] < 0], each.terms[each.terms[:, 0] < 0], strict=True
        ):
            value, rung = divmod(~wire, rungs)
            weights[gate, value, rung] += weight
            errors[gate, value] += weight / 2.0 ** (step * (rung + 1))
        slip = np.abs(weights).sum(axis=(1, 2)) * self._slip + 1 / self._params.modulus
        by_value = weights.swapaxes(0, 1)
        variance = np.einsum("vgr,vgr->g", by_value @ covariance, by_value)
        return (
            np.minimum(errors, 0) @ top - slip,
            np.maximum(errors, 0) @ top + slip,
            variance,
            digits[0].ravel().copy(),
        )

    def prove(self, each: _Sum, netlist: Netlist, numbers: NDArray[np.intp]) -> _Proved:
        slots, count, (moduli, tables, words, term_counts, wire_counts) = (
            netlist.slots,
            len(each.gates),
            each.gates.T,
        )
        require(len(each.row) == len(each.values.top), "a wide sum's row does not match its block")
        require(
            (moduli > 1).all() and moduli.max() <= LARGEST_MODULUS and np.abs(each.row).max() < 2**62,
            "a wide sum is too large",
        )
        reader, driver = np.repeat(np.arange(count), term_counts), np.repeat(np.arange(count), wire_counts)
        lows, highs, variances, first_weights = self._block(each, reader)
        own = each.terms[:, 0] >= 0
        weights = np.zeros((count, len(driver)))
        np.add.at(weights, (reader[own], each.terms[own, 0]), each.terms[own, 1])
        driven = driver == np.arange(count)[:, None]
        require(np.diagonal((weights != 0) @ driven.T, -1), "a wide sum's gate does not read the one before")
        totals = (weights[:, None] * driven) @ each.wires[:, :-1]
        variances += (totals @ self._covariance * totals).sum(axis=(1, 2)) * self._tap
        slips = np.abs(weights).sum(axis=1) * self._slip

        ends = each.row.astype(object) * each.values.top
        least, most = (each.constant + int(ends[side].sum()) for side in (each.row < 0, each.row > 0))
        # Rows are places, and columns the values that the digit there can have.
        levels = np.cumsum(np.diff(moduli, prepend=0) != 0) - 1
        places = [1, *dict.fromkeys(moduli.tolist())]
        require(len(places) == levels[-1] + 2, "a wide sum's moduli do not rise")
        digits = np.empty((len(places) - 1, 2 * slots))
        for level, (place, modulus) in enumerate(itertools.pairwise(places)):
            require(
                modulus % place == 0 and modulus <= 2 * slots * place,
                "a wide sum's moduli are no mixed radix",
            )
            reach = min(most // place - least // place, modulus // place - 1)
            digits[level] = (
                (least // place % (modulus // place) + np.minimum(np.arange(2 * slots), reach))
                % (modulus // place)
                * float(place)
            )
        of_level = levels[driver] == np.arange(len(digits))[:, None]
        held, bit, bounds = (
            np.zeros((len(driver), 2 * slots)),
            np.zeros(len(driver), np.int64),
            np.empty((count, 4)),
        )
        for gate, (modulus, level) in enumerate(zip(moduli.tolist(), levels.tolist(), strict=True)):
            parts = (of_level[: level + 1] * weights[gate]) @ held + digits[: level + 1] / modulus
            errors = parts[:-1] - parts[:-1, :1]
            errors -= np.rint(errors)
            low = lows[gate] + errors.min(axis=1).sum() - slips[gate]
            high = highs[gate] + errors.max(axis=1).sum() + slips[gate]
            middle = (
                words[gate] / TORUS
                - each.constant % modulus / modulus
                + parts[:-1, 0].sum()
                + (low + high) / 2
            )
            wires, cells = each.wires[driven[gate]], self._tables[tables[gate]]
            at = (
                (parts[-1, :, None] + middle + (2 * np.arange(slots) + 1) / (4 * slots))
                % 1
                * (2 * len(cells))
            )
            margin = np.abs(at - np.rint(at))[:, wires[:, :-1].any(axis=0)].min(initial=0.5) / (
                2 * len(cells)
            )
            margin -= bool(self._params.degree % len(cells)) / (4 * self._params.degree)
            bias = (high - low) / 2
            bounds[gate] = (
                bias,
                margin,
                variances[gate],
                self._failure(bias, margin, variances[gate], netlist, numbers[gate]),
            )
            samples = np.concatenate([cells, -cells, cells])[at.astype(np.int64)]
            half = cells[0] * (len(cells) == 1)
            found = (wires[:, :-1] @ samples.T + (wires.sum(axis=1) + wires[:, -1])[:, None] * half) % TORUS
            held[driven[gate]] = found / TORUS
            bit[driven[gate]] = 2 * half * ((found == 0) | (found == 2 * half)).all(axis=1)
        return _Proved(bounds, bit, first_weights)

    def _failure(self, bias: float, margin: float, variance: float, netlist: Netlist, gate: int) -> float:
        failure = noise.log2_tail(margin - bias, self._switches + variance) if bias < margin else 0.0
        if failure <= self._limit:
            return failure
        if bias >= margin or noise.log2_tail(margin - bias, self._switches) > self._limit:
            fault = f"has a bias of {bias:.3g}, which leaves too little of its margin of {margin:.3g}"
        else:
            fault = (
                f"has the noise of {variance / self._tap:.3g} taps, and would fail once in 2^{-failure:.0f}"
            )
        location = netlist.sources[netlist.gate_source[gate]].location if netlist.sources else None
        raise MismatchError(f"the sum of gate {gate} {fault}", location)
