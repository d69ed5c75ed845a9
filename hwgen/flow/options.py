"""What a user may choose when compiling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from hwgen.ir.limits import Limits

StrPath = str | PathLike[str]
# As a board, this picks the parameters that are fastest in software.
CPU = "cpu"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the flag of the same name. `bind` maps an argument's index to an array or to a file."""

    entry: str | None = None
    slots: int | None = None
    params: str | None = None
    board: StrPath | None = None
    multipliers: int | None = None
    bind: Mapping[int, Any] = field(default_factory=dict)
    shapes: Mapping[int, Sequence[int]] = field(default_factory=dict)
    debug_assertions: bool = False
    limits: Limits = field(default_factory=Limits)
