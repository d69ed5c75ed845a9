"""A spreadsheet's file as a header and rows of cells.

The separator is the one that gives the most numbers. Whether the decimal mark is a point or a comma follows
from the cells that can be read only one way; a file that leaves it open is refused.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hwgen.errors import HwgenError, Location
from hwgen.ir.values import Number, read_number

_SUFFIXES = (".csv", ".tsv", ".txt")
MOST_BYTES = 2**26

_SEPARATORS = "\t;|, "
_SAMPLED_ROWS = 50
_GROUPING = {".": ",' \u00a0\u202f\u2019", ",": ".' \u00a0\u202f\u2019"}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+(?:[{mark}]\d*)?)",
        re.ASCII,
    )
    for mark, grouping in _GROUPING.items()
}
_PLAIN = {mark: str.maketrans({mark: "."} | dict.fromkeys(grouping)) for mark, grouping in _GROUPING.items()}
_WORDS = {"true": 1, "false": 0} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("nan", "inf", "infinity")
}
# What stands in a row of data where a number is missing or mistyped; no header looks like it.
_BROKEN_NUMBER = re.compile(r"[-+.,$€£(]*\d.*|#[A-Z/0]+[!?]?|n/?a|null|none|[-?]", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    """`rows` leaves out titles, the header and empty rows."""

    file: str
    separator: str
    header: Row | None
    rows: list[Row]

    def error(self, row: Row, column: int, message: str, hint: str | None = None) -> HwgenError:
        """`column` counts from 0."""
        name = self.header.cell(column) if self.header else ""
        place = f"row {row.line}, column {column + 1}" + f" ({name:.40})" * bool(name)
        return HwgenError(f"{place}: {message}", Location(self.file, row.line), hint)

    def number(self, row: Row, column: int) -> Number:
        cell = row.cell(column)
        if cell.lower() in _WORDS:
            return _WORDS[cell.lower()]
        if not cell:
            raise self.error(row, column, "this cell is empty", "write NaN where a value is missing")
        readings = _readings(cell)
        if not readings:
            raise self.error(row, column, f"expected a number, got {cell!r:.60}")
        if not cell.lstrip("+-").isdigit() and self._mark:
            mark, witness = self._mark
            if mark not in readings:
                raise self.error(row, column, f"{cell!r:.60} has another decimal mark than {witness}")
            readings = {mark: readings[mark]}
        if len(set(readings.values())) > 1:
            raise self.error(
                row,
                column,
                f"{cell!r:.60} could be {' or '.join(readings.values())}",
                "save the file with commas between its cells, and numbers such as 1234.5",
            )
        text = next(iter(readings.values()))
        try:
            return int(text) if text.lstrip("+-").isdigit() else read_number(text)
        except (HwgenError, ValueError):
            raise self.error(row, column, f"{cell:.60} is too large for any type") from None

    @cached_property
    def _mark(self) -> tuple[str, str] | None:
        """The decimal mark, and what shows it."""
        has_point = False
        for row in self.rows:
            for column, cell in enumerate(row.cells):
                if ("." in cell or "," in cell) and (readings := _readings(cell)):
                    if len(readings) == 1:
                        return next(iter(readings)), f"{cell!r:.60} in row {row.line}, column {column + 1}"
                    has_point |= "." in cell
        # Where the decimal mark is a comma, spreadsheets put something else between the cells.
        return (".", "the rest of the file") if has_point and self.separator in ", " else None


def read_table(path: Path, width: int) -> Table:
    """A row of data has at least `width` cells, so a shorter line of words above them is a title."""
    if (size := path.stat().st_size) > MOST_BYTES:
        message = f"this file has {size:,} bytes, more than the limit of {MOST_BYTES:,} for CSV"
        raise HwgenError(message, hint="save fewer rows in each file, or save them with numpy.save")
    # Only names can be other than ASCII, so a file in a Windows code page still gives its numbers.
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\u2212", "-")
    if "\0" in text:
        raise HwgenError("not UTF-8 text", hint='save the file as "CSV UTF-8"')
    text = re.sub(r"\A# (?=[^\W\d])", "", text)  # as numpy.savetxt marks its header
    separator = max(_SEPARATORS, key=lambda each: _fitness(text, each, width))
    rows = list(_rows(path, text, separator))
    start = next((index for index, row in enumerate(rows) if _is_data(row, width)), len(rows))
    # Under the header there may be a row of units, which is no fuller.
    header = max(rows[:start][::-1], key=_filled, default=None)
    if header and _filled(header) < min(width, _filled(rows[start]) if rows[start:] else width):
        header = None
    return Table(str(path), separator, header, rows[start:])


def is_csv(path: Path) -> bool:
    """JSON vectors may have any name."""
    if path.suffix.lower() not in _SUFFIXES:
        return False
    with path.open("rb") as file:
        return not file.read(4096).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        hint = "a quotation mark may be left open"
        raise HwgenError(f"row {line} is not CSV: {error}", Location(str(path), line), hint) from None


def _fitness(text: str, separator: str, width: int) -> tuple[int, int, bool]:
    """The numbers in rows that hold little else, and first of all those in rows of the right width."""
    try:
        rows = list(itertools.islice(_rows(Path(), text[: 2**20 + 64 * width], separator), _SAMPLED_ROWS))
    except HwgenError:
        return -1, -1, False
    counts = [(sum(map(is_number, row.cells)), _filled(row)) for row in rows]
    fitting = sum(numbers == filled == width for numbers, filled in counts)
    return fitting, sum(max(2 * numbers - filled, 0) for numbers, filled in counts), separator == ","


def _readings(cell: str) -> dict[str, str]:
    """The cell as Python writes numbers, for each decimal mark under which it is one."""
    return {mark: cell.translate(_PLAIN[mark]) for mark in _NUMBER if _NUMBER[mark].fullmatch(cell)}


def is_number(cell: str) -> bool:
    return cell.lower() in _WORDS or bool(_readings(cell))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_data(row: Row, width: int) -> bool:
    """A mistyped first row must count as data, or it would vanish as a header."""
    cells = [cell for cell in row.cells if cell]
    if all(is_number(cell) or _BROKEN_NUMBER.fullmatch(cell) for cell in cells):
        return len(cells) >= width or any(map(is_number, cells))
    return len(cells) >= width and any(map(is_number, cells))
