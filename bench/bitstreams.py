"""A bitstream for each board. One in the cache is not built again, and keeps the minutes that it took."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.common import ROOT, table
from hwgen import api
from hwgen.flow.options import Goal

HEAD = [
    "Board",
    "Design",
    "LUTs",
    "Flip-flops",
    "DSPs",
    "Block RAMs",
    "Clock, MHz",
    "Routed, MHz",
    "Minutes",
]
# Board, degree, modulus and butterflies; and board and parameters.
CORES = [("icebreaker", 256, 12289, 1), ("ulx3s", 256, 8380417, 2)]
ENGINES = [("ecpix5", "torus4"), ("ecpix5", "torus8"), ("ecpix5", "torus16"), ("versa-ecp5-5g", "slots2")]


def _routed(folder: Path, board: str, design: str, goal: Goal | None = None) -> list[object]:
    report = api.synth(folder, board, goal=goal).report
    figures = (report[key] for key in ("luts", "flip_flops", "dsps", "brams", "clock_mhz", "fmax_mhz"))
    return [board, design.format_map(report), *figures, round(report["tool_minutes"])]


def _rows(folder: Path) -> Iterator[list[object]]:
    for board, *core in CORES:
        api.ntt(*core, folder / board)
        yield _routed(folder / board, board, "NTT: N = {degree}, q = {modulus}, P = {butterflies}")
    for board, params in ENGINES:
        api.compile(
            ROOT / "examples" / "threshold.mlir", folder / board, api.Options(board=board, params=params)
        )
        design = "engine: {params}, {multipliers} multipliers, batch of {engine[batch]}"
        yield _routed(folder / board, board, design, goal="throughput")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        table(HEAD, _rows(Path(scratch)), name="bitstreams.routed")
