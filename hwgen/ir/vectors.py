"""Input files: JSON vectors, `.npy` and `.npz`."""

import json
import math
import zipfile
import zlib
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError, Location
from hwgen.ir.signature import Port, Signature
from hwgen.ir.values import from_words, to_words

# A file, or for each vector a list of its arguments.
Inputs = str | PathLike[str] | Sequence[Sequence[Any]]

_JSON_FORM = 'write {"vectors": [{"inputs": [FIRST_ARGUMENT, SECOND_ARGUMENT, ...]}, ...]}'


@dataclass(frozen=True, eq=False)
class Vector:
    """A value for each argument, and the results expected of them where those are known."""

    inputs: list[NDArray[Any]]
    outputs: list[NDArray[Any]] | None = None


def _checked(ports: Sequence[Port], values: Any, what: str) -> list[NDArray[Any]]:
    """`values` in the ports' shapes and types."""
    if not isinstance(values, list | tuple) or len(values) != len(ports):
        wanted = ", ".join(f"{port.name}: {port.type}" for port in ports)
        found = len(values) if isinstance(values, list | tuple) else "no list"
        raise HwgenError(f"expected a list of {len(ports)} {what} ({wanted}), got {found}")
    return [from_words(port, to_words(port, value)) for port, value in zip(ports, values, strict=True)]


def vectors_from(
    inputs: Inputs, signature: Signature, limit: int | None = None, whole: Signature | None = None
) -> list[Vector]:
    """The first `limit` vectors. An array with one more leading axis than its argument holds several.

    Where `signature` has only some of the arguments of `whole`, a vector may list either.
    """
    whole = whole or signature
    path, listed = (Path(inputs), []) if isinstance(inputs, str | PathLike) else (None, inputs)
    with _blame(path):
        if path and _is_numpy(path):
            arrays = _read_arrays(path)
            rows = _array_rows(arrays, (whole if len(arrays) == len(whole.inputs) else signature).inputs)
        else:
            rows = _json_rows(path) if path else [{"inputs": values} for values in listed]
        if not rows:
            raise HwgenError("there are no vectors")
    vectors = []
    for index, row in enumerate(rows[:limit]):
        values = row["inputs"]
        if isinstance(values, list | tuple) and len(values) == len(whole.inputs):
            wanted = set(signature.inputs)
            values = [value for port, value in zip(whole.inputs, values, strict=True) if port in wanted]
        with _blame(path, f"vector {index}: "):
            outputs = _checked(signature.outputs, row["outputs"], "outputs") if "outputs" in row else None
            vectors.append(Vector(_checked(signature.inputs, values, "inputs"), outputs))
    return vectors


def read_words(path: Path, port: Port) -> NDArray[Any]:
    """One argument's words, from a file that holds just its value."""
    with _blame(path):
        values = list(_read_arrays(path).values()) if _is_numpy(path) else [_read_json(path)]
        if len(values) != 1:
            raise HwgenError(f"expected one array, for {port.name}, got {len(values)}")
        return to_words(port, values[0])


@contextmanager
def _blame(path: Path | None, prefix: str = "") -> Generator[None]:
    try:
        yield
    except HwgenError as error:
        where = error.location or (Location(str(path)) if path else None)
        raise HwgenError(prefix + error.message, where, error.hint) from None


def _is_numpy(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz")


def _read_json(path: Path) -> Any:
    try:
        with _blame(path):
            return json.loads(path.read_bytes(), object_pairs_hook=_unique_keys, parse_float=_finite)
    except json.JSONDecodeError as error:
        where = Location(str(path), error.lineno, error.colno)
        raise HwgenError(f"not valid JSON: {error.msg}", where) from None
    except UnicodeDecodeError:
        raise HwgenError("not UTF-8 text", Location(str(path)), "save the file as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise HwgenError(f"not usable JSON: {error}", Location(str(path))) from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise HwgenError(f"an object has the key {key!r} twice")
        found[key] = value
    return found


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise HwgenError(f"{text:.60} is too large for any float", hint="write Infinity if that is meant")
    return number


def _json_rows(path: Path) -> list[dict[str, Any]]:
    document = _read_json(path)
    rows = document.get("vectors") if isinstance(document, dict) else None
    if not isinstance(rows, list):
        raise HwgenError('there is no list named "vectors"', Location(str(path)), _JSON_FORM)
    for index, row in enumerate(rows):
        if not isinstance(row, dict) or "inputs" not in row:
            raise HwgenError(f'vector {index} has no "inputs"', Location(str(path)), _JSON_FORM)
        for key in row:
            # A misspelt "outputs" would turn the check off unseen.
            if key != "outputs" and key.strip().lower() in ("output", "outputs"):
                raise HwgenError(f'vector {index} has {key!r} for "outputs"', Location(str(path)))
    return rows


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        try:
            loaded = np.load(file, allow_pickle=False)
            return {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except (ValueError, EOFError, OSError, zipfile.BadZipFile, zlib.error):
            hint = "write arrays of numbers with numpy.save or numpy.savez; pickled objects are never read"
            raise HwgenError("not a whole NumPy file of numbers", hint=hint) from None


def _array_rows(named: dict[str, NDArray[Any]], ports: Sequence[Port]) -> list[dict[str, Any]]:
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
    columns = [
        [array] if array.ndim == 0 or array.size == port.size else list(array)
        for port, array in zip(ports, arrays, strict=True)
    ]
    for port, array, column in zip(ports, arrays, columns, strict=True):
        if column and column[0].size != port.size:
            to_words(port, array)  # refuses, and names the whole array's shape
    if len({len(column) for column in columns}) > 1:
        counts = ", ".join(f"{port.name} {len(column)}" for port, column in zip(ports, columns, strict=True))
        raise HwgenError(f"the arguments hold different numbers of vectors: {counts}")
    return [{"inputs": row} for row in zip(*columns, strict=True)]
