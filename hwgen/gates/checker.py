"""Proves a netlist's ranges and failure rate from its arrays alone. It shares no code with the mapper."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import Array
from hwgen.errors import MismatchError
from hwgen.gates import digit_proofs
from hwgen.gates.digit_proofs import Digits
from hwgen.gates.ladder_proofs import Rungs, require
from hwgen.gates.proofs import bound_norms, bound_sums
from hwgen.ir.netlist import Netlist, Sums, plain_table
from hwgen.ir.netlist_eval import drivers
from hwgen.ir.wide import NO_SUM, TORUS, Wide
from hwgen.tfhe import Params, noise

_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Verdict:
    """`log2_failure` is the worst rotation's; `log2_program_failure` adds up all rotations and decryptions.

    `proved_ranges` counts the ordinary gates that claim a range. The others work modulo 2p by design.
    The gates of wide sums have their bounds in `digits`, and 0 in `gate_norms`.
    """

    log2_failure: float
    log2_program_failure: float
    gate_norms: NDArray[np.float64]
    output_norms: NDArray[np.float64]
    proved_ranges: int
    digits: Digits | None = None


def check(
    netlist: Netlist, params: Params, *, input_norm: float | None = None, correlated_inputs: bool = False
) -> Verdict:
    """Raises MismatchError on a gate or an output that is malformed, out of its range, biased or too noisy.

    Input bits have `input_norm`, by default the port norm. They are independent, unless `correlated_inputs`
    says to assume the worst of them, as for another program's results. Rungs are fresh.
    """
    _check_structure(netlist, params)
    spans = np.zeros(netlist.rotations, np.int8) if netlist.spans is None else netlist.spans
    ordinary, driver, digits = netlist.gates, drivers(netlist), None
    in_slots, bits_driver = (ordinary, netlist.outputs), driver
    if wide := netlist.wide:
        rungs = Rungs(netlist, wide, params)
        digits = digit_proofs.prove(netlist, wide, params, rungs)
        ordinary = _without(ordinary, wide.sum != NO_SUM)
        in_slots = _in_slots(netlist, wide, ordinary, digits, rungs, spans)
        # A bit of a wide sum is known to be a bit, and no more, as an input is.
        bits_driver = np.where(digits.bit > 0, -1, driver).astype(np.int32)
    taps = np.ascontiguousarray(netlist.taps.reshape(-1, netlist.slots), np.int8)
    wires = taps, np.ascontiguousarray(netlist.tap_offset, np.int8)
    longest = int(max(np.diff(sums.start).max(initial=1) for sums in in_slots))

    if spans.any():
        gates, outputs = map(_arrays, in_slots)
        row, low, high = bound_sums(gates, outputs, (bits_driver, *wires), spans, longest)
        if row >= 0:
            claim = spans[row] - 1 if row < netlist.rotations else 1
            raise _fault(netlist, row, f"can be {low} to {high}, but must be 0 to {claim}")

    apart = (netlist.table > 0) | (wide.sum != NO_SUM if wide else False)
    model = (
        np.array(noise.tap_covariance(params)),
        float(params.port_norm if input_norm is None else input_norm),
    )
    norms = bound_norms(
        _arrays(ordinary),
        _arrays(netlist.outputs),
        (driver, *wires),
        apart,
        *model,
        correlated_inputs,
        longest,
    )
    gate_norms, output_norms = norms[: netlist.rotations], norms[netlist.rotations :]
    # A wide sum's bits are given as they are read. Another program can take them after one rotation each.
    limits = params.max_norm, params.max_norm if wide else params.port_norm
    for first, part, limit in zip((0, len(gate_norms)), (gate_norms, output_norms), limits, strict=True):
        if len(part) and part.max() > limit + _ROUNDING:
            message = f"has the noise of {part.max():.1f} taps, and the budget is {limit:g}"
            raise _fault(netlist, first + int(part.argmax()), message)
    rates = _failure_rates(params, gate_norms, output_norms, digits)
    return Verdict(*rates, gate_norms, output_norms, int(np.count_nonzero(spans)), digits)


def _failure_rates(
    params: Params, gates: Array, outputs: Array, digits: Digits | None
) -> tuple[float, float]:
    worst = noise.log2_failure(params, float(gates.max(initial=0)))
    # Norms are rounded up to whole taps, so that there are few to look at.
    counts = np.bincount(
        np.ceil((np.delete(gates, digits.gates) if digits else gates) - _ROUNDING).astype(np.int64)
    )
    chances = [
        noise.log2_failure(params, norm) + math.log2(counts[norm]) for norm in np.flatnonzero(counts).tolist()
    ]
    variance = max(1.0, outputs.max(initial=0)) * noise.rotation_variance(params)
    chances.append(noise.log2_tail(1 / (4 * params.slots), variance) + math.log2(max(1, len(outputs))))
    if digits:
        worst = max(worst, float(digits.log2_failure.max()))
        chances.append(float(np.logaddexp2.reduce(digits.log2_failure)))
    return worst, min(0.0, float(np.logaddexp2.reduce(chances)))


def _without(sums: Sums, emptied: NDArray[np.bool_]) -> Sums:
    counts = np.diff(sums.start)
    kept = np.repeat(~emptied, counts)
    return Sums(np.append(0, np.cumsum(counts * ~emptied)), sums.wire[kept], sums.weight[kept], sums.offset)


def _in_slots(
    netlist: Netlist, wide: Wide, gates: Sums, digits: Digits, rungs: Rungs, spans: Array
) -> tuple[Sums, Sums]:
    """The ordinary gates' sums and the outputs', with weights as if every wire's 1 were one slot."""
    unit, bits = TORUS // (2 * netlist.slots), netlist.signature.input_bits
    plain = (wide.table == 0) & (wide.sum == NO_SUM)
    ones = np.concatenate([np.arange(netlist.inputs) < bits, np.repeat(plain, np.diff(netlist.first_wire))])
    one, found = ones * unit + digits.bit, []
    for sums in (gates, netlist.outputs):
        weight, rest = np.divmod(sums.weight * one[sums.wire], unit)
        require(
            (one[sums.wire] > 0) & (rest == 0) & (np.abs(weight) < 1 << 15),
            "an ordinary sum reads a wire that is not whole slots",
        )
        found.append(replace(sums, weight=weight.astype(np.int16)))
    strides = np.repeat(rungs.stride, np.diff(gates.start))
    aligned = not (found[0].weight % strides).any() and not (gates.offset % rungs.stride).any()
    require(aligned and (spans <= rungs.span)[~plain].all(), "a gate that widens can see what is not a digit")
    return found[0], found[1]


