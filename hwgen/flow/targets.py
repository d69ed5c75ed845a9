"""What a program is compiled for, and how long it takes there."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from hwgen import boards
from hwgen.arch import SIMULATED, CycleModel, EngineSize, Resources, size_engine
from hwgen.errors import HwgenError
from hwgen.flow.options import CPU, Goal, StrPath
from hwgen.gates import Pace
from hwgen.ir.netlist import Netlist
from hwgen.ir.netlist_eval import levels
from hwgen.schedule.graph import plan
from hwgen.schedule.image import model_cycles
from hwgen.tfhe import Params
from hwgen.tfhe.cpu_model import block_seconds, cpu_seconds

DEFAULT_BOARD = "ecpix5"
# With no goal, the engine's batch is no larger than so many vectors of the program can fill.
VECTORS_AT_ONCE = 8
_TYPICAL_WIRES = 1000
# About how much of a batch's time the engine's sequencer spends on other things than wide sums.
_SWITCHING = 0.5


@dataclass(frozen=True)
class Target:
    """Without a board, the engine is sized for simulation: the largest ECP5, on a fast memory."""

    name: str | None
    resources: Resources
    multipliers: int | None = None
    goal: Goal | None = None

    @classmethod
    def of(cls, board: StrPath | None, multipliers: int | None = None, goal: Goal | None = None) -> "Target":
        if board is None or board == CPU:
            return cls(None if board is None else CPU, SIMULATED, multipliers, goal)
        found = boards.find(str(board))
        return cls(found.name, found.resources, multipliers, goal)

    def engine(self, params: Params, parallelism: int | None = None) -> EngineSize:
        return size_engine(params, self.resources, self.multipliers, parallelism, self.goal or "throughput")

    def engine_for(self, netlist: Netlist, params: Params) -> EngineSize:
        if self.goal == "throughput":
            return self.engine(params)
        widest = int(np.bincount(levels(netlist)).max(initial=1))
        return self.engine(params, widest * (1 if self.goal == "latency" else VECTORS_AT_ONCE))

    def holding(self, candidates: Sequence[Params]) -> list[Params]:
        def fits(params: Params) -> bool:
            with suppress(HwgenError):
                # Sizing for one gate at a time tries the fewest engines.
                return bool(replace(self, goal="latency").engine(params, 1))
            return False

        return list(filter(fits, candidates))

    def pace(self, params: Params, size: EngineSize | None = None) -> Pace:
        """In full batches, by default on the largest engine that fits."""
        if self.name == CPU:
            return lambda wires, sums: cpu_seconds(params) + block_seconds(params, wires, sums)
        size = size or replace(self, goal=None).engine(params)
        model, batch = CycleModel(params, size, self.resources), size.batch
        rotation = 1 / model.gates_per_second()
        # A batch reads each wire once, while the batch before rotates.
        each = (model.sum_cycles(_TYPICAL_WIRES) - model.sum_cycles(0)) / _TYPICAL_WIRES
        share = each / model.level_cycles(size.width)
        return lambda wires, sums: rotation * max(1.0, _SWITCHING + share * wires * max(1.0, batch / sums))

    def seconds(self, netlist: Netlist, params: Params, size: EngineSize) -> float:
        """For one vector alone, on the engine."""
        cycles = model_cycles(netlist, plan(netlist, 1, size.width), params, size, self.resources)
        return cycles / self.resources.clock_mhz / 1e6

    def seconds_in_bulk(self, netlist: Netlist, params: Params, size: EngineSize | None = None) -> float:
        """For each of many vectors."""
        pace = self.pace(params, size)
        total = netlist.rotations * pace(0, 1)
        if wide := netlist.wide:
            gates, sums = np.bincount(wide.blocks_of() + 1)[1:], np.bincount(wide.block)
            for block, count, sharing in zip(wide.blocks, gates.tolist(), sums.tolist(), strict=True):
                total += count * (pace(block.wires.size, sharing) - pace(0, 1))
        return total


def dram_boards() -> list[Target]:
    return [Target.of(name) for name, board in boards.BOARDS.items() if board.dram]
