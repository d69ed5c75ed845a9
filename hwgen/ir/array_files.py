"""NumPy's `.npy` and `.npz` files. No header is believed until the data that it claims is there."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.ir.signature import Port
from hwgen.ir.values import require_shape

SUFFIXES = (".npy", ".npz")
# Zeros compress a thousandfold, so a small archive can unpack to more than the memory.
MOST_UNPACKED_BYTES = 2**30

_HINT = "write arrays of numbers with numpy.save or numpy.savez; pickled objects are never read"


def read_arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as file:
        try:
            is_archive = file.read(2) == b"PK"
            return _read_archive(file) if is_archive else {"arr_0": _read_array(file, path.stat().st_size)}
        except (ValueError, EOFError, OSError, RuntimeError, OverflowError, zipfile.BadZipFile, zlib.error):
            raise HwgenError("not a whole NumPy file of numbers", hint=_HINT) from None


def _read_archive(file: IO[bytes]) -> dict[str, Array]:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MOST_UNPACKED_BYTES:
            raise HwgenError(
                f"these arrays unpack to {size:,} bytes, more than the limit of {MOST_UNPACKED_BYTES:,}",
                hint="save fewer vectors in each file",
            )
        for member in archive.infolist():
            with archive.open(member) as packed:
                arrays[member.filename.removesuffix(".npy")] = _read_array(packed, member.file_size)
    return arrays


def _read_array(file: IO[bytes], size: int) -> Array:
    npy = np.lib.format
    file.seek(0)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    # An empty array takes no bytes whatever its other axes claim, and each of its rows would be a vector.
    claimed = math.prod(filter(None, shape)) * (max(dtype.itemsize, 1) if all(shape) else 1)
    if not dtype.hasobject and claimed > size:
        extents = "x".join(map(str, shape))
        raise HwgenError(
            f"a header claims an array of shape {extents:.80}, in only {size:,} bytes", hint=_HINT
        )
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def columns_for(named: dict[str, Array], ports: Sequence[Port]) -> list[Array]:
    """An array for each argument, whose first axis counts the vectors."""
    by_name, by_position = [port.name for port in ports], [f"arr_{index}" for index in range(len(ports))]
    if set(named) in (set(by_name), set(by_position)):
        arrays = [named[name] for name in (by_name if set(named) == set(by_name) else by_position)]
    elif len(named) == len(ports) == 1:
        arrays = list(named.values())
    else:
        raise HwgenError(
            f"expected an array for each of {', '.join(by_name)}, got {', '.join(named) or 'none'}",
            hint="give numpy.savez the arguments in order, or by those names",
        )
    columns = []
    for port, array in zip((port.seen for port in ports), arrays, strict=True):
        columns.append(column := array[None] if array.ndim == 0 or array.size == port.size else array)
        if len(column) and column[0].size != port.size:
            require_shape(port, array.shape)
    if len({len(column) for column in columns}) > 1:
        counts = ", ".join(f"{port.name} {len(column)}" for port, column in zip(ports, columns, strict=True))
        raise HwgenError(f"the arguments hold different numbers of vectors: {counts}")
    return columns
