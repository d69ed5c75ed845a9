"""A folder of files, which may hold the user's own as well."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hwgen.atomic import ledger
from hwgen.atomic.files import not_ours, require_apart, scratch_for, sync
from hwgen.atomic.ledger import LEDGER
from hwgen.atomic.stand_in import entries, standing_in
from hwgen.errors import HwgenError


@contextmanager
def staged_folder(
    target: Path,
    marker: str,
    *,
    inputs: Sequence[object] = (),
    outdates: Iterable[str] = (),
    listed: bool = True,
) -> Generator[Path]:
    """An empty folder whose files, on success, take the place of this kind of output's in `target`.

    `marker` is a file that this kind always has. Any other file stays, and one that is in the way is refused,
    as is the loss of one of the command's `inputs`. `outdates` has the markers of outputs that were made
    from this one, by their paths in `target`: those go too. Files that all have titles need not be `listed`.
    """
    target = target.resolve()
    if target.exists() and not target.is_dir():
        raise HwgenError(f"{target} is not a folder", hint="name a folder to write")
    _require_room(target, [marker], ledger.owned(target, marker))
    sealed_off = target.exists() and (target.is_mount() or not os.access(target.parent, os.W_OK))
    with scratch_for(target, target if sealed_off else None) as scratch:
        stage = scratch / "new"
        stage.mkdir()
        yield stage
        names = sorted((name for name in entries(stage) if (stage / name).is_file()), key=marker.__eq__)
        old = ledger.owned(target, marker)
        for path in map(Path, outdates):
            theirs = ledger.owned(target / path.parent, path.name)
            old |= {f"{path.parent}/{name}" for name in (theirs and {*theirs, LEDGER})}
        _require_room(target, names, old)
        for name in old:
            require_apart(target / name, inputs)
        if listed:
            ledger.write(stage, ledger.read(target) | {marker: ledger.digests(stage, names)})
            names.insert(0, LEDGER)
        for name in [*entries(stage), "."]:
            sync(stage / name)
        if not target.exists():
            stage.rename(target)
        else:
            # What proves that the other files are hwgen's leaves last.
            last = {"report.json": 1, marker: 2, LEDGER: 3}
            going = sorted(old | set(names), key=lambda name: (last.get(name, 0), name))
            going = [name for name in going if (target / name).exists()]
            with standing_in(target, stage, going, scratch / "stand-in") as folder:
                _update(folder, going, stage, names, scratch / "old")
    sync(target.parent)


def _require_room(target: Path, names: Iterable[str], ours: set[str]) -> None:
    for name in names:
        if name not in ours and os.path.lexists(target / name):
            raise not_ours(target / name)
        for parent in (target / part for part in Path(name).parents):
            if parent.is_symlink() or parent.is_file():
                raise not_ours(parent)


def _update(folder: Path, going: list[str], stage: Path, coming: list[str], retired: Path) -> None:
    """All old files leave before a new one enters, so the two are never seen together. An error undoes it."""
    moves = [(folder / name, retired / name) for name in going]
    moves += [(stage / name, folder / name) for name in coming]
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.rename(destination)
        for parent in {(folder / name).parent for name in going + coming}:
            sync(parent)
    except BaseException:
        for source, destination in reversed(moves):
            if destination.exists() and not source.exists():
                destination.rename(source)
        raise
    for name in going:
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it goes only if it is empty
                (folder / parent).rmdir()
