"""`lower`, `compile` and `run`."""

from argparse import Namespace
from pathlib import Path

from hwgen.cli.console import Console, say
from hwgen.cli.flags import Commands, add_inputs, add_output
from hwgen.cli.options import add_compile_options, add_program_options, options_from
from hwgen.cli.results import add_result_flags, print_results

_PROGRAM = ".onnx, .mlir, .mlirbc, .tflite, .v or .blif"


def register(commands: Commands) -> None:
    lower = commands("lower", _lower, "print a program as arith or affine MLIR")
    lower.add_argument("program", metavar="PROGRAM", type=Path, help=".onnx, .mlir, .mlirbc or .tflite")
    lower.add_argument("--to", choices=("arith", "affine"), default="affine", help="(default: affine)")
    add_program_options(lower)

    build = commands("compile", _compile, "map a program to gates, and size its engine")
    build.add_argument("program", metavar="PROGRAM", type=Path, help=_PROGRAM)
    add_output(build, "DIR", "the build folder")
    build.add_argument("--draw", action="store_true", help="write the task graph to DIR/tasks.dot")
    add_compile_options(build)

    run = commands("run", _run, "run a program on inputs, and check the outputs that they list")
    run.add_argument("program", metavar="PROGRAM|DIR", type=Path, help=f"{_PROGRAM}, or a build folder")
    add_inputs(run)
    run.add_argument(
        "--backend",
        choices=("clear", "cpu", "rtl", "board"),
        default="clear",
        help="plain bits (default), encrypted in software or on the simulated engine, or a polynomial board",
    )
    run.add_argument("--link", metavar="PORT", help="the board's serial port")
    run.add_argument("--waves", action="store_true", help="keep the simulation's waveforms")
    add_result_flags(run)
    add_compile_options(run)


def _lower(given: Namespace) -> None:
    from hwgen.flow.reading import lower

    print(lower(given.program, given.to, options_from(given)).rstrip("\n"))


def _compile(given: Namespace) -> None:
    from hwgen.flow.folder.build import PAGE_FILE, REPORT_FILE
    from hwgen.flow.verbs.compile import compile_program

    compile_program(given.program, given.output, options_from(given), draw=given.draw, progress=Console())
    page = given.output / PAGE_FILE
    say(f"wrote {given.output}; see {page if page.exists() else given.output / REPORT_FILE}")


def _run(given: Namespace) -> None:
    from hwgen.flow.verbs.run import run

    waves = (given.program if given.program.is_dir() else Path("build")) / "waves" if given.waves else None
    options = options_from(given)
    results = run(
        given.program,
        given.inputs,
        given.backend,
        options,
        limit=given.limit,
        waves=waves,
        link=given.link,
        progress=Console(),
    )
    print_results(results, given.json, given.csv)
