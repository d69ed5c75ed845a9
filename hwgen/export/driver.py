"""An export's `driver/`: C99 for its own engine, and an example that runs it on the Verilated design."""

import json
from pathlib import Path

from hwgen.arch import EngineSize, Layout, registers
from hwgen.arch.array import registers as array
from hwgen.errors import HwgenError, Location
from hwgen.export.render import render
from hwgen.runtime import memory_image
from hwgen.tfhe import Params

_FOLDER, _DESCRIPTION = "driver", "engine.json"
_VERSION = 1
_RESULTS = {
    "OK": "done",
    "BAD_IMAGE": "this is not a memory image, or it is damaged",
    "OTHER_IMAGE": "the image is for another engine: give this export to `hwgen image --engine`",
    "NO_ENGINE": "no hwgen engine answers",
    "OTHER_VERSION": "the engine takes keys of another version",
    "OTHER_ENGINE": "the engine has other parameters, or another size",
    "NO_ROOM": "the image does not fit the memory",
    "MISPLACED": "the keys and the work must be aligned to a page, and must not overlap",
    "NO_ACCESS": "the memory could not be read or written",
    "TIMEOUT": "the run did not end in time, and was aborted",
    "STUCK": "the engine does not stop: check its clock and its memory",
    "FAULT": "the run stopped early: see the report's status",
    "WAS_RESET": "the engine was reset in the middle of the run",
}


def memory_ports(size: EngineSize) -> list[str]:
    return [f"m_axi_{at}" for at in range(size.engines)] or ["m_axi"]


def register_header(params: Params, size: EngineSize) -> str:
    table = array.engine_page() if size.engines else registers.REGISTERS
    return registers.c_header(registers.version_of(params), table.values())


def driver_files(top: str, params: Params, size: EngineSize) -> dict[str, str]:
    values = {
        "top": top,
        "size": size,
        "layout": Layout(params, size),
        "fingerprint": size.fingerprint(params),
        "title": f"hwgen {memory_image.FORMAT.kind} {memory_image.FORMAT.version}",
        "fields": memory_image.FIELDS,
        "results": _RESULTS,
        "flags": {name: registers.FLAG_MEANINGS[name] for name in registers.Status.__members__},
        "page": array.PAGE_BYTES,
        "placement": array.placement(1).values(),
        "ports": memory_ports(size),
    }
    description = {"version": _VERSION, "params": params.to_json(), "size": size.to_json()}
    files = {
        "hwgen_driver.h": render("driver.h", **values),
        "hwgen_driver.c": render("driver.c", **values),
        "hwgen_engine.h": register_header(params, size),
        "simulate.cpp": render("driver_simulate.cpp", **values),
        _DESCRIPTION: json.dumps(description, indent=2) + "\n",
    }
    return {f"{_FOLDER}/{name}": text for name, text in files.items()}


def exported_engine(folder: Path) -> tuple[Params, EngineSize]:
    path = folder / _FOLDER / _DESCRIPTION
    if not path.is_file():
        hint = "name what `hwgen export --what engine` wrote, or a project's rtl/"
        raise HwgenError("this is not the export of an engine with its driver", Location(str(folder)), hint)
    try:
        fields = json.loads(path.read_bytes())
        if fields["version"] > _VERSION:
            raise HwgenError("a later release of hwgen wrote this", Location(str(path)), "upgrade hwgen")
        return Params.from_json(fields["params"]), EngineSize.from_json(fields["size"])
    except (ValueError, TypeError, KeyError):
        raise HwgenError("this file is damaged", Location(str(path)), "export again") from None
