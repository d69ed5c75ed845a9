"""The `hwgen` command: every way that it can end becomes a message and an exit status."""

import os
import signal
import sys
from collections.abc import Sequence

from hwgen.cli.arguments import parser
from hwgen.errors import HwgenError, Location

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    # A polite kill cleans up as Ctrl-C does. Under nohup, a hang-up stays ignored.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        arguments.handler(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("hwgen: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does; Python would fail again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as cause:
        if os.environ.get("HWGEN_TRACEBACK"):
            raise
        from hwgen.cli.console import show_error

        error = _explained(cause)
        show_error(error)
        return error.exit_status
    return 0


def _explained(cause: Exception) -> HwgenError:
    if isinstance(cause, HwgenError):
        return cause
    if isinstance(cause, OSError):
        return HwgenError(
            cause.strerror or str(cause), Location(str(cause.filename)) if cause.filename else None
        )
    if isinstance(cause, MemoryError):
        return HwgenError("out of memory")
    hint = "this is a fault in hwgen; HWGEN_TRACEBACK=1 shows where"
    return HwgenError(f"internal error: {type(cause).__name__}: {cause}", hint=hint)
