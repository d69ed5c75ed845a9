"""`export`, `asic`, `synth` and `selftest`."""

from argparse import Namespace
from pathlib import Path

from hwgen.cli.console import Console, say
from hwgen.cli.flags import (
    Commands,
    add_folder,
    add_goal,
    add_link,
    add_output,
    add_target,
    count,
    natural,
    pick,
)


def register(commands: Commands) -> None:
    export = commands("export", _export, "write Verilog, with its testbench and constraints")
    add_folder(export)
    export.add_argument(
        "--what", choices=("engine", "circuit", "gates"), default="engine", help="(default: engine)"
    )
    add_output(export, "OUT", "the folder to write")
    export.add_argument("--stages", metavar="S", type=natural, default=0, help="pipeline the circuit")
    export.add_argument("--inputs", metavar="FILE", type=Path, help="vectors for the testbench")
    export.add_argument(
        "--board", metavar="NAME|FILE.py", help="size the engine for it (default: as compiled)"
    )
    add_target(export)

    asic = commands("asic", _asic, "map an export to standard cells, and report area and timing")
    asic.add_argument("export", metavar="OUT", type=Path, help="what export or ntt wrote")
    asic.add_argument("--liberty", metavar="FILE", type=Path, required=True, help="the cell library")

    synth = commands("synth", _synth, "build a bitstream")
    add_folder(synth)
    synth.add_argument("--board", metavar="NAME|FILE.py", help="(default: the one compiled for, else ecpix5)")
    synth.add_argument("--clock", dest="clock_mhz", metavar="MHZ", type=float, help="(default: the board's)")
    synth.add_argument(
        "--multipliers", metavar="AT_MOST", type=count, help="the engine's modular multipliers"
    )
    synth.add_argument(
        "--batch", metavar="AT_MOST", type=count, help="the gates that the engine rotates together"
    )
    add_goal(synth)
    synth.add_argument(
        "--seed", metavar="N", type=count, help="the placer's; another may meet a missed clock"
    )

    add_link(commands("selftest", _selftest, "check a loaded board's link, DRAM and design"), required=True)


def _export(given: Namespace) -> None:
    from hwgen.flow.verbs.export import export

    choices = pick(given, "what", "target", "stages", "inputs", "board")
    say(
        f"wrote {given.output}; the top is {export(given.build, given.output, progress=Console(), **choices)}"
    )


def _asic(given: Namespace) -> None:
    from hwgen.flow.verbs.asic import asic

    asic(given.export, given.liberty, progress=Console())
    say(f"wrote {given.export / 'asic'}")


def _synth(given: Namespace) -> None:
    from hwgen.flow.verbs.synth import synth

    choices = pick(given, "clock_mhz", "multipliers", "batch", "seed", "goal")
    bitstream = synth(given.build, given.board, progress=Console(), **choices)
    say(f"wrote {bitstream.path}\nload it with: {bitstream.load_command}")


def _selftest(given: Namespace) -> None:
    from hwgen.flow.verbs.selftest import selftest

    selftest(given.link, given.ethernet, progress=Console())
