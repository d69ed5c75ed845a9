"""Checking and timing an NTT core's Verilog under cocotb."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hwgen.arch.poly.core import NttSize
from hwgen.export.verilog import to_verilog
from hwgen.rtl.poly import AxiStreamTop, NttCore
from hwgen.sim.runner import simulate

TOP = "hwgen_ntt"
_WORTH_OPTIMISING = 50_000


@dataclass(frozen=True)
class Timing:
    """Simulated, as `NttSize.period` and `NttSize.latency` are modelled."""

    cycles_per_transform: float
    latency: int


def verify_core(size: NttSize, sources: Mapping[str, str] | None = None, *, stalls: bool = True) -> Timing:
    """Run the core's bench on `sources`, by default freshly made. A wrong element raises `MismatchError`.

    Without `stalls`, it only checks and times transforms back to back.
    """
    only = None if stalls else "back_to_back"
    sources = sources or {f"{TOP}.v": to_verilog(AxiStreamTop(NttCore(size)), TOP)}
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        bench, long = "hwgen.sim.poly.core_bench", size.kernel_period > _WORTH_OPTIMISING
        simulate(
            sources, bench, top=TOP, settings=size.to_json(), workdir=Path(scratch), only=only, optimise=long
        )
        return Timing(**json.loads(Path(scratch, "timing.json").read_text(encoding="utf-8")))
