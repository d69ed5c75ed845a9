"""`report.html`: one page with no scripts and no links, in which the user's text is escaped."""

from collections import Counter
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from hwgen.ir.netlist import Netlist
from hwgen.ir.netlist_eval import levels
from hwgen.ir.signature import Port
from hwgen.records import Json
from hwgen.tfhe import Params

_MOST_LINES, _MOST_BARS, _LINE_COLUMNS = 200, 300, 160


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds * 1000:,.1f} ms"


def render(report: Json, netlist: Netlist, params: Params, program: Path) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"grouped": "{:,}".format, "duration": duration}
    template = environment.from_string(files("hwgen.flow.reports").joinpath("page.html").read_text("utf-8"))
    per_level = np.bincount(levels(netlist))[1:]
    bars = np.array_split(per_level, min(_MOST_BARS, len(per_level))) if len(per_level) else []
    signature = netlist.signature
    return template.render(
        report=report,
        params=params,
        signature=f"{signature.entry}({_listed(signature.inputs)}) -> ({_listed(signature.outputs)})",
        lines=_costliest_lines(netlist, program),
        widths=[int(bar.max()) for bar in bars],
        widest=int(per_level.max(initial=0)),
    )


def _listed(ports: tuple[Port, ...]) -> str:
    return ", ".join(f"{port.name}: {'' if port.secret else 'plain '}{port.type}" for port in ports[:16]) + (
        ", ..." if len(ports) > 16 else ""
    )


def _costliest_lines(netlist: Netlist, program: Path) -> list[tuple[str, int, str]]:
    """Only the program itself is quoted: a location may name any file."""
    counts: Counter[tuple[str, int]] = Counter()
    for source, count in zip(netlist.sources, np.bincount(netlist.gate_source).tolist(), strict=False):
        counts[source.location.file, source.location.line] += count
    binary = program.suffix.lower() in (".mlirbc", ".tflite", ".onnx")
    text = [] if binary else program.read_text("utf-8-sig", "replace").split("\n")
    rows = []
    for (file, line), count in (+counts).most_common(_MOST_LINES):
        quoted = text[line - 1].strip() if Path(file) == program and 0 < line <= len(text) else ""
        rows.append((f"{Path(file).name}:{line}" if line else Path(file).name, count, quoted[:_LINE_COLUMNS]))
    return rows
