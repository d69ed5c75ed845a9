"""A circuit's source text: the clean copies that the parsers read, and places in the user's own files.

A copy keeps every line where it was. It lacks what only a synthesiser obeys: attributes, case pragmas, and
`unique` and `priority`.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from hwgen.errors import HwgenError, Location, UsageError

TABLES = "tables"
IDENTIFIER = r"[A-Za-z_][\w$]*"

_PRAGMA = r"\b(?:full|parallel)_case\b"
_QUALIFIER = r"\b(?:unique0?|priority)(?=\s+(?:case[xz]?|if)\b)"
_OPAQUE = r'"(?:\\.|[^"\\\n])*"|\\\S+|(?P<comment>//[^\n]*|/\*.*?\*/)'
_TOKENS = re.compile(
    rf"{_OPAQUE}|(?P<dropped>\(\*(?!\s*\)).*?\*\)|{_QUALIFIER})"
    r'|`include[ \t]*"(?P<include>[^"\n]+)"|(?P<call>\$(?:readmem[hb]|isunknown))\s*\('
    r"|(?P<halt>\$(?:finish|stop)\b)",
    re.S,
)
_BRACKETS = re.compile(rf"{_OPAQUE}|[][(){{}},]", re.S)
# A table's name goes under so many folders, so that each `..` in it stays within the scratch folder.
_TABLE_DEPTH = 16


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise HwgenError(f"cannot read the file: {error.strerror}", Location(str(path))) from None
    if "\0" in text:
        raise HwgenError("this is not UTF-8 text", Location(str(path)), "save it as UTF-8")
    return text


class SourceText:
    """`files` are the copies to compile, in order. They and `folders` are names within `folder`.

    `insert` writes the copies.
    """

    def __init__(
        self, paths: Sequence[Path], includes: Sequence[Path], defines: Mapping[str, object], folder: Path
    ) -> None:
        self.path, self.folder = paths[0], folder
        self._search = [*includes, *dict.fromkeys(path.parent for path in paths)]
        self._originals: dict[str, Path] = {}
        self._texts: dict[Path, str] = {}
        self._copies: dict[str, bytes] = {}
        self._lines: dict[str, list[bytes]] = {}
        self._callers: list[Path] = []
        (folder / "defines.sv").write_text("".join(map(_definition, defines.items())), encoding="utf-8")
        self.files = ["defines.sv", *dict.fromkeys(self._copy(path, ()) for path in paths)]
        # Only the parser can find a file that a macro names.
        self.folders = {f"folder{number}": path for number, path in enumerate(self._search)}
        for name, path in self.folders.items():
            if not path.is_dir():
                raise HwgenError("there is no such folder to include from", Location(str(path)))
            (folder / name).symlink_to(path.resolve())

    def has(self, pattern: str) -> bool:
        return any(re.search(pattern, text) for text in self._texts.values())

    def place(self, text: str) -> Location | None:
        """The first `FILE:LINE.COLUMN` in `text` that lies in one of the user's files."""
        for name, line, column in re.findall(r'([^|"\n]+?):(\d+)(?:\.(\d+))?', text):
            if int(line) and (path := self._original(name)):
                return Location(str(path), int(line), int(column or 0))
        return None

    def starts(self, word: str, location: Location) -> bool:
        lines = self._lines.get(location.file, ())
        return 0 < location.line <= len(lines) and lines[location.line - 1].startswith(
            word.encode(), location.column - 1
        )

    def insert(self, insertions: Mapping[tuple[str, int], str]) -> None:
        """Writes each copy afresh, with text at these of its offsets."""
        for name, clean in self._copies.items():
            data = bytearray(clean)
            for offset in sorted((offset for copy, offset in insertions if copy == name), reverse=True):
                data[offset:offset] = insertions[name, offset].encode()
            (self.folder / name).write_bytes(data)
            self._lines[str(self._originals[name])] = bytes(data).split(b"\n")

    def promising_lines(self) -> set[tuple[str, int]]:
        """The lines of every `always` block that promises a complete case."""
        lines = set()
        for path, text in self._texts.items():
            first = 1
            for block in re.split(r"(?=\b(?:always(?:_comb|_ff|_latch)?|endmodule)\b)", text):
                last = first + block.count("\n")
                if re.search(rf"\bfull_case\b|(?!unique0){_QUALIFIER}", block):
                    lines |= {(str(path), line) for line in range(first, max(last, first + 1))}
                first = last
        return lines

    def table(self, given: str) -> tuple[str, list[Path]]:
        """From the name that a copy gives `$readmemh`: the user's name, and where to look for it."""
        _, call, *_, name = given.split("/", 2 + _TABLE_DEPTH)
        return name, [self.path.parent, self._callers[int(call)].parent, *self._search, Path()]

    def _original(self, name: str) -> Path | None:
        if name in self._originals:
            return self._originals[name]
        # A parser may give a path in full, or from its own folder.
        if (path := Path(name)).parent.name == self.folder.name:
            return self._originals.get(path.name)
        first, _, rest = name.partition("/")
        return self.folders[first] / rest if first in self.folders else (self.folder / name).resolve()

    def _copy(self, path: Path, includers: tuple[str, ...]) -> str:
        text = read_text(path)
        if known := next((name for name, file in self._originals.items() if file.samefile(path)), None):
            return known
        copy = f"{len(self._originals)}{'.sv' if path.suffix.lower() in ('.sv', '.svh') else '.v'}"
        self._originals[copy], self._texts[path] = path, text
        edits: list[tuple[int, int, str]] = []
        for token in _TOKENS.finditer(text):
            match token.lastgroup:
                case "comment":
                    edits.append((*token.span(), re.sub(_PRAGMA, _blank, token[0])))
                case "dropped":
                    edits.append((*token.span(), _blank(token)))
                case "halt":
                    edits.append((*token.span(), "$write"))
                case "include":
                    edits.append((*token.span("include"), self._included(path, token, (*includers, copy))))
                case "call":
                    edits += self._rewritten_call(path, token)
        pieces, done = [], 0
        for start, end, new in sorted(edits):
            pieces += text[done:start], new
            done = end
        self._copies[copy] = "".join([*pieces, text[done:], "\n"]).encode()
        return copy

    def _included(self, path: Path, directive: re.Match[str], includers: tuple[str, ...]) -> str:
        name, text = directive["include"], directive.string
        found = next((f / name for f in (path.parent, *self._search) if (f / name).is_file()), None)
        copy = self._copy(found, includers) if found else name
        # Unguarded, Yosys's own parser would go on until memory ran out.
        if copy in includers and "`if" not in text:
            line = text.count("\n", 0, directive.start()) + 1
            raise HwgenError(f"{name} includes itself", Location(str(path), line))
        return copy

    def _rewritten_call(self, path: Path, call: re.Match[str]) -> list[tuple[int, int, str]]:
        end = _argument_end(call.string, call.end())
        if call["call"] == "$isunknown":
            return [(*call.span("call"), "(1'bx===^ "), (end, end, ")")]
        prefix = f"{TABLES}/{len(self._callers)}/" + "_/" * _TABLE_DEPTH
        self._callers.append(path)
        return [(call.end(), call.end(), f'{{"{prefix}",'), (end, end, "}")]


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n\\]", " ", match[0])


def _argument_end(text: str, start: int) -> int:
    depth = 0
    for token in _BRACKETS.finditer(text, start):
        if not depth and token[0] in (",", ")"):
            return token.start()
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
    return len(text)


def _definition(macro: tuple[str, object]) -> str:
    name, value = macro
    if not re.fullmatch(IDENTIFIER, name) or re.search(r"[\r\n]|\\$", str(value)):
        raise UsageError(f"cannot define {name!r} as {value!r}", hint="give a name, and a value of one line")
    return f"`define {name} {int(value) if isinstance(value, bool) else value}\n"
