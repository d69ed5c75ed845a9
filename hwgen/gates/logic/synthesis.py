"""Yosys turns a design into an and-inverter graph, and ABC offers other forms of it."""

import importlib.util
import math
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from amaranth import Cat, Module, Signal, Value
from amaranth.back import rtlil  # pyright: ignore[reportAttributeAccessIssue]

from hwgen.gates.logic.aig import Aig, read_aiger
from hwgen.tools import run, yosys

# Fewer ANDs need not mean fewer rotations: rewriting can blur adders and multiplexers. So a graph close to
# what was written stays a candidate. Each script goes on from the one before, up to so many ANDs.
_SCRIPTS = (
    ("strash; &get; &fraig -x -C 100; &put; resub -K 8 -N 1; resub -z -K 10 -N 2", math.inf),
    ("dc2", 100_000),
    ("&get; &dch; &if -K 3 -a; &mfs; &st; &put", 6_000),
)


def to_gates(folder: Path) -> list[str]:
    """The steps from a flat design to ANDs and inverters, to be run in `folder`."""
    shutil.copy(Path(__file__).with_name("ripple.v"), folder)
    return [
        "opt_expr -fine",
        "opt_merge",
        "opt_clean",
        "wreduce",
        "alumacc",
        "memory_map",
        "techmap -map +/techmap.v -map ripple.v",
        "aigmap",
        "setundef -zero",
        "opt_clean",
    ]


def restructure(folder: Path) -> list[Aig]:
    """Equivalent forms of `source.aig`, with its ports in its order."""
    package = importlib.util.find_spec("pyosys")
    assert package and package.origin
    size = read_aiger(folder / "source.aig").ands
    steps = [f"{script}; write_aiger {i}.aig" for i, (script, most) in enumerate(_SCRIPTS) if size <= most]
    abc = Path(package.origin).with_name("yosys-abc")
    run([abc, "-s", "-q", "; ".join(["read_aiger source.aig", *steps])], cwd=folder)
    return [read_aiger(folder / f"{i}.aig") for i in range(len(steps))]


def synthesise(m: Module, inputs: Sequence[Value], outputs: Sequence[Value]) -> list[Aig]:
    """Equivalent graphs for a combinational module whose `inputs` nothing drives yet."""
    i, o = Signal(len(Cat(inputs))), Signal(len(Cat(outputs)))
    m.d.comb += [Cat(inputs).eq(i), o.eq(Cat(outputs))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source.il").write_text(rtlil.convert(m, ports=[i, o], emit_src=False), encoding="utf-8")
        read = ["read_rtlil source.il", "hierarchy -top top", "proc", "flatten"]
        yosys([*read, *to_gates(folder), "write_aiger source.aig"], folder)
        return restructure(folder)
