"""Stops a command, in a forked process, at its n-th change to the files below a folder."""

import contextlib
import errno
import io
import os
import resource
import signal
import sys

from hwgen.atomic import stand_in
from hwgen.cli.main import main

UNREACHED = 99
_CHANGES = ("os.rename", "os.mkdir", "os.link", "os.remove", "os.rmdir")


def _interrupt(event):
    raise KeyboardInterrupt


def _fill_disk(event):
    if event != "open":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))  # the file opens, and its first write is cut short


def _kill(event):
    if event != "open":
        os.kill(os.getpid(), signal.SIGKILL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # death in the middle of the write
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _fill_disk(event)


FAULTS = {"exception": _interrupt, "full disk": _fill_disk, "kill": _kill}


def stopped(words, root, fault, point):
    """The command's exit status, or `UNREACHED` if it makes no more than `point` changes."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    seen, status = [], 70

    def change(event):
        # Of links or removals in a row, only the first is a point: those are in a scratch folder.
        if event in ("open", "os.rename", "sync", "exchange") or seen[-1:] != [event]:
            seen.append(event)
            if len(seen) == point + 1:
                FAULTS[fault](event)

    def audit(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        named = (writes or event in _CHANGES) and not isinstance(arguments[0], int)
        if named and os.path.abspath(os.fsdecode(arguments[0])).startswith(str(root)):
            change("os.remove" if event == "os.rmdir" else event)

    def announced(event, function):
        return lambda *arguments: (change(event), function(*arguments))[1]

    try:
        os.fsync = announced("sync", lambda _: None)
        stand_in.exchange = announced("exchange", stand_in.exchange)
        sys.addaudithook(audit)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            status = main(words)
    finally:
        os._exit(status if len(seen) > point else UNREACHED)
