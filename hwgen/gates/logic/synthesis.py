"""ABC offers other forms of an and-inverter graph, and finds inputs that make one true."""

import importlib.util
import math
import re
from pathlib import Path

from hwgen.gates.logic.aig import Aig, read_aiger, write_aiger
from hwgen.tools import run

# Fewer ANDs need not mean fewer rotations: rewriting can blur adders and multiplexers. So a graph close to
# what was written stays a candidate. Each script goes on from the one before, up to so many ANDs.
_SCRIPTS = (
    ("strash; &get; &fraig -x -C 100; &put; resub -K 8 -N 1; resub -z -K 10 -N 2", math.inf),
    ("dc2", 100_000),
    ("&get; &dch; &if -K 3 -a; &mfs; &st; &put", 6_000),
)
# Latches that are constant or equal in every cycle are merged, and the rest become ports again.
_SWEEP_LATCHES = "scleanup; lcorr; comb"
_PROOF_SECONDS, _PROOF_CONFLICTS = 5, 100_000


class UndecidedError(Exception):
    """The model checker gave up."""


def restructure(aig: Aig, folder: Path, latches: int = 0) -> list[Aig]:
    """Equivalent forms, with the ports in their order. They have the same latches, which may be fewer."""
    write_aiger(folder / "source.aig", aig, latches)
    steps = [
        f"{script}; write_aiger {i}.aig" for i, (script, most) in enumerate(_SCRIPTS) if aig.ands <= most
    ]
    _abc(["read_aiger source.aig", *[_SWEEP_LATCHES] * (latches > 0), *steps], folder)
    return [read_aiger(folder / f"{i}.aig") for i in range(len(steps))]


def satisfy(aig: Aig, latches: int, cycles: int, folder: Path) -> list[list[int]] | None:
    """The inputs of each cycle until the one output is first true, if it can be within so many cycles.

    The proof is by property-directed reachability (Een, Mishchenko and Brayton, 2011).
    """
    write_aiger(folder / "question.aig", aig, latches)
    prove = f"pdr -q -F {min(cycles, 1 << 20) + 1} -C {_PROOF_CONFLICTS} -T {_PROOF_SECONDS}"
    log = _abc(
        [
            "read_aiger question.aig",
            *["scleanup"] * (latches > 0),
            "addflop",
            prove,
            "write_cex -a answer.txt",
        ],
        folder,
    )
    if frame := re.search(r"asserted in frame (\d+)", log):
        rows = (folder / "answer.txt").read_text("utf-8").partition("#")[0].split("\n")[1:]
        found = [list(map(int, row)) for row in rows[: int(frame[1]) + 1]]
        return found if len(found) <= cycles else None
    if re.search(r"Property proved|All outputs solved|limit on the number of timeframes", log):
        return None
    raise UndecidedError


def _abc(steps: list[str], folder: Path) -> str:
    package = importlib.util.find_spec("pyosys")
    assert package and package.origin
    return run([Path(package.origin).with_name("yosys-abc"), "-s", "-q", "; ".join(steps)], cwd=folder)
