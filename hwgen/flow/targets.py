"""What a program is compiled for, and how long a rotation takes there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hwgen import boards
from hwgen.arch import SIMULATED, CycleModel, EngineSize, Resources, size_engine
from hwgen.errors import HwgenError
from hwgen.flow.options import CPU, Goal, StrPath
from hwgen.gates import Pace
from hwgen.tfhe import Params
from hwgen.tfhe.cpu_model import block_seconds, cpu_seconds

DEFAULT_BOARD = "ecpix5"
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

    def holding(self, candidates: Sequence[Params]) -> list[Params]:
        return [params for params in candidates if math.isfinite(self.rotation_seconds(params))]

    def rotation_seconds(self, params: Params) -> float:
        """In full batches; infinite where no engine for these parameters fits."""
        try:
            size = self.engine(params)
        except HwgenError:
            return math.inf
        if self.name == CPU:
            return cpu_seconds(params)
        return 1 / CycleModel(params, size, self.resources).gates_per_second()

    def pace(self, params: Params) -> Pace:
        rotation = self.rotation_seconds(params)
        if self.name == CPU or math.isinf(rotation):
            return lambda wires, sums: rotation + block_seconds(params, wires, sums)
        model = CycleModel(params, size := self.engine(params), self.resources)
        # A batch reads each wire once, beside the rotations of the batch before, and after its key switch.
        fixed = model.sum_cycles(0)
        share = (
            (model.sum_cycles(_TYPICAL_WIRES) - fixed) / _TYPICAL_WIRES / (model.gate_cycles() * size.batch)
        )
        return lambda wires, sums: (
            rotation * max(1.0, _SWITCHING + share * wires * max(1.0, size.batch / sums))
        )


def dram_boards() -> list[Target]:
    return [Target.of(name) for name, board in boards.BOARDS.items() if board.dram]
