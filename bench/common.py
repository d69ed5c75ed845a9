"""What the topics share."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bench import manual

ROOT = Path(__file__).parents[1]


class Skipped(Exception):
    """A topic lacks something that it needs; the other topics still run."""


def corpus() -> Path:
    folder = ROOT.parent / "shared" / "corpus"
    if not folder.is_dir():
        raise Skipped("the corpus is not in ../shared")
    return folder


def table(head: Sequence[str], rows: Iterable[Sequence[object]], name: str | None = None) -> None:
    """Prints Markdown, each row as it comes. A table with a `name` is rewritten in the manual too."""
    lines = ["| " + " | ".join(head) + " |", "|---" * len(head) + "|"]
    print(*lines, sep="\n", flush=True)
    for row in rows:
        lines.append("| " + " | ".join(map(_cell, row)) + " |")
        print(lines[-1], flush=True)
    print()
    if name:
        manual.rewrite(ROOT / "docs", name, lines)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if type(value) is int else str(value)
