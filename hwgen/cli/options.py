"""The flags that make an `Options`."""

import dataclasses
import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from hwgen.cli.flags import (
    ByIndex,
    add_goal,
    count,
    pick,
)
from hwgen.flow.options import Options
from hwgen.ir.limits import Limits


def _binding(text: str) -> tuple[int, Path]:
    if not (match := re.fullmatch(r"([0-9]+)=(.+)", text)):
        raise ArgumentTypeError(f"expected INDEX=FILE, such as 1=weights.npy, got {text!r}")
    return int(match[1]), Path(match[2]).expanduser()


def _shape(text: str) -> tuple[int, tuple[int, ...]]:
    if not (match := re.fullmatch(r"([0-9]+)=([0-9]+(?:x[0-9]+)*)", text)):
        raise ArgumentTypeError(f"expected INDEX=SHAPE, such as 0=1x28x28, got {text!r}")
    return int(match[1]), tuple(map(int, match[2].split("x")))


def _range(text: str) -> tuple[int | str, tuple[int, int]]:
    number = r"\s*([-+]?[0-9]{1,400})\s*"
    if not (match := re.fullmatch(f"(.+)={number}:{number}", text)):
        raise ArgumentTypeError(f"expected ARG=LOW:HIGH in whole numbers, such as 0=-8:7, got {text!r}")
    argument = match[1].strip()
    return int(argument) if argument.isdecimal() else argument, (int(match[2]), int(match[3]))


def _macro(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return name, value if equals else "1"


def _parameter(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"(.+?)=(.+)", text)):
        raise ArgumentTypeError(f"expected NAME=VALUE, such as WIDTH=8, got {text!r}")
    return match[1], match[2]


def add_program_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading the program").add_argument
    add("--entry", metavar="NAME", help="the function or module (default: main, or the only one)")
    add(
        "--shape",
        dest="shapes",
        metavar="INDEX=1x28x28",
        type=_shape,
        action=ByIndex,
        help="a dynamic argument's shape",
    )
    for limit in dataclasses.fields(Limits):
        add(f"--max-{limit.name}", metavar="N", type=count, help=f"raise the limit of {limit.default:,}")


def _add_circuit_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading a circuit").add_argument
    add("sources", metavar="SOURCE", nargs="*", type=Path, default=SUPPRESS, help="its other files, in order")
    add("-I", dest="includes", metavar="DIR", type=Path, action="append", help="a folder to include from")
    add("-D", dest="defines", metavar="NAME[=VALUE]", type=_macro, action=ByIndex, help="define a macro")
    add(
        "-G",
        dest="parameters",
        metavar="NAME=VALUE",
        type=_parameter,
        action=ByIndex,
        help="set a parameter of the top module",
    )
    add("--cycles", metavar="N", type=count, help="run a clocked circuit for so many cycles")


def add_compile_options(command: ArgumentParser) -> None:
    add_program_options(command)
    _add_circuit_options(command)
    add = command.add_argument_group("compiling").add_argument
    add(
        "--bind",
        metavar="INDEX=FILE",
        type=_binding,
        action=ByIndex,
        help="fix a plain argument (.npy or JSON)",
    )
    add(
        "--range",
        dest="ranges",
        metavar="ARG=LOW:HIGH",
        type=_range,
        action=ByIndex,
        help="the values that an argument can take, by its index or name",
    )
    add("--debug-assertions", action="store_true", help="add the checks that depend on secret data")
    add("--slots", type=int, choices=(2, 4, 8, 16), help="the range of a gate's sum (default: the fastest)")
    add("--params", metavar="NAME", help="a named set, such as slots4 or tfhe-rs; toy is insecure")
    add("--board", metavar="NAME", help="the target: a board's name or Python file, or cpu")
    add_goal(command)
    add("--multipliers", metavar="AT_MOST", type=count, help="the hardware's modular multipliers")


def options_from(given: Namespace) -> Options:
    raised = pick(given, *(f"max_{limit.name}" for limit in dataclasses.fields(Limits)))
    limits = Limits(**{name.removeprefix("max_"): value for name, value in raised.items()})
    return Options(limits=limits, **pick(given, *(field.name for field in dataclasses.fields(Options))))
