"""Vectors as CSV: a row for each, and a column for each element, port after port and row-major.

A header may name the columns as `csv_names` does. Then their order is free, and those of results are checked.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwgen.errors import HwgenError, Location
from hwgen.ir.coding import Array
from hwgen.ir.csv_table import Row, Table, read_table
from hwgen.ir.signature import TEXT, Port, Signature
from hwgen.ir.values import ElementError, as_array, to_words

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_INDEX_NAMES = ("", "unnamed: 0")


def csv_names(port: Port) -> list[str]:
    size = port.seen.size
    return [port.name] if size == 1 else [f"{port.name}[{index}]" for index in range(size)]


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
    path: Path, signature: Signature, whole: Signature
) -> Iterator[tuple[list[Array], list[Array | None] | None]]:
    """Each row's inputs and expected outputs. The columns are those of `signature`, or of `whole`."""
    table = _with_numbered_header(read_table(path, sum(port.seen.size for port in signature.inputs)))
    if not table.rows:
        return
    names = [name.lower() for name in table.header.cells] if table.header else []
    used = {column for row in table.rows for column, cell in enumerate(row.cells) if cell}
    free = [
        column for column in range(max(len(names), max(used) + 1)) if column in used or _name(names, column)
    ]
    if table.header and len(free) > 1 and _is_index(table, free[0], _name(names, free[0])):
        free = free[1:]
    inputs = {port.name: _named(port, names) for port in whole.inputs}
    taken = {column for columns in inputs.values() for column in columns or ()}
    outputs = [None if port.name in inputs else _named(port, names) for port in whole.outputs]
    free = [column for column in free if not any(column in columns for columns in outputs if columns)]
    if all(inputs[port.name] for port in signature.inputs):
        for column in set(free) - taken:
            known = ", ".join(port.name for port in (*whole.inputs, *whole.outputs))
            row = table.header or table.rows[0]
            raise table.error(row, column, "no argument or result has this name", f"the names are {known}")
    else:
        inputs = _in_order(table, free, signature, whole, inputs)
    for row in table.rows:
        values = [_value(table, row, port, inputs[port.name] or [], True) for port in signature.inputs]
        if not signature.outputs or not any(outputs):
            yield values, None
        else:
            pairs = zip(signature.outputs, outputs, strict=True)
            yield values, [_value(table, row, port, at, False) if at else None for port, at in pairs]


def _name(names: list[str], column: int) -> str:
    return names[column] if column < len(names) else ""


def _named(port: Port, names: list[str]) -> list[int] | None:
    """The port's columns, if the header names each of them once."""
    wanted = [name.lower() for name in csv_names(port)]
    places = {name: column for column, name in enumerate(names)}
    found = set(wanted)
    if found <= places.keys() and sum(name in found for name in names) == len(wanted):
        return [places[name] for name in wanted]
    return None


def _with_numbered_header(table: Table) -> Table:
    """pandas heads unnamed columns 0, 1, 2..., which could as well be data."""
    if table.header or len(table.rows) < 2:
        return table
    first, *rest = table.rows
    cells = [cell for cell in first.cells if cell]
    if len(cells) < 3 or cells != [str(index) for index in range(len(cells))]:
        return table
    if (first.cells[0] == "" and rest[0].cells[0]) or any("." in cell for cell in rest[0].cells):
        return replace(table, header=first, rows=rest)
    message = "0, 1, 2... could be a header or a vector"
    raise table.error(first, 0, message, "remove the row if it is a header, or put a row of names above it")


def _is_index(table: Table, column: int, name: str) -> bool:
    """The unnamed column of row numbers that pandas and R write first."""
    cells = [row.cells[column] if column < len(row.cells) else "" for row in table.rows]
    return name in _INDEX_NAMES and all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _in_order(
    table: Table, free: list[int], signature: Signature, whole: Signature, named: dict[str, list[int] | None]
) -> dict[str, list[int] | None]:
    """Gives the `free` columns to the arguments, one after another."""
    for ports in (whole.inputs, signature.inputs):
        if sum(port.seen.size for port in ports) == len(free):
            break
    else:
        raise _wrong_width(table, free, signature)
    rest = iter(free)
    columns: dict[str, list[int] | None] = {
        port.name: [next(rest) for _ in range(port.seen.size)] for port in ports
    }
    for name, found in named.items():
        if table.header and found and found != columns.get(name, found):
            hint = f"name all the columns, or put them in the order {', '.join(columns)}"
            raise table.error(table.header, found[0], f"by their order, this column is not {name}'s", hint)
    return columns


def _wrong_width(table: Table, free: list[int], signature: Signature) -> HwgenError:
    ports = [port.seen for port in signature.inputs]
    width = sum(port.size for port in ports)
    wanted = f"{width} numbers ({', '.join(f'{port.name}: {port.type}' for port in ports)})"
    if len(free) < width:
        row = table.rows[0]
        return HwgenError(
            f"row {row.line} has {len(free)} columns, not {wanted}", Location(table.file, row.line)
        )
    extra = free[width]
    row = next(
        (row for row in table.rows if any(row.cells[extra : extra + 1])), table.header or table.rows[0]
    )
    hint = "remove the columns that are not inputs, such as names or labels, or head one with a result's name"
    return table.error(row, extra, f"a vector is {wanted}, and there are {len(free)} columns", hint)


def _value(table: Table, row: Row, port: Port, columns: list[int], is_argument: bool) -> Array:
    if port.seen.element == TEXT:
        items = [row.cells[column] if column < len(row.cells) else "" for column in columns]
    else:
        items = [table.number(row, column) for column in columns]
    try:
        value = as_array(port, np.array(items, object).reshape(port.seen.shape))
        if is_argument and port.coding:
            to_words(port, value)
    except ElementError as error:
        raise table.error(row, columns[error.index], error.message) from None
    return value
