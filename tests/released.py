"""What users may rely on, as plain data. `fixtures/released/interface.json` holds the first release's."""

import argparse
import inspect
import re

from hwgen import api, boards
from hwgen.arch import registers
from hwgen.cli.arguments import parser


def commands():
    (verbs,) = (action for action in parser()._actions if isinstance(action, argparse._SubParsersAction))
    return {name: [_flag(action) for action in verb._actions] for name, verb in verbs.choices.items()}


def _flag(action):
    return {
        "names": action.option_strings,
        "choices": action.choices and list(action.choices),
        "required": action.required,
        "switch": action.nargs == 0,
    }


def signatures():
    public = {name: getattr(api, name) for name in api.__all__ if callable(getattr(api, name))}
    public |= {f"boards.{name}": getattr(boards, name) for name in ("Board", "Dram", "Ethernet")}
    public |= {
        f"Progress.{name}": getattr(api.Progress, name) for name in ("expect", "step", "advance", "note")
    }
    return {
        name: list(map(_parameter, inspect.signature(each).parameters.values()))
        for name, each in public.items()
    }


def _parameter(parameter):
    default = (
        None if parameter.default is parameter.empty else re.sub(r" at 0x\w+", "", repr(parameter.default))
    )
    return {"name": parameter.name, "positional": parameter.kind < parameter.KEYWORD_ONLY, "default": default}


def register_offsets():
    return {register.name: register.offset for register in registers.REGISTERS.values()}


def fields(report, prefix=""):
    """The dotted names of a report's fields, but for those that the program's own operators name."""
    if isinstance(report, list):
        return {name for each in report for name in fields(each, prefix)}
    if not isinstance(report, dict) or prefix == "rotations_by_operator.":
        return set()
    return {
        name for key, value in report.items() for name in (prefix + key, *fields(value, f"{prefix}{key}."))
    }


def reports(examples, folder):
    return {
        "boolean": sorted(
            fields(api.compile(examples / "threshold.mlir", folder / "a", api.Options(slots=4)))
        ),
        "polynomial": sorted(fields(api.compile(examples / "polymul.mlir", folder / "b"))),
        "ntt": sorted(fields(api.ntt(16, 97, 1, folder / "c"))),
    }


def make_targets(makefile):
    return re.findall(r"^([a-z-]+):", makefile.read_text(), re.M)
