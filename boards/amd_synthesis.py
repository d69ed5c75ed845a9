"""An array's area and logic depth on an UltraScale+, by Yosys's `synth_xilinx`.

Large and much-used modules are kept apart, so each is mapped once however many butterflies use it. Nothing
is optimised across their edges, and Yosys uses none of a DSP48E2's adders or registers.
"""

import dataclasses
import json
from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from hwgen import tools
from hwgen.arch.resources import Area
from hwgen.arch.size import EngineSize
from hwgen.boards.synthesis import count_cells
from hwgen.export.engine import engine_design
from hwgen.tfhe import Params

# Yosys spends seconds on every module that is kept, however small.
_KEPT_CHARACTERS = 8000
_OPTIONS = "-flatten -family xcup -noiopad -noclkbuf -nowidelut -uram"


class Depth(NamedTuple):
    """The cells on a path between registers. The deepest is the one with the most LUTs."""

    luts: int = 0
    dsps: int = 0
    carries: int = 0


@dataclass(frozen=True)
class Synthesis:
    area: Area
    depth: Depth


# By the start of a cell's type: what it adds to a path. Any other cell starts and ends paths.
_STEPS = {
    **dict.fromkeys(["LUT", "INV"], Depth(luts=1)),
    "MUXF": Depth(),
    "DSP": Depth(dsps=1),
    "CARRY": Depth(carries=1),
}
_OUTPUTS = {"O", "CO", "P", "PCOUT"}


def synthesise_array(params: Params, size: EngineSize) -> Synthesis:
    """An array of one engine, times their number."""
    verilog = engine_design(params, dataclasses.replace(size, engines=1), "xilinx")
    kept = [
        name
        for name, text in verilog.modules.items()
        if len(text) * verilog.instances[name] > _KEPT_CHARACTERS and name not in verilog.memories
    ]
    steps = [
        f"read_verilog {' '.join(verilog.files)}",
        f"setattr -mod -set keep_hierarchy 1 {' '.join(kept)}",
        f"synth_xilinx {_OPTIONS} -top {verilog.top} -run :check",
        "setattr -mod -unset keep_hierarchy",
        "blackbox =A:whitebox",
        "flatten -noscopeinfo",
        # Only now, as the totals that `stat` gives for a hierarchy are wrong in its JSON.
        f"tee -q -o cells.json stat -json -top {verilog.top}",
        "write_blif -noalias flat.blif",
    ]

    def make(folder: Path) -> None:
        for name, text in verilog.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        tools.yosys(steps, folder)
        depth = deepest((folder / "flat.blif").read_text(encoding="utf-8"))
        (folder / "depth.json").write_text(json.dumps(depth), encoding="utf-8")
        for name in [*verilog.files, "flat.blif"]:
            (folder / name).unlink()

    folder = tools.cached("areas", tools.digest(verilog.files, steps, version("pyosys")), make, keep=60)
    cells = json.loads((folder / "cells.json").read_bytes())["design"]["num_cells_by_type"]
    area = dataclasses.replace(count_cells(cells, "xilinx"), urams=cells.get("URAM288", 0))
    return Synthesis(area * size.copies, Depth(*json.loads((folder / "depth.json").read_bytes())))


def deepest(blif: str) -> Depth:
    """Of a flat netlist, in which each cell is a line such as `.subckt LUT2 I0=a I1=b O=y`."""
    steps: list[Depth] = []
    inputs: list[list[str]] = []
    drivers: dict[str, int] = {}
    for line in blif.splitlines():
        if not line.startswith(".subckt "):
            continue
        _, kind, *pins = line.split()
        if (step := next((step for start, step in _STEPS.items() if kind.startswith(start)), None)) is None:
            continue
        nets = defaultdict(list)
        for pin, net in (pin.split("=", 1) for pin in pins):
            nets[pin.partition("[")[0] in _OUTPUTS].append(net)
        drivers |= dict.fromkeys(nets[True], len(steps))
        steps.append(step)
        inputs.append(nets[False])
    before = {cell: {drivers[net] for net in nets if net in drivers} for cell, nets in enumerate(inputs)}
    depths: dict[int, Depth] = {}
    for cell in TopologicalSorter(before).static_order():
        earlier = max((depths[driver] for driver in before[cell]), default=Depth())
        depths[cell] = Depth(*map(sum, zip(earlier, steps[cell], strict=True)))
    return max(depths.values(), default=Depth())
