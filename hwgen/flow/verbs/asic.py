"""`hwgen asic`: an export mapped to standard cells by Yosys, and timed by OpenSTA."""

import json
import re
import shutil
import tempfile
from pathlib import Path

from hwgen import tools
from hwgen.atomic import staged_folder
from hwgen.errors import HwgenError, Location
from hwgen.export.macros import LARGEST_FLIP_FLOP_RAM
from hwgen.export.package import CELLS_FOLDER, CELLS_NETLIST, Manifest
from hwgen.export.render import render
from hwgen.progress import SILENT, Progress
from hwgen.records import Json

REPORT_FILE, TIMING_FILE = "report.json", "timing.txt"
_LIBRARY = "cells.lib"
_READ_LIBRARY = f"read_liberty -lib -ignore_miss_func {_LIBRARY}"


def asic(folder: Path | str, liberty: Path | str, *, progress: Progress = SILENT) -> Json:
    """Write the netlist, its longest path and a report to `folder/asic`, and give the report.

    The figures are synthesised, with no wires. A RAM of more than `LARGEST_FLIP_FLOP_RAM` bits is left for
    a macro: it is listed under `macros`, and is in neither the area nor the timing.
    """
    folder, liberty = Path(folder), Path(liberty)
    manifest = Manifest.open(folder)
    if manifest.target != "asic":
        raise HwgenError(
            f"this export is for {manifest.target}", Location(str(folder)), "export with --target asic"
        )
    if not liberty.is_file():
        raise HwgenError("there is no such Liberty file", Location(str(liberty)))
    sta = tools.OPENSTA.locate()
    macros = [name for name, bits in manifest.ram_bits.items() if bits > LARGEST_FLIP_FLOP_RAM]
    progress.expect(2 if sta else 1)
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        work = Path(scratch)
        shutil.copyfile(liberty, work / _LIBRARY)
        for name in [*manifest.sources, f"{manifest.top}.sdc"]:
            shutil.copyfile(folder / name, work / name)
        with progress.step("standard cells") as step:
            report = _synthesise(manifest, macros, work, liberty)
            step.result = f"{report['cells']:,} cells, area {report['area']:,.0f}"
        if sta:
            with progress.step("timing") as step:
                report |= _time(manifest.top, sta, work)
                step.result = f"slack {report['slack_ns']} ns at {report['period_ns']} ns"
        else:
            progress.note(f"there is no timing without OpenSTA: {tools.OPENSTA.remedy}")
        with staged_folder(folder / CELLS_FOLDER, REPORT_FILE) as stage:
            (stage / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
            for name in [CELLS_NETLIST, TIMING_FILE][: 2 if sta else 1]:
                shutil.copyfile(work / name, stage / name)
    return report


def _inverter(work: Path, liberty: Path) -> str:
    """The library's cell for a lone NOT."""
    (work / "probe.v").write_text("module probe(input a, output y); assign y = ~a; endmodule", "utf-8")
    steps = [_READ_LIBRARY, "select -assert-any =*", f"dfflibmap -info -liberty {_LIBRARY}"]
    steps += [
        "read_verilog probe.v",
        "techmap",
        f"abc -liberty {_LIBRARY}",
        "tee -q -o probe.json stat -json -top probe",
    ]
    try:
        tools.yosys(steps, work)
    except tools.ToolError:
        raise HwgenError(
            "this is not a Liberty library that Yosys can read", Location(str(liberty))
        ) from None
    return next(iter(json.loads((work / "probe.json").read_bytes())["design"]["num_cells_by_type"]))


def _synthesise(manifest: Manifest, macros: list[str], work: Path, liberty: Path) -> Json:
    # Without a driver, ABC would leave a flip-flop to drive a whole RAM with no buffer.
    constraints = f"set_driving_cell {_inverter(work, liberty)}\nset_load 0.01\n"
    (work / "abc.constr").write_text(constraints, encoding="utf-8")
    steps = [_READ_LIBRARY]
    steps += [f"read_verilog {'-lib ' * (Path(name).stem in macros)}{name}" for name in manifest.sources]
    steps += [f"synth -flatten -noabc -top {manifest.top}", f"dfflibmap -liberty {_LIBRARY}"]
    steps += [f"abc -liberty {_LIBRARY} -constr abc.constr", "splitnets", "opt_clean -purge", "check -assert"]
    steps += [
        f"tee -q -o area.json stat -json -liberty {_LIBRARY}",
        f"write_verilog -noattr -simple-lhs {CELLS_NETLIST}",
    ]
    tools.yosys(steps, work)
    totals = json.loads((work / "area.json").read_bytes())["design"]
    counts = totals["num_cells_by_type"]
    counts.pop("$scopeinfo", None)
    black_boxes = {name: counts.pop(name) for name in macros if name in counts}
    return {
        "top": manifest.top,
        "library": liberty.name,
        "method": "synthesised",
        "area": totals.get("area", 0.0),
        "cells": sum(counts.values()),
        "cells_by_type": counts,
        "macros": black_boxes,
    }


def _time(top: str, sta: str, work: Path) -> dict[str, float | None]:
    (work / "timing.tcl").write_text(
        render("timing.tcl", top=top, cells=_LIBRARY, netlist=CELLS_NETLIST), encoding="utf-8"
    )
    log = tools.run([sta, "-no_init", "-no_splash", "-exit", "timing.tcl"], cwd=work)
    # OpenSTA's exit status is 0 whatever happens.
    period, slack = re.search(r"^period (\S+)", log, re.M), re.search(r"(\S+)\s+slack \(", log)
    if period is None or re.search(r"^Error", log, re.M):
        raise tools.ToolError("OpenSTA", log)
    (work / TIMING_FILE).write_text(log, encoding="utf-8")
    if slack is None:
        return {"period_ns": float(period[1]), "slack_ns": None, "fmax_mhz": None}
    fastest = float(period[1]) - float(slack[1])
    return {"period_ns": float(period[1]), "slack_ns": float(slack[1]), "fmax_mhz": round(1000 / fastest, 1)}
