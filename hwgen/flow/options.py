"""What a user may choose when compiling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, get_args

from hwgen.errors import UsageError
from hwgen.ir.limits import Limits

StrPath = str | PathLike[str]
Goal = Literal["latency", "throughput"]
# As a board, this picks the parameters that are fastest in software.
CPU = "cpu"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the flag of the same name. `goal` is `--for`.

    `bind` maps an argument's index to an array or to a file. `ranges` maps an argument's index or name to
    its least and greatest value. For a circuit, `sources` are the files after the first, `includes` is `-I`,
    `defines` is `-D` and `parameters` is `-G`, whose values are numbers or Verilog text.
    """

    entry: str | None = None
    slots: int | None = None
    params: str | None = None
    board: StrPath | None = None
    multipliers: int | None = None
    bind: Mapping[int, Any] = field(default_factory=dict)
    shapes: Mapping[int, Sequence[int]] = field(default_factory=dict)
    ranges: Mapping[int | str, tuple[int, int]] = field(default_factory=dict)
    goal: Goal | None = None
    debug_assertions: bool = False
    sources: Sequence[StrPath] = ()
    includes: Sequence[StrPath] = ()
    defines: Mapping[str, int | str] = field(default_factory=dict)
    parameters: Mapping[str, int | str] = field(default_factory=dict)
    cycles: int | None = None
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        require_goal(self.goal)


def require_goal(goal: Goal | None) -> Goal | None:
    if goal not in (None, *get_args(Goal)):
        raise UsageError(f"there is no goal {goal!r}", hint="choose latency or throughput")
    return goal
