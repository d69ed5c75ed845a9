"""An export's folder: the Verilog, and all that a receiver needs to lint, simulate and constrain it."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from amaranth.lib import wiring

from hwgen.atomic import staged_folder
from hwgen.errors import HwgenError, Location, UsageError
from hwgen.export import xilinx
from hwgen.export.macros import macro_files
from hwgen.export.memories import RamStyle
from hwgen.export.render import render
from hwgen.export.verilog import Verilog, convert

Target = Literal["asic", "xilinx"]

MANIFEST = "export.json"
CELLS_FOLDER, CELLS_NETLIST = "asic", "netlist.v"
_VERSION = 1
_FIELDS = ("top", "target", "sources", "ram_bits", "entries")
_CLOCK_MHZ = 100
_PLAIN_NAME = re.compile(r"\w[\w.]*", re.ASCII)


@dataclass(frozen=True)
class Package:
    """`about` is Markdown. `extras` are the testbench and any other files, by their paths in the folder."""

    verilog: Verilog
    target: Target
    about: str
    extras: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """`entries` are the names that the export took in its folder. `ram_bits` has each RAM's size."""

    top: str
    target: str
    sources: list[str]
    ram_bits: dict[str, int]
    entries: list[str]

    @classmethod
    def open(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise HwgenError(
                "not an export", Location(str(folder)), "`hwgen export` and `hwgen ntt` make one"
            )
        try:
            fields = json.loads(path.read_bytes())
            if fields["version"] > _VERSION:
                raise HwgenError("a later release of hwgen wrote this", Location(str(path)), "upgrade hwgen")
            manifest = cls(*(fields[name] for name in _FIELDS))
            # These names go into scripts, and the files that they name get replaced.
            if all(
                map(
                    _PLAIN_NAME.fullmatch,
                    [manifest.top, *manifest.sources, *manifest.ram_bits, *manifest.entries],
                )
            ):
                return manifest
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        raise HwgenError("this file is damaged", Location(str(path)), "delete the folder, and export again")


def check_target(target: str) -> None:
    if target not in get_args(Target):
        raise UsageError(f"there is no target {target!r}", hint=f"choose {' or '.join(get_args(Target))}")


def verilog_for(
    component: wiring.Component, top: str, target: Target, ram_style: RamStyle | None = None
) -> Verilog:
    if target == "xilinx":
        return convert(component, top, initial_values=True, attributes=xilinx.attributes, ram_style=ram_style)
    return convert(component, top)


def staged_export(folder: Path, inputs: Sequence[object] = ()) -> AbstractContextManager[Path]:
    """An earlier export's files all go, and its standard cells, so that `*.v` is always one design."""
    return staged_folder(folder, MANIFEST, inputs=inputs, outdates=[f"{CELLS_FOLDER}/report.json"])


def write_package(package: Package, folder: Path) -> None:
    verilog = package.verilog
    top, clocked = verilog.top, any(pin.name == "clk" for pin in verilog.pins)
    macros = macro_files(verilog) if package.target == "asic" else {}
    values = {
        "macros": macros,
        "top": top,
        "verilog": verilog,
        "package": package,
        "clocked": clocked,
        "clock_mhz": _CLOCK_MHZ,
        "buses": xilinx.buses(verilog.pins),
    }
    files = {**verilog.files, **package.extras, "files.f": "".join(f"{name}\n" for name in verilog.files)}
    files |= macros
    made = {f"{top}.sdc": "constraints.sdc", f"{top}.core": "fusesoc.core", "README.md": "README.md"}
    if package.target == "xilinx":
        made["package_ip.tcl"] = "package_ip.tcl"
    files |= {name: render(template, **values) for name, template in made.items()}
    rams = {name: memory.depth * memory.width for name, memory in verilog.memories.items() if memory.writes}
    entries = sorted({Path(name).parts[0] for name in files})
    manifest = Manifest(top, package.target, list(verilog.files), rams, entries)
    files[MANIFEST] = (
        json.dumps({"version": _VERSION} | {name: getattr(manifest, name) for name in _FIELDS}, indent=2)
        + "\n"
    )
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
