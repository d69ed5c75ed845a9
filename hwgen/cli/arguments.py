"""The command line's grammar."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from hwgen import __version__
from hwgen.cli.commands import compiling, deploying, doctor, hardware, models, rings


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="hwgen",
        description="From a TOSA or arith program to hardware that runs it on encrypted data.",
        epilog="Exit status: 1 bad input or a mismatch, 2 usage, 3 a missing tool.",
    )
    top.add_argument("--version", action="version", version=f"hwgen {__version__}")
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, handler: Callable[[Namespace], None], summary: str) -> ArgumentParser:
        # An abbreviation that works today would break when a flag is added.
        added = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(handler=handler)
        return added

    for family in (compiling, models, deploying, hardware, rings, doctor):
        family.register(command)
    return top
