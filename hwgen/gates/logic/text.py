"""A circuit's source text: the clean copies that Yosys reads, and places in the user's own files."""

import re
from pathlib import Path

from hwgen.errors import HwgenError, Location


class SourceText:
    """`copy` is in `folder`, without a byte-order mark or carriage returns, as is all that it includes."""

    def __init__(self, path: Path, folder: Path) -> None:
        self.path, self._folder = path, folder
        self.is_blif = path.suffix.lower() == ".blif"
        self._originals: dict[str, Path] = {}
        text = _read(path)
        self._lines = [line.partition("#" if self.is_blif else "//")[0] for line in text.split("\n")]
        if self.is_blif:
            self._check_cubes()
        self.copy = self._cleaned(path, text)

    def error(self, message: str, hint: str | None = None) -> HwgenError:
        return HwgenError(message, Location(str(self.path)), hint)

    def place(self, text: str) -> Location | None:
        """The first `FILE:LINE.COLUMN` in `text` that lies in one of the user's files."""
        for name, line, column in re.findall(r"([^|\n]+?):(\d+)(?:\.(\d+))?", text):
            if int(line) and name in self._originals:
                return Location(str(self._originals[name]), int(line), int(column or 0))
        return None

    def mention(self, name: str, before: str = "") -> Location:
        """The first line that has the name: after the pattern `before`, if there is such a line."""
        word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
        patterns = [re.compile(before + word), re.compile(word)] if name else []
        found = (at for pattern in patterns for at, line in enumerate(self._lines, 1) if pattern.search(line))
        return Location(str(self.path), next(found, 0))

    def with_own_names(self, message: str) -> str:
        return re.sub(
            re.escape(str(self._folder)) + r"/\d+\.source", lambda m: self._originals[m[0]].name, message
        )

    def _cleaned(self, path: Path, text: str, includers: tuple[str, ...] = ()) -> str:
        copy = str(self._folder / f"{len(self._originals)}.source")
        self._originals[copy] = path

        def include(directive: re.Match[str]) -> str:
            included = path.parent / directive[1]
            if not included.is_file():
                return directive[0]
            known = next((name for name, file in self._originals.items() if file.samefile(included)), None)
            # Unguarded, Yosys would go on until memory ran out.
            if known in (copy, *includers) and "`if" not in text:
                line = text.count("\n", 0, directive.start()) + 1
                raise HwgenError(f"{included.name} includes itself", Location(str(path), line))
            return f'`include "{known or self._cleaned(included, _read(included), (*includers, copy))}"'

        cleaned = re.sub(r'^[ \t]*`include[ \t]*"([^"\n]+)"', include, text, flags=re.M)
        Path(copy).write_text(cleaned + "\n", encoding="utf-8")
        return copy

    def _check_cubes(self) -> None:
        """Yosys takes a malformed row of a BLIF cover for some other row, or stops without saying where."""
        statement, inputs, value = [], None, None
        for number, line in enumerate(map(str.rstrip, self._lines), 1):
            statement += line.removesuffix("\\").split()
            if line.endswith("\\") or not statement:
                continue
            if statement[0].startswith("."):
                inputs, value = len(statement) - 2 if statement[0] == ".names" else None, None
            elif inputs is not None:
                value = value or statement[-1]
                if (
                    not re.fullmatch(f"[01-]{{{inputs}}} ?[01]", " ".join(statement))
                    or value != statement[-1]
                ):
                    message = (
                        f"expected a cube of {inputs} inputs (0, 1 or -), then the same output as the rest"
                    )
                    raise HwgenError(message, Location(str(self.path), number))
            statement = []


def _read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise HwgenError(f"cannot read the file: {error.strerror}", Location(str(path))) from None
    if "\0" in text:
        raise HwgenError("this is not UTF-8 text", Location(str(path)), "save it as UTF-8")
    return text
