"""Proves a netlist's ranges and failure rate from its arrays alone. It shares no code with the mapper."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import MismatchError
from hwgen.gates.proofs import bound_norms, bound_sums
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.netlist_eval import drivers
from hwgen.tfhe import Params, noise

_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Verdict:
    """`log2_failure` is the worst rotation's; `log2_program_failure` adds up all rotations and decryptions.

    `proved_ranges` counts the gates that claim a range. The others work modulo 2p by design.
    """

    log2_failure: float
    log2_program_failure: float
    gate_norms: NDArray[np.float64]
    output_norms: NDArray[np.float64]
    proved_ranges: int


def check(
    netlist: Netlist, params: Params, *, input_norm: float | None = None, correlated_inputs: bool = False
) -> Verdict:
    """Raises MismatchError on a gate or an output that is malformed, out of its range, or too noisy.

    Inputs have `input_norm`, by default the port norm. They are independent, unless `correlated_inputs`
    says to assume the worst of them, as for another program's results.
    """
    _check_structure(netlist, params)
    gates, outputs = _arrays(netlist.gates), _arrays(netlist.outputs)
    taps = np.ascontiguousarray(netlist.taps.reshape(-1, netlist.slots), np.int8)
    wires = (drivers(netlist), taps, np.ascontiguousarray(netlist.tap_offset, np.int8))

    longest = int(max(np.diff(sums[0]).max(initial=1) for sums in (gates, outputs)))

    spans = np.zeros(netlist.rotations, np.int8) if netlist.spans is None else netlist.spans
    row, low, high = bound_sums(gates, outputs, wires, spans, longest) if spans.any() else (-1, 0, 0)
    if row >= 0:
        claim = spans[row] - 1 if row < netlist.rotations else 1
        raise _fault(netlist, row, f"can be {low} to {high}, but must be 0 to {claim}")

    input_norm = params.port_norm if input_norm is None else input_norm
    covariance = np.array(noise.tap_covariance(params))
    norms = bound_norms(gates, outputs, wires, covariance, float(input_norm), correlated_inputs, longest)
    gate_norms, output_norms = norms[: netlist.rotations], norms[netlist.rotations :]
    for first, part, limit in (
        (0, gate_norms, params.max_norm),
        (len(gate_norms), output_norms, params.port_norm),
    ):
        if len(part) and part.max() > limit + _ROUNDING:
            message = f"has the noise of {part.max():.1f} taps, and the budget is {limit:g}"
            raise _fault(netlist, first + int(part.argmax()), message)

    worst = noise.log2_failure(params, float(gate_norms.max(initial=0)))
    # Norms are rounded up to whole taps, so that there are few to look at.
    counts = np.bincount(np.ceil(gate_norms - _ROUNDING).astype(np.int64))
    chances = [
        noise.log2_failure(params, norm) + math.log2(count) for norm, count in enumerate(counts) if count
    ]
    variance = max(1.0, output_norms.max(initial=0)) * noise.rotation_variance(params)
    chances.append(noise.log2_tail(1 / (4 * params.slots), variance) + math.log2(max(1, len(output_norms))))
    total = min(0.0, float(np.logaddexp2.reduce(chances)))
    return Verdict(worst, total, gate_norms, output_norms, int(np.count_nonzero(spans)))


def _arrays(sums: Sums) -> tuple[NDArray[Any], ...]:
    fields = ((sums.start, np.int64), (sums.wire, np.int32), (sums.weight, np.int8), (sums.offset, np.int8))
    return tuple(np.ascontiguousarray(array, kind) for array, kind in fields)


def _check_structure(netlist: Netlist, params: Params) -> None:
    inputs, first_wire = netlist.signature.input_bits, netlist.first_wire
    rules = {
        f"it has {netlist.slots} slots, and the parameters have {params.slots}": netlist.slots
        == params.slots,
        "its outputs do not match its signature": len(netlist.outputs) == netlist.signature.output_bits,
        "its sums' arrays disagree": _well_formed(netlist.gates) and _well_formed(netlist.outputs),
        "its wires' arrays disagree": (
            len(first_wire) == netlist.rotations + 1
            and (first_wire[0], first_wire[-1]) == (inputs, netlist.wires)
            and (np.diff(first_wire) >= 0).all()
            and netlist.taps.size == len(netlist.tap_offset) * netlist.slots
            and (netlist.spans is None or len(netlist.spans) == netlist.rotations)
        ),
        "an output reads a wire that does not exist": netlist.outputs.wire.max(initial=-1) < netlist.wires,
    }
    for fault, holds in rules.items():
        if not holds:
            raise MismatchError(f"the gate netlist is malformed: {fault}")
    rows = np.flatnonzero(np.diff(netlist.gates.start))
    if len(rows):
        early = np.maximum.reduceat(netlist.gates.wire, netlist.gates.start[rows]) >= first_wire[rows]
        if early.any():
            raise _fault(netlist, int(rows[early.argmax()]), "reads a wire that is not yet driven")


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
