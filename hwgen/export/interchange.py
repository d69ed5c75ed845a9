"""The gate netlist in the formats that other FHE runtimes read."""

import re
import tempfile
from pathlib import Path

import numpy as np

from hwgen import tools
from hwgen.export.verilog import Verilog
from hwgen.ir.netlist import Netlist

FOLDER = "netlists"
# Yosys holds the whole flat netlist in memory, at some dozens of cells a rotation.
MOST_ROTATIONS = 100_000
# A term of a wide sum's gate is a product and a sum of 32 bits.
_ROTATIONS_A_TERM = 8
_TWO_INPUT = "abc -g AND,NAND,OR,NOR,XOR,XNOR,ANDNOT,ORNOT"
_MOST_RESYNTHESISED = 5_000


def fits(netlist: Netlist) -> bool:
    """Whether Yosys can be asked for `interchange_files`."""
    terms = 0
    if wide := netlist.wide:
        blocks = wide.blocks_of()
        terms = np.array([len(block.wires) for block in wide.blocks])[blocks[blocks >= 0]].sum()
    return bool(netlist.rotations + _ROTATIONS_A_TERM * terms <= MOST_ROTATIONS)


def interchange_files(gates: Verilog, wide: bool = False) -> dict[str, str]:
    """`TOP.json` and `TOP.blif` keep a cell for each rotation; `TOP_2input.*` are flat two-input gates.

    A `wide` sum's gates are adders, on which ABC's search for equal nodes takes minutes, so it is left out.
    """
    top, to_gates = gates.top, _TWO_INPUT + " -script +strash;map" * wide
    steps = ["read_verilog gates.v", f"hierarchy -top {top}", "synth -noabc -run coarse:check", to_gates]
    steps += ["opt_clean -purge", "attrmap -remove src", "attrmap -modattr -remove src", "rename -enumerate"]
    steps += [f"write_json {top}.json", f"write_blif {top}.blif", "flatten -noscopeinfo", "opt_clean -purge"]
    steps += [_TWO_INPUT] * (gates.instances.total() <= _MOST_RESYNTHESISED and not wide)
    steps += [
        "rename -hide w:* c:*",
        "opt_clean -purge",
        "attrmap -remove hdlname",
        "rename -enumerate -pattern n%",
    ]
    steps += [f"write_json {top}_2input.json", f"write_blif {top}_2input.blif"]
    steps += [f"write_verilog -noattr {top}_2input.v"]
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        Path(scratch, "gates.v").write_text("\n".join(gates.modules.values()), encoding="utf-8")
        tools.yosys(steps, Path(scratch))
        written = sorted(Path(scratch).glob(f"{top}*"))
        return {
            f"{FOLDER}/{path.name}": _without_version(path.read_text(encoding="utf-8")) for path in written
        }


def _without_version(text: str) -> str:
    """Yosys names its build, with the compiler's path, at the top of what it writes."""
    return re.sub(r"Yosys \d[^\n]*\)", "Yosys", text, count=1)
