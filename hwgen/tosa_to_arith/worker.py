"""The child process: runs one job for each request on its input, until that closes."""

import fcntl
import os
import pickle
import signal
import sys
from collections.abc import Callable

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith import pipeline
from hwgen.tosa_to_arith.extract import extract
from hwgen.tosa_to_arith.mlir import from_portable_artifact, ir, located, new_context
from hwgen.tosa_to_arith.pipeline import Announce
from hwgen.tosa_to_arith.poly import jobs as poly
from hwgen.tosa_to_arith.program import Program, Request

_FRAMES = 20_000


def _read(announce: Announce, request: Request) -> Program:
    with pipeline.lowered(request, "loops", announce) as (module, interface):
        return extract(module, interface)


def _print(announce: Announce, request: Request, form: str) -> str:
    with pipeline.lowered(request, form, announce) as (module, _):
        return module.get_asm()


def _bytecode_to_text(announce: Announce, file: str, data: bytes) -> str:
    announce("reading bytecode")
    with new_context(), located(file, lines=False):
        # The producer's name follows the magic number and the version.
        module = from_portable_artifact(data) if b"StableHLO_v" in data[:32] else ir.Module.parse(data)
        return module.operation.get_asm(print_generic_op_form=True)


_JOBS: dict[str, Callable[..., object]] = {
    "read": _read,
    "print": _print,
    "bytecode": _bytecode_to_text,
    "read polynomials": poly.read,
    "print polynomials": poly.print_lowered,
}


def _end_with_the_parent(lifeline: int) -> None:
    """Nothing is sent on this pipe. Its closing raises SIGIO, which on Linux ends even native code."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def main() -> None:
    # The parent handles Ctrl-C. Native code may print, so replies get a descriptor of their own.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with_the_parent(int(sys.argv[1]))
    sys.setrecursionlimit(_FRAMES)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def reply(kind: str, value: object) -> None:
        replies.write(pickle.dumps((kind, value)))
        replies.flush()

    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        job, arguments = pickle.load(requests)
        try:
            reply("result", _JOBS[job](lambda stage: reply("stage", stage), *arguments))
        except HwgenError as error:
            reply("error", error)


if __name__ == "__main__":
    main()
