"""The project from which AMD's tools build an array, and the commands that do it."""

from dataclasses import dataclass

from hwgen.arch.array.registers import placement
from hwgen.arch.size import EngineSize
from hwgen.boards.amd import AmdBoard
from hwgen.export.render import render
from hwgen.export.verilog import Verilog
from hwgen.runtime.array.pynq import CELL
from hwgen.runtime.array.xrt import KERNEL, key_bank

# The templates look for the export here.
EXPORT_FOLDER = "rtl"
_VIVADO = ["vivado", "-mode", "batch", "-nojournal", "-nolog", "-source"]


@dataclass(frozen=True)
class VendorProject:
    """`commands`, run in the project's folder, make `product`, which `--link SCHEME:` then loads."""

    files: dict[str, str]
    commands: list[list[str]]
    product: str
    scheme: str


def vendor_project(board: AmdBoard, verilog: Verilog, size: EngineSize, clock_mhz: float) -> VendorProject:
    engines = size.engines or 1
    ports = {"work": "m_axi_0"} | {f"keys_{at}": f"m_axi_{at}" for at in range(engines)}
    # XRT writes every register up to the last argument, so these come first and have no gaps.
    arguments = [
        (register, ports.get(name))
        for name, register in placement(engines).items()
        if name in ports or name.startswith("program")
    ]
    values = {
        "board": board.name,
        "part": board.part,
        "shell": board.shell,
        "clock_mhz": clock_mhz,
        "top": verilog.top,
        "pins": verilog.pins,
        "engines": engines,
        "bus_bits": size.bus_bits,
        "cell": CELL,
        "kernel": KERNEL,
        "arguments": arguments,
        "banks": list(map(key_bank, range(engines))),
    }

    def rendered(templates: dict[str, str]) -> dict[str, str]:
        return {name: render(template, **values) for name, template in templates.items()}

    if board.shell is None:
        files = rendered({"build.tcl": "kria_build.tcl", "hwgen.xdc": "kria.xdc"})
        return VendorProject(files, [[*_VIVADO, "build.tcl"]], "build/hwgen.bit", "pynq")
    files = rendered({name: f"alveo_{name}" for name in ("kernel.xml", "package.tcl", "link.cfg")})
    files |= rendered({f"{KERNEL}.v": "alveo_kernel.v"})
    product = "build/hwgen.xclbin"
    link = ["v++", "--link", "--target", "hw", "--config", "link.cfg", "--output", product, "build/hwgen.xo"]
    return VendorProject(files, [[*_VIVADO, "package.tcl"], link], product, "xrt")
