"""The files of `$readmemh` and `$readmemb`, checked and copied in the one form that parsers read rightly."""

import itertools
import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hwgen.circuits.design import Design, FinalError
from hwgen.circuits.source.text import SourceText, read_text
from hwgen.errors import HwgenError, Location

_TOKENS = re.compile(r"//[^\n]*|/\*.*?\*/|\n|(?P<word>(?:[^\s,/]|/(?![/*]))+|/\*)", re.S)
_DIGITS = {4: ("hexadecimal", "0x", "0-9a-f"), 1: ("binary", "0b", "01")}


class Load(NamedTuple):
    """A call that fills `addresses` with words of `width` bits.

    An address of a memory with several dimensions has a row of words. `row` has their places in the file,
    from the leftmost word on.
    """

    file: str
    digit_bits: int
    memory: str
    width: int
    row: list[int]
    addresses: range
    location: Location

    @property
    def words(self) -> int:
        return len(self.addresses) * len(self.row)


class Table(NamedTuple):
    """What came of a load. `short` is the refusal for reading past the end of its file."""

    memory: str
    warnings: list[str]
    short: FinalError | None

    def record(self, design: Design) -> None:
        design.warnings += self.warnings
        if self.short:
            design.short_tables[self.memory] = self.short


def provide(load: Load, text: SourceText, by_rows: bool) -> Table:
    """Writes the clean copy where the rewritten call looks. `read_slang` wants a row as one word."""
    name, folders = text.table(load.file)
    path = next((folder / name for folder in folders if (folder / name).is_file()), None)
    copy = Path(os.path.normpath(text.folder / load.file))
    if not path or not copy.is_relative_to(text.folder / load.file.partition("/_/")[0]):
        raise HwgenError(f"cannot find the table {name!r}", load.location, "put it beside the source")
    try:
        entries = list(_entries(path, load))
    except HwgenError as error:
        raise FinalError(error.message, error.location, error.hint) from None
    words = [(word, where) for word, where in entries if word[0] != "@"]
    if not words:
        raise FinalError(f"the table for {load.memory} is empty", Location(str(path)))

    warnings, short = [], None
    for word, where in words:
        if int(word.replace("x", "0"), 1 << load.digit_bits) >> load.width:
            warnings.append(f"{where}: {word} is cut to the {load.width} bits of a word of {load.memory}.")
            break
    if len(words) == len(entries) and len(words) > load.words:
        where, entries = words[load.words][1], entries[: load.words]
        warnings.append(
            f"{where}: {load.memory} is full after {load.words:,} words, so the rest are left out."
        )
    elif len(words) == len(entries) and len(words) < load.words:
        message = f"the table has {len(words):,} of the {load.words:,} words of {load.memory}"
        hint = "complete it, or give $readmem the first and last address to fill"
        short = FinalError(f"{message}, and the others can reach an output", Location(str(path)), hint)

    # Each folder on the way must exist, even one that a `..` leaves again.
    (text.folder / load.file).parent.mkdir(parents=True, exist_ok=True)
    lines = [word for word, _ in entries]
    copy.write_text("\n".join([*(_rows(lines, load) if by_rows else lines), ""]), encoding="utf-8")
    return Table(load.memory, warnings, short)


def _rows(entries: list[str], load: Load) -> Iterator[str]:
    size, step = len(load.row), load.digit_bits
    for are_addresses, run in itertools.groupby(entries, lambda entry: entry[0] == "@"):
        if are_addresses or size == 1:
            yield from run
            continue
        bits = ("".join("x" * step if d == "x" else f"{int(d, 16):0{step}b}" for d in word) for word in run)
        words = [word.zfill(load.width)[-load.width :] for word in bits]
        words += ["x" * load.width] * (-len(words) % size)
        for first in range(0, len(words), size):
            row = "".join(words[first + place] for place in load.row)
            digits = textwrap.wrap("0" * (-len(row) % step) + row, step)
            yield "".join("x" if "x" in digit else f"{int(digit, 2):x}" for digit in digits)


def _entries(path: Path, load: Load) -> Iterator[tuple[str, Location]]:
    """Words and addresses. Commas also part words, and C's prefix may start one."""
    kind, prefix, digits = _DIGITS[load.digit_bits]
    pattern = re.compile(f"(?:{prefix}(?=[{digits}]+$))?([{digits}xz]+)")
    line = 1
    for token in _TOKENS.finditer(read_text(path)):
        line += token[0].count("\n")
        if not token["word"]:
            continue
        word, where = token["word"].lower().replace("_", ""), Location(str(path), line)
        if number := pattern.fullmatch(word):
            yield number[1].replace("z", "x"), where
        elif not re.fullmatch("@[0-9a-f]+", word):
            raise HwgenError(f"{token['word'][:40]!r} is not a {kind} word", where)
        elif int(word[1:], 16) in load.addresses:
            yield word, where
        else:
            first, last = load.addresses[0], load.addresses[-1]
            raise HwgenError(f"{word} is outside {load.memory}'s addresses, @{first:x} to @{last:x}", where)
