"""The envelope of every stored file: a title line, a line of JSON, arrays, and a SHA-256 of all that."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen import atomic
from hwgen.errors import HwgenError, Location
from hwgen.records import Json

_TITLE = re.compile(rb"hwgen ([a-z-]{1,40}) ([1-9][0-9]{0,8})\r?\n")
_TITLE_BYTES = 64
_DIGEST_BYTES = 32
# The file names each one's type.
_Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Contents:
    """`version` is the one that the file has on disk, whatever upgrades followed."""

    header: Json
    arrays: dict[str, _Array]
    digest: str
    version: int


@dataclass(frozen=True)
class Format:
    """A kind of file. Its version rises, by one more upgrade, when what is written changes.

    `upgrades[i]` turns the header and arrays of version i + 1 into those of version i + 2, in place. A reader
    applies all that its file needs, so the code after it knows only the current version.
    """

    kind: str
    upgrades: tuple[Callable[[Contents], None], ...] = ()

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def names(self, path: Path) -> bool:
        """Whether the file's title is of this kind."""
        return kind_of(path) == self.kind

    def require_writable(self, path: Path, inputs: Iterable[object] = ()) -> None:
        """Refuses before the work what `write` would refuse after it, and an output that is an input."""
        atomic.require_apart(path, inputs)
        atomic.require_replaceable(path, self.names)


def write(path: Path, form: Format, header: Json, arrays: Mapping[str, _Array], mode: int = 0o666) -> str:
    """Returns the checksum."""
    layout = [[name, _little(a).dtype.str, list(a.shape), _used_bytes(a)] for name, a in arrays.items()]
    head = f"hwgen {form.kind} {form.version}\n{json.dumps({**header, 'arrays': layout})}\n".encode()
    digest = hashlib.sha256(head)
    with atomic.staged_file(path, mode, form.names) as file:
        file.write(head)
        for array, (*_, used) in zip(arrays.values(), layout, strict=True):
            octets = _little(array).reshape(-1).view(np.uint8).reshape(-1, array.itemsize)
            chunk = np.ascontiguousarray(octets[:, :used]).reshape(-1).data
            digest.update(chunk)
            file.write(chunk)
        file.write(digest.digest())
    return digest.hexdigest()


def kind_of(path: Path) -> str | None:
    """What a file says that it is; None if it is absent or not ours."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        title = _TITLE.fullmatch(file.readline(_TITLE_BYTES))
    return title[1].decode() if title else None


@contextmanager
def reading(path: Path, form: Format) -> Generator[Contents]:
    """The checked contents. A field that the block finds missing or malformed is the file's fault."""
    where = Location(str(path))
    with path.open("rb") as file:
        title = _TITLE.fullmatch(file.readline(_TITLE_BYTES))
        if title is None:
            raise HwgenError(f"not an hwgen {form.kind} file, or a damaged one", where)
        file.seek(0)
        data = file.read()
    body, digest = memoryview(data)[:-_DIGEST_BYTES], data[-_DIGEST_BYTES:]
    kind, version = title[1].decode(), int(title[2])
    if kind == form.kind and version > form.version:
        message = f"this {kind} file has format {version}, and this hwgen reads up to {form.version}"
        raise HwgenError(message, where, "upgrade hwgen")
    if hashlib.sha256(body).digest() != digest:
        raise HwgenError("the file is damaged: its checksum is wrong", where, "copy it again, as binary")
    if kind != form.kind:
        raise HwgenError(f"expected an hwgen {form.kind} file, got one of kind {kind}", where)
    try:
        cursor = data.index(b"\n", title.end()) + 1
        header = json.loads(data[title.end() : cursor])
        arrays = {}
        for name, dtype, shape, used in header.pop("arrays"):
            stored = np.frombuffer(body, np.uint8, math.prod(shape) * used, cursor).reshape(-1, used)
            octets = np.zeros((len(stored), np.dtype(dtype).itemsize), np.uint8)
            octets[:, :used] = stored
            arrays[name] = octets.view(dtype).reshape(shape)
            cursor += stored.size
        contents = Contents(header, arrays, digest.hex(), version)
        for upgrade in form.upgrades[version - 1 :]:
            upgrade(contents)
        yield contents
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise HwgenError(f"the {kind} file is malformed: {error!r}", where) from None


def _little(array: _Array) -> _Array:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def _used_bytes(array: _Array) -> int:
    """High bytes that are zero in every element are left out: a 36-bit word takes five."""
    if array.dtype.kind != "u":
        return array.itemsize
    return max(1, (int(array.max(initial=0)).bit_length() + 7) // 8)
