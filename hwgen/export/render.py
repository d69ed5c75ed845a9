"""The templates that an export's files are made from."""

from collections.abc import Iterable

import jinja2


def vector(width: int) -> str:
    """What stands between `wire` and a name."""
    return f"[{width - 1}:0] " if width > 1 else ""


def literal(value: int, width: int) -> str:
    return f"1'b{value}" if width == 1 else f"{width}'d{value}" if value < 1024 else f"{width}'h{value:x}"


def hex_lines(words: Iterable[int], width: int) -> str:
    """For `$readmemh`."""
    return "".join(f"{word:0{-(-width // 4)}x}\n" for word in words)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hwgen.export"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(vector=vector, literal=literal)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(values)
