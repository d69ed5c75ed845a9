"""The files of `$readmemh` and `$readmemb`, checked and copied in the one form that parsers read rightly."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hwgen.circuits.design import Design, FinalError
from hwgen.circuits.source.text import SourceText, read_text
from hwgen.errors import HwgenError, Location

_TOKENS = re.compile(r"//[^\n]*|/\*.*?\*/|\n|(?P<word>(?:[^\s,/]|/(?![/*]))+|/\*)", re.S)
_DIGITS = {4: ("hexadecimal", "0x", "0-9a-f"), 1: ("binary", "0b", "01")}


class Load(NamedTuple):
    """A call that fills `words` words of `width` bits. Addresses in its file must be among `addresses`."""

    file: str
    digit_bits: int
    memory: str
    width: int
    words: int
    addresses: range
    location: Location


class Table(NamedTuple):
    """What came of a load. `short` is the refusal for reading past the end of its file."""

    memory: str
    warnings: list[str]
    short: FinalError | None

    def record(self, design: Design) -> None:
        design.warnings += [warning for warning in self.warnings if warning not in design.warnings]
        if self.short:
            design.short_tables[self.memory] = self.short


def provide(load: Load, text: SourceText) -> Table:
    """Writes the clean copy where the rewritten call will look for it."""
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
        if int(re.sub("x", "0", word), 1 << load.digit_bits) >> load.width:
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

    (text.folder / load.file.rpartition(name)[0]).mkdir(parents=True, exist_ok=True)
    # Each folder on the way must exist, even one that a `..` leaves again.
    (text.folder / load.file).parent.mkdir(parents=True, exist_ok=True)
    copy.write_text("".join(f"{word}\n" for word, _ in entries), encoding="utf-8")
    return Table(load.memory, warnings, short)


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
