"""Where each ciphertext lives in the engine's memory. A slot is reused after its wire's last reader."""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import compiler
from hwgen.ir.netlist import Netlist
from hwgen.schedule.graph import Plan

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Allocation:
    """`slot[vector, wire]` is below `count`. Input bit i of vector v is in slot v * input_bits + i."""

    slot: NDArray[np.int32]
    count: int


def readers(netlist: Netlist) -> NDArray[np.int32]:
    """How many terms read each wire. An output's term never gives its wire back."""
    terms = np.concatenate([netlist.gates.wire, netlist.outputs.wire])
    return np.bincount(terms, minlength=netlist.wires).astype(np.int32)


def allocate(netlist: Netlist, plan: Plan) -> Allocation:
    """Safe where batches write in order, each after it and all earlier ones have read."""
    inputs = netlist.signature.input_bits
    slot = np.empty((plan.vectors, netlist.wires), np.int32)
    slot[:, :inputs] = np.arange(plan.vectors * inputs).reshape(plan.vectors, inputs)
    count = _allocate(
        (plan.start, plan.vector, plan.gate),
        (netlist.gates.start, netlist.gates.wire, netlist.first_wire),
        np.tile(readers(netlist), (plan.vectors, 1)),
        slot,
        plan.vectors * inputs,
    )
    return Allocation(slot, count)


@compiler()
def _allocate(
    batches: tuple[Array, ...], gates: tuple[Array, ...], unread: Array, slot: Array, count: int
) -> int:
    batch_start, vectors, members = batches
    term_start, term_wire, first_wire = gates
    free = [np.int32(0) for _ in range(0)]
    for batch in range(len(batch_start) - 1):
        freed = [np.int32(0) for _ in range(0)]
        for member in range(batch_start[batch], batch_start[batch + 1]):
            vector, gate = vectors[member], members[member]
            for wire in range(first_wire[gate], first_wire[gate + 1]):
                if not free:
                    free.append(np.int32(count))
                    count += 1
                slot[vector, wire] = free.pop()
                if unread[vector, wire] == 0:
                    freed.append(slot[vector, wire])
            for wire in term_wire[term_start[gate] : term_start[gate + 1]]:
                unread[vector, wire] -= 1
                if unread[vector, wire] == 0:
                    freed.append(slot[vector, wire])
        free.extend(freed)
    return count
