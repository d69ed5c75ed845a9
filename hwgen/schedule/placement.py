"""Where a program's ciphertexts lie in the engine's memory, above the keys."""

from dataclasses import dataclass, replace

import numpy as np

from hwgen.arch import EngineSize, Layout
from hwgen.arch.image import Region
from hwgen.compiled import Array
from hwgen.errors import HwgenError
from hwgen.ir.netlist import Netlist
from hwgen.schedule.graph import Plan
from hwgen.schedule.homes import allocate


class UnaddressableError(HwgenError):
    """Keys, instructions and live ciphertexts are more than the engine can address."""


@dataclass(frozen=True, eq=False)
class Placement:
    """A batch's short ciphertexts are at `switched`, its accumulators at `dumped`, and its wide sums at
    `summed`. The wires' homes start with the `inputs`, and the `outputs` come last.

    An array shares the homes. Each of its engines has the first three, `scratch_bytes` after the one before.
    """

    switched: int
    dumped: int
    summed: int
    home: Array
    inputs: Region
    outputs: Region
    scratch_bytes: int

    def of_engine(self, engine: int) -> "Placement":
        own = engine * self.scratch_bytes
        return replace(self, switched=self.switched + own, dumped=self.dumped + own, summed=self.summed + own)

    def address(self, vectors: Array | int, wires: Array) -> Array:
        return self.inputs.address + self.home[vectors, wires].astype(np.int64) * self.inputs.stride


def place(netlist: Netlist, plan: Plan, layout: Layout) -> Placement:
    params, size, allocation = layout.params, layout.size, allocate(netlist, plan)
    port_words = (params.n if netlist.short_key_ports else params.long_dimension) + 1
    port_stride = layout.short_bytes if netlist.short_key_ports else layout.long_bytes
    stride = max(layout.long_bytes, port_stride)

    switched = layout.keys_bytes
    dumped = switched + size.batch * layout.short_bytes
    summed = dumped + size.batch * layout.accumulator_bytes
    scratch = summed + (size.sum_lanes * layout.long_bytes if netlist.wide else 0) - switched
    homes = switched + size.copies * scratch
    inputs = Region(homes, plan.vectors * netlist.inputs, port_words, stride)
    outputs = Region(
        homes + allocation.count * stride, plan.vectors * len(netlist.outputs), port_words, port_stride
    )
    require_addressable(outputs.end, plan.vectors, size)
    return Placement(switched, dumped, summed, allocation.home, inputs, outputs, scratch)


def require_addressable(end: int, vectors: int, size: EngineSize) -> None:
    if end > (most := 1 << size.address_bits):
        raise UnaddressableError(
            f"the program needs {end / 2**30:.1f} GiB of the engine's memory, "
            f"which has addresses for {most >> 30:,}",
            hint="run fewer vectors at a time" if vectors > 1 else "run it on the CPU or a cluster",
        )
