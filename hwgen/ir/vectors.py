"""Input files: JSON vectors, CSV, `.npy` and `.npz`."""

import difflib
import itertools
import json
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from hwgen.errors import HwgenError, Location
from hwgen.ir import array_files, csv_table
from hwgen.ir.coding import Array
from hwgen.ir.csv_vectors import read_csv
from hwgen.ir.signature import Port, Signature
from hwgen.ir.values import as_argument, as_array, read_number, to_words
from hwgen.progress import SILENT, Progress

# A file; for each vector a list of its arguments; or an array, as a `.npy` file would hold it.
Inputs = str | PathLike[str] | Sequence[Sequence[object]] | Array
_Fields = dict[str, object]

_JSON_FORM = 'write {"vectors": [{"inputs": [FIRST_ARGUMENT, SECOND_ARGUMENT, ...]}, ...]}'
_NOTES = {"about", "oracle", "cross_check", "cycles", "names"}
_MEANT_AS_OUTPUTS = ("outputs", "out", "expected", "expected_outputs", "results")


@dataclass(frozen=True, eq=False)
class Vector:
    """A value for each argument, and the results expected of them where those are known."""

    inputs: list[Array]
    outputs: list[Array | None] | None = None


def vectors_from(
    inputs: Inputs,
    signature: Signature,
    limit: int | None = None,
    whole: Signature | None = None,
    progress: Progress = SILENT,
) -> list[Vector]:
    """The first `limit` vectors. An array with one more leading axis than its argument holds several.

    Where `signature` has only some of the arguments of `whole`, a vector may list either.
    """
    whole = whole or signature
    path, listed = (Path(inputs), []) if isinstance(inputs, str | PathLike) else (None, inputs)
    with _blame(path):
        if path and csv_table.is_csv(path):
            found = itertools.starmap(Vector, read_csv(path, signature, whole, progress))
        elif (arrays := _arrays(inputs)) is not None:
            ports = (whole if len(arrays) == len(whole.inputs) else signature).inputs
            rows = zip(*array_files.columns_for(arrays, ports), strict=True)
            found = _vectors(({"inputs": row} for row in rows), signature, whole)
        else:
            fields = _json_rows(path, progress) if path else ({"inputs": values} for values in listed)
            found = _vectors(fields, signature, whole)
        if (first := next(found, None)) is None:
            raise HwgenError("there are no vectors")
        return list(itertools.islice(itertools.chain([first], found), limit))


def read_words(path: Path, port: Port) -> Array:
    """One argument's words, from a file that holds just its value."""
    with _blame(path):
        is_numpy = path.suffix.lower() in array_files.SUFFIXES
        values = list(array_files.read_arrays(path).values()) if is_numpy else [_read_json(path)]
        if len(values) != 1:
            raise HwgenError(f"expected one array, for {port.name}, got {len(values)}")
        return to_words(port, values[0])


def _arrays(inputs: Inputs) -> dict[str, Array] | None:
    if isinstance(inputs, str | PathLike):
        path = Path(inputs)
        return array_files.read_arrays(path) if path.suffix.lower() in array_files.SUFFIXES else None
    # An array of objects holds lists of arguments.
    return {"an array": inputs} if isinstance(inputs, np.ndarray) and inputs.dtype != object else None


def _vectors(
    rows: Iterable[Mapping[str, object]], signature: Signature, whole: Signature
) -> Iterator[Vector]:
    wanted = {port.name for port in signature.inputs}
    for index, row in enumerate(rows):
        with _blame(None, f"vector {index}: "):
            values = row["inputs"]
            if isinstance(values, list | tuple) and len(values) == len(whole.inputs):
                values = [
                    value for port, value in zip(whole.inputs, values, strict=True) if port.name in wanted
                ]
            checks = "outputs" in row and signature.outputs
            outputs = _expected(signature.outputs, row["outputs"]) if checks else None
            inputs = [as_argument(*pair) for pair in _paired(signature.inputs, values, "inputs")]
        yield Vector(inputs, outputs)


def _expected(ports: Sequence[Port], values: object) -> list[Array | None]:
    """A classifier's vector may give its label alone."""
    is_label = ports[0].coding and ports[0].coding.element.kind != "float"
    if is_label and isinstance(values, list) and len(values) == 1:
        return [as_array(ports[0], values[0]), *[None] * (len(ports) - 1)]
    return [as_array(*pair) for pair in _paired(ports, values, "outputs")]


def _paired(ports: Sequence[Port], values: object, what: str) -> list[tuple[Port, object]]:
    if not isinstance(values, list | tuple) or len(values) != len(ports):
        wanted = ", ".join(f"{port.name}: {port.seen.type}" for port in ports)
        found = len(values) if isinstance(values, list | tuple) else "no list"
        raise HwgenError(f"expected a list of {len(ports)} {what} ({wanted}), got {found}")
    return list(zip(ports, values, strict=True))


@contextmanager
def _blame(path: Path | None, prefix: str = "") -> Generator[None]:
    try:
        yield
    except HwgenError as error:
        where = error.location or (Location(str(path)) if path else None)
        raise HwgenError(prefix + error.message, where, error.hint) from None


def _read_json(path: Path) -> object:
    try:
        return json.loads(path.read_bytes(), object_pairs_hook=_unique_keys, parse_float=read_number)
    except json.JSONDecodeError as error:
        where = Location(str(path), error.lineno, error.colno)
        raise HwgenError(f"not valid JSON: {error.msg}", where) from None
    except UnicodeDecodeError:
        raise HwgenError("not UTF-8 text", hint="save the file as UTF-8, in JSON or CSV") from None
    except (ValueError, RecursionError) as error:
        raise HwgenError(f"not usable JSON: {error}") from None


def _unique_keys(pairs: list[tuple[str, object]]) -> _Fields:
    found: _Fields = {}
    for key, value in pairs:
        if key in found:
            raise HwgenError(f"an object has the key {key!r} twice")
        found[key] = value
    return found


def _json_rows(path: Path, progress: Progress) -> list[_Fields]:
    document = _read_json(path)
    if not isinstance(document, dict) or not isinstance(rows := document.get("vectors"), list):
        raise HwgenError(f'there is no list named "vectors"{_only(document)}', hint=_JSON_FORM)
    unknown = {key: "the file" for key in document if key not in _NOTES | {"vectors"}}
    for index, row in enumerate(rows):
        if not isinstance(row, dict) or "inputs" not in row:
            raise HwgenError(f'vector {index} has no "inputs"{_only(row)}', hint=_JSON_FORM)
        for key in row.keys() - _NOTES - {"inputs", "outputs"}:
            unknown.setdefault(key, f"vector {index}")
    all_checked = all("outputs" in row for row in rows)
    for key, holder in unknown.items():
        # A misspelt or misplaced "outputs" would turn the check off.
        if not all_checked and difflib.get_close_matches(key.strip().lower(), _MEANT_AS_OUTPUTS, cutoff=0.75):
            hint = 'what a vector should give goes under "outputs", beside its "inputs"'
            raise HwgenError(f'{holder} has the unknown key {key!r:.60} for "outputs"', hint=hint)
    if unknown:
        keys = ", ".join(f"{key!r:.60}" for key in itertools.islice(unknown, 20))
        progress.note(f"warning: {path}: unknown keys are ignored: {keys}")
    return rows


def _only(found: object) -> str:
    return f", only {', '.join(map(repr, found)):.200}" if isinstance(found, dict) and found else ""
