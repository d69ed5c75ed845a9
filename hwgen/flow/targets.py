"""What a program is compiled for, and how long a rotation takes there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hwgen import boards
from hwgen.arch import SIMULATED, CycleModel, EngineSize, Resources, size_engine
from hwgen.errors import HwgenError
from hwgen.flow.options import CPU, StrPath
from hwgen.tfhe import Params
from hwgen.tfhe.cpu_model import cpu_seconds

DEFAULT_BOARD = "ecpix5"


@dataclass(frozen=True)
class Target:
    """Without a board, the engine is sized for simulation: the largest ECP5, on a fast memory."""

    name: str | None
    resources: Resources
    multipliers: int | None = None

    @classmethod
    def of(cls, board: StrPath | None, multipliers: int | None = None) -> "Target":
        if board is None or board == CPU:
            return cls(None if board is None else CPU, SIMULATED, multipliers)
        found = boards.find(str(board))
        return cls(found.name, found.resources, multipliers)

    def engine(self, params: Params, parallelism: int | None = None) -> EngineSize:
        return size_engine(params, self.resources, self.multipliers, parallelism)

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


def dram_boards() -> list[Target]:
    return [Target.of(name) for name, board in boards.BOARDS.items() if board.dram]
