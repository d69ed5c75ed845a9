"""Yosys turns a design into an and-inverter graph, and ABC offers other forms of it."""

import importlib.util
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from amaranth import Cat, Module, Signal, Value
from amaranth.back import rtlil

from hwgen.gates.logic.aig import Aig, read_aiger
from hwgen.tools import run, yosys

# Fewer ANDs need not mean fewer rotations: rewriting can blur adders and multiplexers. So the graph as it
# was written stays a candidate, and each script goes on from the one before.
_SCRIPTS = ("strash; &get; &fraig -x -C 100; &put", "dc2; resub -K 8 -N 2; dc2")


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
    steps = [f"{script}; write_aiger {number}.aig" for number, script in enumerate(_SCRIPTS)]
    abc = Path(package.origin).with_name("yosys-abc")
    run([abc, "-s", "-q", "; ".join(["read_aiger source.aig", *steps])], cwd=folder)
    return [read_aiger(folder / f"{number}.aig") for number in range(len(_SCRIPTS))]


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
