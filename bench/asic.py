"""Area and timing in the OSU 0.18 um standard cells."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.common import ROOT, Skipped, table
from hwgen import api, tools
from hwgen.export.package import Manifest

CELLS = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")


def _rows(folder: Path) -> Iterator[list[object]]:
    def row(design: str) -> list[object]:
        report = api.asic(folder / "out", CELLS)
        bits = Manifest.open(folder / "out").ram_bits
        return [
            design,
            report["cells"],
            report["area"] / 1e6,
            sum(report["macros"].values()),
            round(sum(count * bits[name] for name, count in report["macros"].items()) / 1024),
            report["fmax_mhz"],
        ]

    api.compile(ROOT / "examples" / "distance.mlir", folder / "build", api.Options(params="toy"))
    for stages in (0, 3):
        api.export(folder / "build", folder / "out", what="circuit", stages=stages)
        yield row(f"circuit of distance.mlir, {stages} stages")
    api.ntt(256, 12289, 1, folder / "out")
    yield row("NTT: N = 256, q = 12289, P = 1")
    options = api.Options(params="torus4", goal="latency")
    engine = api.compile(ROOT / "examples" / "threshold.mlir", folder / "build", options)["engine"]
    api.export(folder / "build", folder / "out")
    yield row("engine: torus4, {multipliers} multipliers, batch of {batch}".format_map(engine))


def main() -> None:
    if not (CELLS.exists() and tools.OPENSTA.locate()):
        raise Skipped("this needs Debian's qflow-tech-osu018 and opensta")
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        head = ["Design", "Cells", "Area, mm^2", "RAM macros", "Their kbit", "MHz"]
        table(head, _rows(Path(scratch)), name="asic.cells")
