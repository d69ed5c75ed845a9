"""The manual's measured tables. Each stands once, under the line `<!-- bench: NAME -->`."""

import re
from collections.abc import Sequence
from pathlib import Path


def _find(docs: Path, name: str) -> tuple[Path, re.Match[str]]:
    pattern = re.compile(rf"^<!-- bench: {re.escape(name)} -->\n((?:\|.*\n)*)", re.MULTILINE)
    found = [
        (page, match) for page in docs.glob("*.md") for match in pattern.finditer(page.read_text("utf-8"))
    ]
    if len(found) != 1:
        raise LookupError(
            f"the manual must have the line <!-- bench: {name} --> once, not {len(found)} times"
        )
    return found[0]


def rewrite(docs: Path, name: str, lines: Sequence[str]) -> None:
    page, match = _find(docs, name)
    text = (
        match.string[: match.start(1)] + "".join(f"{line}\n" for line in lines) + match.string[match.end(1) :]
    )
    page.write_text(text, encoding="utf-8")


def read(docs: Path, name: str) -> list[dict[str, str]]:
    """The table's rows, each by the names of the columns."""
    head, _, *rows = (
        [cell.strip() for cell in line.strip("|").split("|")] for line in _find(docs, name)[1][1].splitlines()
    )
    return [dict(zip(head, row, strict=True)) for row in rows]
