"""Ports that tfhe-rs can write and read.

Its bit is 1/4 of the modulus, which at 4 slots is the value 2 and cannot be halved; and in its default
set it is under the short key, which cannot be added to a long wire. One rotation mends both.
"""

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import Location
from hwgen.gates.checker import Verdict, check
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.values import secret_bits
from hwgen.ir.wide import NO_SUM, Block, Wide
from hwgen.ir.words import Source
from hwgen.tfhe import Params, noise


def adapt_ports(netlist: Netlist, verdict: Verdict, params: Params) -> tuple[Netlist, Verdict]:
    """The same function for the ports of `params`, with the failure rates that it then has."""
    scale = params.slots // 2
    if not params.from_tfhe_rs or (scale == 1 and not params.short_key_ports):
        return netlist, verdict
    foreign = secret_bits(netlist.signature.inputs) | params.short_key_ports
    adapted = dataclasses.replace(refreshing_inputs(netlist, foreign), short_key_ports=params.short_key_ports)
    verdict = check(adapted, params)

    # The noisiest input is an earlier result, which was scaled up to tfhe-rs's bit on its way out.
    switches = scale**2 if params.short_key_ports else 1
    entering = noise.log2_failure(params, scale**2 * params.port_norm, key_switches=switches)
    variance = params.port_norm * noise.rotation_variance(params) + noise.key_switch_variance(params)
    leaving = noise.log2_tail(1 / (4 * params.slots), variance)
    counts = (entering, adapted.rotations - netlist.rotations), (leaving, len(netlist.outputs))
    chances = [verdict.log2_program_failure, *(each + math.log2(count) for each, count in counts if count)]
    return adapted, dataclasses.replace(
        verdict,
        log2_failure=max(verdict.log2_failure, entering),
        log2_program_failure=min(0.0, float(np.logaddexp2.reduce(chances))),
    )


def refreshing_inputs(netlist: Netlist, chosen: NDArray[np.bool_]) -> Netlist:
    """The same function, with a gate of its own after each chosen input bit that is read.

    That gate gives 0 for 0, and 1 for any value from 1 to the number of slots.
    """
    inputs, gates = netlist.inputs, netlist.gates
    read = np.concatenate([gates.wire, netlist.outputs.wire])
    refreshed = np.intersect1d(np.flatnonzero(chosen), read[read < inputs])
    added = len(refreshed)
    renamed = np.arange(netlist.wires, dtype=np.int32)
    renamed[inputs:] += added
    renamed[refreshed] = inputs + np.arange(added)
    first = Sums.copies(refreshed)
    taps = np.zeros((added, netlist.slots), np.int8)
    taps[:, -1] = -1
    file = netlist.sources[0].location.file if netlist.sources else ""
    return dataclasses.replace(
        netlist,
        gates=Sums(
            np.concatenate([first.start[:-1], gates.start + added]),
            np.concatenate([first.wire, renamed[gates.wire]]),
            np.concatenate([first.weight, gates.weight]),
            np.concatenate([first.offset, gates.offset]),
        ),
        first_wire=np.concatenate([renamed[refreshed], netlist.first_wire + added]),
        taps=np.concatenate([taps, netlist.taps]),
        tap_offset=np.concatenate([np.ones(added, np.int8), netlist.tap_offset]),
        outputs=dataclasses.replace(netlist.outputs, wire=renamed[netlist.outputs.wire]),
        gate_source=np.pad(netlist.gate_source, (added, 0), constant_values=len(netlist.sources)),
        sources=(*netlist.sources, Source("input", Location(file))),
        spans=None if netlist.spans is None else np.pad(netlist.spans, (added, 0)),
        wide=netlist.wide and _after_more_gates(netlist.wide, added, renamed),
    )


def _after_more_gates(wide: Wide, added: int, renamed: NDArray[np.int32]) -> Wide:
    fills = {"table": 0, "shift": 0, "sum": NO_SUM, "modulus": 1}
    longer = {
        name: np.pad(getattr(wide, name), (added, 0), constant_values=fill) for name, fill in fills.items()
    }
    blocks = tuple(Block(step, renamed[wires]) for step, wires in wide.blocks)
    return dataclasses.replace(wide, blocks=blocks, **longer)
