"""Which columns of a table hold which port's elements: by the header's names if it can, or else in order."""

import difflib
from dataclasses import dataclass, replace

from hwgen.errors import HwgenError, Location
from hwgen.ir.csv_table import Table, is_number
from hwgen.ir.signature import Port, Signature
from hwgen.progress import Progress

_INDEX_NAMES = ("", "unnamed: 0")
Places = dict[str, list[int]]


@dataclass(frozen=True)
class Columns:
    """For each port's name, its columns. A result has some only if the header names them."""

    table: Table
    inputs: Places
    outputs: Places


def csv_names(port: Port) -> list[str]:
    size = port.seen.size
    return [port.name] if size == 1 else [f"{port.name}[{index}]" for index in range(size)]


def find_columns(table: Table, signature: Signature, whole: Signature, progress: Progress) -> Columns:
    """The table has the arguments of `signature`, or all those of `whole`."""
    table = _with_numbered_header(table)
    header = table.header.cells if table.header else []
    names = {column: name.lower() for column, name in enumerate(header) if name}
    used = sorted(
        {column for row in table.rows for column, cell in enumerate(row.cells) if cell}.union(names)
    )
    if header and len(used) > 1 and names.get(used[0], "") in _INDEX_NAMES and _counts_rows(table, used[0]):
        used = used[1:]
    inputs = {port.name: found for port in whole.inputs if (found := _named(port, names))}
    arguments = {port.name for port in whole.inputs}
    outputs = {
        p.name: found for p in whole.outputs if p.name not in arguments and (found := _named(p, names))
    }
    taken = {column for columns in outputs.values() for column in columns}
    free = [column for column in used if column not in taken]
    if not all(port.name in inputs for port in signature.inputs):
        inputs = _in_order(table, free, signature, whole)
        _require_no_other_order(table, names, inputs, whole)
        if names and len(free) > 1:
            progress.note(
                f"{table.file}: the columns are taken in order, as the program has other names for them"
            )
    results = [name.lower() for port in whole.outputs for name in csv_names(port)]
    for column in sorted(set(free).difference(*inputs.values())):
        row = table.header or table.rows[0]
        # A misspelt result would turn its check off, and a number under no name means that a row has slipped.
        if meant := difflib.get_close_matches(names.get(column, ""), results, 1, cutoff=0.75):
            raise table.error(
                row,
                column,
                "no result has this name, or only some of its columns are here",
                f"is it {meant[0]}?",
            )
        if column not in names and _holds_numbers(table, column):
            raise _wrong_width(table, free, signature, column)
        progress.note(f"warning: {table.error(row, column, 'this is no input, and is ignored')}")
    return Columns(table, inputs, outputs)


def _named(port: Port, names: dict[int, str]) -> list[int] | None:
    """The port's columns, if the header names each of them once."""
    columns = {name: column for column, name in names.items()}
    for spelling in filter(None, (port.columns, csv_names(port))):
        wanted = dict.fromkeys(name.lower() for name in spelling)
        if wanted.keys() <= columns.keys() and sum(name in wanted for name in names.values()) == len(
            spelling
        ) == len(wanted):
            return [columns[name] for name in wanted]
    return None


def _with_numbered_header(table: Table) -> Table:
    """pandas heads unnamed columns 0, 1, 2..., which could as well be data."""
    if table.header or len(table.rows) < 2:
        return table
    first, *rest = table.rows
    cells = [cell for cell in first.cells if cell]
    if len(cells) < 3 or cells != [str(index) for index in range(len(cells))]:
        return table
    if (not first.cells[0] and rest[0].cells[0]) or any("." in cell for cell in rest[0].cells):
        return replace(table, header=first, rows=rest)
    message = "0, 1, 2... could be a header or a vector"
    raise table.error(first, 0, message, "remove the row if it is a header, or put a row of names above it")


def _counts_rows(table: Table, column: int) -> bool:
    """As the unnamed column does that pandas and R write first."""
    cells = [row.cell(column) for row in table.rows]
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _holds_numbers(table: Table, column: int) -> bool:
    return any(is_number(row.cell(column)) for row in table.rows)


def _in_order(table: Table, free: list[int], signature: Signature, whole: Signature) -> Places:
    """Columns of text, such as names or remarks, are left out if there are too many with them."""
    numeric = [column for column in free if _holds_numbers(table, column)]
    for columns in (free, numeric):
        for ports in (whole.inputs, signature.inputs):
            if sum(port.seen.size for port in ports) == len(columns):
                rest = iter(columns)
                return {port.name: [next(rest) for _ in range(port.seen.size)] for port in ports}
    extra = free[sum(port.seen.size for port in signature.inputs) :]
    raise _wrong_width(table, free, signature, extra[0] if extra else None)


def _require_no_other_order(table: Table, names: dict[int, str], inputs: Places, whole: Signature) -> None:
    for port in whole.inputs:
        for spelling in (port.columns, csv_names(port)):
            meant = dict(zip(map(str.lower, spelling), inputs.get(port.name, []), strict=False))
            for column, name in names.items():
                if table.header and meant.get(name, column) != column:
                    message = f"taken in order, this would be column {meant[name] + 1}"
                    raise table.error(
                        table.header, column, message, "give every column its own name, or put them in order"
                    )


def _wrong_width(table: Table, free: list[int], signature: Signature, extra: int | None) -> HwgenError:
    ports = [port.seen for port in signature.inputs]
    wanted = f"{sum(port.size for port in ports)} numbers ({', '.join(f'{p.name}: {p.type}' for p in ports)})"
    if extra is None:
        line = table.rows[0].line
        return HwgenError(f"row {line} has {len(free)} columns, not {wanted}", Location(table.file, line))
    row = next((row for row in table.rows if row.cell(extra)), table.header or table.rows[0])
    hint = (
        "remove the columns that are not inputs, or head a column of expected results with the result's name"
    )
    return table.error(row, extra, f"a vector is {wanted}, and there are {len(free)} columns", hint)
