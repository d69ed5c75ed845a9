"""Flags and kinds of value that several commands share."""

import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Adds a command, from its name, its handler and its summary.
Commands = Callable[[str, Callable[[Namespace], None], str], ArgumentParser]


def count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9_]{0,30}", text):
        raise ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def natural(text: str) -> int:
    try:
        if (number := int(text, 0)) >= 0:
            return number
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a whole number, in decimal or as 0x..., got {text!r}")


class ByIndex(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, *_: Any, **__: Any) -> None:
        given = getattr(namespace, self.dest) or {}
        if values[0] in given:
            parser.error(f"{self.option_strings[0]} names argument {values[0]} twice")
        setattr(namespace, self.dest, {**given, values[0]: values[1]})


def add_folder(command: ArgumentParser, client: bool = False) -> None:
    what = "a build folder, or its client/" if client else "a build folder"
    command.add_argument("build", metavar="DIR", type=Path, help=what)


def add_output(command: ArgumentParser, name: str, what: str) -> None:
    command.add_argument("-o", "--output", metavar=name, type=Path, required=True, help=what)


def add_key(command: ArgumentParser, name: str) -> None:
    command.add_argument("--key", metavar=f"KEYS/{name}.key", type=Path, required=True)


def add_inputs(command: ArgumentParser) -> None:
    command.add_argument(
        "--inputs", metavar="FILE", type=Path, required=True, help=".json, .csv, .npy or .npz"
    )
    command.add_argument("--limit", metavar="VECTORS", type=count, help="take only the first so many")


def add_link(command: ArgumentParser, required: bool) -> None:
    command.add_argument(
        "--link",
        metavar="PORT",
        required=required,
        help="the board's serial port; pynq:FILE.bit; xrt:FILE.xclbin",
    )
    command.add_argument(
        "--ethernet", metavar="ADDRESS", help="an IPv4 address to give the board, for quick uploads"
    )


def pick(given: Namespace, *names: str) -> dict[str, Any]:
    """Flags that were left out keep the function's own defaults."""
    return {name: getattr(given, name) for name in names if getattr(given, name, None) is not None}


def add_target(command: ArgumentParser) -> None:
    command.add_argument("--target", choices=("asic", "xilinx"), default="asic", help="(default: asic)")


def add_goal(command: ArgumentParser) -> None:
    command.add_argument(
        "--for",
        dest="goal",
        choices=("latency", "throughput"),
        help="choose for the time of one vector, or for vectors a second",
    )
