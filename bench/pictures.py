"""The manual's pictures: the engine, a network's rotations by layer, and time against peers."""

import tempfile
from collections import Counter
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bench import manual, networks
from bench.common import ROOT
from hwgen import api, boards, tfhe
from hwgen.arch import size_engine
from hwgen.flow.folder.build import Build

DOCS = ROOT / "docs"
OURS, THEIRS, BOARD = "#1f6fb2", "#9a9a9a", "#e08a1e"


def _save(figure: Figure, name: str) -> None:
    """Text stays text, and the same figures give the same bytes."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(DOCS / "pictures" / f"{name}.svg", metadata=blank)
    print(f"wrote docs/pictures/{name}.svg")


def _engine() -> Figure:
    params = tfhe.named("torus4")
    size = size_engine(params, boards.find("ecpix5").resources)
    products = (params.k + 1) * params.levels * size.lanes
    inverse = (size.multipliers(params) - products) // (params.levels + 1)
    # Each block's column and row, and its size on the ECPIX-5.
    blocks = {
        "times X^a - 1,\ndigits": (0, 3, f"{size.lanes} lanes"),
        "forward NTTs": (1, 3, f"{params.levels * inverse} multipliers"),
        "products": (2, 3, f"{products} multipliers"),
        "inverse NTT,\nto the torus": (3, 3, f"{inverse} multipliers"),
        "key buffer": (2, 4, "two iterations"),
        "accumulators": (0, 2, f"a batch of {size.batch}"),
        "modulus switch": (0, 1, ""),
        "sum": (1, 1, "one ciphertext"),
        "key switch": (2, 1, f"{size.switch_lanes} lanes of LUTs"),
        "batch summer": (3, 1, f"{size.sum_lanes} sums at once"),
        "ChaCha20": (4, 2.5, "both keys' masks"),
    }
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(-0.5, 4.6), ylim=(-0.4, 4.4), title="The ECPIX-5's engine at torus4")
    axes.set_axis_off()
    for name, (x, y, detail) in blocks.items():
        colour = "#d7e8f7" if y in (2, 3, 4) else "#fbe8cf"
        axes.add_patch(Rectangle((x - 0.38, y - 0.3), 0.76, 0.6, facecolor=colour, edgecolor="black"))
        axes.text(x, y, f"{name}\n{detail}".strip(), ha="center", va="center", size=9)
    axes.add_patch(Rectangle((-0.48, -0.3), 5.05, 0.45, facecolor="#e6e6e6", edgecolor="black"))
    axes.text(2, -0.08, "AXI memory: the program, ciphertexts, the keys' bodies", ha="center", va="center")
    paths = [[(x + 0.38, 3), (x + 0.62, 3)] for x in range(3)]
    paths += [[(3, 2.7), (3, 2.1), (0.38, 2.1)], [(0, 2.3), (0, 2.7)], [(0, 1.3), (0, 1.7)]]
    paths += [[(2, 3.7), (2, 3.3)], [(0.62, 1), (0.38, 1)], [(1.38, 1), (1.62, 1)]]
    paths += [[(4, 2.8), (4, 3.9), (2.38, 3.9)], [(4, 2.2), (4, 1.6), (2, 1.6), (2, 1.3)]]
    paths += [[(4.5, 0.15), (4.5, 4.1), (2.38, 4.1)], [(-0.38, 2), (-0.44, 2), (-0.44, 0.15)]]
    for x in (1, 2, 3):
        paths += [[(x - 0.1, 0.15), (x - 0.1, 0.7)], [(x + 0.1, 0.7), (x + 0.1, 0.15)]]
    for *way, last in paths:
        axes.plot(*zip(*way, strict=True), color="black", linewidth=1)
        axes.annotate("", last, way[-1], arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0})
    return figure


def _layers() -> Figure:
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        program, text = Path(scratch, "spotter.mlir"), networks.keyword_spotter(channels=8, blocks=2)
        program.write_text(text, encoding="utf-8")
        api.compile(program, Path(scratch, "build"), api.Options(board="cpu"))
        netlist = Build.open(Path(scratch, "build")).netlist
    counts: Counter[tuple[int, str]] = Counter()
    for source, count in zip(netlist.sources, np.bincount(netlist.gate_source).tolist(), strict=False):
        counts[source.location.line, source.operator] += count
    rows = sorted((+counts).items())
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    _bars(axes, [(f"line {line}: {name}", count, OURS) for (line, name), count in rows], "{:,.0f}")
    axes.set(title=f"Rotations of a small int8 keyword spotter, at {netlist.slots} slots")
    return figure


def _bars(axes: Axes, rows: list[tuple[str, float, str]], form: str) -> None:
    names, lengths, colours = zip(*rows[::-1], strict=True)
    axes.bar_label(axes.barh(names, lengths, color=colours), fmt=form, padding=3)
    axes.margins(x=0.2)
    axes.spines[["top", "right"]].set_visible(False)


def _number(cell: str) -> float:
    return float(cell.replace(",", ""))


def _peers() -> Figure:
    network = next(row for row in manual.read(DOCS, "layers.concrete") if row[""] == "CPU s")
    ours, theirs = map(_number, list(network.values())[1:])
    panels = {"4-bit 64-16-10 network": [("hwgen", ours, OURS), ("Concrete", theirs, THEIRS)]}
    for row in manual.read(DOCS, "cpu.programs"):
        names = {"hwgen": OURS, "tfhe-rs's gates": THEIRS, "tfhe-rs's integers": THEIRS}
        panels[f"{row['Program']}, in bulk"] = [(name, _number(row[name]), c) for name, c in names.items()]
    for row in manual.read(DOCS, "latency.programs")[:2]:
        panels[f"{row['Program'].strip('`')}, one vector"] = [
            ("hwgen, one core", _number(row["One core, s"]), OURS),
            ("ECPIX-5, modelled", _number(row["ECPIX-5, s"]), BOARD),
        ]
    figure = Figure(figsize=(9, 5), layout="constrained")
    figure.suptitle("Seconds for one vector; software is in CPU time")
    for axes, (title, rows) in zip(figure.subplots(3, 2).flat, panels.items(), strict=True):
        _bars(axes, rows, "{:.2f}")
        axes.set_title(title, size=10)
    return figure


def main() -> None:
    (DOCS / "pictures").mkdir(exist_ok=True)
    for name, draw in {"engine": _engine, "layers": _layers, "peers": _peers}.items():
        _save(draw(), name)
