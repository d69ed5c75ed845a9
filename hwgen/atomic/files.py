"""One file: written beside its place, synced, and then renamed into it."""

import fcntl
import glob
import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hwgen.errors import HwgenError, Location
from hwgen.tools.cache import cache_root, digest

Recogniser = Callable[[Path], bool]


@contextmanager
def scratch_for(target: Path, within: Path | None = None) -> Generator[Path]:
    """A private folder on the target's file system, locked so that another run takes it for no leftover."""
    within = within or target.parent
    within.mkdir(parents=True, exist_ok=True)
    clear_leftovers(target, within)
    scratch = within / f".{target.name}.{secrets.token_hex(4)}.part"
    scratch.mkdir(0o700)
    try:
        with _opened(scratch) as handle:
            with suppress(OSError):  # NFS locks no folders
                fcntl.flock(handle, fcntl.LOCK_EX)
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def clear_leftovers(target: Path, within: Path | None = None) -> None:
    """Removes what killed runs left while they wrote `target`."""
    for path in (within or target.parent).glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError), _opened(path) as handle:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def _opened(path: Path) -> Generator[int]:
    handle = os.open(path, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)


def sync(path: Path) -> None:
    """A file's bytes, or a folder's names, to the disk."""
    with _opened(path) as handle:
        os.fsync(handle)


def require_apart(output: Path, inputs: Iterable[object]) -> None:
    """Of a command's `inputs`, those that are paths must not be its output, under any name."""
    paths = [each for each in inputs if isinstance(each, str | os.PathLike) and os.path.exists(each)]
    if output.exists() and any(map(output.samefile, paths)):
        message = "this would be overwritten, and the command reads it"
        raise HwgenError(message, Location(str(output)), "name another output")


def not_ours(path: Path) -> HwgenError:
    message = "this would be overwritten, and it is not an earlier output of this command, as hwgen wrote it"
    return HwgenError(message, Location(str(path)), "name another output, or move this file away")


def _receipt(target: Path, contents: Path) -> Path:
    """An empty file in the cache, which says that hwgen wrote these contents to this place."""
    with contents.open("rb") as file:
        return cache_root() / "written" / digest(target, hashlib.file_digest(file, "sha256").hexdigest())


def require_replaceable(target: Path, ours: Recogniser | None = None) -> None:
    """`ours` tells this kind of output by its contents. A kind that cannot be told so needs a receipt."""
    if not target.exists():
        return
    if not target.is_file():
        raise HwgenError(f"{target} is not a file", hint="name a file to write")
    # Nothing is lost with an empty file, such as `mktemp` makes.
    if target.stat().st_size and not (ours(target) if ours else _receipt(target.resolve(), target).exists()):
        raise not_ours(target)


@contextmanager
def staged_file(target: Path, mode: int = 0o666, ours: Recogniser | None = None) -> Generator[BinaryIO]:
    """A file that has `mode` from its first byte, and replaces `target` once it is complete."""
    require_replaceable(target, ours)
    target = target.resolve()
    with scratch_for(target) as scratch:
        stage = scratch / "new"
        with open(stage, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            yield file
        sync(stage)
        if ours is None:
            receipt = _receipt(target, stage)
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
        stage.replace(target)
    sync(target.parent)
