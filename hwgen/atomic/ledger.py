"""Which files of a folder hwgen wrote. A name proves nothing, so a ledger holds each file's digest.

Outputs of several kinds may share a folder. Each kind is known by its *marker*, a file that it always has.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from hwgen.atomic.unlisted import recognised
from hwgen.errors import HwgenError, Location

LEDGER = ".hwgen.json"
_VERSION = 1

# For each marker, the digest of each file by its path in the folder.
Ledger = dict[str, dict[str, str]]


def read(folder: Path) -> Ledger:
    path = folder / LEDGER
    if not path.exists():
        return {}
    try:
        fields = json.loads(path.read_bytes())
        if fields["version"] > _VERSION:
            raise HwgenError("a later release of hwgen wrote this", Location(str(path)), "upgrade hwgen")
        return {marker: dict(files) for marker, files in fields["outputs"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise HwgenError("this list of hwgen's files is damaged", Location(str(path)), "delete it") from None


def write(folder: Path, ledger: Ledger) -> None:
    text = json.dumps({"version": _VERSION, "outputs": ledger}, indent=1, sort_keys=True)
    (folder / LEDGER).write_text(text + "\n", encoding="utf-8")


def digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: _digest(folder / name) for name in names}


def _digest(path: Path) -> str:
    # Git may change a file's line ends, and that is no edit.
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def owned(folder: Path, marker: str) -> set[str]:
    """The files of this kind of output that are there, and that nobody has changed."""
    listed = read(folder).get(marker)
    found = {name for name in recognised(folder, marker, listed is not None) if _plain_file(folder, name)}
    for name, digest in (listed or {}).items():
        if name not in found and _plain_file(folder, name) and _digest(folder / name) == digest:
            found.add(name)
    return found


def _plain_file(folder: Path, name: str) -> bool:
    """It lies in the folder, and is not reached through a link or through `..`."""
    path = folder.resolve() / name
    return path.is_file() and path.resolve() == path and path.is_relative_to(folder.resolve())