def _arrays(sums: Sums) -> tuple[Array, ...]:
    fields = ((sums.start, np.int64), (sums.wire, np.int32), (sums.weight, np.int16), (sums.offset, np.int8))
    return tuple(np.ascontiguousarray(array, kind) for array, kind in fields)


def _check_structure(netlist: Netlist, params: Params) -> None:
    first_wire = netlist.first_wire
    require(
        netlist.slots == params.slots, f"it has {netlist.slots} slots, and the parameters have {params.slots}"
    )
    require(len(netlist.outputs) == netlist.signature.output_bits, "its outputs do not match its signature")
    require(_well_formed(netlist.gates) and _well_formed(netlist.outputs), "its sums' arrays disagree")
    require(
        len(first_wire) == netlist.rotations + 1
        and (first_wire[0], first_wire[-1]) == (netlist.inputs, netlist.wires)
        and (np.diff(first_wire) >= 0).all()
        and netlist.taps.size == len(netlist.tap_offset) * netlist.slots
        and (netlist.spans is None or len(netlist.spans) == netlist.rotations),
        "its wires' arrays disagree",
    )
    require(
        netlist.outputs.wire.max(initial=-1) < netlist.wires, "an output reads a wire that does not exist"
    )
    rows = np.flatnonzero(np.diff(netlist.gates.start))
    last = np.maximum.reduceat(netlist.gates.wire, netlist.gates.start[rows]) if len(rows) else rows
    if wide := netlist.wide:
        require(
            _wide_well_formed(netlist, wide) and not params.from_tfhe_rs, "its wide sums' arrays disagree"
        )
        in_blocks = np.array([block.wires.max() for block in wide.blocks])[wide.block]
        rows, last = np.append(rows, wide.first_gates()), np.append(last, in_blocks)
    if (early := last >= first_wire[rows]).any():
        raise _fault(netlist, int(rows[early.argmax()]), "reads a wire that is not yet driven")


def _wide_well_formed(netlist: Netlist, wide: Wide) -> bool:
    indices = (wide.table, wide.tables), (wide.block, wide.blocks), (wide.row, wide.rows)
    return (
        {len(each) for each in (wide.table, wide.shift, wide.sum, wide.modulus)} == {netlist.rotations}
        and len(wide.block) == len(wide.row) == len(wide.constant) > 0
        and np.array_equal(np.union1d(wide.sum, NO_SUM), np.arange(NO_SUM, len(wide.block)))
        and all(0 <= index.min() <= index.max() < len(listed) for index, listed in indices)
        and all(block.wires.size and block.wires.min() >= 0 for block in wide.blocks)
        and wide.tables[0] == plain_table(netlist.slots)
        and all(0 < len(table) <= netlist.slots for table in wide.tables)
    )


def _well_formed(sums: Sums) -> bool:
    return bool(
        len(sums.start) == len(sums) + 1
        and (sums.start[0], sums.start[-1], len(sums.weight)) == (0, len(sums.wire), len(sums.wire))
        and (np.diff(sums.start) >= 0).all()
        and sums.wire.min(initial=0) >= 0
    )


def _fault(netlist: Netlist, row: int, message: str) -> MismatchError:
    """Rows count the gates, then the outputs."""
    if row >= netlist.rotations:
        return MismatchError(f"output bit {row - netlist.rotations} {message}")
    location = netlist.sources[netlist.gate_source[row]].location if netlist.sources else None
    return MismatchError(f"the sum of gate {row} {message}", location)
