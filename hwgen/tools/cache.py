"""The user's cache, which holds whatever is slow to make and safe to lose."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import filelock
import platformdirs


def cache_root() -> Path:
    """The user's cache, or `$HWGEN_CACHE`. Deleting it loses only time."""
    return Path(os.environ.get("HWGEN_CACHE") or platformdirs.user_cache_dir("hwgen")).absolute()


def digest(*parts: object) -> str:
    """A key for `cached`, from JSON data and paths."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=os.fspath).encode()).hexdigest()[:24]


def cached(kind: str, key: str, make: Callable[[Path], object], keep: int | None = None) -> Path:
    """The cache's folder for `key`, which `make` fills at most once however many runs ask together.

    Only the `keep` most recently used folders of a kind stay.
    """
    shelf = cache_root() / kind
    shelf.mkdir(parents=True, exist_ok=True)
    folder, complete = shelf / key, shelf / key / ".complete"
    with filelock.FileLock(shelf / f"{key}.lock"):
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                make(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
        complete.touch()
    if keep is not None:
        _prune(shelf, keep)
    return folder


def _prune(shelf: Path, keep: int) -> None:
    # Another run may be pruning too, or using the entry; either way it is left to that run.
    with suppress(FileNotFoundError, filelock.Timeout):
        for stale in sorted(shelf.glob("*/.complete"), key=os.path.getmtime)[:-keep]:
            with filelock.FileLock(shelf / f"{stale.parent.name}.lock", timeout=0):
                stale.unlink()
                shutil.rmtree(stale.parent)
