"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hwgen.errors import HwgenError


def _beside(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")


@contextmanager
def staged_file(target: Path, mode: int = 0o666) -> Generator[BinaryIO]:
    """A file that has `mode` from its first byte, and replaces `target` once it is complete."""
    target = target.resolve()
    if target.exists() and not target.is_file():
        raise HwgenError(f"{target} is not a file", hint="name a file to write")
    stage = _beside(target)
    try:
        with open(stage, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        stage.replace(target)
    finally:
        stage.unlink(missing_ok=True)


@contextmanager
def staged_folder(target: Path, marker: str) -> Generator[Path]:
    """An empty folder whose entries move to `target` on success.

    `marker` is a file that this kind of output always has. A `target` that has entries of the same names but
    no marker is somebody else's, and is refused. Entries of other names always stay.
    """
    target = target.resolve()
    if target.exists() and not target.is_dir():
        raise HwgenError(f"{target} is not a folder", hint="name a folder to write")
    stage = _beside(target)
    stage.mkdir()
    try:
        yield stage
        if target.exists():
            _merge(stage, target, marker)
        else:
            stage.rename(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _merge(stage: Path, target: Path, marker: str) -> None:
    names = sorted(entry.name for entry in stage.iterdir())
    taken = [name for name in names if os.path.lexists(target / name)]
    if taken and not (target / marker).exists():
        raise HwgenError(
            f"{target} already holds {taken[0]}, and is not the output of this command",
            hint="name another folder",
        )
    retired = stage / ".retired"
    retired.mkdir()
    moves = [(target / name, retired / name) for name in taken]
    moves += [(stage / name, target / name) for name in names]
    try:
        for source, destination in moves:
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(moves):
            if os.path.lexists(destination) and not os.path.lexists(source):
                destination.rename(source)
        raise
