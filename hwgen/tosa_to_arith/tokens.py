"""Just enough of MLIR's lexical form to respell parts of a file without moving its lines."""

import re
from bisect import bisect_right

from hwgen.errors import HwgenError, Location

_TOKEN = re.compile(
    r"""//[^\n]*
    | (?P<token> "(?:[^"\\\n]++|\\.)*+"
      | dense<[^<>]*+>
      | %[\w$.\-]+(?:\#\d+)?
      | [!\#^@]?[\w$.]+
      | -> | >= | <= | \{-\# | \#-\} | \S )""",
    re.VERBOSE,
)
_CLOSER = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Tokens:
    """A file's tokens, and replacements for runs of them. Past the end, every token is empty."""

    def __init__(self, text: str, file: str) -> None:
        self._text, self._file = text, file
        found = [match for match in _TOKEN.finditer(text) if match["token"]]
        self.words: list[str] = [match[0] for match in found]
        self._starts = [match.start() for match in found] + [len(text)]
        self._edits: list[tuple[int, int, str]] = []

    def __getitem__(self, index: int) -> str:
        return self.words[index] if index < len(self.words) else ""

    def error(self, index: int, message: str, hint: str | None = None) -> HwgenError:
        start = self._starts[min(index, len(self.words) - 1)]
        line, column = self._text.count("\n", 0, start) + 1, start - self._text.rfind("\n", 0, start)
        return HwgenError(message, Location(self._file, line, column), hint)

    def after(self, index: int) -> int:
        """The token after this one or, if it opens a bracket, after the bracket's end."""
        opener = self[index]
        if opener not in _CLOSER:
            return index + 1
        depth = 0
        for position in range(index, len(self.words)):
            depth += (self.words[position] == opener) - (self.words[position] == _CLOSER[opener])
            if not depth:
                return position + 1
        raise self.error(index, f"this '{opener}' is never closed")

    def after_type(self, index: int) -> int:
        return self.after(index + 1) if self[index + 1] == "<" else self.after(index)

    def items(self, opener: int) -> list[range]:
        """The comma-separated runs within a bracket."""
        end = self.after(opener) - 1
        runs, start, position = [], opener + 1, opener + 1
        while position < end:
            if self[position] == ",":
                runs.append(range(start, position))
                start = position + 1
            position = self.after(position)
        return runs + [range(start, end)] * (start < end)

    def text(self, start: int, stop: int) -> str:
        """These tokens on one line, with the replacements that were made among them."""
        if start >= stop:
            return ""
        first, last = self._span(start, stop)
        edits = self._edits[bisect_right(self._edits, (first, first, "")) :]
        spliced = self._splice(first, last, [edit for edit in edits if edit[1] <= last])
        return _TOKEN.sub(lambda match: match["token"] or "", spliced).replace("\n", " ")

    def replace(self, start: int, stop: int, text: str) -> None:
        """Replace these tokens, and any earlier replacements among them. Work from left to right."""
        first, last = self._span(start, stop)
        at = bisect_right(self._edits, (first, first, ""))
        self._edits[at:] = [(first, last, text), *(edit for edit in self._edits[at:] if edit[1] > last)]

    def result(self) -> str:
        return self._splice(0, len(self._text), self._edits)

    def _span(self, start: int, stop: int) -> tuple[int, int]:
        stop = min(stop, len(self.words))
        return self._starts[start], self._starts[stop - 1] + len(self.words[stop - 1])

    def _splice(self, position: int, end: int, edits: list[tuple[int, int, str]]) -> str:
        parts = []
        for first, last, text in edits:
            parts += [self._text[position:first], text, "\n" * self._text.count("\n", first, last)]
            position = last
        return "".join([*parts, self._text[position:end]])
