"""Each ciphertext's home in the engine's memory. A home is reused after its wire's last reader."""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.compiled import Array, compiler
from hwgen.ir.netlist import Netlist
from hwgen.schedule.graph import Plan


@dataclass(frozen=True, eq=False)
class Allocation:
    """`home[vector, wire]` is below `count`. Input i of vector v has the home v * inputs + i."""

    home: NDArray[np.int32]
    count: int


def allocate(netlist: Netlist, plan: Plan) -> Allocation:
    """Safe where batches write in order, each after it and all earlier ones have read.

    A block of a wide sum counts as one reader of its wires, which is done when its last gate is. An output
    never gives its wires back.
    """
    inputs, wide = netlist.inputs, netlist.wide
    home = np.empty((plan.vectors, netlist.wires), np.int32)
    home[:, :inputs] = np.arange(plan.vectors * inputs).reshape(plan.vectors, inputs)
    blocks = [block.wires.ravel() for block in wide.blocks] if wide else []
    block_wire = np.concatenate([np.zeros(0, np.int32), *blocks])
    block_of = wide.blocks_of() if wide else np.full(netlist.rotations, -1, np.int32)

    def for_each_vector(things: Array, count: int) -> Array:
        return np.tile(np.bincount(things, minlength=count).astype(np.int32), (plan.vectors, 1))

    count = _allocate(
        (plan.start, plan.vector, plan.gate),
        (netlist.gates.start, netlist.gates.wire, netlist.first_wire),
        (block_of, np.cumsum([0, *map(len, blocks)]), block_wire),
        for_each_vector(
            np.concatenate([netlist.gates.wire, netlist.outputs.wire, block_wire]), netlist.wires
        ),
        for_each_vector(block_of[block_of >= 0], len(blocks)),
        home,
        plan.vectors * inputs,
    )
    return Allocation(home, count)


@compiler()
def _allocate(
    batches: tuple[Array, ...],
    gates: tuple[Array, ...],
    blocks: tuple[Array, ...],
    unread: Array,
    gates_left: Array,
    home: Array,
    count: int,
) -> int:
    batch_start, vectors, members = batches
    term_start, term_wire, first_wire = gates
    block_of, block_start, block_wire = blocks
    free = [np.int32(0) for _ in range(0)]
    for batch in range(len(batch_start) - 1):
        freed = [np.int32(0) for _ in range(0)]
        for member in range(batch_start[batch], batch_start[batch + 1]):
            vector, gate = vectors[member], members[member]
            for wire in range(first_wire[gate], first_wire[gate + 1]):
                if not free:
                    free.append(np.int32(count))
                    count += 1
                home[vector, wire] = free.pop()
                if unread[vector, wire] == 0:
                    freed.append(home[vector, wire])
            _read(term_wire[term_start[gate] : term_start[gate + 1]], unread[vector], home[vector], freed)
            block = block_of[gate]
            if block >= 0:
                gates_left[vector, block] -= 1
                if gates_left[vector, block] == 0:
                    wires = block_wire[block_start[block] : block_start[block + 1]]
                    _read(wires, unread[vector], home[vector], freed)
        free.extend(freed)
    return count


@compiler()
def _read(wires: Array, unread: Array, home: Array, freed: list[int]) -> None:
    for wire in wires:
        unread[wire] -= 1
        if unread[wire] == 0:
            freed.append(home[wire])
