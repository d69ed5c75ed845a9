"""A bitstream for each board. A design in the cache takes no time."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.common import ROOT, table
from hwgen import api
from hwgen.arch.size import MAX_BATCH

HEAD = [
    "Board",
    "Design",
    "LUTs",
    "Flip-flops",
    "DSPs",
    "Block RAMs",
    "Clock, MHz",
    "Routed, MHz",
    "CPU minutes",
]
# Board, degree, modulus and butterflies; and board and parameters.
CORES = [("icebreaker", 256, 12289, 1), ("ulx3s", 256, 8380417, 2)]
ENGINES = [("ecpix5", "torus4"), ("ecpix5", "torus8"), ("ecpix5", "torus16"), ("versa-ecp5-5g", "slots2")]


def _routed(folder: Path, board: str, design: str, **limits: int) -> list[object]:
    before = sum(os.times()[:4])
    report = api.synth(folder, board, **limits).report
    figures = (report[key] for key in ("luts", "flip_flops", "dsps", "brams", "clock_mhz", "fmax_mhz"))
    return [board, design.format_map(report), *figures, (sum(os.times()[:4]) - before) / 60]


def _rows(folder: Path) -> Iterator[list[object]]:
    for board, *core in CORES:
        api.ntt(*core, folder / board)
        yield _routed(folder / board, board, "NTT: N = {degree}, q = {modulus}, P = {butterflies}")
    for board, params in ENGINES:
        api.compile(
            ROOT / "examples" / "threshold.mlir", folder / board, api.Options(board=board, params=params)
        )
        design = "engine: {params}, {multipliers} multipliers, batch of {engine[batch]}"
        yield _routed(folder / board, board, design, batch=MAX_BATCH)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        table(HEAD, _rows(Path(scratch)))
