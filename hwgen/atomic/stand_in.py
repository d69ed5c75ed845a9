"""Changing many files of a folder at one instant.

A *stand-in* is a tree of hard links that looks as the folder will. The two swap names in one system call,
the folder is changed out of sight, and they swap back. So its name shows the old files or the new ones
wherever the process is killed, and the folder keeps its identity for shells and mounts that are in it.
"""

import ctypes
import itertools
import os
import shutil
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Linking more than this would take seconds.
MOST_ENTRIES = 50_000
_CURRENT_FOLDER, _EXCHANGE = -100, 2


def exchange(first: Path, second: Path) -> None:
    """Linux's `renameat2`, which Python does not wrap."""
    library = ctypes.CDLL(None, use_errno=True)
    if library.renameat2(_CURRENT_FOLDER, bytes(first), _CURRENT_FOLDER, bytes(second), _EXCHANGE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(second))


def entries(folder: Path) -> Iterator[str]:
    """All that lies below it, parents first. Links are not followed, and what cannot be read is an error."""
    for entry in list(os.scandir(folder)):
        yield entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from (f"{entry.name}/{name}" for name in entries(Path(entry.path)))


def _link(source: Path, names: Collection[str], copy: Path) -> None:
    for name in names:
        if (source / name).is_dir() and not (source / name).is_symlink():
            if not (copy / name).exists():
                (copy / name).mkdir()
                shutil.copymode(source / name, copy / name)
        else:
            os.link(source / name, copy / name, follow_symlinks=False)


@contextmanager
def standing_in(folder: Path, new: Path, going: Collection[str], spare: Path) -> Generator[Path]:
    """Gives where the folder is for now, while its name shows it without `going` and with all of `new`.

    It stays in sight where no stand-in can be made, or if a kill would strand the user's shell in `spare`.
    """
    linked: list[str] = []
    with suppress(OSError, AttributeError):  # some file systems, and some C libraries, cannot do this
        present = list(itertools.islice(entries(folder), MOST_ENTRIES + 1))
        if len(present) <= MOST_ENTRIES and not Path.cwd().is_relative_to(folder):
            kept, added = [name for name in present if name not in going], list(entries(new))
            spare.mkdir()
            shutil.copymode(folder, spare)
            _link(folder, kept, spare)
            _link(new, added, spare)
            exchange(spare, folder)
            linked = kept + added
    if not linked:
        yield folder
        return
    try:
        yield spare
    finally:
        exchange(spare, folder)
        # Another program may have made a file in the stand-in meanwhile.
        for name in sorted(set(entries(spare)) - set(linked)):
            if not os.path.lexists(folder / name):
                (spare / name).rename(folder / name)
