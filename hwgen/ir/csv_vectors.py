"""Vectors as CSV: a row for each, and a column for each element, port after port and row-major."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.ir.csv_columns import Columns, csv_names, find_columns
from hwgen.ir.csv_table import Row, Table, read_table
from hwgen.ir.signature import TEXT, Port, Signature
from hwgen.ir.values import ElementError, as_argument, as_array
from hwgen.progress import SILENT, Progress

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def csv_text(ports: Sequence[Port], vectors: Sequence[Sequence[Array]]) -> str:
    def cell(item: object) -> object:
        return "'" + item if isinstance(item, str) and item.startswith(_FORMULA) else item

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(cell(name) for port in ports for name in csv_names(port))
    writer.writerows(
        [cell(item) for array in arrays for item in array.ravel().tolist()] for arrays in vectors
    )
    return text.getvalue()


def read_csv(
    path: Path, signature: Signature, whole: Signature, progress: Progress
) -> Iterator[tuple[list[Array], list[Array | None] | None]]:
    """Each row's inputs and expected outputs."""
    found = _columns(path, signature, whole, progress)
    for row in found.table.rows:
        inputs = [_value(found.table, row, port, found.inputs[port.name], True) for port in signature.inputs]
        outputs = [
            _value(found.table, row, port, found.outputs[port.name], False)
            if port.name in found.outputs
            else None
            for port in signature.outputs
        ]
        yield inputs, outputs if found.outputs else None


def input_headings(path: Path, signature: Signature) -> list[str]:
    """What the header calls each element of the arguments, if it has a different name for each."""
    found = _columns(path, signature, signature, SILENT)
    header = found.table.header or Row(0, [])
    names = [header.cell(column) for port in signature.inputs for column in found.inputs[port.name]]
    return names if len(set(map(str.lower, names)) - {""}) == len(names) else []


def _columns(path: Path, signature: Signature, whole: Signature, progress: Progress) -> Columns:
    table = read_table(path, sum(port.seen.size for port in signature.inputs))
    if not table.rows:
        raise HwgenError("there are no vectors")
    return find_columns(table, signature, whole, progress)


def _value(table: Table, row: Row, port: Port, columns: list[int], is_argument: bool) -> Array:
    items = [row.cell(at) if port.seen.element == TEXT else table.number(row, at) for at in columns]
    try:
        return (as_argument if is_argument else as_array)(
            port, np.array(items, object).reshape(port.seen.shape)
        )
    except ElementError as error:
        raise table.error(row, columns[error.index], error.message) from None
