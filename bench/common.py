"""What the topics share."""

from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]


class Skipped(Exception):
    """A topic lacks something that it needs; the other topics still run."""


def corpus() -> Path:
    folder = ROOT.parent / "shared" / "corpus"
    if not folder.is_dir():
        raise Skipped("the corpus is not in ../shared")
    return folder


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as it comes."""
    print("| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)
    print()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if type(value) is int else str(value)
